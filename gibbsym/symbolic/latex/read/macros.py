"""The commands and environments that a manuscript defines for itself."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gibbsym.symbolic.latex.read.stream import Stream
from gibbsym.symbolic.latex.read.tokens import Token, joined, raw_tokens

# Authors restyle these, with TeX's internals, and mean by them what they always mean.
_KEPT = re.compile(
    r"\\(begin|end|label|tag|nonumber|input|include|frac|sqrt|left|right|sum|int|exp|log|ln|\W"
    r"|part|chapter|(sub)*section|(begin|end)\{(document|(equation|align|eqnarray|gather)\*?)\})"
)
_LONGEST_SIGNATURE = 40  # tokens between a command's name and its body
_ARGUMENT_KINDS = re.compile(r"[mso]|O\{([^{}]*)\}")  # of \NewDocumentCommand


class Parameter(NamedTuple):
    """How a command takes one argument."""

    default: Sequence[Token] | None = None  # with one, the argument is optional
    closing: str = ""  # the token that ends it, as in \def\a#1;{…}
    is_star: bool = False


class Macro(NamedTuple):
    """A command's definition."""

    body: Sequence[Token]
    parameters: Sequence[Parameter] = ()
    opening: Sequence[str] = ()  # what must follow its name, as in \def\a(#1){…}

    def expansion(self, stream: Stream, place: int) -> list[Token]:
        """Take the arguments, and return the body with them."""
        for text in self.opening:
            stream.take(text)
        return filled(self.body, [_argument(stream, kind) for kind in self.parameters], place)


def _argument(stream: Stream, parameter: Parameter) -> Sequence[Token]:
    if parameter.is_star:
        stream.take("*")
        return []
    if parameter.default is not None:
        given = stream.option()
        return parameter.default if given is None else given
    return stream.until(parameter.closing) if parameter.closing else stream.argument()


def filled(body: Sequence[Token], arguments: Sequence[Sequence[Token]], place: int) -> list[Token]:
    """Return the body at this place, with the arguments for #1, #2 and so on."""
    numbered = {str(n): argument for n, argument in enumerate(arguments, 1)}
    result: list[Token] = []
    previous, is_parameter = Token("", 0), False
    for token in body:
        if is_parameter and token.text in numbered:
            result += numbered[token.text]
        elif is_parameter or token.text != "#":  # ## stands for #
            # The digits of a numeral must go on touching each other, and nothing else.
            is_after_digit = previous.text.isdigit() or previous.text == "."
            touches = result and is_after_digit and token.start == previous.start + 1
            result.append(token._replace(start=result[-1].start + 1 if touches else place))
        previous, is_parameter = token, token.text == "#" and not is_parameter
    return result


class Macros:
    r"""The definitions that are in force. An environment x is `\begin{x}` and `\end{x}`."""

    def __init__(self) -> None:
        self.defined: dict[str, Macro] = {}
        #: What reads the rest of a definition, for each command that starts one.
        self.definers: dict[str, Callable[[Stream], None]] = {
            r"\providecommand": lambda stream: self._command(stream, replaces=False),
            r"\DeclareMathOperator": self._operator,
            r"\DeclarePairedDelimiter": self._delimiters,
            r"\let": self._let,
        }
        for name in ("newcommand", "renewcommand", "DeclareRobustCommand"):
            self.definers["\\" + name] = self._command
        for name in ("def", "gdef", "edef", "xdef"):
            self.definers["\\" + name] = self._def
        for name in ("newenvironment", "renewenvironment"):
            self.definers["\\" + name] = self._environment
        for verb in ("New", "Renew", "Declare", "Provide"):
            self.definers[rf"\{verb}DocumentCommand"] = self._document_command

    def _define(self, name: str, macro: Macro) -> None:
        if name.startswith("\\") and not _KEPT.fullmatch(name):
            self.defined[name] = macro

    def _command(self, stream: Stream, replaces: bool = True) -> None:
        name, parameters = _name(stream), _parameters(stream)
        body = stream.argument()
        if replaces or name not in self.defined:
            self._define(name, Macro(body, parameters))

    def _environment(self, stream: Stream) -> None:
        name, parameters = _name(stream), _parameters(stream)
        self._define(rf"\begin{{{name}}}", Macro(stream.argument(), parameters))
        self._define(rf"\end{{{name}}}", Macro(stream.argument()))

    def _def(self, stream: Stream) -> None:
        name = _name(stream)
        if all(stream.peek(i) != "{" for i in range(_LONGEST_SIGNATURE)):
            return
        opening: list[str] = []
        parameters: list[Parameter] = []
        while stream.peek() not in ("{", ""):
            text = stream.pop().text
            if text == "#":
                stream.take(*"123456789")
                parameters.append(Parameter())
            elif parameters:
                parameters[-1] = Parameter(closing=parameters[-1].closing or text)
            else:
                opening.append(text)
        self._define(name, Macro(stream.argument(), parameters, opening))

    def _let(self, stream: Stream) -> None:
        name = _name(stream)
        stream.take("=")
        if not stream:
            return
        meaning = stream.pop()
        if meaning.text in (r"\relax", r"\undefined", r"\@undefined"):
            self.defined.pop(name, None)
        else:
            primitive = Macro([meaning._replace(is_primitive=True)])
            self._define(name, self.defined.get(meaning.text, primitive))

    def _operator(self, stream: Stream) -> None:
        name = _name(stream)
        self._define(name, Macro(filled(raw_tokens(r"\operatorname{#1}"), [stream.argument()], 0)))

    def _delimiters(self, stream: Stream) -> None:
        name, left, right = _name(stream), stream.argument(), stream.argument()
        body = [Token(r"\left", 0), *left, *raw_tokens(r"#3\right"), *right]
        self._define(name, Macro(body, [Parameter(is_star=True), Parameter([]), Parameter()]))

    def _document_command(self, stream: Stream) -> None:
        name, kinds, body = _name(stream), joined(stream.argument()), stream.argument()
        tests_arguments = any(token.text.startswith(r"\If") for token in body)
        if _ARGUMENT_KINDS.sub("", kinds) or tests_arguments:
            return  # it stays unknown, and an equation that uses it says so
        parameters = [
            Parameter(raw_tokens(kind[1] or "") if kind[0][0] in "oO" else None, "", kind[0] == "s")
            for kind in _ARGUMENT_KINDS.finditer(kinds)
        ]
        self._define(name, Macro(body, parameters))


def _name(stream: Stream) -> str:
    stream.take("*")
    return joined(stream.argument())


def _parameters(stream: Stream) -> list[Parameter]:
    """Read LaTeX's [2][default]."""
    count = joined(stream.option() or [])
    parameters = [Parameter()] * (int(count) if re.fullmatch("[0-9]", count) else 0)
    if parameters and (default := stream.option()) is not None:
        parameters[0] = Parameter(default)
    return parameters
