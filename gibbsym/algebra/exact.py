"""Exact values from what users type."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from flint import fmpq

from gibbsym.errors import GibbsymError

_NUMERAL = re.compile(r"[+-]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?)")
_TYPED_DIGITS = 12  # a longer decimal was computed, not typed


def exact(value: Any) -> sp.Expr:
    """Return `value` as a SymPy expression without floats: 0.1 and "0.1" are both 1/10."""
    if isinstance(value, sp.Basic | sp.MatrixBase):
        floats = {n: _from_float(n) for n in nodes(entries_of(value)) if n.is_Float}
        return value.xreplace(floats) if floats else value
    if isinstance(value, int | np.integer | np.bool_):
        return sp.Integer(int(value))
    if isinstance(value, Fraction):
        return sp.Rational(value.numerator, value.denominator)
    if isinstance(value, float | np.floating | Decimal):
        if math.isnan(value):
            raise GibbsymError("expected a number, got NaN")
        return sp.sympify(float(value)) if math.isinf(value) else exact(Fraction(str(value)))
    if isinstance(value, complex | np.complexfloating | mpmath.mpc):
        return exact(value.real) + sp.I * exact(value.imag)
    if isinstance(value, mpmath.mpf):
        if not mpmath.isfinite(value):
            return exact(float(value))
        return sp.Rational(*map(int, mpmath.libmp.to_rational(value._mpf_)))
    if isinstance(value, str) and _NUMERAL.fullmatch(value.strip()):
        return exact(Fraction(value))
    raise GibbsymError(f"expected a number or a SymPy expression, got {value!r}")


def _from_float(number: sp.Float) -> sp.Expr:
    return exact(float(number)) if number._prec <= 53 else exact(Fraction(str(number)))


def entries_of(value: Any) -> list[sp.Basic]:
    """Return the entries of a matrix or array by rows, or a scalar in a list."""
    if isinstance(value, sp.NDimArray):
        return sp.flatten(value.tolist())
    return value.flat() if isinstance(value, sp.MatrixBase) else [value]


def exact_entry(value: Any) -> tuple[sp.Expr, bool]:
    """Return a matrix entry exactly, and whether it seems to carry rounding error.

    A float within a few ulp of ±√(p/q), with p and q small, means that number.
    """
    if isinstance(value, complex | np.complexfloating):
        (real, rough_real), (imag, rough_imag) = exact_entry(value.real), exact_entry(value.imag)
        return real + sp.I * imag, rough_real or rough_imag
    if isinstance(value, float) or (isinstance(value, sp.Float) and value._prec <= 53):
        return _recognise(float(value))
    return exact(value), False


@lru_cache(maxsize=4096)
def _recognise(value: float) -> tuple[sp.Expr, bool]:
    if not math.isfinite(value):
        raise GibbsymError(f"an operator needs finite entries, got {value}")
    if float(f"{value:.{_TYPED_DIGITS}g}") == value:
        return exact(value), False
    if abs(value) < 100:
        square = Fraction(value * value).limit_denominator(1024)
        if abs(math.sqrt(square) - abs(value)) <= 8 * math.ulp(value):
            return sp.sqrt(exact(square)) * (1 if value > 0 else -1), False
    return exact(value), True


def to_fmpq(number: sp.Rational) -> fmpq:
    return fmpq(int(number.p), int(number.q))


def from_fmpq(number: fmpq) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))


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


def real_and_imaginary(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Split an expression whose symbols are real."""
    if sp.I not in nodes([expr]):
        return expr, sp.S.Zero
    if expr is sp.I:
        return sp.S.Zero, sp.S.One
    if expr.is_Add:
        reals, imaginaries = zip(*map(real_and_imaginary, expr.args), strict=True)
        return sp.Add(*reals), sp.Add(*imaginaries)
    if expr.is_Mul:
        a, b = sp.S.One, sp.S.Zero
        for c, d in map(real_and_imaginary, expr.args):
            a, b = a * c - b * d, a * d + b * c
        return a, b
    real = {symbol: sp.Dummy(real=True) for symbol in expr.free_symbols if not symbol.is_real}
    back = {dummy: symbol for symbol, dummy in real.items()}
    a, b = expr.xreplace(real).as_real_imag()
    return a.xreplace(back), b.xreplace(back)
