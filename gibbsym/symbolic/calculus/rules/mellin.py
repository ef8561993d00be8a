"""Integrals of a power times exponentials: Γ, B, Gaussians, and Bose and Fermi functions.

Each `over_…` rule takes a real body, the variable, the limits, and the `ProofContext`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import sympy as sp

from gibbsym.symbolic.algebra.positive_factors import split_powers
from gibbsym.symbolic.calculus.attempts import first_that_applies
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.rules.bose_fermi import by_occupation
from gibbsym.symbolic.calculus.series.limits import one_sided
from gibbsym.symbolic.calculus.term_shapes import (
    MAX_DERIVATIVES,
    FactoredTerm,
    NoRule,
    polynomial,
    real_part,
    scaled_power,
    shifted,
    terms_of,
)
from gibbsym.symbolic.core.traversal import INFINITIES, nodes, substitute
from gibbsym.symbolic.derivative import derivative

TermRule = Callable[..., sp.Expr]

#: The power of x is raised by up to this much, so that an integral can be differentiated by it.
NUDGE = sp.Rational(1, 1000)


def termwise(
    rules: Sequence[TermRule], body: sp.Expr, x: sp.Symbol, work: ProofContext, *limits: sp.Expr
) -> sp.Expr:
    """Multiply the body out, and integrate each term by the first of the rules that applies.

    Each term must converge by itself.
    """
    totals = [
        term.constant * first_that_applies(rules, work, term, x, *limits)
        for term in terms_of(body, x)
    ]
    return real_part(sp.Add(*totals), work)


def _with_powers(generating: sp.Expr, y: sp.Symbol, term: FactoredTerm, rate: sp.Expr) -> sp.Expr:
    """Return ∫ xᵐ w(x) exp(rate · x) dx, as the m-th derivative of `generating` by y.

    `generating` is ∫ w(x) exp(xy) dx, and m is the term's power of x.
    """
    return substitute(derivative(generating, *[y] * term.whole_power), {y: rate})


def over_finite_range(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Integrate a polynomial times exponentials, or a beta function's integrand."""
    if low in INFINITIES or high in INFINITIES:
        raise NoRule
    return first_that_applies((_exponential_polynomial, _beta), work, body, x, low, high)


