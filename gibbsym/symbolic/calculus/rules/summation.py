"""Sums in closed form, from a few general formulas whose conditions are proved."""

import sympy as sp

from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.calculus.attempts import first_that_applies
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.rules.binomial_sums import chu, negative_binomial, vandermonde
from gibbsym.symbolic.calculus.rules.products import closed_product
from gibbsym.symbolic.calculus.rules.residues import rational_sum
from gibbsym.symbolic.calculus.rules.roots_of_unity import sum_over_angles
from gibbsym.symbolic.calculus.term_shapes import (
    FactoredTerm,
    NoRule,
    polynomial,
    real_part,
    terms_of,
)
from gibbsym.symbolic.core.special_functions import polylog
from gibbsym.symbolic.core.traversal import (
    BINDERS,
    INFINITIES,
    holds,
    nodes,
    size,
    substitute,
    unnested,
    upward_halves,
)
from gibbsym.symbolic.derivative import derivative

#: A series that starts a few terms late is the whole series less those terms.
MAX_SKIPPED = 50


def closed_sum(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return the closed form of a real body's sum over k from low to high, or raise GiveUp."""
    work.require_real(body)
    rules = (_at_a_delta, _by_terms, rational_sum, _by_halves, _at_a_kink, _of_logarithms)
    return first_that_applies((*rules, sum_over_angles), work, body, k, low, high)


def _is_at_most(a: sp.Expr, b: sp.Expr, work: ProofContext) -> bool:
    """Is a ≤ b proved, for whole numbers or infinite limits? For those, a < b + 1 is enough."""
    if a in INFINITIES or b in INFINITIES:
        return a is -sp.oo or b is sp.oo
    return work.proved_sign(b + 1 - a) is Sign.POSITIVE


def _whole_zero(argument: sp.Expr, k: sp.Symbol) -> sp.Expr:
    """Return the whole number at which a linear argument vanishes."""
    line = polynomial(argument, k, 1)
    if not line or not line[1].is_Rational or line[1] == 0 or not (line[0] / line[1]).is_integer:
        raise NoRule
    return -line[0] / line[1]


def _at_a_delta(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Kronecker's δ picks one term."""
    deltas = [x for x in sp.Mul.make_args(body) if isinstance(x, sp.KroneckerDelta) and x.has(k)]
    if not deltas:
        raise NoRule
    place = _whole_zero(deltas[0].args[0] - deltas[0].args[1], k)
    if not (_is_at_most(low, place, work) and _is_at_most(place, high, work)):
        raise NoRule
    work.require_continuous(rest := body / deltas[0])  # or else another term might have no value
    return substitute(rest, {k: place})


def _at_a_kink(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Split a sum where the argument of a modulus changes its sign."""
    if not (moduli := [x for x in nodes([body], BINDERS) if isinstance(x, sp.Abs) and x.has(k)]):
        raise NoRule
    modulus = min(moduli, key=size)
    place = _whole_zero(modulus.args[0], k)
    rising = abs(derivative(modulus.args[0], k)) * (k - place)
    if not _is_at_most(low, high + 1, work):
        raise NoRule
    if _is_at_most(place, low, work) or _is_at_most(high, place, work):
        pieces = [(1 if _is_at_most(place, low, work) else -1, low, high)]
    elif _is_at_most(low, place, work) and _is_at_most(place, high + 1, work):
        pieces = [(-1, low, place - 1), (1, place, high)]
    else:
        raise NoRule
    work.rules.append("a split at the zero of a modulus")
    sums = (sp.Sum(substitute(body, {modulus: s * rising}), (k, *ends)) for s, *ends in pieces)
    return sp.Add(*(_closed(own, work) for own in sums))


def _of_logarithms(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """A sum of real logarithms is the logarithm of a product."""
    weight, call = body.as_independent(k, as_Add=False)
    if not isinstance(call, sp.log):
        raise NoRule
    return weight * sp.log(closed_product(call.args[0], k, low, high, work))


def _closed(operation: sp.Expr, work: ProofContext) -> sp.Expr:
    """Carry out a sum in a variable of its own, since the context has a range for k."""
    body, (k, low, high) = unnested(operation)
    j = sp.Dummy(k.name, integer=True)
    if holds(found := work.close(sp.Sum(substitute(body, {k: j}), (j, low, high))), sp.Sum):
        raise NoRule
    return found


def _by_terms(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    if low is -sp.oo:
        raise NoRule
    finite = (_finite_geometric, _binomial, vandermonde, chu)
    rules = (_geometric, _taylor_series, negative_binomial) if high is sp.oo else finite
    totals = [
        term.constant * first_that_applies(rules, work, term, k, low, high)
        for term in terms_of(body, k)
    ]
    return real_part(sp.Add(*totals), work)


def _by_halves(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Evaluate a sum from −∞ as one or two sums over j ≥ 0, each of which must converge."""
    if low is not -sp.oo:
        raise NoRule
    j = sp.Dummy("j", integer=True, nonnegative=True)
    inner = work.within(j, sp.S.NegativeOne, sp.oo)
    halves = map(inner.unbranched, upward_halves(sp.Sum(body, (k, low, high)), j))
    return sp.Add(*(closed_sum(half, j, sp.S.Zero, sp.oo, inner) for half in halves))


def _squared_modulus(z: sp.Expr, work: ProofContext) -> sp.Expr:
    real, imaginary = work.parts(z)
    return real**2 + imaginary**2


def _finite_geometric(
    term: FactoredTerm, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    if term.rest != 1:
        raise NoRule
    z, y = term.ratio, sp.Dummy("y")
    if work.is_zero(_squared_modulus(z - 1, work)):
        work.rules.append("Faulhaber's formula")
        degree = term.whole_power + 1
        return (sp.bernoulli(degree, high + 1) - sp.bernoulli(degree, low)) / degree
    work.rules.append("the geometric sum")
    work.removable(_squared_modulus(z - 1, work) if z.has(sp.I) else z - 1)
    work.removable(z if not z.has(sp.I) else sp.S.One)
    total = term.with_powers((y ** (high + 1) - y**low) / (y - 1), y)
    # Once a phase is multiplied out, SymPy drops its whole turns.
    return total.replace(sp.exp, lambda x: sp.exp(x.expand())) if z.has(sp.I) else total


def _binomial(
    term: FactoredTerm, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    factorials = sp.factorial(k) * sp.factorial(high - k)
    weights = {sp.binomial(high, k): sp.S.One, 1 / factorials: 1 / sp.factorial(high)}
    if term.rest not in weights or not (low == 0 or (low == 1 and term.power.is_positive)):
        raise NoRule
    work.require_not_negative(high)
    base, y = _squared_modulus(1 + term.ratio, work), sp.Dummy("y")
    if work.is_zero(base):
        raise NoRule  # 0ⁿ has no single form
    work.removable(base if term.ratio.has(sp.I) else 1 + term.ratio)
    work.rules.append("the binomial theorem")
    return weights[term.rest] * term.with_powers((1 + y) ** high, y)


def _first_terms(term: FactoredTerm, k: sp.Symbol, start: int, stop: sp.Expr) -> sp.Expr:
    """Return the terms from k = start up to stop − 1, without their constant."""
    if not (stop.is_Integer and start <= stop <= MAX_SKIPPED):
        raise NoRule
    body = k**term.power * term.ratio**k * term.rest
    return sp.Add(*(substitute(body, {k: sp.Integer(n)}) for n in range(start, stop)))


def _geometric(
    term: FactoredTerm, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return the infinite sum Σ kᵐ zᵏ, which is the polylogarithm of order −m."""
    z, order = term.ratio, -term.power
    if z == 1 and term.rest != 1 and term.power == 0:
        return _hurwitz(term.rest, k, low, work)
    if term.rest != 1:
        raise NoRule
    if z.has(sp.I):
        work.require_positive(1 - _squared_modulus(z, work))
    elif z in (1, -1):
        work.require_positive(order - 1 if z == 1 else order)
    else:
        work.require_positive(1 - z, 1 + z)
    if order.is_Integer and order <= 0:
        work.rules.append("the geometric series, whose ratio is below 1")
        y = sp.Dummy("y")
        return term.with_powers(y**low / (1 - y), y)
    if z.has(sp.I) and order != 1:
        raise NoRule
    work.rules.append("the series of the polylogarithm, which converges")
    return (sp.zeta(order) if z == 1 else polylog(order, z)) - _first_terms(term, k, 1, low)


def _hurwitz(body: sp.Expr, k: sp.Symbol, low: sp.Expr, work: ProofContext) -> sp.Expr:
    """Return Σ (a + bk)^−s over k ≥ low, by Hurwitz's ζ function."""
    line = polynomial(body.base, k, 1) if body.is_Pow and not body.exp.has(k) else None
    if not line or body.exp.is_Integer:
        raise NoRule
    s, shift = -body.exp, low + line[0] / line[1]
    work.require_positive(s - 1, line[1], shift)
    work.rules.append("the series of Hurwitz's ζ, which converges")
    value = (2**s - 1) * sp.zeta(s) if shift == sp.S.Half else sp.zeta(s, shift)
    return line[1] ** -s * value


def _taylor_series(
    term: FactoredTerm, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Sum kᵐ zᵏ over k!, (2k)!, (2k + 1)! or k!², by the series of exp, cosh, sinh or I₀."""
    y = sp.Dummy("y", positive=True)
    root = sp.sqrt(y)
    known = {
        1 / sp.factorial(k): sp.exp(y),
        1 / sp.factorial(2 * k): sp.cosh(root),
        1 / sp.factorial(2 * k + 1): sp.sinh(root) / root,
        1 / sp.factorial(k) ** 2: sp.besseli(0, 2 * root),
    }
    for call in term.rest.atoms(sp.hermite):  # Hermite's polynomials have a generating function
        if not (x := call.args[1]).has(k):
            known[sp.hermite(k, x) / sp.factorial(k)] = sp.exp(2 * x * y - y**2)
    if term.rest not in known:
        raise NoRule
    work.rules.append("a Taylor series that converges everywhere")
    generating = known[term.rest]
    if generating.has(root):
        generating = _of_either_sign(generating, y, term, work)
        work.removable(term.ratio)
    else:
        generating = term.with_powers(generating, y)
    return generating - _first_terms(term, k, 0, low)


def _of_either_sign(
    generating: sp.Expr, y: sp.Symbol, term: FactoredTerm, work: ProofContext
) -> sp.Expr:
    """Evaluate a generating function in √y at the term's ratio, with cos, sin or J if it is < 0."""
    sign = work.proved_sign(term.ratio).direction
    if not sign:
        raise NoRule
    if sign < 0:
        circular = {sp.cosh: sp.cos, sp.sinh: sp.sin, sp.besseli: sp.besselj}
        calls = generating.atoms(*circular)
        generating = substitute(generating, {f: circular[type(f)](*f.args) for f in calls})
    positive = FactoredTerm(term.constant, term.power, [(sign * term.ratio, sp.S.One)], term.rest)
    return positive.with_powers(generating, y)
