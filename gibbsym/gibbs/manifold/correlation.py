"""The canonical (Kubo-Mori) correlation ⟨A;B⟩ of two observables in a state σ (A1)."""

import itertools
from collections.abc import Sequence

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, Intervals
from gibbsym.gibbs.density.exact_logarithm import projectors, trace
from gibbsym.gibbs.manifold.reference import Reference, as_reference
from gibbsym.gibbs.numeric.numeric_model import NumericModel
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.convert import aligned, observable
from gibbsym.symbolic.operators.noncommuting.commutators import uniform_mean
from gibbsym.symbolic.operators.operator import Operator


class ExactCorrelation:
    """Computes the canonical correlation ⟨A;B⟩ = ∫₀¹ tr(σ^ν A σ^(1−ν) B) dν exactly (A1).

    It works in the eigenspaces of the reference σ, where the integral is the logarithmic mean of
    two eigenvalues.
    """

    def __init__(self, reference: Reference, domain: Domain) -> None:
        self._domain = domain
        #: Each distinct eigenvalue of σ with its projector. The uniform state needs none.
        self._eigenspaces: list[tuple[sp.Expr, sp.Matrix]] = []
        if reference.exponent is None:
            return
        if reference.density is not None:
            total = trace(reference.density)
            found = projectors(reference.density, domain)
            self._eigenspaces = [(value / total, part) for value, part in found.items()]
        else:  # X has the eigenspaces of exp X, and far simpler entries
            found = projectors(reference.exponent, domain)
            total = sp.Add(*(sp.exp(x) * tidy(part.trace()) for x, part in found.items()))
            self._eigenspaces = [(sp.exp(x) / total, part) for x, part in found.items()]

    def __call__(self, a: Operator, b: Operator, centred: bool) -> sp.Expr:
        """Return ⟨A;B⟩, less ⟨A⟩⟨B⟩ if it is to be centred."""
        if not self._eigenspaces:
            product = _uniform_mean(a * b)
            return product - _uniform_mean(a) * _uniform_mean(b) if centred else product
        left = [(p, part * a.matrix()) for p, part in self._eigenspaces]
        right = [(p, part * b.matrix()) for p, part in self._eigenspaces]
        total = sp.S.Zero
        for (p, x), (q, y) in itertools.product(left, right):
            overlap = real_and_imaginary((x * y).trace())[0]
            total += overlap * self._logarithmic_mean(p, q)
        if centred:
            total -= sum(p * x.trace() for p, x in left) * sum(q * y.trace() for q, y in right)
        return tidy(total, self._domain)

    def _logarithmic_mean(self, p: sp.Expr, q: sp.Expr) -> sp.Expr:
        """Return ∫₀¹ p^ν q^(1−ν) dν. Equal eigenvalues must be the same expression."""
        if p == q:
            return p
        return (p - q) / tidy(sp.log(tidy(p / q, self._domain)), self._domain)


def _uniform_mean(op: Operator) -> sp.Expr:
    return real_and_imaginary(uniform_mean(op))[0]


def float_moments(operators: Sequence[Operator], reference: Reference) -> tuple[Array, Array]:
    """Return the means of the operators in σ, and their centred correlations, in floats."""
    space = operators[0].space
    model = NumericModel(space, operators, reference.exponent_on(space))
    _, means, correlation = model.family.moments(np.zeros((len(operators), 1)), 2)
    return means[:, 0], correlation[..., 0]


def canonical_correlation(
    x: object, y: object, reference: object = None, domain: Intervals | None = None
) -> sp.Expr | float:
    """Return the canonical correlation ⟨X;Y⟩ = ∫₀¹ tr(σ^ν X σ^(1−ν) Y) dν (A1).

    Parameters
    ----------
    x, y : operator
        Two observables, as anything that `gs.operator` takes.
    reference : state, optional
        σ, as a density matrix, positive weights or a Gibbs state. It is uniform by default.
    domain : dict, optional
        An open interval for each symbol, which helps to tidy the result.

    Returns
    -------
    sympy.Expr or float
        It is exact unless σ is known only in floats.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.canonical_correlation("X", "X", reference=[3, 1])
    1/log(3)
    """
    sigma = as_reference(reference)
    a, b = aligned([observable(x), observable(y)], sigma.space)
    if sigma.is_exact:
        return ExactCorrelation(sigma, Domain(domain))(a, b, centred=False)
    means, correlation = float_moments([a, b], sigma)
    return float(correlation[0, 1] + means.prod())
