"""The negative binomial series, and the sums of Vandermonde and Chu."""

import sympy as sp
from sympy.functions.combinatorial.numbers import stirling

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.term_shapes import FactoredTerm, NoRule, polynomial
from gibbsym.symbolic.core.budget import suggestion
from gibbsym.symbolic.core.traversal import holds, is_undefined, substitute, symbols_of
from gibbsym.symbolic.domain import Point

_GAMMAS = (sp.binomial, sp.factorial, sp.factorial2, sp.gamma)


def _ratio(
    weight: sp.Expr, k: sp.Symbol, within: Point, work: ProofContext
) -> tuple[sp.Expr, list[sp.Expr], list[sp.Expr]]:
    """Return c, the a and the b in w(k + 1)/w(k) = c Π(k + a)/Π(k + b), which is then proved.

    `within` is a substitution under which k stays below the upper limit.
    """
    plain = weight.replace(sp.factorial2, lambda n: sp.factorial2(n).rewrite(sp.gamma))
    ratio = suggestion(lambda: sp.hypersimp(plain, k)) if holds(weight, _GAMMAS) else None
    if ratio is None:
        raise NoRule
    constant = sp.S.One
    shifts: tuple[list[sp.Expr], list[sp.Expr]] = ([], [])  # above and below
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(sp.factor(ratio))):
        if not (line := polynomial(base, k, 1)) or (base.has(k) and not power.is_Integer):
            raise NoRule
        constant *= (line[1] if base.has(k) else base) ** power
        shifts[bool(power < 0)].extend([line[0] / line[1]] * abs(power) if base.has(k) else [])
    step = substitute(substitute(weight, {k: k + 1}) - ratio * weight, within)
    # The first step apart from the others has signs that are easier to prove.
    cases = (substitute(step, {k: x}) for x in (sp.S.Zero, sp.Dummy(integer=True, positive=True)))
    if not (work.is_zero(step) or all(not is_undefined(x) and work.is_zero(x) for x in cases)):
        raise NoRule
    return constant, *shifts


def _first(weight: sp.Expr, k: sp.Symbol, low: sp.Expr) -> sp.Expr:
    if is_undefined(first := substitute(weight, {k: low})):
        raise NoRule
    return first


def negative_binomial(
    term: FactoredTerm, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Sum kᵐ zᵏ (a)ₖ/k!, by the series of (1 − z)⁻ᵃ, however the factorials are written."""
    j = sp.Dummy("j", integer=True, nonnegative=True)
    weight = substitute(term.rest, {k: low + j})
    constant, upper, lower = _ratio(weight, j, {}, work)
    if len(upper) != 1 or lower != [1] or term.ratio.has(sp.I):
        raise NoRule
    work.require_positive(1 - constant * term.ratio, 1 + constant * term.ratio)
    work.rules.append("the negative binomial series, which converges")
    y = sp.Dummy("y")
    return _first(weight, j, sp.S.Zero) * term.with_powers(
        y**low * (1 - constant * y) ** -upper[0], y
    )


def chu(
    term: FactoredTerm, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Sum a series ₂F₁(−n, b; c; 1) = (c − b)ₙ/(c)ₙ, whose terms are all there up to the n-th."""
    j, n = sp.Dummy("j", integer=True, nonnegative=True), high - low
    weight = substitute(k**term.power * term.ratio**k * term.rest, {k: low + j})
    work.require_not_negative(n)
    # With j < n, the size n is j + 1 plus another count.
    sizes = [x for x in symbols_of(n) if x.is_integer and (n - x).is_Integer]
    rest = sp.Dummy("r", integer=True, nonnegative=True)
    constant, upper, lower = _ratio(weight, j, {x: x - n + j + 1 + rest for x in sizes}, work)
    if 1 not in lower:
        upper, lower = [*upper, sp.S.One], [*lower, sp.S.One]
    if constant != 1 or len(upper) != 2 or len(lower) != 2 or -n not in upper:
        raise NoRule
    b, c = sum(upper) + n, sum(lower) - 1
    work.rules.append("the sum of Chu and Vandermonde")
    return _first(weight, j, sp.S.Zero) * _rising(c - b, n, work) / _rising(c, n, work)


def _rising(a: sp.Expr, n: sp.Expr, work: ProofContext) -> sp.Expr:
    """Return (a)ₙ, whose factors must all have one sign."""
    if work.proved_sign(a).direction > 0:
        work.require_positive(a)
        return sp.gamma(a + n) / sp.gamma(a)
    work.require_positive(1 - a - n)
    return (-1) ** n * sp.gamma(1 - a) / sp.gamma(1 - a - n)


def vandermonde(
    term: FactoredTerm, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Sum kᵐ C(a, k) C(b, c − k), also where some of the binomials vanish.

    The falling power k(k − 1)… of order j gives a(a − 1)… C(a + b − j, c − j).
    """
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(term.rest))
    pair = [f for f, n in powers if isinstance(f, sp.binomial) and n in (1, 2) for _ in range(n)]
    pair.sort(key=lambda f: f.args[1] != k)
    if len(pair) != 2 or sp.Mul(*pair) != term.rest or term.ratio != 1 or pair[0].args[1] != k:
        raise NoRule
    (a, _), (b, lower) = (f.args for f in pair)
    if not (lower - k).has(k) and b.is_integer and b.is_nonnegative:
        lower = b - lower
    c = lower + k
    starts = low == 0 or (low == 1 and term.power.is_positive)
    if sp.Tuple(a, b, c).has(k) or not (
        starts and c.is_integer and high in (a, c) and high.is_nonnegative
    ):
        raise NoRule
    if not (high == c or a.is_integer):
        raise NoRule
    work.require_not_negative(a)
    work.require_not_negative(b)
    work.rules.append("Vandermonde's convolution")
    orders = range(term.whole_power + 1)
    falling = [sp.Mul(*(a - i for i in range(j))) * stirling(orders[-1], j) for j in orders]
    return sp.Add(*(w * sp.binomial(a + b - j, c - j) for j, w in enumerate(falling)))
