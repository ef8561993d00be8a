"""Averages, bras, kets and matrices."""

import sympy as sp

from gibbsym.manuscript.reading.context import InformalReader
from gibbsym.manuscript.reading.quantity_names import (
    atom,
    bracket_after,
    head_of,
    indexed,
    is_one_name,
    math_of,
    read_tokens,
    script_end,
    split_at,
    unbraced,
    written,
)
from gibbsym.symbolic.latex.informal_nodes import Adjoint, Mean, WrittenMatrix
from gibbsym.symbolic.latex.read.tokens import NEW_ROW, Token

BARS = ("|", r"\lvert", r"\rvert")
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
        bra = Adjoint(_state(p, p.tokens[p.i : bar]))
        p.i = bar + 1
        end = ket_end(p, p.i)
        return bra * ket(p, end) if end else bra
    start, depth = p.i, 1
    while depth:
        if not p.peek():
            p.fail("this ⟨ is not closed", start - 1)
        depth += (p.peek() == r"\langle") - (p.peek() == r"\rangle")
        p.i += 1
    items = [read_tokens(p, item) for item in split_at(p.tokens[start : p.i - 1], ",", ";")]
    label: list[Token] = []
    if p.take("_"):
        label, p.i = p.tokens[p.i : script_end(p.tokens, p.i)], script_end(p.tokens, p.i)
    if (bracket := bracket_after(p.tokens, p.i)) and is_one_name(bracket[0]):
        p.i = bracket[1]  # ⟨E⟩(T) says on what it depends, and is no product
    if len(items) > 1:
        return atom(rf"\langle {','.join('@' * len(items))}\rangle_{{{math_of(label)}}}", items)
    return Mean(items[0], math_of(label))


def _is_modulus(p: InformalReader, bar: int) -> bool:
    """In ⟨a|x|⟩ and ⟨a|x|²⟩, the bars are a pair."""
    second = _next_of(p, bar + 1)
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
    cells = [[read_tokens(p, cell) for cell in split_at(row, "&")] for row in rows]
    if len({len(row) for row in cells}) != 1:
        p.fail("the rows of this matrix differ in length", start)
    table = WrittenMatrix(*(sp.Tuple(*row) for row in cells))
    return sp.Function(r"\det")(table) if "vmatrix" in opening else table
