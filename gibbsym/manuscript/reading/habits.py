"""How a section uses its letters: as functions, indices, operators or constants."""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field

from gibbsym.manuscript.display.brackets import (
    CLOSERS,
    RELATIONS,
    bracket_after,
    script_end,
    split_at,
)
from gibbsym.manuscript.display.written_names import (
    GREEK,
    Written,
    head_of,
    is_argument_list,
    is_one_name,
    math_of,
    starts_name,
    written,
)
from gibbsym.symbolic.latex.read.tokens import Token, joined

#: Beside a bra, a trace or a commutator, names that start so are taken for operators.
MAY_BE_OPERATOR = re.compile(
    r"(\\mathcal\{|\\tilde\{|\\mathbf\{|\\boldsymbol\{)?([A-DF-HK-MO-SU-Y]|\\rho|\\sigma)"
)
_INDEX_LETTERS = {*"ijklmn", r"\alpha", r"\mu", r"\nu"}
_CAPITAL, _BOLD = r"(\\tilde|\{)*[A-Z]\}*", r"\{?\\(mathbf|boldsymbol)\{?[A-Z]\}*"
_OPERATOR_MARKS = re.compile(
    r"\{[Tt]r\}|\\dagger|(\||vert)[^|]{1,60}\\rangle|\\hat\{?[A-Z]"
    rf"|{_CAPITAL}\\cdot{_CAPITAL}\\cdot{_CAPITAL}|{_BOLD}{_BOLD}"
)
_IMAGINARY = re.compile(
    r"(e\}?\^|\\exp)[{(\[]+(\\frac\{)?(-|\\pm|\\mp)?(2|\\pi)*i|(?<![_\w])i\\(hbar|pi)|\\pi i(?!\w)"
    r"|[-+]i[A-Za-z\\]|\\frac\{i\}"
)
_CHARGE = re.compile(r"(?<![_A-Za-z]{2})e\^(\{[24]\}|[24])")
_UPPER_INDICES = re.compile(r"\\partial\^\{?\\(mu|nu)|(?<!e)\^\{\\(mu\\nu|nu\\mu|alpha\\beta)\}")
_DIFFERENTIALS = ("d", r"\partial")
_AXIS = re.compile(r"\\hat\{?[xyz]")
_ENDS_A_TERM = {*RELATIONS, *CLOSERS, "+", "-", ",", "/", r"\rangle", r"\rvert", r"\cdot"}


