"""`ExactPoint`, which computes a Gibbs state's quantities in closed form at exact or symbolic λ."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import NoClosedFormError, TooLargeError
from gibbsym.gibbs.closed.lehmann import Lehmann, coupled_part
from gibbsym.gibbs.density import in_closed_form
from gibbsym.gibbs.density.density import Density
from gibbsym.gibbs.density.kernels import Kernel, imaginary_time
from gibbsym.gibbs.manifold.backend import Backend
from gibbsym.gibbs.manifold.points import SMALL_SYSTEM, StatePoint
from gibbsym.gibbs.manifold.powers import require_writable
from gibbsym.gibbs.spectrum.factors import Factor, with_parities
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.calculus.removable import value_at
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.subsystems import Sites, subspace
from gibbsym.symbolic.operators.words import from_entries

MAX_EXACT_MATRIX = 64  # rows of an exact density matrix


class ExactPoint(StatePoint):
    """Computes the quantities of one Gibbs state in closed form, at exact or symbolic λ.

    `means` are the expectation values g, if the state was specified by them.
    """

    def __init__(
        self,
        backend: Backend,
        lagrange: Sequence[sp.Expr],
        domain: Domain,
        means: Sequence[sp.Expr] | None = None,
    ) -> None:
        self.backend, self._lagrange, self._means = backend, lagrange, means
        self._values = {s: x for s, x in zip(backend.lagrange, lagrange, strict=True) if s != x}
        self.domain, self._tidy = domain, Tidier(domain, self._values)

    def express(self, expr: sp.Basic) -> sp.Basic:
        """Substitute this point's λ into an expression or matrix, and simplify the result."""
        if self._values:
            require_writable(expr, self._values)
        value = value_at(expr, self._values, self._tidy)
        return expr if value == expr else value  # `lambdify` knows the original by its identity

    def lagrange(self) -> Array:
        return np.array(self._lagrange, object)

    def moment(self, order: int) -> Array:
        if order == 1 and self._means is not None:
            return np.array(self._means, object)
        value = self.express(self.backend.closed_moment(order))
        if order == 0:
            return value
        return np.array(value.flat(), object).reshape((len(self._lagrange),) * order)

    def entropy(self) -> sp.Expr:
        """Return S = ln Z + λ·g, from the back end's closed form, which is simpler than the sum."""
        return self.express(self.backend.entropy)

    def partition_function(self) -> sp.Expr:
        """Return Z, from the back end's closed form, which is simpler than exp(ln Z)."""
        return self.express(self.backend.closed.partition_function)

    def _entry(self, row: int, column: int) -> sp.Expr:
        """Return ⟨row|ρ|column⟩, as the expectation value of |column⟩⟨row|."""
        space = self.backend.model.space
        return self.expect(Operator(space, from_entries({(column, row): sp.S.One}, space)))

    def density_matrix(self) -> Array:
        model = self.backend.model
        model.space.require(MAX_EXACT_MATRIX, "an exact density matrix")
        if not model.is_quantum:
            return np.diag(self.probabilities())
        states = range(model.space.dimension)
        return np.array([[self._entry(i, j) for j in states] for i in states], object)

    def probabilities(self) -> Array:
        space = self.backend.model.space
        space.require(SMALL_SYSTEM, "a list of exact probabilities")
        return np.array([self._entry(i, i) for i in range(space.dimension)], object)

    def expect(self, probe: Operator) -> sp.Expr:
        if self._means is not None:  # a mean that was given is simpler than one from λ
            for observable, mean in zip(self.backend.model.observables, self._means, strict=True):
                if observable == probe:
                    return mean
        return self.express(self.backend.closed_expectation(probe))

    def _reference_mean(self) -> sp.Expr:
        return self.backend.reference.mean

    @cached_property
    def _stand_ins(self) -> tuple[list[sp.Expr], Callable[[sp.Expr], sp.Expr]]:
        """λ with placeholder symbols for its long expressions, and a function that restores them.

        Each λ becomes a rational multiple of 1 or of a symbol. So zeros and equal parameters still
        simplify the spectrum, while long expressions stay out of the diagonalisation.
        """
        symbols: dict[sp.Expr, sp.Expr] = {}
        simple = []
        for multiple, rest in (sp.sympify(x).as_coeff_Mul() for x in self._lagrange):
            is_plain = rest == 1 or rest.is_Symbol
            simple.append(
                multiple * (rest if is_plain else symbols.setdefault(rest, sp.Dummy(real=True)))
            )
        values = {symbol: rest for rest, symbol in symbols.items()}
        tidy = Tidier(self._tidy.domain, values, in_closed_form.STEPS)
        return simple, lambda expr: value_at(expr, values, tidy)

    def _exponent(self, factor: Factor) -> Operator:
        return Operator(factor.space, factor.exponent(self._stand_ins[0]))

    def reduced(self, keep: Sites) -> Density:
        model, tidy = self.backend.model, Tidier(self._tidy.domain, steps=in_closed_form.STEPS)
        exponent = self._exponent(model.whole)
        needed = with_parities([exponent], model.space, sum(1 << site for site in keep))
        places, (exponent,) = coupled_part(exponent, needed)
        with suppress(NoClosedFormError, TooLargeError):  # single means may still have a form
            own = tuple(places[site] for site in keep)
            return in_closed_form.thermal_density(exponent, own, self._stand_ins[1], tidy)
        weights = cache(lambda: self._reduced_by_means(keep, sp.I))
        return in_closed_form.ExactDensity(subspace(model.space, keep), weights, sp.S.One, tidy)

    def _is_classical(self) -> bool:
        """Do all the operators commute? Then no metric needs the eigenspaces in closed form."""
        pairs = itertools.combinations(self.backend.model.parts, 2)
        return super()._is_classical() or all(a * b == b * a for a, b in pairs)

    def metric(self, factor: Factor, kernel: Kernel, operators: Sequence[Operator]) -> Array:
        return in_closed_form.metric(
            Lehmann(self._exponent(factor)), kernel, operators, self._stand_ins[1]
        )

    def correlator(self, a: Operator, b: Operator, tau: sp.Expr) -> sp.Expr:
        exponent = self._exponent(self.backend.model.whole)
        _, (exponent, a, b) = coupled_part(exponent, 0, [a, b])
        value = in_closed_form.correlator(Lehmann(exponent), imaginary_time(tau), a, b)
        tidy, parts = Tidier(self._tidy.domain), map(self._stand_ins[1], real_and_imaginary(value))
        real, imaginary = (in_closed_form.as_printed(part, tidy) for part in parts)
        return real + sp.I * imaginary
