"""Asymptotic expansions of sums and integrals with no closed form, as a parameter t → 0⁺.

The rules include Taylor's formula under the sign and Laplace's method. `of_sums.py` has more.
Each returns some terms and a remainder, which `series/gruntz.py` then expands.
"""

from collections import defaultdict

import sympy as sp

from gibbsym.symbolic.balls.enclosure import Enclosed
from gibbsym.symbolic.calculus.attempts import first_that_applies
from gibbsym.symbolic.calculus.convergence import inside, require_convergent, require_uniform
from gibbsym.symbolic.calculus.expansions.bodies import (
    exponent_form,
    fixed_range,
    powers,
    separated,
)
from gibbsym.symbolic.calculus.expansions.moving_limits import with_moving_limits
from gibbsym.symbolic.calculus.expansions.of_root_sums import sum_over_roots
from gibbsym.symbolic.calculus.expansions.of_roots import approximate_ranked, approximate_root
from gibbsym.symbolic.calculus.expansions.of_sums import euler_maclaurin, first_terms, two_sided
from gibbsym.symbolic.calculus.minima import as_root
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.gruntz import SMALL
from gibbsym.symbolic.calculus.series.limits import (
    approach,
    leading_term,
    one_sided,
)
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.calculus.term_shapes import NoRule, products_of, shifted
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.budget import GiveUp, suggestion
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    dependents,
    holds,
    is_undefined,
    nodes,
    substitute,
    unnested,
)
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.root_sum import RootSumExp
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.root import Root
from gibbsym.symbolic.roots.zeros import RankedZero

#: These expansions are costly, so they go no further than this many terms.
MAX_LENGTH = 16
_ENTIRE = (sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.Integral, sp.Tuple)


