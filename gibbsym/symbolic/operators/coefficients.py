"""The scalars that multiply operators: exact, finite, and commuting with everything."""

import cmath
from functools import lru_cache

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.numbers import exact_entry, require_scalar
from gibbsym.symbolic.core.traversal import nodes

_NOT_FINITE = frozenset([sp.oo, -sp.oo, sp.zoo, sp.nan])
_GUARDED_DIGITS = 20  # a few more than a double holds


def as_coefficient(value: object) -> tuple[sp.Expr, bool]:
    """Convert a scalar to an exact coefficient, and say whether it seems to be a rounded float."""
    scalar, rounded = exact_entry(value)
    if isinstance(scalar, sp.Rational):
        return scalar, rounded
    return _checked(require_scalar(scalar)), rounded


@lru_cache(maxsize=4096)
def _checked(scalar: sp.Expr) -> sp.Expr:
    parts = nodes([scalar])
    if any(part.is_commutative is False for part in parts):
        raise GibbsymError(
            f"{scalar} does not commute, so it cannot be a coefficient; build operators from "
            "gs.qubits, gs.spins and their like, or pass a matrix to gs.operator"
        )
    factors = (factor for term in sp.Add.make_args(scalar) for factor in sp.Mul.make_args(term))
    if not _NOT_FINITE.isdisjoint(factors):
        raise GibbsymError(f"an operator needs finite coefficients, got {scalar}")
    # `conjugate` relies on every i being written out, which it is not in (−1)^(1/3).
    hidden = [part for part in parts if _hides_imaginary_unit(part)]
    return scalar.xreplace({part: sp.expand_complex(part) for part in hidden})


def _hides_imaginary_unit(part: sp.Basic) -> bool:
    return (part.is_Pow or part.is_Function) and not part.has(sp.I) and part.is_real is False


def conjugate(value: sp.Expr) -> sp.Expr:
    """Return the complex conjugate of a coefficient, whose symbols are real."""
    return value if value.is_Rational else value.xreplace({sp.I: -sp.I})


@lru_cache(maxsize=65536)
def machine_number(value: sp.Expr) -> float | complex:
    """Return a constant coefficient as a Python float, or as a complex if it is not real."""
    if value.free_symbols:
        raise GibbsymError(
            f"numbers need a value for {sorted(map(str, value.free_symbols))}; substitute it with "
            "`subs`, or pass the closed forms to gs.lambdify"
        )
    try:
        number = value.p / value.q if value.is_Rational else complex(value.evalf(_GUARDED_DIGITS))
    except OverflowError:
        number = cmath.inf
    except TypeError:
        raise GibbsymError(f"the coefficient {value} has no numerical value") from None
    if not cmath.isfinite(number):
        raise GibbsymError("a coefficient is not finite in floating point; rescale the operator")
    return number if number.imag else number.real
