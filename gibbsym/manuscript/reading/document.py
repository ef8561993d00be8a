"""The statements of a whole manuscript, each read in every way that is plausible."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.reading import quantity_names
from gibbsym.manuscript.reading.context import Ambiguity, Attempt, Habits
from gibbsym.manuscript.reading.informal_parser import read
from gibbsym.manuscript.reading.prose import PROSE, WHERE_WORDS, prepared, words_in
from gibbsym.manuscript.reading.statements import Statement, statements, top_level
from gibbsym.manuscript.source.files import Place
from gibbsym.manuscript.source.project import INLINE, Math, Project
from gibbsym.symbolic.latex.read.packages import UNIT
from gibbsym.symbolic.latex.read.tokens import NEW_ROW, Misread, Token, joined

MAX_TOKENS = 5_000  # in one display; a page of formulas has about 2,000
MAX_SIDES = 60
_LEAD_IN = 40  # characters of prose in which a "where" is looked for
_SIGNS = {r"\pm": "+-", r"\mp": "-+"}
_INDEX_LETTERS = {*"ijklmn", r"\alpha", r"\mu", r"\nu"}
_FIGURE = re.compile(r"(-?(?:\d*\.(\d+)|\d+))(?:(?:\\times|\\cdot)10\^\{?([-+]?\d{1,2})\}?)?")
_REGIME = re.compile(r"\b(high|low)[ -]\$?(?:temperature|T\b)", re.IGNORECASE)
_CAPITAL, _BOLD = r"(\\tilde|\{)*[A-Z]\}*", r"\{?\\(mathbf|boldsymbol)\{?[A-Z]\}*"
_OPERATOR_MARKS = re.compile(
    r"\{[Tt]r\}|\\dagger|(\||vert)[^|]{1,60}\\rangle"
    rf"|{_CAPITAL}\\cdot{_CAPITAL}\\cdot{_CAPITAL}|{_BOLD}{_BOLD}"
)
_LONGEST_FIGURE = 30  # characters
_SMALL_WHOLE_NUMBER = 10  # up to this, x ≈ 1 states a limit and no rounding
_UNITS = (UNIT, r"\mathrm", r"\%")


class PrintedNumber(NamedTuple):
    """A rounded number that is a whole side, or the factor in 2.27 J/k."""

    value: float
    last_place: float  # 0.01 for 3.14
    has_unit: bool


class Side(NamedTuple):
    """One side of a statement."""

    value: sp.Expr  # in the usual reading
    others: dict[Ambiguity, sp.Expr]
    figure: PrintedNumber | None = None


class Chain(NamedTuple):
    """Sides with relations between them, and what is written over each relation."""

    sides: list[Side]
    relations: list[str]
    notes: list[list["Chain"]]


@dataclass
class Formula:
    """A displayed statement, or an equation in the running text."""

    place: Place
    end: int  # its last line
    math: Math
    #: One chain, or one for each sign of ± and each row of `cases`.
    chains: list[Chain] = field(default_factory=list)
    conditions: list[Chain] = field(default_factory=list)
    problem: str = ""  # why it has no chains
    explains: bool = False  # it follows a "where"
    has_cases: bool = False  # or a list of values
    #: Where T tends, if the words just before it say "at high temperature" or the like.
    temperature: sp.Expr | None = None

    @property
    def is_displayed(self) -> bool:
        """Is it set apart from the text?"""
        return self.math.environment != INLINE


def formulas(project: Project) -> Iterator[Formula]:
    """Yield every statement of the project, in the order of the page."""
    source, previous = project.sources.text, None
    # A letter may be a function in one chapter and a number in the next.
    for _, section in itertools.groupby(project.maths, lambda math: math.headings[:2]):
        found = [(math, _statements(math, source)) for math in section]
        habits = _habits([statement for _, listed in found for statement in listed])
        for math, listed in found:
            for statement in listed:
                formula = _formula(project, math, statement, habits, previous)
                if formula.is_displayed:
                    previous = formula
                if formula.is_displayed or (formula.chains and formula.chains[0].relations):
                    yield formula


def _statements(math: Math, source: str) -> list[Statement]:
    if len(math.tokens) > MAX_TOKENS:
        return [Statement(math.tokens)]
    return statements(math.tokens, source)


def _habits(listed: list[Statement]) -> Habits:
    habits = Habits()
    for statement in listed:
        tokens = statement.tokens[:MAX_TOKENS]
        has_integral = any(token.text == r"\int" for token in tokens)
        for i, token in enumerate(tokens):
            if token.text in (r"\sum", r"\prod") and joined(tokens[i + 1 : i + 2]) == "_":
                script = tokens[i + 2 : quantity_names.script_end(tokens, i + 2)]
                before_sign = itertools.takewhile(lambda t: t.text != "=", script)
                habits.indices |= _INDEX_LETTERS & {t.text for t in before_sign}
            if has_integral and token.text == "d":
                variable = quantity_names.written(
                    tokens, i + 1 + (joined(tokens[i + 1 : i + 2]) == "}")
                )
                habits.integrated |= {quantity_names.head_of(variable)} if variable else set()
            is_script = i and tokens[i - 1].text in ("_", "^")
            name = None if is_script or token.text == "{" else quantity_names.written(tokens, i)
            bracket = name and quantity_names.bracket_after(tokens, name.end)
            if name and bracket and quantity_names.is_argument_list(bracket[0]):
                habits.functions.add(quantity_names.head_of(name))
                if not i and joined(tokens[bracket[1] : bracket[1] + 1]) in ("=", r"\equiv"):
                    habits.own_functions.add(name.base)
            is_matrix = name and not i and "matrix" in joined(tokens[name.end : name.end + 2])
            if name and (is_matrix or quantity_names.math_of(name.upper) == r"\dagger"):
                habits.operators.add(name.base)
    return habits


def _formula(
    project: Project, math: Math, statement: Statement, habits: Habits, previous: Formula | None
) -> Formula:
    sources = project.sources
    offsets = [token.start for token in statement.tokens]
    first, last = sources.place(min(offsets)), sources.place(max(offsets))
    formula = Formula(first, last.line if last.path == first.path else first.line, math)
    lead_in = words_in(sources.text[max(0, math.start - _LEAD_IN) : math.start])
    formula.explains = statement.explains or bool(WHERE_WORDS.intersection(lead_in[-4:]))
    before = sources.text[max(0, math.start - 2 * _LEAD_IN) : math.start]
    if regimes := _REGIME.findall(before.rpartition(r"\end{")[2]):
        formula.temperature = sp.oo if regimes[-1].lower() == "high" else sp.S.Zero
    formula.has_cases = statement.is_list or any(
        token.text == r"\begin{cases}" for token in statement.tokens
    )
    if len(statement.tokens) > MAX_TOKENS:
        formula.problem = f"a display is limited to {MAX_TOKENS:,} tokens"
        return formula
    is_continued = formula.is_displayed and previous is not None and bool(previous.chains)
    last_side = previous.chains[0].sides[-1] if previous and is_continued else None
    try:
        formula.chains = [
            _chain(variant, sources.text, habits, last_side)
            for variant in _variants(statement.tokens)
            if formula.is_displayed or statement.chain()[1]
        ]
    except GibbsymError as error:
        formula.problem = error.problem if isinstance(error, Misread) else str(error)
    if statement.is_remarked:  # the words after a figure may be its unit
        formula.chains = [_with_unit(chain) for chain in formula.chains]
    formula.conditions = _readable(statement.conditions, sources.text, habits)
    return formula


def _with_unit(chain: Chain) -> Chain:
    *others, last = chain.sides
    figure = last.figure and last.figure._replace(has_unit=True)
    return chain._replace(sides=[*others, last._replace(figure=figure)])


def _variants(tokens: list[Token]) -> list[list[Token]]:
    """Write out each row of `cases`, and each sign of ±. That of σ = ±1 under a sum stays."""
    texts = [token.text for token in tokens]
    if r"\begin{cases}" in texts and r"\end{cases}" in texts:
        start, end = texts.index(r"\begin{cases}"), texts.index(r"\end{cases}")
        rows = [row for row in quantity_names.split_at(tokens[start + 1 : end], NEW_ROW) if row]
        values = [quantity_names.split_at(row, "&", ",", PROSE)[0] for row in rows]
        left, right = tokens[start]._replace(text="("), tokens[end]._replace(text=")")
        return [[*tokens[:start], left, *value, right, *tokens[end + 1 :]] for value in values]
    outside = set(top_level(tokens))
    signs = {
        i
        for i, text in enumerate(texts)
        if text in _SIGNS and (i in outside or texts[i - 1] != "=")
    }
    if not signs:
        return [tokens]
    return [
        [t._replace(text=_SIGNS[t.text][k]) if i in signs else t for i, t in enumerate(tokens)]
        for k in range(2)
    ]


def _readable(conditions: list[list[Token]], source: str, habits: Habits) -> list[Chain]:
    """Return the conditions that are formulas. Others are remarks."""
    chains = []
    for tokens in conditions:
        try:
            chains.append(_chain(tokens, source, habits, None))
        except GibbsymError:
            continue
    return [chain for chain in chains if chain.relations]


def chain_of(raw: list[Token], source: str) -> Chain:
    """Read one equation that stands outside any manuscript."""
    return _chain(prepared(raw, source), source, Habits(), None)


def _chain(tokens: list[Token], source: str, habits: Habits, before: Side | None) -> Chain:
    sides, signs = Statement(tokens).chain()
    if len(sides) > MAX_SIDES:
        raise GibbsymError(f"a chain is limited to {MAX_SIDES} sides")
    attempt = Attempt(habits, frozenset(), _has_operators(tokens), _has_differentials(tokens))
    read_sides = [before] if before and not sides[0] else []
    for i in range(len(read_sides), len(sides)):
        if not sides[i]:
            raise GibbsymError("a side is empty, or is in words")
        relation = signs[i - 1].text if i else ""
        read_sides.append(_side(sides[i], source, attempt, relation))
    notes = [_readable(_note_parts(sign, source), source, habits) for sign in signs]
    return Chain(read_sides, [sign.text for sign in signs], notes)


def _note_parts(sign: Token, source: str) -> list[list[Token]]:
    note = quantity_names.unbraced([token for token in sign.note if token.text != r"\substack"])
    return [prepared(part, source) for part in quantity_names.split_at(note, ",", NEW_ROW) if part]


def _figure(tokens: list[Token], relation: str) -> tuple[PrintedNumber | None, list[Token]]:
    """Return the rounded number with which a side starts, and the side without its unit."""
    digits = list(itertools.takewhile(lambda token: token.text not in _UNITS, tokens))
    match = _FIGURE.match(joined(digits))
    if not match or len(match[0]) > _LONGEST_FIGURE:
        return None, tokens
    number, decimals, exponent = float(match[1]), len(match[2] or ""), int(match[3] or 0)
    is_whole_side, has_unit = match.end() == len(joined(digits)), len(digits) < len(tokens)
    if is_whole_side:
        is_about = relation == r"\approx" and abs(number) > _SMALL_WHOLE_NUMBER
        is_figure = bool(decimals or match[3] or has_unit or is_about)
    else:  # 0.5 x is exact, and 2.27 + x is no figure
        rest = joined(digits)[match.end() :]
        is_figure = decimals > 1 and not re.search(r"^[\^!]|[-+\d]", rest)
    if not is_figure or not number:
        return None, digits if is_whole_side else tokens
    zeros = 0 if decimals else len(match[1]) - len(match[1].rstrip("0"))
    figure = PrintedNumber(
        number * 10.0**exponent,
        10.0 ** (exponent - decimals + zeros),
        has_unit or not is_whole_side,
    )
    return figure, digits if is_whole_side else tokens


def _side(tokens: list[Token], source: str, attempt: Attempt, relation: str) -> Side:
    is_percentage, is_target = tokens[-1].text == r"\%", relation == r"\to"
    figure, tokens = _figure(tokens, relation)
    if figure and is_percentage:
        share = PrintedNumber(figure.value / 100, figure.last_place / 100, False)
        return Side(read(tokens, source, attempt) / 100, {}, share)
    usual = replace(attempt, met=set(), differentials=[])
    value, others = read(tokens, source, usual, is_target), {}
    for doubt in sorted(usual.met):
        unusual = replace(attempt, unusual=frozenset([doubt]), met=set(), differentials=[])
        try:
            other = read(tokens, source, unusual, is_target)
        except GibbsymError:
            continue
        if other != value:
            others[doubt] = other
    return Side(value, others, figure)


def _has_operators(tokens: list[Token]) -> bool:
    """Is there a trace, a dagger, a ket, a commutator, or what looks like a product of matrices?"""
    text = joined(tokens)
    return bool(_OPERATOR_MARKS.search(text)) or any(
        map(_is_commutator, itertools.repeat(tokens), range(len(tokens)))
    )


def _is_commutator(tokens: list[Token], i: int) -> bool:
    before = tokens[i - 1].text if i else ""
    is_argument = before in ("}", "'", r"\prime", r"\in") or (
        quantity_names.starts_name(before) and before != "i"
    )
    if tokens[i].text != "[" or is_argument:
        return False
    bracket = quantity_names.bracket_after(tokens, i)
    return bracket is not None and len(quantity_names.split_at(bracket[0], ",")) == 2


def _has_differentials(tokens: list[Token]) -> bool:
    """A lone d before a letter may be a dimension. Two are differentials, as is one in front."""
    places = [
        i
        for i, (token, after) in enumerate(itertools.pairwise(tokens))
        if token.text == "d"
        and (quantity_names.starts_name(after.text) or after.text == "(")
        and not (i and (tokens[i - 1].text in "_^" or tokens[i - 1].text.isdigit()))
    ]
    return len(places) > 1 or places == [0]
