"""Walks over expressions that share their parts."""

from collections.abc import Iterable
from typing import Any

import sympy as sp

from gibbsym.errors import GibbsymError


def entries_of(value: Any) -> list[sp.Basic]:
    """Return the entries of a matrix or array by rows, or a scalar in a list."""
    if isinstance(value, sp.NDimArray):
        return sp.flatten(value.tolist())
    return value.flat() if isinstance(value, sp.MatrixBase) else [value]


def nodes(roots: Iterable[sp.Basic], leaves: tuple[type, ...] = ()) -> list[sp.Basic]:
    """Return every distinct subexpression once, arguments first.

    Closed forms share most of their parts, so this is far quicker than SymPy's tree walks.
    """
    seen: dict[sp.Basic, None] = {}

    def visit(node: sp.Basic) -> None:
        if node not in seen:
            if not isinstance(node, leaves):
                for argument in node.args:
                    visit(argument)
            seen[node] = None

    for root in roots:
        visit(root)
    return list(seen)


BINDERS = (sp.Sum, sp.Product, sp.Integral, sp.Limit, sp.Subs, sp.CRootOf)


def is_undefined(expr: sp.Basic) -> bool:
    """Does it hold 0/0 or 1/0?"""
    return bool(expr.has(sp.nan, sp.zoo))


def symbols_of(*values: Any) -> list[sp.Symbol]:
    """Return the free symbols in order of name. Two symbols with one name are an error."""
    found: set[sp.Symbol] = set()
    for node in nodes((entry for value in values for entry in entries_of(value)), BINDERS):
        if node.is_Symbol or isinstance(node, BINDERS):
            found |= node.free_symbols
    names = set()
    for symbol in found:
        if symbol.is_real is False or (symbol.is_complex and not symbol.is_real):
            raise GibbsymError(f"the symbol {symbol} is not real; gibbsym works with real symbols")
        if not symbol.is_Dummy and symbol.name in names:
            raise GibbsymError(
                f"two different symbols are called {symbol.name}; "
                "create it once, with one set of assumptions, and reuse it"
            )
        names.add(symbol.name if not symbol.is_Dummy else None)
    return sorted(found, key=sp.default_sort_key)


def symbol_list(symbols: Any, role: str) -> tuple[sp.Symbol, ...]:
    """Return one symbol, or a sequence of distinct ones, as a tuple."""
    listed = (symbols,) if isinstance(symbols, sp.Symbol | str) else tuple(symbols)
    for symbol in listed:
        if not isinstance(symbol, sp.Symbol):
            raise GibbsymError(f"{role} must be SymPy symbols, got {symbol!r}; use sympy.symbols")
    if len(symbols_of(*listed)) != len(listed):
        raise GibbsymError(f"{role} must be distinct symbols, got {listed}")
    return listed


def substitute(expr: sp.Expr, values: dict[sp.Basic, sp.Expr]) -> sp.Expr:
    """Replace symbols simultaneously, rebuilding each shared part only once."""
    done: dict[sp.Basic, sp.Basic] = dict(values)
    opaque = (*BINDERS, sp.Derivative)
    for node in nodes([expr], opaque):
        if node in done:
            continue
        if isinstance(node, opaque):
            done[node] = node.subs(values, simultaneous=True)
        elif any(argument in done for argument in node.args):
            done[node] = node.func(*(done.get(argument, argument) for argument in node.args))
    return done.get(expr, expr)


def size(expr: sp.Expr) -> int:
    """Count the operations in the written expression, much as `count_ops` does but quickly."""
    counts: dict[sp.Basic, int] = {}
    for node in nodes([expr]):
        if node.is_Atom:
            counts[node] = int(bool(node.is_Rational and node.q != 1))
            continue
        own = len(node.args) - 1 if node.is_Add or node.is_Mul else 1
        if node.is_Pow and node.exp == -1:
            own = 0
        counts[node] = own + sum(counts[argument] for argument in node.args)
    return counts[expr]


def shortest(*candidates: sp.Expr) -> sp.Expr:
    """Return the first of the shortest candidates."""
    return candidates[0] if len(candidates) == 1 else min(candidates, key=size)
