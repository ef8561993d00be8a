"""Asymptotic expansions of sums and integrals with no closed form, as a parameter t → 0⁺.

The rules include Taylor's formula under the sign, Laplace's method and the Euler-Maclaurin formula.
Each returns some terms and a remainder, which `series/gruntz.py` then expands.
"""

from collections import defaultdict
from collections.abc import Iterator

import sympy as sp

from gibbsym.symbolic.calculus.attempts import first_that_applies
from gibbsym.symbolic.calculus.convergence import inside, require_convergent
from gibbsym.symbolic.calculus.expansions.moving_limits import with_moving_limits
from gibbsym.symbolic.calculus.expansions.of_root_sums import sum_over_roots
from gibbsym.symbolic.calculus.expansions.of_roots import approximate_root
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import (
    approach,
    leading_term,
    one_sided,
    terms_below,
)
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.calculus.term_shapes import NoRule, polynomial, products_of, shifted, terms_of
from gibbsym.symbolic.core.branches import BRANCHED, guards
from gibbsym.symbolic.core.budget import GiveUp, suggestion
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    dependents,
    holds,
    nodes,
    substitute,
    unnested,
    upward_halves,
)
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.roots.root import Root
from gibbsym.symbolic.roots.root_sum import RootSumExp

#: These expansions are costly, so they go no further than this many terms.
MAX_LENGTH = 16

#: An expression built from these is eventually monotonic, and so are all its derivatives.
_STEADY = (
    *(sp.Add, sp.Mul, sp.Pow, sp.exp, sp.log, sp.atan, sp.asinh, sp.erf, sp.erfc, sp.besselk),
    *(sp.cosh, sp.sinh, sp.tanh, sp.coth, sp.sech, sp.csch, sp.polylog),
)


