"""Prepares the docstrings, which are plain text for `help`, to be read as Markdown."""

import re
from functools import cached_property
from itertools import groupby

import griffe

# Code, and an example with its output, stay as they are.
VERBATIM = re.compile(r"(``.*?``|`[^`]*`|^Examples\n-+\n.*)", re.M | re.S)
# Plain text in which Markdown would see a tag or an emphasis: lambda_<name>, 1/(k_B*T), ⟨ln σ⟩_σ.
MARKUP = re.compile(r"<(?=\w+>)|(?<=[\w)])\*(?=[\w(])|(?<=[⟩)])_")


class Grouped(griffe.Docstring):
    """A docstring in which `a, b : operator` stays one entry. Griffe would repeat its text."""

    @cached_property
    def parsed(self):
        sections = self.parse()
        for section in sections:
            if section.kind is griffe.DocstringSectionKind.parameters:
                runs = groupby(section.value, lambda entry: entry.description or entry.name)
                section.value = [joined(*run) for _, run in runs]
        return sections


def joined(first, *others):
    """Return one entry for several parameters. The signature shows their defaults."""
    if others:
        first.name = ", ".join(entry.name for entry in (first, *others))
        first.value = None
    return first


class PlainText(griffe.Extension):
    """Escapes the signs that a docstring means literally, and finds what Griffe would miss."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            parts = VERBATIM.split(obj.docstring.value)
            parts[::2] = [MARKUP.sub(lambda sign: f"&#{ord(sign[0])};", p) for p in parts[::2]]
            obj.docstring = Grouped(
                "".join(parts),
                parent=obj,
                parser=obj.docstring.parser,
                parser_options=obj.docstring.parser_options,
            )

    def on_attribute_instance(self, *, attr, agent, **_):
        """Take the `#:` comment above an attribute, such as the member of an enum, as its text."""
        above = agent.code.splitlines()[attr.lineno - 2].strip()
        if above.startswith("#: ") and not attr.docstring:
            attr.docstring = griffe.Docstring(above.removeprefix("#: "), parent=attr)

    def on_package(self, *, pkg, **_):
        """Show `claim`, the one instance of a private class, as a function with methods."""
        home = pkg["claims.claim"]
        kind = home["_Claims"]
        call = kind["__call__"]
        claim = griffe.Function("claim", parameters=griffe.Parameters(*list(call.parameters)[1:]))
        claim.docstring, claim.returns = kind.docstring, call.returns
        claim.docstring.parent = claim
        home.set_member("claim", claim)
