"""Prepares the docstrings, which are plain text for `help`, to be read as Markdown."""

import re

import griffe

# Code, and an example with its output, stay as they are.
VERBATIM = re.compile(r"(``.*?``|`[^`]*`|^Examples\n-+\n.*)", re.M | re.S)
# Plain text in which Markdown would see a tag or an emphasis: lambda_<name>, 1/(k_B*T), ⟨ln σ⟩_σ.
MARKUP = re.compile(r"<(?=\w+>)|(?<=[\w)])\*(?=[\w(])|(?<=[⟩)])_")


class PlainText(griffe.Extension):
    """Escapes the signs that a docstring means literally, and finds what Griffe would miss."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            parts = VERBATIM.split(obj.docstring.value)
            parts[::2] = [MARKUP.sub(lambda sign: f"&#{ord(sign[0])};", p) for p in parts[::2]]
            obj.docstring.value = "".join(parts)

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