@dataclass
class Habits:
    """The names that a part of a manuscript uses in a special way."""

    #: For each name that is written f(x) somewhere, the letters that stand as its arguments.
    functions: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    own_functions: set[str] = field(default_factory=set)  # and defined, so not Euler's Γ
    plain: set[str] = field(default_factory=set)  # in an equation, with no bracket after it
    indices: set[str] = field(default_factory=lambda: {"i", "j"})  # summed over somewhere
    integrated: set[str] = field(default_factory=set)  # written after a d in an integral
    #: Defined as a matrix, or with a dagger, in a trace, in a commutator or beside a ket.
    #: A function or a family whose values are operators has () after its letter.
    operators: set[str] = field(default_factory=set)
    standalone: set[str] = field(default_factory=set)  # the commands that end a term somewhere
    has_imaginary_unit: bool = False  # so a lone i is that
    has_charge: bool = False  # e² is written, so a lone e is not Euler's number
    has_upper_indices: bool = False  # as tensors have
    has_axes: bool = False  # x̂ and ŷ stand beside an arrow, and so are unit vectors

    def note(self, tokens: list[Token]) -> None:
        """Take note of one statement."""
        text = joined(tokens)
        self.has_imaginary_unit |= bool(_IMAGINARY.search(text))
        self.has_charge |= bool(_CHARGE.search(text))
        self.has_upper_indices |= bool(_UPPER_INDICES.search(text))
        self.has_axes |= r"\vec" in text and bool(_AXIS.search(text)) and r"\hbar" not in text
        is_equation = any(token.text in RELATIONS for token in tokens)
        is_of_operators = has_operators(tokens)
        for i, token in enumerate(tokens):
            self._note_sign(tokens, i, r"\int" in text)
            is_script = i and tokens[i - 1].text in ("_", "^")
            if name := None if is_script or token.text == "{" else written(tokens, i):
                self._note_name(tokens, i, name, is_equation)
                if is_of_operators and MAY_BE_OPERATOR.match(name.base):
                    self._note_operator(tokens, i, name)

    def _note_sign(self, tokens: list[Token], i: int, has_integral: bool) -> None:
        text = tokens[i].text
        if text in (r"\sum", r"\prod") and joined(tokens[i + 1 : i + 2]) == "_":
            script = tokens[i + 2 : script_end(tokens, i + 2)]
            before_sign = itertools.takewhile(lambda t: t.text != "=", script)
            self.indices |= _INDEX_LETTERS & {t.text for t in before_sign}
        elif text == "d" and has_integral:
            variable = written(tokens, i + 1 + (joined(tokens[i + 1 : i + 2]) == "}"))
            self.integrated |= {head_of(variable)} if variable else set()
        elif text[0] == "\\" and text not in GREEK:
            end = i + 1
            while end < len(tokens) and tokens[end].text in ("_", "^"):
                end = script_end(tokens, end + 1)
            if end >= len(tokens) or tokens[end].text in _ENDS_A_TERM:
                self.standalone.add(text)

    def _note_name(self, tokens: list[Token], i: int, name: Written, is_equation: bool) -> None:
        bracket = bracket_after(tokens, name.end)
        if not bracket and is_equation:
            self.plain.add(head_of(name))
        elif bracket and is_argument_list(bracket[0]):
            items = split_at(bracket[0], ",", ";")
            self.functions[head_of(name)] |= {math_of(x) for x in items if is_one_name(x)}
            if not i and joined(tokens[bracket[1] : bracket[1] + 1]) in ("=", r"\equiv"):
                self.own_functions.add(name.base)
        is_matrix = not i and re.search("[pb{]matrix", joined(tokens[name.end : name.end + 2]))
        if is_matrix or math_of(name.upper) == r"\dagger":
            self.operators.add(name.base)

    def _note_operator(self, tokens: list[Token], i: int, name: Written) -> None:
        before, after = joined(tokens[max(0, i - 8) : i]), joined(tokens[name.end : name.end + 12])
        is_traced = re.search(r"[Tt]r\}([(\[{]|\\\{)*(\\rho|[A-Z]|e\^\{-(\\beta)?)?$", before)
        is_commuted = (before.endswith("[") and _is_commutator(tokens, i - 1)) or (
            before.endswith(",") and after.startswith("]")
        )
        is_sandwiched = before.endswith("|") and re.match(r"\|[^|]*\\rangle", after)
        if is_traced or is_commuted or is_sandwiched:
            self.operators.add(name.base)


def has_operators(tokens: list[Token]) -> bool:
    """Is there a trace, a dagger, a ket, a commutator, or what looks like a product of matrices?"""
    is_marked = bool(_OPERATOR_MARKS.search(joined(tokens)))
    return is_marked or any(_is_commutator(tokens, i) for i in range(len(tokens)))


def _is_commutator(tokens: list[Token], i: int) -> bool:
    """Is it [A, B]? After a name, as in F[ρ, V], it is one only if that name is a small number."""
    bracket = bracket_after(tokens, i) if tokens[i].text == "[" else None
    if bracket is None or len(items := split_at(bracket[0], ",")) != 2:
        return False
    before = tokens[i - 1].text if i else ""
    if before in ("}", "'", r"\prime", r"\in"):
        return False
    if not starts_name(before) or before == "i":
        return True
    are_operators = all(MAY_BE_OPERATOR.match(joined(item).removeprefix(r"\hat")) for item in items)
    return are_operators and before.islower() and before not in "fg"


def has_differentials(tokens: list[Token]) -> bool:
    """A lone d before a letter may be a dimension. Two are differentials, as is one in front."""
    places = [
        i
        for i, (token, after) in enumerate(itertools.pairwise(tokens))
        if token.text == "d"
        and (starts_name(after.text) or after.text == "(")
        and not (i and (tokens[i - 1].text in "_^" or tokens[i - 1].text.isdigit()))
    ]
    return len(places) > 1 or places == [0]


def plain_names(tokens: list[Token]) -> frozenset[str]:
    """Return the names in a statement that no bracket follows. A function is bare in df/dx too."""
    places = (i for i in range(len(tokens)) if not i or tokens[i - 1].text not in _DIFFERENTIALS)
    names = (written(tokens, i) for i in places)
    return frozenset(head_of(x) for x in names if x and not bracket_after(tokens, x.end))
