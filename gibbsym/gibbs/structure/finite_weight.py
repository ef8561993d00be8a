"""For which parameters an integral of a Boltzmann weight can be finite.

Each condition is necessary: where it fails, the weight falls too slowly toward one end of one
variable. So the domain of a model can be narrowed by it, and nothing is lost but its edge.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.calculus.calculation import Calculation
from gibbsym.symbolic.calculus.series.limits import approach, leading_term
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.calculus.term_shapes import polynomial
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.traversal import INFINITIES, holds, symbols_of
from gibbsym.symbolic.domain import Domain, below

#: The budget for the leading term at one end.
STEPS = 100_000


def end_conditions(
    logarithm: sp.Expr, x: sp.Symbol, inside: Domain
) -> Iterator[tuple[str, sp.Expr]]:
    """Yield each end of x, in words, with what must be positive for the weight to be integrable.

    At the distance t from the end, or at ±1/t, the integral is ∫ exp(L) dt/t. So L must tend to −∞.
    """
    t = sp.Dummy("t", positive=True)
    varying = sp.Add(*(term for term in sp.Add.make_args(logarithm) if term.has(x)))
    for end, side in zip(inside.intervals[x], (1, -1), strict=True):
        if end in INFINITIES or not x.is_integer:
            stretch = -sp.log(t) if end in INFINITIES else sp.log(t)
            with suppress(GiveUp), library_errors_as(GiveUp):
                near = approach(varying, x, end, side, t) + stretch
                lead = leading_term(near, t, Calculation(inside, STEPS))
                if not holds(lead.coefficient, Bounded):
                    place = f"{x} → {end}".replace("oo", "∞")
                    yield place, -lead.coefficient if lead.trend > 0 else sp.S.Zero


def where_positive(
    condition: sp.Expr, domain: Domain, inside: Callable[[Domain], Domain], place: str
) -> Domain:
    """Narrow the parameters' domain to where a condition is positive, or raise an error.

    `inside` adds the ranges of the variables to a domain.
    """
    sign, unknown = _split(condition, inside(domain))
    if sign == 0 or (sign < 0 and not unknown):
        raise GibbsymError(
            f"Z diverges, since the weight does not fall fast enough as {place}; "
            "confine that variable, or correct a sign"
        )
    gap, variables = sign * sp.Mul(*unknown), set(inside(Domain()).intervals)
    if not unknown or gap.free_symbols & variables:
        return domain
    for x in reversed(symbols_of(gap)) if len(unknown) == 1 else ():
        if (narrowed := _bounded(gap, x, domain)) is not None:
            return narrowed
    raise GibbsymError(
        f"Z is finite only where {gap} > 0; declare the signs of its symbols, "
        "or give a `domain` on which that holds"
    )


def _split(condition: sp.Expr, domain: Domain) -> tuple[int, list[sp.Expr]]:
    """Return the sign of the factors that have a proved one, and the other factors."""
    if (whole := sign_on(condition, domain)) is not None:
        return whole, []
    sign, unknown = 1, []
    for factor in sp.Mul.make_args(sp.factor(condition)):
        base, power = factor.as_base_exp()
        if (own := sign_on(factor, domain)) is None:
            unknown.append(base if power.is_odd else factor)
        sign *= 1 if own is None else own
    return sign, unknown


def _bounded(gap: sp.Expr, x: sp.Symbol, domain: Domain) -> Domain | None:
    """Turn gap > 0 into a bound on x, if the gap is linear in it and no other bound is lost."""
    line = polynomial(gap, x, 1)
    if not line or not (slope := sign_on(line[1], domain)):
        return None
    ends, side = list(domain.intervals.get(x, (-sp.oo, sp.oo))), int(slope < 0)
    old, new = ends[side], -line[0] / line[1]
    if old not in INFINITIES and sign_on(slope * (new - old), domain) not in (0, 1):
        return None
    if any(sp.Tuple(*domain.intervals.get(y, ())).has(x) for y in new.free_symbols):
        return None  # the two bounds would refer to each other
    ends[side] = new
    if all(end.is_number for end in ends) and not below(*ends):
        return None
    return Domain(domain.intervals | {x: tuple(ends)})