def approximate(node: sp.Expr, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Return about `length` terms of a sum, an integral or a root as t → 0⁺, with a remainder."""
    if isinstance(node, RootSumExp):
        return sum_over_roots(node, t, length, work)
    if length > MAX_LENGTH:
        raise GiveUp("the expansion needs too many terms")
    if isinstance(node, Root):
        return approximate_root(node, t, length, work)
    if not isinstance(node, sp.Sum | sp.Integral) or len(node.limits[-1]) != 3:
        raise GiveUp(f"there is no series for this {type(node).__name__}")
    if isinstance(node, sp.Sum):
        rules = [_two_sided, _first_terms, _euler_maclaurin]
    else:
        rules = [with_moving_limits, _under_the_sign, _perturbed, _rescaled, _laplace]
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


def _powers(
    expr: sp.Expr, s: sp.Symbol, order: int, work: ProofContext
) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return (power, coefficient) for each term below s^order. A logarithm raises NoRule."""
    terms = terms_below(expr, s, sp.Integer(order), work)
    if any(c.has(s) for _, c in terms):
        raise NoRule
    return terms


def _fixed_range(
    node: sp.Expr, t: sp.Symbol, work: ProofContext
) -> tuple[sp.Expr, sp.Symbol, ProofContext]:
    """Return the body, variable and context as `inside` does, or raise NoRule.

    The limits must be free of t, and the body free of piecewise functions.
    """
    if node.limits[-1].has(t):
        raise NoRule
    body, x, inner = inside(node, work)
    body = inner.unbranched(body)
    if holds(body, BRANCHED):
        raise NoRule
    return body, x, inner


def _under_the_sign(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand an integral over a finite range by the Taylor series of its integrand in t.

    That is uniform if the body is analytic in t and in some continuous functions of x.
    """
    body, x, inner = _fixed_range(node, t, work)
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
    slopes, total = body, Bounded() * t**length
    for n in range(length):
        coefficient = substitute(slopes, {t: sp.S.Zero}) / sp.factorial(n)
        total += t**n * work.close(sp.Integral(coefficient, (x, *ends)))
        slopes = derivative(slopes, t)
    work.rules.append("Taylor's formula under the sign, for an analytic integrand")
    return factor * total


def _exponent_form(
    body: sp.Expr, x: sp.Symbol, t: sp.Symbol
) -> tuple[sp.Expr, sp.Expr, sp.Expr, sp.Expr]:
    """Return c(t), g(x), A(t) and φ(x) such that the body is c g exp(−Aφ)."""
    outside = weight = sp.S.One
    by_scale: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for factor in sp.Mul.make_args(body):
        base, exponent = factor.args if factor.is_Pow else factor.as_base_exp()
        if not factor.has(x):
            outside *= factor
        elif not factor.has(t):
            weight *= factor
        else:
            for term in sp.Add.make_args(sp.expand_mul(exponent * sp.log(base))):
                rest, scale = term.as_independent(t, as_Add=False)
                by_scale[scale] -= rest
    weight *= sp.exp(-by_scale.pop(sp.S.One, 0))
    if len(by_scale) != 1 or next(iter(by_scale)).has(x):
        raise NoRule
    return outside, weight, *by_scale.popitem()


def _perturbed(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand ∫ g exp(−u) dx in powers of a perturbation u ≥ 0 that vanishes with t.

    For u ≥ 0, the series of exp(−u) errs by less than its next term.
    """
    body, x, inner = _fixed_range(node, t, work)
    outside, weight, small, potential = _exponent_form(body, x, t)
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


def _separated(body: sp.Expr, y: sp.Symbol, t: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Write the body as Σ c(t) g(y)."""
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in terms_of(body, y, waves=False):
        varying = sp.Mul(y**term.power, term.rest, *(b ** (s * y) for b, s in term.exponentials))
        if varying.has(t):
            raise NoRule
        rest, scale = sp.factor_terms(term.constant).as_independent(t, as_Add=False)
        groups[scale] += rest * varying
    yield from groups.items()


def _rescaled(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Rescale the variable to move t from the body into the limits, as in Debye's integral."""
    body, (x, low, high) = unnested(node)
    y = sp.Dummy("y", real=True, positive=(low.is_nonnegative and high.is_nonnegative) or None)
    for unit in (t, 1 / t, sp.sqrt(t), 1 / sp.sqrt(t)):
        try:
            groups = list(_separated(shifted(body, x, unit * y), y, t))
        except NoRule:
            continue
        work.rules.append("a change of scale")
        return sp.Add(*(unit * c * sp.Integral(g, (y, low / unit, high / unit)) for c, g in groups))
    raise NoRule


def _laplace(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand ∫ g exp(−Aφ) dx for A → ∞ by Laplace's method, about the only minimum of φ."""
    body, x, inner = _fixed_range(node, t, work)
    outside, weight, large, action = _exponent_form(body, x, t)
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
    for power, c in _powers(local, s, length, work):
        total += width**power * work.close(sp.Integral(c * sp.exp(-peak), (y, 0, sp.oo)))
    return width * sp.exp(-large * least) * total


def _two_sided(node: sp.Sum, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    if node.limits[-1][1] is not -sp.oo:
        raise NoRule
    j = sp.Dummy("j", integer=True, nonnegative=True)
    return sp.Add(*(sp.Sum(half, (j, 0, sp.oo)) for half in upward_halves(node, j)))


def _first_terms(node: sp.Sum, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand Σ g(k) exp(−Aφ(k)), with A → ∞ and φ rising, by keeping its first terms.

    This is a low-temperature expansion. The first term left out bounds the rest.
    """
    body, k, _ = _fixed_range(node, t, work)
    outside, weight, large, energy = _exponent_form(body, k, t)
    low, high = node.limits[-1][1:]
    if (
        high is not sp.oo
        or low in INFINITIES
        or one_sided(large, t, sp.S.Zero, 1, work) is not sp.oo
    ):
        raise NoRule
    work.within(k, low + length - 1, sp.oo).require_not_negative(
        substitute(energy, {k: k + 1}) - energy
    )
    require_convergent(node, work)
    work.rules.append("the first terms of a sum whose energies rise")
    known = (substitute(weight * sp.exp(-large * energy), {k: low + n}) for n in range(length))
    rest = Bounded() * sp.exp(-large * substitute(energy, {k: low + length}))
    return outside * (sp.Add(*known) + rest)


def _euler_maclaurin(node: sp.Sum, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand a sum whose spacing h tends to 0, by the Euler-Maclaurin formula.

    Σ g(h(k + a)) is ∫g/h + Σ g_p ζ(−p, a) hᵖ, if g is smooth and falls without oscillating.
    """
    body, k, _ = _fixed_range(node, t, work)
    low, high = node.limits[-1][1:]
    calls = [node for node in nodes([body]) if not node.is_Atom and node.has(k)]
    if high is not sp.oo or low in INFINITIES or not all(isinstance(f, _STEADY) for f in calls):
        raise NoRule
    work.require_positive(*(f.base for f in calls if f.is_Pow and not f.base.has(k)))
    y = sp.Dummy("y", positive=True)
    arguments = (call.args[-1] for call in calls if call.is_Function)
    c, b, a = next(filter(None, (polynomial(u, k, 2) for u in arguments)), (0, 1, 0))
    for shift in (sp.cancel(b / (2 * a) if a != 0 else c / sp.S(b)), sp.S.Zero):
        for step in (t, sp.sqrt(t), sp.cbrt(t), t**2):
            try:
                groups = list(_separated(shifted(body, k, y / step - shift), y, t))
            except NoRule:
                continue
            if not shift.has(t):
                work.rules.append("the Euler-Maclaurin formula")
                return sp.Add(
                    *(c * _harmonic(g, y, step, low + shift, length, work) for c, g in groups)
                )
    raise NoRule


def _harmonic(
    g: sp.Expr, y: sp.Symbol, step: sp.Expr, start: sp.Expr, length: int, work: ProofContext
) -> sp.Expr:
    integral = sp.Integral(g, (y, 0, sp.oo))
    require_convergent(integral, work)
    if any(not work.proved_sign(guard).is_strict for guard in guards(g) if guard.has(y)):
        raise NoRule
    total = work.close(integral) / step + Bounded() * step**length
    terms = _powers(g, y, length + 1, work)
    is_smooth = all(power.is_Integer for power, _ in terms)
    (work.require_not_negative if is_smooth else work.require_positive)(start)
    for power, c in terms:
        value = (
            -sp.bernoulli(power + 1, start) / (power + 1) if is_smooth else sp.zeta(-power, start)
        )
        total += c * value * step**power
    return total
