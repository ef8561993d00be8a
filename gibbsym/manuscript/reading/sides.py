"""Reading the sides of one statement, with the numbers that are printed in them."""

import re
from dataclasses import replace

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.display.brackets import split_at, top_level, unbraced
from gibbsym.manuscript.display.preparation import prepared
from gibbsym.manuscript.display.statements import Statement
from gibbsym.manuscript.display.words import PROSE
from gibbsym.manuscript.display.written_names import head_of, written
from gibbsym.manuscript.hints.kinds import OPERATORS
from gibbsym.manuscript.notation.chain import Chain, PrintedNumber, Side
from gibbsym.manuscript.notation.spelling import UNKNOWN, stem
from gibbsym.manuscript.reading.context import Attempt, Usage
from gibbsym.manuscript.reading.habits import has_differentials, has_operators, plain_names
from gibbsym.manuscript.reading.informal_parser import read
from gibbsym.symbolic.latex.read.packages.siunitx import UNIT
from gibbsym.symbolic.latex.read.tokens import NEW_ROW, Misread, Token, joined

MAX_SIDES = 60
_SIGNS = {r"\pm": "+-", r"\mp": "-+"}
_FIGURE = re.compile(
    r"\{?(?P<digits>-?(\d*\.(?P<decimals>\d+)|\d+))(\((?P<error>\d+)\))?"
    r"((\\times|\\cdot)10\^(?P<exponent>\d|\{[-+]?\d{1,2}\}))?\}?"
)
_LONGEST_FIGURE = 40  # characters
_SMALL_WHOLE_NUMBER = 10  # up to this, x ≈ 1 states a limit and no rounding


def variants(tokens: list[Token]) -> list[list[Token]]:
    """Write out each row of `cases`, and each sign of ±. That of σ = ±1 under a sum stays."""
    texts = [token.text for token in tokens]
    if r"\begin{cases}" in texts and r"\end{cases}" in texts:
        start, end = texts.index(r"\begin{cases}"), texts.index(r"\end{cases}")
        rows = [row for row in split_at(tokens[start + 1 : end], NEW_ROW) if row]
        values = [_value_of_case(row) for row in rows]
        left, right = tokens[start]._replace(text="("), tokens[end]._replace(text=")")
        written_out = ([*tokens[:start], left, *x, right, *tokens[end + 1 :]] for x in values)
        return [_with_sign(row, 0) for row in written_out]
    plus, minus = _with_sign(tokens, 0), _with_sign(tokens, 1)
    return [tokens] if plus == minus else [plus, minus]


def _value_of_case(row: list[Token]) -> list[Token]:
    value = split_at(row, "&", ",", PROSE)[0]
    cut = next((i for i in top_level(value)[1:] if value[i].gap > 1), len(value))
    return value[:cut]


def _with_sign(tokens: list[Token], choice: int) -> list[Token]:
    outside = set(top_level(tokens))
    return [
        token._replace(text=_SIGNS[token.text][choice])
        if token.text in _SIGNS and (i in outside or tokens[i - 1].text != "=")
        else token
        for i, token in enumerate(tokens)
    ]


def chain_of(raw: list[Token], source: str, usage: Usage | None = None) -> Chain:
    """Read one equation that stands outside the manuscript. It is refused if a side is unread."""
    chain = read_chain(prepared(raw), source, usage or Usage())
    if problem := next((side.problem for side in chain.sides if side.problem), ""):
        raise GibbsymError(problem)
    return chain


def readable(conditions: list[list[Token]], source: str, usage: Usage) -> list[Chain]:
    """Return the conditions that are relations between formulas. Others are remarks."""
    chains = (read_chain(tokens, source, usage) for tokens in conditions)
    return [c for c in chains if c.relations and not any(side.problem for side in c.sides)]


def read_chain(tokens: list[Token], source: str, usage: Usage, before: Side | None = None) -> Chain:
    """Read a statement. If it starts with a relation, `before` is its first side."""
    sides, signs = Statement(tokens).chain()
    if len(sides) > MAX_SIDES:
        return Chain([_unread(tokens, f"a chain is limited to {MAX_SIDES} sides")], [], [])
    if len(sides) > 2 and not sides[-1]:  # the chain goes on in the next display
        sides, signs = sides[:-1], signs[:-1]
    usage = replace(
        usage,
        has_operators=has_operators(tokens) or _names_an_operator(tokens, usage),
        has_differentials=has_differentials(tokens),
        plain=plain_names(tokens),
    )
    relations = [sign.text for sign in signs]
    read_sides = [
        before if before and not (i or side) else _side(side, source, usage, ["", *relations][i])
        for i, side in enumerate(sides)
    ]
    notes = [readable(_note_parts(sign), source, usage) for sign in signs]
    return Chain(read_sides, relations, notes)


def _names_an_operator(tokens: list[Token], usage: Usage) -> bool:
    """Is a known operator among the names? Then the other capitals may be operators too."""
    heads = (head_of(name) for i in range(len(tokens)) if (name := written(tokens, i)))
    return any(
        stem(head) in usage.habits.operators
        or (usage.kinds.get(head) or usage.kinds.get(stem(head))) in OPERATORS
        for head in heads
    )


def _note_parts(sign: Token) -> list[list[Token]]:
    note = unbraced([token for token in sign.note if token.text != r"\substack"])
    return [prepared(part) for part in split_at(note, ",", NEW_ROW) if part]


def _unread(tokens: list[Token], problem: str) -> Side:
    place = tokens[0].start if tokens else ""
    return Side(sp.Symbol(f"{UNKNOWN}{UNKNOWN}{place}", commutative=False), {}, None, problem)


def _side(tokens: list[Token], source: str, usage: Usage, relation: str) -> Side:
    if not tokens:
        return _unread(tokens, "a side is empty")
    usual = Attempt()
    try:
        value = read(tokens, source, usage, usual, relation)
    except GibbsymError as error:
        return _unread(tokens, error.problem if isinstance(error, Misread) else str(error))
    others = {}
    for ambiguity in sorted(usual.met):
        try:
            other = read(tokens, source, usage, Attempt(ambiguity), relation)
        except GibbsymError:
            continue
        if other != value:
            others[ambiguity] = other
    return Side(value, others, _figure(tokens, relation))


def _figure(tokens: list[Token], relation: str) -> PrintedNumber | None:
    """Return the rounded number with which a side starts."""
    text = joined(tokens).replace("{,}", "")
    match = _FIGURE.match(text)
    if not match or len(match[0]) > _LONGEST_FIGURE or not float(match["digits"]):
        return None
    number, decimals = float(match["digits"]), len(match["decimals"] or "")
    exponent, rest = int((match["exponent"] or "0").strip("{}")), text[match.end() :]
    if rest.replace(UNIT, ""):  # 0.5 x is exact, and 2.27 + x is no figure
        is_word = bool(re.fullmatch(r"\\mathrm\{[^{}]*\}", rest))
        is_figure = (decimals > 1 or is_word) and not re.search(r"^[\^!]|[-+\d]", rest)
    else:
        is_about = relation == r"\approx" and abs(number) > _SMALL_WHOLE_NUMBER
        is_figure = bool(decimals or match["exponent"] or rest or is_about)
    zeros = 0 if decimals else len(match["digits"]) - len(match["digits"].rstrip("0"))
    last_place = 10.0 ** (exponent - decimals + zeros) * 2 * float(match["error"] or 0.5)
    return PrintedNumber(number * 10.0**exponent, last_place, bool(rest)) if is_figure else None
