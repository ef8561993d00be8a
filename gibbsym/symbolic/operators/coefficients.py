"""The scalars that multiply operators: exact, finite, and commuting with everything."""

import cmath
import itertools
from collections.abc import Iterable
from functools import lru_cache

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.algebra.decide import is_zero, sign_on
from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import (
    LOW_EFFORT,
    NO_VALUE,
    Enclosure,
    constant_sign,
    to_float,
)
from gibbsym.symbolic.core.complex_parts import is_complex, real_and_imaginary
from gibbsym.symbolic.core.numbers import exact_entry, require_scalar
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import is_abstract, nodes, symbols_of
from gibbsym.symbolic.domain import Domain, Point

_NOT_FINITE = frozenset([sp.oo, -sp.oo, sp.zoo, sp.nan])
_GUARDED_DIGITS, _GUARDED_BITS = 20, 64  # a few more than a double holds
_ALWAYS_REAL = (sp.re, sp.im, sp.arg)  # though there is an i in their argument
_NEVER_REAL = (sp.hankel1, sp.hankel2, sp.hn1, sp.hn2)
_HIDDEN_I = (
    "{} is not real, but shows no i; write it as a + I*b with real a and b, "
    "or give a constant as complex(...)"
)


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
    sums = (part for part in parts if isinstance(part, sp.Sum | sp.Product))
    indices = {k: sp.Dummy(integer=True) for part in sums for k in part.variables}
    return _with_explicit_i(scalar, indices)


def _with_explicit_i(part: sp.Basic, indices: Point) -> sp.Basic:
    """Write out each i that is hidden, as in (−1)ˣ, since all that has no i is taken as real.

    `indices` has an integer symbol for each index of a sum, in which (−1)ᵏ is real.
    """
    if isinstance(part, sp.CRootOf):
        if not part.is_real:
            raise GibbsymError(_HIDDEN_I.format(part))
        return part
    arguments = tuple(_with_explicit_i(argument, indices) for argument in part.args)
    part = part if arguments == part.args else part.func(*arguments)
    if part.is_Pow and not part.exp.xreplace(indices).is_integer and _is_negative(part.base):
        phase = sp.exp(sp.I * sp.pi * part.exp)
        return (-part.base) ** part.exp * (sp.expand_complex(phase) if part.is_number else phase)
    if isinstance(part, sp.log) and _is_negative(part.args[0]):
        return sp.log(-part.args[0]) + sp.I * sp.pi
    if isinstance(part, sp.Ynm):
        return sp.expand_func(part)
    if isinstance(part, sp.floor | sp.ceiling | sp.frac) and is_complex(part):
        real, imaginary = real_and_imaginary(part.args[0])  # each is rounded on its own
        return part.func(real) + sp.I * part.func(imaginary)
    if isinstance(part, _NEVER_REAL):
        raise GibbsymError(_HIDDEN_I.format(part))
    if isinstance(part, sp.Function) and not is_complex(part):
        is_off = part.is_number and _is_off_the_real_branch(part, {})
        if is_off or part.is_extended_real is False:
            raise GibbsymError(_HIDDEN_I.format(part))
    return part


def _is_negative(value: sp.Expr) -> bool:
    """Is it proved never to be positive? One point rules out most values, and saves the proof."""
    point = next(Domain().generic_points(symbols_of(value), 1))
    return not is_complex(value) and constant_sign(value, point) == -1 and sign_on(value) == -1


def real_point(values: Iterable[sp.Expr]) -> Point | None:
    """Return values for the symbols at which no part without an i is complex, if any are found."""
    whole = sp.Tuple(*values)
    for point in Domain().scattered_points(symbols_of(whole)):
        if not any(_is_off_the_real_branch(value, point) for value in whole):
            return point
    return None


def _is_off_the_real_branch(value: sp.Expr, point: Point) -> bool:
    try:
        with working_precision(_GUARDED_BITS):
            Enclosure(point, LOW_EFFORT).value(value)
    except (NotReal, GibbsymError) as reason:
        return isinstance(reason, NotReal)
    return False


def conjugate(value: sp.Expr) -> sp.Expr:
    """Return the complex conjugate of a coefficient, whose symbols are real."""
    if value.is_Rational:
        return value
    real = {part: part for part in nodes([value]) if isinstance(part, _ALWAYS_REAL)}
    return value.xreplace(real | {sp.I: -sp.I})


def is_nonzero(value: sp.Expr, domain: Domain | None = None, tries: int | None = 1) -> bool:
    """Do balls show that it is not 0, at one of so many points? With None, all are tried."""
    if value.is_Rational:
        return bool(value)
    # An arbitrary function may have any value.
    arbitrary = {part: sp.Dummy(real=True) for part in nodes([value]) if is_abstract(part)}
    parts = real_and_imaginary(value.xreplace(arbitrary))
    points = itertools.islice((domain or Domain()).scattered_points(symbols_of(*parts)), tries)
    return any(constant_sign(part, point) for point in points for part in parts)


def vanishes(value: sp.Expr, domain: Domain | None = None) -> bool:
    """Is it 0 for all values of its symbols, perhaps in disguise? Raise if that is undecided."""
    if is_nonzero(value, domain):
        return False
    if all(is_zero(part, domain) or tidy(part, domain) == 0 for part in real_and_imaginary(value)):
        return True
    if is_nonzero(value, domain, tries=None):
        return False
    raise GibbsymError(
        f"it is undecided whether {value} is 0; write equal quantities alike, "
        "or give the matrices in floats"
    )


@lru_cache(maxsize=65536)
def machine_number(value: sp.Expr) -> float | complex:
    """Return a constant coefficient as a Python float, or as a complex if it is not real."""
    if value.free_symbols:
        raise GibbsymError(
            f"numbers need a value for {sorted(map(str, value.free_symbols))}; substitute it with "
            "`subs`, or pass the closed forms to gs.lambdify"
        )
    try:
        number = value.p / value.q if value.is_Rational else _evaluated(value)
    except OverflowError:
        number = cmath.inf
    except TypeError:
        raise GibbsymError(f"the coefficient {value} has no numerical value") from None
    if not cmath.isfinite(number):
        raise GibbsymError("a coefficient is not finite in floating point; rescale the operator")
    return number if number.imag else number.real


def _evaluated(value: sp.Expr) -> complex:
    """Evaluate a constant by balls if possible, since SymPy leaves noise where much cancels."""
    try:
        return complex(*(float(to_float(x, _GUARDED_BITS)) for x in real_and_imaginary(value)))
    except NO_VALUE:
        return complex(value.evalf(_GUARDED_DIGITS))
