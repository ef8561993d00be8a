"""Conversion of Python, NumPy and mpmath numbers to exact SymPy values, with no floats left."""

import math
import re
import sys
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

import mpmath
import numpy as np
import sympy as sp
from flint import fmpq

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.traversal import entries_of, nodes

_NUMERAL = re.compile(r"[+-]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?)")
#: A float with more significant digits than this is taken as computed, not typed.
_TYPED_DIGITS = 12
_DOUBLE_BITS = 53
#: ±√(p/q) is recognised below this size, up to this q, and within this many units in the last
#: place. Few numbers pass all three tests by chance.
_MAX_ROOT, _MAX_DENOMINATOR, _ROOT_ULPS = 100, 1024, 8


def exact(value: object) -> sp.Expr:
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


def as_scalar(value: object) -> sp.Expr:
    """Convert a value as `exact` does, but refuse matrices, sets and relations."""
    return require_scalar(exact(value))


def require_scalar(value: sp.Basic) -> sp.Expr:
    """Return the value if it is a scalar expression. Raise for a matrix, a set or a relation."""
    if not isinstance(value, sp.Expr) or value.is_Matrix:
        raise GibbsymError(f"expected a number or a SymPy expression, got {value!r}")
    return value


def _from_float(number: sp.Float) -> sp.Expr:
    return exact(float(number) if _is_a_double(number) else Fraction(str(number)))


def _is_a_double(number: sp.Float) -> bool:
    """Does this SymPy float have the precision and the range of a double?

    SymPy's floats have no limit on their exponent, and exp(x − 1000.0) yields one beyond the range.
    """
    is_in_range = number.is_zero or sys.float_info.min <= abs(float(number)) < math.inf
    return number._prec <= _DOUBLE_BITS and is_in_range


def exact_entry(value: object) -> tuple[sp.Expr, bool]:
    """Return a matrix entry exactly, and whether it seems to carry rounding error.

    A float within a few ulp of ±√(p/q), with p and q small, means that number.
    """
    if isinstance(value, complex | np.complexfloating):
        (real, rough_real), (imag, rough_imag) = exact_entry(value.real), exact_entry(value.imag)
        return real + sp.I * imag, rough_real or rough_imag
    if isinstance(value, float) or (isinstance(value, sp.Float) and _is_a_double(value)):
        return _recognise(float(value))
    return exact(value), False


@lru_cache(maxsize=4096)
def _recognise(value: float) -> tuple[sp.Expr, bool]:
    if not math.isfinite(value):
        raise GibbsymError(f"an operator needs finite entries, got {value}")
    if float(f"{value:.{_TYPED_DIGITS}g}") == value:
        return exact(value), False
    if abs(value) < _MAX_ROOT:
        square = Fraction(value * value).limit_denominator(_MAX_DENOMINATOR)
        if abs(math.sqrt(square) - abs(value)) <= _ROOT_ULPS * math.ulp(value):
            return sp.sqrt(exact(square)) * (1 if value > 0 else -1), False
    return exact(value), True


def to_fmpq(number: sp.Rational) -> fmpq:
    """Return a fraction of SymPy as one of FLINT."""
    return fmpq(int(number.p), int(number.q))


def from_fmpq(number: fmpq) -> sp.Rational:
    """Return a fraction of FLINT as one of SymPy."""
    return sp.Rational(int(number.p), int(number.q))
