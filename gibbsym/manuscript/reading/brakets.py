"""Averages, bras, kets and matrices."""

import itertools

import sympy as sp

from gibbsym.manuscript.display.brackets import (
    BARS,
    CLOSERS,
    OPENERS,
    RELATIONS,
    bracket_after,
    script_end,
    split_at,
    top_level,
    unbraced,
)
from gibbsym.manuscript.display.written_names import (
    head_of,
    is_one_name,
    math_of,
    written,
)
from gibbsym.manuscript.notation.nodes import (
    Adjoint,
    Mean,
    WrittenMatrix,
)
from gibbsym.manuscript.notation.spelling import atom
from gibbsym.manuscript.reading.context import InformalReader
from gibbsym.manuscript.reading.quantity_names import indexed
from gibbsym.manuscript.reading.unknowns import verbatim
from gibbsym.symbolic.latex.read.tokens import NEW_ROW, Token

_LONGEST_LABEL = 40  # tokens in a bra or a ket


def _next_of(p: InformalReader, start: int) -> int | None:
    """Return the index of the next bar or angle bracket, outside braces."""
    depth = 0
    for i in range(start, min(len(p.tokens), start + _LONGEST_LABEL)):
        text = p.tokens[i].text
        depth += (text == "{") - (text == "}")
        if not depth and text in (*BARS, r"\langle", r"\rangle"):
            return i
    return None


def ket_end(p: InformalReader, start: int) -> int | None:
    """Return the index of the ⟩ that ends a label at `start`."""
    end = _next_of(p, start)
    return end if end and end > start and p.tokens[end].text == r"\rangle" else None


def _state(p: InformalReader, label: list[Token]) -> sp.Expr:
    """The ket with this label, as a function of the indices in it."""
    label = unbraced(label)
    name = written(label, 0)
    if name and name.end == len(label) and name.lower and not p.scope.runs(head_of(name)):
        lower, indices = indexed(p, name.lower)
        upper = f"^{{{math_of(name.upper)}}}" if name.upper else ""
        p.account_for(label)
        math = f"{name.base}_{{{lower}}}{upper}"
    else:
        math, indices = indexed(p, label)
    return atom(rf"|{math}\rangle", indices, is_operator=True)


def ket(p: InformalReader, end: int) -> sp.Expr:
    """Read the label of a ket, which ends at the token `end`."""
    label, p.i = p.tokens[p.i : end], end + 1
    return _state(p, label)


def angle(p: InformalReader) -> sp.Expr:
    """Read what starts with ⟨: an average, a bra or an inner product."""
    bar = _next_of(p, p.i)
    if bar and bar > p.i and p.tokens[bar].text in BARS and not _is_modulus(p, bar):
        bra, is_after_ket = Adjoint(_state(p, p.tokens[p.i : bar])), p.peek(-2) == r"\rangle"
        p.i = bar + 1
        if not is_after_ket and (second := _bar_of_ket(p)):  # so a power is that of the whole
            bra, p.i = bra * p.read(p.tokens[p.i : second]), second + 1
        end = ket_end(p, p.i)
        return bra * ket(p, end) if end else bra
    start, depth = p.i, 1
    while depth:
        if not p.peek():
            p.fail("this ⟨ is not closed", start - 1)
        depth += (p.peek() == r"\langle") - (p.peek() == r"\rangle")
        p.i += 1
    inside = unbraced(p.tokens[start : p.i - 1])
    if any(inside[i].text in (*RELATIONS, "|") for i in top_level(inside)) and not _has_moduli(
        inside
    ):
        return verbatim(p, p.tokens[start - 1 : p.i])  # a conditional average, or the like
    items = [p.read(item) for item in split_at(inside, ",", ";")]
    label: list[Token] = []
    if p.take("_"):
        label, p.i = p.tokens[p.i : script_end(p.tokens, p.i)], script_end(p.tokens, p.i)
    if (bracket := bracket_after(p.tokens, p.i)) and is_one_name(bracket[0]):
        p.pass_to(bracket[1])  # ⟨E⟩(T) says on what it depends, and is no product
    if len(items) > 1:
        return atom(rf"\langle {','.join('@' * len(items))}\rangle_{{{p.label(label)}}}", items)
    return Mean(items[0], p.label(label))


def _bar_of_ket(p: InformalReader) -> int | None:
    """Return the index of the second bar in ⟨a|A|b⟩, whose first has just been passed."""
    ahead = (p.i + i for i in top_level(p.tokens[p.i :]))
    bar = next((i for i in ahead if p.tokens[i].text in (*BARS, r"\langle", r"\rangle")), p.i)
    if bar == p.i or p.tokens[bar].text not in BARS or not ket_end(p, bar + 1):
        return None
    depths = itertools.accumulate(
        (t.text in OPENERS) - (t.text in CLOSERS) for t in p.tokens[p.i : bar]
    )
    return bar if min(depths) >= 0 and not {p.peek(), p.tokens[bar - 1].text} & {"+", "-"} else None


def _has_moduli(tokens: list[Token]) -> bool:
    texts = [token.text for token in tokens]
    return texts.count("|") % 2 == 0 and RELATIONS.isdisjoint(texts[i] for i in top_level(tokens))


def _is_modulus(p: InformalReader, bar: int) -> bool:
    """In ⟨a|x|⟩ and ⟨a|x|²⟩, the bars are a pair."""
    second = _next_of(p, bar + 1)
    if any(token.text in ("(", "[") for token in p.tokens[p.i : bar]) and not ket_end(p, bar + 1):
        depth = sum((t.text in ("(", "[")) - (t.text in (")", "]")) for t in p.tokens[p.i : bar])
        if depth:  # the bar is inside a bracket, as in ⟨p(x|y)⟩
            return True
    if second is None or p.tokens[second].text not in BARS or second + 1 == len(p.tokens):
        return False
    return p.tokens[second + 1].text in (r"\rangle", "^")


def matrix(p: InformalReader) -> sp.Expr:
    """Read a matrix environment."""
    opening, start = p.peek(-1), p.i
    while p.peek() != opening.replace("begin", "end"):
        if not p.peek():
            p.fail("this matrix is not closed", start - 1)
        p.i += 1
    rows = [row for row in split_at(p.tokens[start : p.i], NEW_ROW) if row]
    p.i += 1
    cells = [split_at(row, "&") for row in rows]
    if len({len(row) for row in cells}) != 1:  # it has rows of dots, or is a table
        return verbatim(p, p.tokens[start - 1 : p.i], is_operator=True)
    entries = ([p.read(cell) if cell else sp.S.Zero for cell in row] for row in cells)
    table = WrittenMatrix(*(sp.Tuple(*row) for row in entries))
    return sp.Function(r"\det")(table) if "vmatrix" in opening else table
