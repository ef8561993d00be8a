r"""Reading `\newcommand`, `\def`, `\let` and their kin. `DEFINERS` lists them.

Each function starts just past its command, and leaves the new meaning in the `Macros`.
"""

import re
from collections.abc import Callable
from functools import partial

from gibbsym.symbolic.latex.read.tex.macros import Macro, Macros, write
from gibbsym.symbolic.latex.read.tex.signatures import (
    SIZE,
    Parameter,
    in_brackets,
    parameters_of,
)
from gibbsym.symbolic.latex.read.tex.stream import SPACE, Stream
from gibbsym.symbolic.latex.read.tokens import Token, joined

_MEANINGLESS = (r"\relax", r"\undefined", r"\@undefined")


def _name(stream: Stream) -> str:
    stream.take("*")
    return joined(stream.argument())


def _parameters(stream: Stream) -> list[Parameter]:
    """Read LaTeX's [2][default]."""
    count = joined(stream.option() or [])
    parameters = [Parameter()] * (int(count) if re.fullmatch("[0-9]", count) else 0)
    if parameters and (default := stream.option()) is not None:
        parameters[0] = in_brackets(default)
    return parameters


def _command(macros: Macros, stream: Stream, is_new: bool = False, replaces: bool = True) -> None:
    r"""LaTeX refuses a `\newcommand` for a name that a package has taken, and goes on."""
    name, parameters = _name(stream), _parameters(stream)
    body = stream.argument()
    if (replaces or name not in macros.defined) and not (is_new and name in macros.taken):
        macros.define(name, Macro(body, parameters))


def _document_command(macros: Macros, stream: Stream, replaces: bool = True) -> None:
    name, letters, body = _name(stream), stream.argument(), stream.argument()
    if replaces or name not in macros.defined:
        macros.define(name, Macro(body, parameters_of(letters)))


def _set_environment(macros: Macros, name: str, opening: Macro, closing: list[Token]) -> None:
    macros.define(rf"\begin{{{name}}}", opening)
    macros.define(rf"\end{{{name}}}", Macro(closing))


def _environment(macros: Macros, stream: Stream) -> None:
    name, parameters = _name(stream), _parameters(stream)
    _set_environment(macros, name, Macro(stream.argument(), parameters), stream.argument())


def _document_environment(macros: Macros, stream: Stream) -> None:
    name, letters, opening, closing = (stream.argument() for _ in range(4))
    _set_environment(macros, joined(name), Macro(opening, parameters_of(letters)), closing)


def _environment_with_body(macros: Macros, stream: Stream) -> None:
    r"""In `\NewEnviron`, what precedes `\BODY` opens the environment, and the rest closes it."""
    name, parameters = _name(stream), _parameters(stream)
    code = stream.argument()
    if r"\BODY" in (texts := [token.text for token in code]):
        middle = texts.index(r"\BODY")
        _set_environment(macros, name, Macro(code[:middle], parameters), code[middle + 1 :])


def read_def(stream: Stream) -> tuple[str, Macro]:
    r"""Read the name, the parameter text and the body of a `\def`."""
    name = _name(stream)
    text = stream.until("{")
    # The delimiter of each parameter is what follows its number, and a space counts.
    delimiters: list[list[str]] = [[]]
    is_number = False
    for token in text:
        delimiters[-1] += [SPACE] * (token.is_spaced and len(delimiters) > 1)
        if token.text == "#":
            delimiters.append([])
        elif not is_number:
            delimiters[-1].append(token.text)
        is_number = token.text == "#"
    delimiters[-1] += [SPACE] * (stream.is_spaced() and len(delimiters) > 1)
    opening, *ends = delimiters
    parameters = [Parameter("u", tuple(end)) if end else Parameter() for end in ends]
    return name, Macro(stream.argument(), parameters, opening)


def _def(macros: Macros, stream: Stream, is_global: bool = False) -> None:
    macros.define(*read_def(stream), is_global)


