"""Integrals over an angle, as in a Brillouin zone: Bessel functions and elliptic integrals."""

from collections.abc import Iterator

import sympy as sp

from gibbsym.symbolic.calculus.attempts import first_that_applies
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.term_shapes import MAX_DERIVATIVES, NoRule, polynomial, terms_of
from gibbsym.symbolic.core.traversal import holds, nodes, substitute
from gibbsym.symbolic.derivative import derivative


def over_angle(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Integrate a function of c = cos ωx over a whole number of half periods."""
    c = sp.Dummy("c", real=True)
    for frequency, in_c in _in_one_cosine(body, x, c):
        start, stop = (sp.expand_mul(frequency * end / sp.pi) for end in (low, high))
        # Any whole period has the same mean, and so has each half between two extremes.
        if (stop - start).is_even or (start.is_integer and stop.is_integer):
            inner = work.within(c, sp.S.NegativeOne, sp.S.One)
            return (high - low) * sp.Add(*(_mean(term, c, inner) for term in _terms(in_c, c)))
    return first_that_applies([_wallis, _over_a_sphere], work, body, x, low, high)


def _over_a_sphere(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Integrate f(cos θ) sin θ over a part of 0 < θ < π, as f(c) over c = cos θ."""
    work.require_not_negative(low)
    work.require_not_negative(sp.pi - high)
    c, terms = sp.Dummy("c", real=True), []
    for term in sp.Add.make_args(sp.expand_mul(body, deep=False)):
        forms = dict(_in_one_cosine(term / sp.sin(x), x, c))
        if 1 not in forms or not term.has(sp.sin(x)):
            raise NoRule
        terms.append(forms[1])
    ends = sp.cos(high), sp.cos(low)
    if holds(found := work.close(sp.Integral(sp.Add(*terms), (c, *ends))), sp.Integral):
        raise NoRule
    work.rules.append("the substitution of cos θ")
    return found


def _in_one_cosine(body: sp.Expr, x: sp.Symbol, c: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Yield ω and the body in c = cos ωx: for the common frequency, and then for twice that."""
    waves = [n for n in nodes([body]) if isinstance(n, sp.cos | sp.sin) and n.has(x)]
    slopes = [wave.args[0] / x for wave in waves]
    if not waves or not all(slope.is_Rational or (slope / sp.pi).is_Rational for slope in slopes):
        return
    unit = sp.pi if slopes[0].has(sp.pi) else sp.S.One
    if not all((slope / unit).is_Rational for slope in slopes):
        return
    frequency = unit * sp.gcd_list([abs(slope / unit) for slope in slopes] * 2)
    if max(abs(slope / frequency) for slope in slopes) > MAX_DERIVATIVES:
        return
    cos, sin = sp.Dummy(real=True), sp.Dummy(real=True)
    multiples = {}
    for wave, slope in zip(waves, slopes, strict=True):
        n = slope / frequency
        is_cosine = isinstance(wave, sp.cos)
        multiples[wave] = sp.chebyshevt(n, cos) if is_cosine else sin * sp.chebyshevu(n - 1, cos)
    plain = _in_squares(substitute(body, multiples), sin, 1 - cos**2)
    if not plain.has(x, sin):
        doubled = _in_squares(plain, cos, (1 + c) / 2)
        if not doubled.has(cos):
            yield 2 * frequency, doubled
        yield frequency, substitute(plain, {cos: c})


def _in_squares(expr: sp.Expr, y: sp.Symbol, square: sp.Expr) -> sp.Expr:
    powers = (n for n in nodes([expr]) if n.is_Pow and n.base == y and n.exp.is_even)
    return substitute(expr, {power: square ** (power.exp / 2) for power in powers})


def _terms(in_c: sp.Expr, c: sp.Symbol) -> Iterator[tuple[sp.Expr, int, sp.Expr]]:
    """Yield the weight, the power of c and the other factor of each term."""
    for term in terms_of(in_c, c, waves=False):
        factors = (base ** (slope * c) for base, slope in term.exponentials)
        yield term.constant, term.whole_power, sp.Mul(term.rest, *factors)


def _mean(term: tuple[sp.Expr, int, sp.Expr], c: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Return the mean over θ of a term weight · cᵐ · w(a + bc), where c = cos θ."""
    weight, power, w = term
    if w == 1:
        return weight * (0 if power % 2 else sp.binomial(power, power // 2) / 2**power)
    argument, exponent = w.args if w.is_Pow else (w.args[0], sp.S.One)
    line = polynomial(argument, c, 1)
    if not line or len(w.args) > 1 + w.is_Pow or exponent.has(c):
        raise NoRule
    a, b = line
    if isinstance(w, sp.exp | sp.cosh | sp.sinh | sp.cos | sp.sin):
        return weight * _of_wave(type(w), a, b, power, work)
    # The mean is even in b, apart from the factor cᵐ. It is neatest for b > 0.
    flip = -1 if work.proved_sign(b).direction < 0 else 1
    weight, b = weight * flip**power, flip * b
    if isinstance(w, sp.log) and power == 0:
        work.require_not_negative(a - b)
        work.require_not_negative(a + b)
        work.require_positive(a)
        work.rules.append("the mean of ln(a + b cos θ), with |b| ≤ a")
        return weight * sp.log((a + sp.sqrt(a**2 - b**2)) / 2)
    if not w.is_Pow or not (2 * exponent).is_Integer or abs(exponent) > MAX_DERIVATIVES:
        raise NoRule
    # cᵐ = ((a + bc) − a)ᵐ/bᵐ, so only powers of a + bc remain.
    work.nonzero += [b] if power else []
    shares = (sp.binomial(power, n) * (-a) ** (power - n) / b**power for n in range(power + 1))
    return weight * sp.Add(*(s * _of_power(a, b, exponent + n, work) for n, s in enumerate(shares)))


def _of_wave(kind: type, a: sp.Expr, b: sp.Expr, power: int, work: ProofContext) -> sp.Expr:
    """Return the mean over θ of cᵐ f(a + bc), for c = cos θ and f = exp, cosh, sinh, cos or sin.

    The means of exp(bc) and cos(bc) are I₀(b) and J₀(b). Each factor c is a derivative by b.
    """
    work.rules.append("Bessel's integral")
    y = sp.Dummy(real=True)
    bessel = sp.besselj if kind in (sp.cos, sp.sin) else sp.besseli
    slope = substitute(derivative(bessel(0, y), *[y] * power), {y: b})
    # Of f(a + bc), the even part in c is f(a) times cosh or cos, and the odd part f′(a) times
    # sinh or sin. For the circular ones, the derivatives of cos(bc) alternate in sign.
    factor = substitute(derivative(kind(y), *[y] * (power % 2)), {y: a})
    return factor * slope * ((-1) ** ((power + 1) // 2) if bessel is sp.besselj else 1)


def _of_power(a: sp.Expr, b: sp.Expr, exponent: sp.Rational, work: ProofContext) -> sp.Expr:
    """Return the mean over θ of (a + b cos θ)^exponent, for a whole or half-integer exponent."""
    if exponent.is_Integer and exponent >= 0:
        terms = _terms(sp.expand((a + b * (c := sp.Dummy())) ** exponent), c)
        return sp.Add(*(_mean(term, c, work) for term in terms))
    if exponent > 0:
        work.require_not_negative(a - b)
        work.require_positive(a + b)
    else:
        work.require_positive(a - b, a + b)
    work.rules.append("the mean of a power of a + b cos θ, which is not negative")
    if exponent == -1:
        return 1 / sp.sqrt(a**2 - b**2)
    if abs(exponent) == sp.S.Half:
        elliptic = sp.elliptic_e if exponent > 0 else sp.elliptic_k
        return 2 / sp.pi * (a + b) ** exponent * elliptic(sp.factor(2 * b / (a + b)))
    # Bonnet's recurrence for Legendre functions links three neighbouring exponents.
    norm = a**2 - b**2
    if exponent > 0:
        lower = 0 if work.is_zero(norm) else norm * _of_power(a, b, exponent - 2, work)
        return (
            (2 * exponent - 1) * a * _of_power(a, b, exponent - 1, work) - (exponent - 1) * lower
        ) / exponent
    return _of_power(a, b, -exponent - 1, work) * norm ** (exponent + sp.S.Half)


def _wallis(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return ∫ sinᵖx cos^q x dx from 0 to π/2, or to π for an even q, as a beta function."""
    weight, rest = body.as_independent(x, as_Add=False)
    powers: dict[sp.Expr, sp.Expr] = {}
    for base, exponent in (factor.as_base_exp() for factor in sp.Mul.make_args(rest)):
        powers[base] = powers.get(base, 0) + exponent
    p, q = (powers.pop(f(x), sp.S.Zero) for f in (sp.sin, sp.cos))
    if (
        powers
        or low != 0
        or sp.Tuple(p, q).has(x)
        or not (high == sp.pi / 2 or (high == sp.pi and q.is_even))
    ):
        raise NoRule
    work.require_positive(p + 1, q + 1)
    work.rules.append("Euler's beta integral")
    beta = sp.gamma((p + 1) / 2) * sp.gamma((q + 1) / 2) / sp.gamma((p + q) / 2 + 1)
    return weight * beta * high / sp.pi
