"""Expansions of `RootSumExp`, Σ exp(x) over a polynomial's roots, at high and low temperature."""

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import is_bounded
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.root_sum import RootSumExp

#: Each derivative of such a sum is much longer than the last, so few are taken.
MAX_DERIVATIVES = 4


def sum_over_roots(node: RootSumExp, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand a `RootSumExp` as t → 0⁺: a series with a remainder, or explicit exponentials."""
    numerator, monic, _ = node.args
    if all(is_bounded(c / t ** (len(monic) - k), t, work.aside()) for k, c in enumerate(monic)):
        return _small_roots(node, t, length)
    if length > MAX_DERIVATIVES or not all(c.is_polynomial(t) for c in (*numerator, *monic)):
        return _named_roots(node, work)
    slopes = (derivative(node, *[t] * n) / sp.factorial(n) for n in range(length))
    known = (substitute(slope, {t: sp.S.Zero}) * t**n for n, slope in enumerate(slopes))
    return sp.Add(*known) + Bounded() * t**length


def _small_roots(node: RootSumExp, t: sp.Symbol, length: int) -> sp.Expr:
    """Expand a `RootSumExp` whose roots are all O(t), by taking the residue at infinity."""
    numerator, monic, power = node.args
    degree = len(monic)
    # P(x)^−m = x^−dm Σ h_n x^−n with h_n = O(tⁿ), by the recurrence for the power of a series.
    h = [sp.S.One]
    for n in range(1, length):
        lower = range(1, min(n, degree) + 1)
        h.append(sp.expand(sum(((1 - power) * j - n) * monic[-j] * h[n - j] for j in lower) / n))
    total = sp.S.Zero
    for k, c in enumerate(numerator):
        known = (h[n] / sp.factorial(degree * power + n - k - 1) for n in range(length))
        total += c * (sp.Add(*known) + Bounded() * t**length)
    return total


def _named_roots(node: RootSumExp, work: ProofContext) -> sp.Expr:
    """Write a `RootSumExp` as explicit exponentials, one for each root.

    The roots must be one common scale times those of a polynomial with rational coefficients.
    """
    _, monic, power = node.args
    x, u = sp.Dummy("x"), sp.Dummy("u")
    source = monic[-1] if monic[-1] != 0 else sp.sqrt(-monic[-2])
    scale = sp.factor(source).as_independent(*source.free_symbols, as_Add=False)[1]
    top, bottom = node.polynomials(x)
    fixed = sp.Poly(sp.expand(bottom.xreplace({x: scale * u}) / scale ** len(monic)), u)
    if not (fixed.domain.is_QQ or fixed.domain.is_ZZ) or not fixed.is_irreducible:
        raise GiveUp("the energies are the roots of a polynomial in several parameters")
    roots = [sp.CRootOf(fixed, i) for i in range(fixed.count_roots())]
    if len(roots) < len(monic):
        raise GiveUp("a polynomial has complex roots")
    work.nonzero.append(scale)
    # With Q = P/(x − r), the residue at r is a derivative of exp(x) N(x)/Q(x)^m.
    r = sp.Dummy("r")
    others = sp.div(fixed.as_expr(), u - r, u)[0]
    regular = sp.exp(scale * u) * top.xreplace({x: scale * u}) / others**power
    residue = derivative(regular, *[u] * (power - 1)) / sp.factorial(power - 1)
    terms = (substitute(residue, {u: root, r: root}) for root in roots)
    return sp.Add(*terms) * scale ** (1 - len(monic) * power)
