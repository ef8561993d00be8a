"""Asymptotic expansions of infinite sums with no closed form, as a parameter t → 0⁺."""

import sympy as sp

from gibbsym.symbolic.calculus.convergence import require_convergent
from gibbsym.symbolic.calculus.expansions.bodies import (
    exponent_form,
    fixed_range,
    powers,
    separated,
)
from gibbsym.symbolic.calculus.expansions.finite_parts import finite_part
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import one_sided
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.calculus.term_shapes import NoRule, polynomial, shifted
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.traversal import INFINITIES, nodes, substitute, upward_halves

#: An expression built from these is eventually monotonic, and so are all its derivatives.
_STEADY = (
    *(sp.Add, sp.Mul, sp.Pow, sp.exp, sp.log, sp.atan, sp.asinh, sp.erf, sp.erfc, sp.besselk),
    *(sp.cosh, sp.sinh, sp.tanh, sp.coth, sp.sech, sp.csch, sp.polylog),
)


def two_sided(node: sp.Sum, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Split a sum from −∞ into sums that run upward, which are then expanded in turn."""
    if node.limits[-1][1] is not -sp.oo:
        raise NoRule
    j = sp.Dummy("j", integer=True, nonnegative=True)
    return sp.Add(*(sp.Sum(half, (j, 0, sp.oo)) for half in upward_halves(node, j)))


def first_terms(node: sp.Sum, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand Σ g(k) exp(−Aφ(k)), with A → ∞ and φ rising, by keeping its first terms.

    This is a low-temperature expansion. The first term left out bounds the rest.
    """
    body, k, _ = fixed_range(node, t, work)
    outside, weight, large, energy = exponent_form(body, k, t)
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


def euler_maclaurin(node: sp.Sum, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand a sum whose spacing h tends to 0, by the Euler-Maclaurin formula.

    Σ g(h(k + a)) is ∫g/h + Σ g_p ζ(−p, a) hᵖ, if g is smooth and falls without oscillating.
    """
    body, k, _ = fixed_range(node, t, work)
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
                groups = list(separated(shifted(body, k, y / step - shift), y, t))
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
    """Return the series of Σ g(h(k + a)) over k ≥ 0, where h is the `step` and a the `start`."""
    breaks = (guard for guard in guards(g) if guard.has(y))
    if not all(work.proved_sign(guard).is_strict for guard in breaks):
        raise NoRule
    terms = powers(g, y, length + 1, work)
    is_smooth = all(power.is_Integer and power >= 0 for power, _ in terms)
    (work.require_not_negative if is_smooth else work.require_positive)(start)
    if any(work.sign(power + 1) <= 0 for power, _ in terms):
        integral = finite_part(g, y, work)
    else:
        require_convergent(sp.Integral(g, (y, 0, sp.oo)), work)
        integral = work.close(sp.Integral(g, (y, 0, sp.oo)))
    total = integral / step + Bounded() * step**length
    for power, c in terms:
        if power == -1:  # the poles of ζ and of the integral cancel, and leave a logarithm
            value = -sp.log(step) - sp.polygamma(0, start)
        elif power.is_Integer and power >= 0:
            value = -sp.bernoulli(power + 1, start) / (power + 1)
        else:
            value = sp.zeta(-power, start)
        total += c * value * step**power
    return total