def _let(macros: Macros, stream: Stream, is_global: bool = False) -> None:
    name = _name(stream)
    stream.take("=")
    for meaning in stream.argument()[:1] if stream.peek() == "{" else stream.single():
        if meaning.text in macros.switches:
            macros.switches[name] = macros.switches[meaning.text]
        elif meaning.text in _MEANINGLESS:
            macros.define(name, None, is_global)
        else:
            primitive = Macro([meaning._replace(is_primitive=True)])
            macros.define(name, macros.defined.get(meaning.text, primitive), is_global)


def _global(macros: Macros, stream: Stream) -> None:
    if stream.take(r"\let"):
        _let(macros, stream, is_global=True)
    elif stream.take(r"\def"):
        _def(macros, stream, is_global=True)


def _operator(macros: Macros, stream: Stream) -> None:
    name = _name(stream)
    macros.define(name, Macro(write(r"\operatorname{#1}", stream.argument())))


def _delimiters(macros: Macros, stream: Stream) -> None:
    name, left, right = _name(stream), stream.argument(), stream.argument()
    body = write(r"\left#1##1\right#2", left or write("."), right or write("."))
    macros.define(name, Macro(body, [SIZE, Parameter()]))


def _delimiters_with_body(macros: Macros, stream: Stream, has_outside: bool = False) -> None:
    """These are the X and XPP forms of mathtools' paired delimiters."""
    name, parameters = _name(stream), _parameters(stream)
    before = stream.argument() if has_outside else []
    left, right = stream.argument(), stream.argument()
    after = stream.argument() if has_outside else []
    code = write(r"#1\left#2#3\right#4#5", before, left, stream.argument(), right, after)
    macros.define(name, Macro(code, [SIZE, *parameters]))


def _unit(macros: Macros, stream: Stream) -> None:
    stream.option()
    macros.define(_name(stream), Macro(stream.argument()))


def _switch(macros: Macros, stream: Stream) -> None:
    macros.switches[joined(stream.argument())] = False


def _toggle(macros: Macros, stream: Stream, value: bool | None = False) -> None:
    """A toggle or a boolean is a switch by another name. With no value, one is read."""
    name = rf"\if{joined(stream.argument())}"
    macros.switches[name] = joined(stream.argument()) == "true" if value is None else value


_DEFINERS: dict[str, Callable[[Macros, Stream], None]] = {
    "renewcommand DeclareRobustCommand newrobustcmd renewrobustcmd": _command,
    "newcommand": partial(_command, is_new=True),
    "providecommand": partial(_command, is_new=True, replaces=False),
    "NewDocumentCommand RenewDocumentCommand DeclareDocumentCommand": _document_command,
    "NewExpandableDocumentCommand DeclareExpandableDocumentCommand": _document_command,
    "ProvideDocumentCommand": partial(_document_command, replaces=False),
    "newenvironment renewenvironment": _environment,
    "NewDocumentEnvironment RenewDocumentEnvironment": _document_environment,
    "NewEnviron RenewEnviron": _environment_with_body,
    "def": _def,
    "gdef": partial(_def, is_global=True),
    "let LetLtxMacro NewCommandCopy RenewCommandCopy DeclareCommandCopy": _let,
    "global": _global,
    "DeclareMathOperator": _operator,
    "DeclarePairedDelimiter": _delimiters,
    "DeclarePairedDelimiterX": _delimiters_with_body,
    "DeclarePairedDelimiterXPP": partial(_delimiters_with_body, has_outside=True),
    "DeclareSIUnit": _unit,
    "newif": _switch,
    "newboolean newtoggle newbool togglefalse boolfalse": _toggle,
    "toggletrue booltrue": partial(_toggle, value=True),
    "setboolean settoggle setbool": partial(_toggle, value=None),
}
DEFINERS = {"\\" + name: read for names, read in _DEFINERS.items() for name in names.split()}
