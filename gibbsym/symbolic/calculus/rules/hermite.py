"""Matrix elements of the oscillator: ∫ xᵖ Hₙ Hₘ exp(−x²) dx, for a symbolic n."""

from collections import defaultdict

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.term_shapes import NoRule, terms_of


def by_orthogonality(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Expand xᵖHₙ by x Hₙ = Hₙ₊₁/2 + n Hₙ₋₁, and keep the term that is not orthogonal to Hₘ."""
    if (low, high) != (-sp.oo, sp.oo) or not body.has(sp.hermite):
        raise NoRule
    total = sp.S.Zero
    for term in terms_of(body, x, waves=False):
        powers = (factor.as_base_exp() for factor in sp.Mul.make_args(term.rest))
        calls = [
            f for f, n in powers if isinstance(f, sp.hermite) and n in (1, 2) for _ in range(n)
        ]
        if len(calls) not in (1, 2) or term.exponentials or calls[0].args[1] != calls[-1].args[1]:
            raise NoRule
        n, argument = calls[0].args
        m, scale = calls[1].args[0] if calls[1:] else sp.S.Zero, argument / x
        if scale.has(x) or not work.is_zero(term.rest / sp.Mul(*calls) - sp.exp(-(argument**2))):
            raise NoRule
        work.require_positive(scale)
        overlaps = (
            c * sp.KroneckerDelta(n + j, m) for j, c in _ladder(n, term.whole_power).items()
        )
        norm = 2**m * sp.factorial(m) * sp.sqrt(sp.pi) / scale ** (term.power + 1)
        total += term.constant * norm * sp.Add(*overlaps)
    work.rules.append("the orthogonality of Hermite polynomials")
    return total


def _ladder(n: sp.Expr, power: int) -> dict[int, sp.Expr]:
    """Return the coefficient of each Hₙ₊ⱼ in x^power Hₙ. That of a negative order vanishes."""
    found = {0: sp.S.One}
    for _ in range(power):
        before, found = found, defaultdict(lambda: sp.S.Zero)
        for j, c in before.items():
            found[j + 1] += c / 2
            found[j - 1] += c * (n + j)
    return found