def approximate(node: sp.Expr, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Return about `length` terms of a sum, an integral or a root as t → 0⁺, with a remainder."""
    if isinstance(node, RootSumExp):
        return sum_over_roots(node, t, length, work)
    if length > MAX_LENGTH:
        raise GiveUp("the expansion needs too many terms")
    if isinstance(node, Argmin):
        return as_root(node, work.within(t, sp.S.Zero, SMALL))
    if isinstance(node, RankedZero):
        return approximate_ranked(node, t, length, work)
    if isinstance(node, Root):
        return approximate_root(node, t, length, work)
    if not isinstance(node, sp.Sum | sp.Integral) or len(node.limits[-1]) != 3:
        raise GiveUp(f"there is no series for this {type(node).__name__}")
    if isinstance(node, sp.Sum):
        rules = [two_sided, first_terms, _uniformly, euler_maclaurin]
    else:
        rules = [with_moving_limits, _entire, _under_the_sign, _perturbed, _rescaled, _laplace]
    return first_that_applies([*rules, _term_by_term], work, node, t, length)


def _term_by_term(node: sp.Expr, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Split a body Σ c(t) g(x) exp(…), such as the derivative of a Boltzmann factor, by its c.

    The parts are expanded in turn, and each rule for them proves that its part converges.
    """
    body, limits = unnested(node)
    groups: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for factors in products_of(body, limits[0], waves=False):
        scale, rest = sp.Mul(*factors).as_independent(limits[0], as_Add=False)
        constant, scale = scale.as_independent(t, as_Add=False)
        weight, mixed = rest.as_independent(t, as_Add=False)
        groups[scale, mixed] += constant * weight
    if len(groups) < 2 or limits.has(t):
        raise NoRule
    parts = (c * node.func(weight * mixed, limits) for (c, mixed), weight in groups.items())
    return sp.Add(*parts)


def _under_the_sign(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand an integral over a finite range by the Taylor series of its integrand in t.

    That is uniform if the body is analytic in t and in some continuous functions of x.
    """
    body, x, inner = fixed_range(node, t, work)
    ends = node.limits[-1][1:]
    if set(ends) & set(INFINITIES):
        raise NoRule
    factor, body = sp.factor_terms(body).as_independent(x, as_Add=False)
    moving = dependents(body, [t])
    if holds(body, (sp.Sum, sp.Integral)) or t not in body.free_symbols:
        raise NoRule
    pieces = {p: sp.Dummy() for n in moving for p in n.args if p not in moving and p.has(x)}
    # Every function that t enters must keep off its singular points, whichever argument has them.
    back = {unknown: piece for piece, unknown in pieces.items()} | {t: sp.S.Zero}
    conditions = [substitute(guard, back) for guard in guards(body.xreplace(pieces))]
    inner.require_continuous(*pieces, *conditions)
    if not all(inner.proved_sign(condition).is_strict for condition in conditions):
        raise NoRule
    for end, side in zip(ends, (1, -1), strict=True):
        values = [one_sided(part, x, end, side, work) for part in (*conditions, *pieces)]
        is_regular = all(work.proved_sign(value).is_strict for value in values[: len(conditions)])
        if not is_regular or set(values) & set(INFINITIES):
            raise NoRule
    inner.require_real(body)
    return factor * _taylor(sp.Integral(body, (x, *ends)), t, length, work)


def _taylor(node: sp.Expr, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Return the Taylor series of what may be differentiated under its sum or integral."""
    total = Bounded() * t**length
    for n in range(length):
        total += t**n * work.close(substitute(node, {t: sp.S.Zero})) / sp.factorial(n)
        node = derivative(node, t)
    work.rules.append("Taylor's formula under the sign")
    return total


def _entire(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand a multiple integral over a finite box, if the integrand has no singularity at all."""
    parts = nodes([node])
    limits = sp.Tuple(*(x for part in parts if isinstance(part, sp.Integral) for x in part.limits))
    moving = {part for part in parts if part.has(t, *(limit[0] for limit in limits))}
    calls = (part for part in moving if not part.is_Atom)
    is_entire = all(
        isinstance(call, _ENTIRE) or (call.is_Pow and call.exp.is_Integer and call.exp > 0)
        for call in calls
    )
    ends = sp.Tuple(*(end for limit in limits for end in limit[1:]))
    if not is_entire or len(limits) < 2 or len(ends) < 2 * len(limits) or ends.has(t, *INFINITIES):
        raise NoRule
    work.require_real(sp.Tuple(*(a for x in moving for a in x.args if a not in moving)))
    return _taylor(node, t, length, work)


def _uniformly(node: sp.Sum, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand a sum term by term, as one over Matsubara frequencies near T_c.

    Each term has Taylor's formula in s, a root of t. The remainders add up to a bounded one if the
    sum of the last derivatives converges uniformly around s = 0.
    """
    body, limits = unnested(node)
    fractions = (part.exp for part in nodes([body]) if part.is_Pow and part.base == t)
    index = sp.ilcm(1, 2, *(n.q for n in fractions if n.is_Rational))
    if limits.has(t) or holds(body, (sp.Sum, sp.Integral, Enclosed)):
        raise NoRule
    positive, s = sp.Dummy("s", positive=True), sp.Dummy("s", real=True)
    body = substitute(substitute(body, {t: positive**index}), {positive: s})
    if is_undefined(substitute(body, {s: sp.S.Zero})):
        raise NoRule
    slope, around = body, work.within(s, -SMALL, SMALL)
    whole, _, inner = inside(sp.Sum(body, limits), around)
    inner.require_continuous(whole)
    for _ in range(length):
        if (coefficient := substitute(slope, {s: sp.S.Zero})) != 0:
            require_convergent(sp.Sum(coefficient, limits), work)
        slope = derivative(slope, s)
    require_uniform(sp.Sum(slope, limits), around)
    found = _taylor(sp.Sum(body, limits), s, length, work)
    return substitute(found, {s: t ** sp.Rational(1, index)})


def _perturbed(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand ∫ g exp(−u) dx in powers of a perturbation u ≥ 0 that vanishes with t.

    For u ≥ 0, the series of exp(−u) errs by less than its next term.
    """
    body, x, inner = fixed_range(node, t, work)
    outside, weight, small, potential = exponent_form(body, x, t)
    if one_sided(small, t, sp.S.Zero, 1, work) != 0:
        raise NoRule
    inner.require_not_negative(small * potential)
    moments = [
        sp.Integral(weight * potential**n, (x, *node.limits[-1][1:])) for n in range(length + 1)
    ]
    require_convergent(moments[-1], work)
    known = ((-small) ** n / sp.factorial(n) * work.close(moments[n]) for n in range(length))
    work.rules.append("the series of a positive perturbation in the exponent")
    return outside * (sp.Add(*known) + Bounded() * small**length)


def _rescaled(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Rescale the variable to move t from the body into the limits, as in Debye's integral."""
    body, (x, low, high) = unnested(node)
    y = sp.Dummy("y", real=True, positive=(low.is_nonnegative and high.is_nonnegative) or None)
    for unit in (t, 1 / t, sp.sqrt(t), 1 / sp.sqrt(t)):
        try:
            groups = list(separated(shifted(body, x, unit * y), y, t))
        except NoRule:
            continue
        work.rules.append("a change of scale")
        return sp.Add(*(unit * c * sp.Integral(g, (y, low / unit, high / unit)) for c, g in groups))
    raise NoRule


def _laplace(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand ∫ g exp(−Aφ) dx for A → ∞ by Laplace's method, about the only minimum of φ."""
    body, x, inner = fixed_range(node, t, work)
    outside, weight, large, action = exponent_form(body, x, t)
    if one_sided(large, t, sp.S.Zero, 1, work) is not sp.oo:
        raise NoRule
    require_convergent(node, work)
    inner.require_continuous(action)
    slope, (low, high) = derivative(action, x), node.limits[-1][1:]
    candidates = [end for end in (low, high) if end not in INFINITIES]
    if not inner.proved_sign(slope).is_strict:
        solved = suggestion(lambda: sp.solve(slope, x))
        candidates = [
            c for c in solved if all(work.proved_sign(gap).is_strict for gap in (c - low, high - c))
        ]
    for centre in candidates:
        sides = [(side, end) for side, end in ((-1, low), (1, high)) if end != centre]
        halves = (work.within(x, *(centre, end)[::side]) for side, end in sides)
        signs = [
            half.proved_sign(side * slope) for half, (side, _) in zip(halves, sides, strict=True)
        ]
        inward = all(work.proved_sign(side * (end - centre)).direction > 0 for side, end in sides)
        if inward and all(sign.is_strict and sign.direction > 0 for sign in signs):
            work.nonzero += [end - centre for _, end in sides if end not in INFINITIES]
            work.rules.append("Laplace's method, about the only minimum of the exponent")
            peaks = (
                _half_peak(weight, action, large, x, centre, s, length, work) for s, _ in sides
            )
            return outside * sp.Add(*peaks)
    raise NoRule


def _half_peak(
    weight: sp.Expr,
    action: sp.Expr,
    large: sp.Expr,
    x: sp.Symbol,
    centre: sp.Expr,
    side: int,
    length: int,
    work: ProofContext,
) -> sp.Expr:
    """Return the contribution of one side of the peak in Laplace's method.

    It puts x = centre ± εy, where ε is the width of the peak, and expands in ε.
    """
    s, y = sp.Dummy("s", positive=True), sp.Dummy("y", positive=True)
    least = one_sided(action, x, centre, side, work)
    rise = approach(action, x, centre, side, s) - least
    lead = leading_term(rise, s, work)
    base, p = lead.scale.as_base_exp()
    if base != s or least in INFINITIES:
        raise NoRule
    peak = lead.coefficient * y**p
    correction = sp.exp(peak - substitute(rise, {s: s * y}) / s**p)
    local = approach(weight, x, centre, side, s * y) * correction
    width, total = large ** (-1 / p), Bounded() * large ** (-length / p)
    for power, c in powers(local, s, length, work):
        total += width**power * work.close(sp.Integral(c * sp.exp(-peak), (y, 0, sp.oo)))
    return width * sp.exp(-large * least) * total