def _exponential_polynomial(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    work.rules.append("the integral of a polynomial times exponentials")
    return termwise([_finite_exponential], body, x, work, low, high)


def _finite_exponential(
    term: FactoredTerm, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    if term.rest != 1:
        raise NoRule
    rate, y, degree = term.rate(work), sp.Dummy("rate"), term.whole_power + 1
    parts = [part for part in work.parts(rate) if not work.is_zero(part)]
    if not parts:
        return (high**degree - low**degree) / degree
    work.removable(parts[0] if len(parts) == 1 else parts[0] ** 2 + parts[1] ** 2)
    return _with_powers((sp.exp(y * high) - sp.exp(y * low)) / y, y, term, rate)


def _beta(body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext) -> sp.Expr:
    """Integrate by Euler's beta function, if mapping to (0, 1) gives terms uᵐ (1 − uᵖ)^q."""
    work.require_positive(high - low)
    u = sp.Dummy("u", positive=True)
    moved = shifted(body, x, low + (high - low) * u)
    work.rules.append("Euler's beta integral")
    inner = work.within(u, sp.S.Zero, sp.S.One)
    moved = split_powers(moved, inner.domain)
    return (high - low) * termwise((_beta_term, _logarithmic_beta), moved, u, inner)


def _binomial_power(rest: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr, sp.Expr]:
    """Return a, c, p and q such that `rest` is (a + c xᵖ)^q."""
    base, q = rest.args if rest.is_Pow else (rest, sp.S.One)
    a, varying = sp.expand_mul(base).as_independent(x, as_Add=True)
    if q.has(x) or a == 0 or varying == 0:
        raise NoRule
    return a, *scaled_power(varying, x), q


def _beta_term(term: FactoredTerm, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    if term.exponentials:
        raise NoRule
    a, c, p, q = (1, -1, sp.S.One, sp.S.Zero) if term.rest == 1 else _binomial_power(term.rest, u)
    first = (term.power + 1) / p
    work.require_positive(sp.sympify(a), p, first, q + 1)
    if not work.is_zero(sp.sympify(a + c)):
        raise NoRule
    return a**q * sp.gamma(first) * sp.gamma(q + 1) / (p * sp.gamma(first + q + 1))


def over_half_line(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Integrate over a half line, by moving its finite end to 0 and taking a Mellin transform."""
    if (low in INFINITIES) == (high in INFINITIES):
        raise NoRule
    u = sp.Dummy("u", positive=True)
    return _from_zero(shifted(body, x, low + u if high is sp.oo else high - u), u, work)


def _from_zero(body: sp.Expr, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    return first_that_applies((_by_gamma, by_occupation, _by_parts), work, body, u)


def _by_parts(body: sp.Expr, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Integrate uᵐ (f − 1) for a Boltzmann factor f, whose two terms would diverge one by one."""
    terms = list(terms_of(body, u))
    if len(terms) < 2 or len({term.power for term in terms}) > 1:
        raise NoRule
    s = terms[0].power + 1
    rest = sp.Add(*(t.constant * sp.exp(t.rate(work) * u) * t.rest for t in terms))
    work.require_continuous(rest)
    ends = (one_sided(u**s * rest, u, end, 1, work) for end in (sp.S.Zero, sp.oo))
    if not work.sign(s) or any(end != 0 for end in ends):
        raise NoRule
    work.rules.append("an integration by parts")
    return -_by_gamma(u**s * derivative(rest, u), u, work) / s


def _by_gamma(body: sp.Expr, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    rules = (_gamma, _stretched, _half_gaussian, _algebraic, _two_sided, _quartic)
    return termwise((*rules, _logarithmic_gamma), body, u, work)


def _with_logarithms(
    rules: Sequence[TermRule], term: FactoredTerm, u: sp.Symbol, work: ProofContext
) -> sp.Expr:
    """Integrate a term with a factor lnⁿu, as the n-th derivative by its power of u."""
    count = term.rest.as_powers_dict().get(sp.log(u), sp.S.Zero)
    if not (sp.sympify(count).is_Integer and 0 < count <= MAX_DERIVATIVES):
        raise NoRule
    plain = replace(term, rest=term.rest / sp.log(u) ** count)
    # The conditions of these rules are strict, so the integral is analytic around this power.
    first_that_applies(rules, work, plain, u)
    nudge = sp.Dummy("nudge", positive=True)
    nudged = replace(plain, power=term.power + nudge)
    total = first_that_applies(rules, work.within(nudge, sp.S.Zero, NUDGE), nudged, u)
    return substitute(derivative(total, *[nudge] * count), {nudge: sp.S.Zero})


def _logarithmic_gamma(term: FactoredTerm, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    return _with_logarithms((_gamma, _stretched, _algebraic), term, u, work)


def _logarithmic_beta(term: FactoredTerm, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    return _with_logarithms([_beta_term], term, u, work)


def _gamma(term: FactoredTerm, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    if term.rest != 1:
        raise NoRule
    rate, s = term.rate(work), term.power + 1
    work.require_positive(-work.parts(rate)[0], s)
    work.rules.append("Euler's gamma integral, whose rate and order are positive")
    return sp.gamma(s) / (-rate) ** s


def _stretched(term: FactoredTerm, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Return ∫ uᵐ exp(−c uᵖ) du over u > 0 as a gamma function, for either sign of p."""
    if term.exponentials or not isinstance(term.rest, sp.exp):
        raise NoRule
    c, p = scaled_power(-term.rest.args[0], u)
    s = (term.power + 1) / p
    work.require_positive(c, s)
    work.rules.append("Euler's gamma integral, after a change of variable")
    return sp.gamma(s) / (work.sign(p) * p * c**s)


def _two_sided(term: FactoredTerm, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Return ∫ uᵐ exp(−a uᵖ − b u⁻ᵖ) du over u > 0, as a Bessel function K."""
    if not isinstance(term.rest, sp.exp):
        raise NoRule
    exponent = sp.expand_mul(term.rate(work) * u + term.rest.args[0])
    pieces = [scaled_power(-piece, u) for piece in sp.Add.make_args(exponent)]
    p = max((power for _, power in pieces if power.is_Rational), default=sp.S.Zero)
    if {power for _, power in pieces} != {p, -p}:
        raise NoRule
    a, b = (sp.Add(*(c for c, power in pieces if power == wanted)) for wanted in (p, -p))
    work.require_positive(a, b)
    work.rules.append("the integral for Bessel's K, whose two rates are positive")
    s = (term.power + 1) / p
    return 2 / p * (b / a) ** (s / 2) * sp.besselk(s, 2 * sp.sqrt(a * b))


def _quartic(term: FactoredTerm, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Return ∫ u²ⁿ exp(−au² − bu⁴) du over u > 0, in Bessel functions of the order 1/4."""
    quartic = polynomial(-term.rest.args[0], u, 4) if isinstance(term.rest, sp.exp) else None
    if term.exponentials or not quartic or quartic[3] != 0 or term.whole_power % 2:
        raise NoRule
    a, b, size = quartic[2], quartic[4], sp.Dummy("size", positive=True)
    work.require_positive(b, (side := work.sign(a)) * a)
    work.rules.append("the integral of a quartic well, whose two coefficients have known signs")
    z, order = size**2 / (8 * b), sp.Rational(1, 4)
    double_well = sp.pi * (sp.besseli(order, z) + sp.besseli(-order, z)) / sp.sqrt(2)
    total = sp.sqrt(size) / sp.sqrt(b) * sp.exp(z) / 4
    total *= sp.besselk(order, z) if side > 0 else double_well
    count = term.whole_power // 2  # each factor u² is minus a derivative by a
    return (-side) ** count * substitute(derivative(total, *[size] * count), {size: side * a})


def _width(term: FactoredTerm, x: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Return the a of a term's Gaussian factor exp(−ax²), and require it to be positive."""
    quadratic = polynomial(term.rest.args[0], x, 2) if isinstance(term.rest, sp.exp) else None
    if not quadratic:
        raise NoRule
    work.require_positive(-quadratic[2])
    work.rules.append("the Gaussian integral, whose width is positive")
    return -quadratic[2]


def _half_gaussian(term: FactoredTerm, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    a, rate, y = _width(term, u, work), term.rate(work), sp.Dummy("rate")
    if rate.has(sp.I):
        raise NoRule
    total = sp.sqrt(sp.pi / a) / 2 * sp.exp(y**2 / (4 * a)) * sp.erfc(-y / (2 * sp.sqrt(a)))
    return _with_powers(total, y, term, rate)


def _algebraic(term: FactoredTerm, u: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Return ∫ uᵐ (a + c uᵖ)^q du over u > 0, as a beta function."""
    if term.exponentials or term.rest == 1:
        raise NoRule
    a, c, p, q = _binomial_power(term.rest, u)
    s = (term.power + 1) / p
    work.require_positive(a, c, p, s, -q - s)
    work.rules.append("Euler's beta integral")
    return a**q * (a / c) ** s * sp.gamma(s) * sp.gamma(-q - s) / (p * sp.gamma(-q))


def over_whole_line(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Integrate a Gaussian, or else each half of the line by itself."""
    if (low, high) != (-sp.oo, sp.oo):
        raise NoRule
    return first_that_applies((_by_gauss, _by_halves), work, body, x)


def _by_gauss(body: sp.Expr, x: sp.Symbol, work: ProofContext) -> sp.Expr:
    return termwise([_gaussian], body, x, work)


def _gaussian(term: FactoredTerm, x: sp.Symbol, work: ProofContext) -> sp.Expr:
    a, y = _width(term, x, work), sp.Dummy("rate")
    return _with_powers(sp.sqrt(sp.pi / a) * sp.exp(y**2 / (4 * a)), y, term, term.rate(work))


def _by_halves(body: sp.Expr, x: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Integrate over the whole line as two half lines.

    It is split where the first linear argument of a function vanishes, or else at 0.
    """
    calls = (node for node in nodes([body]) if node.is_Function and node.args[-1].has(x))
    line = next(filter(None, (polynomial(call.args[-1], x, 1) for call in calls)), None)
    middle = sp.S.Zero
    if line and work.proved_sign(line[1]).is_strict:
        middle = sp.expand_mul(-line[0] / line[1])
    u = sp.Dummy("u", positive=True)
    return sp.Add(*(_from_zero(shifted(body, x, middle + side * u), u, work) for side in (1, -1)))
