"""The thermal state exp(−βH)/Z, and its quantum Fisher information about β and the couplings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.gibbs.density.in_closed_form import as_printed
from gibbsym.gibbs.gaussian.covariance import Covariance
from gibbsym.gibbs.gaussian.quadratures import InQuadratures
from gibbsym.gibbs.gaussian.state import GaussianState, gaussian_measure
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.manifold.state import GibbsState
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import shortest, substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain, Point
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import summed


def slope(op: Operator, x: sp.Symbol) -> Operator:
    """Return the derivative of an operator by a symbol in its coefficients."""
    return Operator(op.space, summed((word, derivative(c, x)) for word, c in op.terms.items()))


class ThermalSetting(NamedTuple):
    """A Hamiltonian and β, from which the thermal state and its Fisher information are built.

    `hamiltonian` includes any terms −w·G. With `point` and `digits`, every symbol has a value and
    the results are numbers.
    """

    hamiltonian: Operator
    beta: sp.Expr
    domain: Domain
    point: Point | None = None
    digits: int | None = None

    def state(self, probes: Sequence[Operator] = ()) -> GibbsState:
        """Return exp(−βH)/Z as a Gibbs state, with any `probes` as further observables at λ = 0."""
        point, zeros = self.point or {}, [0] * len(probes)
        observables = [op.subs(point) if point else op for op in (self.hamiltonian, *probes)]
        lagrange = [sp.Dummy("beta", real=True), *(sp.Dummy(real=True) for _ in probes)]
        manifold = GibbsManifold(observables, lagrange=lagrange)
        if self.digits is None:
            return manifold.state([self.beta, *zeros], domain=self.domain.intervals)
        return manifold.at([substitute(self.beta, point), *zeros], self.digits)

    def fisher(self, parameters: Sequence[sp.Symbol], kind: str) -> sp.ImmutableMatrix:
        """Return the quantum Fisher matrix of this kind, for parameters x on which β or H depend.

        It is the metric in λ, pulled back by d(βH) = (H ∂β/∂x + β ∂H/∂x) dx.
        """
        couplings = [x for x in parameters if x in self.hamiltonian.free_symbols]
        metric: Array = self.state([slope(self.hamiltonian, x) for x in couplings]).fisher(kind)
        metric = np.frompyfunc(exact, 1, 1)(np.array(metric.tolist(), object))
        rows = [
            [derivative(self.beta, x), *(self.beta if x == y else sp.S.Zero for y in couplings)]
            for x in parameters
        ]
        slopes = np.array([[substitute(x, self.point or {}) for x in row] for row in rows], object)
        tidy = Tidier(self.domain)

        def entry(i: int, j: int) -> sp.Expr:
            """Return one entry, with its classical and quantum terms apart if that is shorter."""
            scales = np.outer(slopes[i], slopes[j])
            pairs = zip(scales.flat, metric.flat, strict=True)
            terms = [scale * term for scale, value in pairs for term in sp.Add.make_args(value)]
            return (
                sp.Add(*terms)
                if self.digits
                else shortest(sp.Add(*terms), as_printed(sp.Add(*terms), tidy))
            )

        return sp.ImmutableMatrix(len(rows), len(rows), entry)


class GaussianSetting(ThermalSetting):
    """The same for a quadratic Hamiltonian of bosons without a cutoff."""

    def state(self, probes: Sequence[Operator] = ()) -> GaussianState:  # type: ignore[override]
        """Return exp(−βH)/Z, which is in numbers if there is a point or there are digits."""
        space, point = self.hamiltonian.space, self.point or ({} if self.digits else None)
        quadratic, modes = InQuadratures.of(self.hamiltonian), tuple(range(len(space.sites)))
        return GaussianState(quadratic, self.beta, space, modes, self.domain, point, self.digits)

    def fisher(self, parameters: Sequence[sp.Symbol], kind: str) -> sp.ImmutableMatrix:
        def matrix(source: Covariance) -> Array:
            indices = range(len(parameters))
            return np.array([[source.fisher(kind, i, j) for j in indices] for i in indices])

        found = gaussian_measure(matrix, [self.state()], parameters=parameters)
        return sp.ImmutableMatrix(found.tolist()).applyfunc(exact)
