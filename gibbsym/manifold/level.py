"""Levels of description (Appendix A)."""

import itertools
from collections.abc import Callable
from functools import cached_property, reduce
from operator import mul
from typing import Any

import numpy as np
import sympy as sp

from gibbsym.algebra.tidy import tidy
from gibbsym.aliases import Intervals
from gibbsym.errors import GibbsymError
from gibbsym.exact.domain import Domain
from gibbsym.exact.parts import real_and_imaginary
from gibbsym.manifold.reference import as_reference, projectors
from gibbsym.operators.convert import (
    aligned,
    named_observables,
    observable,
    operator,
    tensor_operators,
)
from gibbsym.operators.operator import Operator
from gibbsym.operators.space import Space
from gibbsym.operators.span import (
    combination,
    independent,
    null_vectors,
    reduce_exactly,
    reduce_floats,
)
from gibbsym.operators.systems import System
from gibbsym.operators.words import IDENTITY, from_entries
from gibbsym.solve.model import Model

MAX_COMPLETE = 4096  # observables in a complete level


class Level:
    """The span of some observables and the identity (A2).

    `a <= b` says that a is coarser, `a & b` is the intersection and `a | b` the hull.
    """

    def __init__(self, observables: Any, system: System | Space | None = None) -> None:
        given = list(named_observables(observables).values())
        space = system.space if isinstance(system, System) else system
        if not given and space is None:
            raise GibbsymError("the level O needs its system, as in Level([], gs.qubits(1))")
        self._given = aligned(given, space)
        self.space = self._given[0].space if given or space is None else space

    @classmethod
    def complete(cls, system: System | Space) -> "Level":
        """Return the level of all observables; for classical variables, of all their functions."""
        space = system.space if isinstance(system, System) else system
        space.require(MAX_COMPLETE if space.is_classical else 64, "a complete level")
        local = [site_basis(space, i) for i in range(len(space.dims))]
        words = [reduce(mul, parts) for parts in itertools.product(*local)]
        return cls(words[1:], space)

    @cached_property
    def observables(self) -> list[Operator]:
        """A basis, without the identity."""
        return [self._given[i] for i in independent(self._given)[0]]

    @property
    def dimension(self) -> int:
        """The dimension, which counts the identity as the paper does."""
        return len(self.observables) + 1

    def __or__(self, other: "Level") -> "Level":
        return Level(self.observables + other.observables, self.space.join(other.space))

    def __and__(self, other: "Level") -> "Level":
        both, own = (self | other), len(self.observables)
        relations = null_vectors(*independent(both._given))
        rounded = any(op.rounded for op in both._given)
        return Level(
            [combination(v[:own], both._given[:own], rounded) for v in relations], both.space
        )

    def __le__(self, other: "Level") -> bool:
        return (other | self).dimension == other.dimension

    def __lt__(self, other: "Level") -> bool:
        return self.dimension < other.dimension and self <= other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Level) and self.dimension == other.dimension and self <= other

    def __contains__(self, value: Any) -> bool:
        return Level([value]) <= self

    def complement(self, reference: Any = None, within: "Level | None" = None) -> "Level":
        """Return the observables of `within` that are uncorrelated with this level in σ (A3)."""
        space = self.space.join(as_reference(reference).space or self.space)
        within = within or Level.complete(space)
        if not self <= within:
            raise GibbsymError("a complement is taken within a level that contains this one")
        own, pool = aligned(self.observables, within.space), aligned(within.observables, space)
        if not own:
            return within
        state = _exact_state(reference, space)
        rounded = state is None or any(op.rounded for op in [*own, *pool, state])
        if state is None or rounded:
            rows = _float_correlations(own + pool, reference)
            scales = np.sqrt(rows.diagonal())
            block = (rows / scales)[len(own) :, : len(own)]
            reduced = reduce_floats(block, 1e-11 * scales[len(own) :])
        else:
            product = _exact_product(state, Domain(), centred=True)
            table = [{j: product(a, b) for j, b in enumerate(pool)} for a in own]
            reduced = reduce_exactly(
                [{j: c for j, c in r.items() if c != 0} for r in table], len(pool)
            )
        return Level([combination(v, pool, rounded) for v in null_vectors(*reduced)], pool[0].space)

    def matrix(self) -> sp.ImmutableMatrix:
        """Return the basis in reduced row echelon form, which is the same for equal levels."""
        words = sorted(
            {w for op in Level.complete(self.space).observables for w in op.terms} - {IDENTITY}
        )
        parts = [
            [x for w in words for x in real_and_imaginary(op.terms.get(w, sp.S.Zero))]
            for op in self.observables
        ]
        rows = [{j: c for j, c in enumerate(row) if c != 0} for row in parts]
        return reduce_exactly(rows, 2 * len(words))[1].as_immutable()

    def __repr__(self) -> str:
        return f"Level(dimension {self.dimension} on {self.space})"


def site_basis(space: Space, site: int) -> list[Operator]:
    d, one = space.dims[site], sp.S.One
    local = Space((space.sites[site],))
    diagonal = [{(0, 0): one, (1, 1): -one}] if d == 2 else [{(i, i): one} for i in range(1, d)]
    pairs = [] if local.is_classical else list(itertools.combinations(range(d), 2))
    mixed = [{(i, j): c, (j, i): c.conjugate()} for i, j in pairs for c in (one, -sp.I)]
    terms = [{IDENTITY: one}] + [from_entries(entries, local) for entries in mixed + diagonal]
    return [Operator(space, {w.moved({0: site}): c for w, c in t.items()}) for t in terms]


def _exact_state(reference: Any, space: Space) -> Operator | None:
    """The reference as a matrix, or None for a state that is known only in floats."""
    if reference is None or isinstance(reference, System):
        return Operator(space, {IDENTITY: sp.S.One})
    if hasattr(reference, "manifold"):
        matrix = reference.density_matrix
        return operator(matrix) if isinstance(matrix, sp.MatrixBase) else None
    return observable(reference, "the reference state")


def _float_correlations(operators: list[Operator], reference: Any) -> Any:
    base = as_reference(reference).exponent
    model = Model(operators[0].space, operators, base and base.on(operators[0].space))
    return model.family.moments(np.zeros((len(operators), 1)), 2)[2][..., 0]


def _exact_product(state: Operator, domain: Domain, centred: bool) -> Callable[..., sp.Expr]:
    """A1 in the eigenbasis of σ, where the integral is the logarithmic mean of two eigenvalues."""
    if set(state.terms) == {IDENTITY}:
        return lambda a, b: (
            _uniform_mean(a * b) - int(centred) * _uniform_mean(a) * _uniform_mean(b)
        )
    parts = projectors(state, domain)

    def product(a: Operator, b: Operator) -> sp.Expr:
        left, right = ([part * op.matrix() for _, part in parts] for op in (a, b))
        total = sp.S.Zero
        for (i, (p, _)), (j, (q, _)) in itertools.product(enumerate(parts), repeat=2):
            overlap = real_and_imaginary((left[i] * right[j]).trace())[0]
            total += overlap * (p if i == j else (p - q) / sp.log(tidy(p / q, domain)))
        means = [
            sum(p * x.trace() for (p, _), x in zip(parts, side, strict=True))
            for side in (left, right)
        ]
        return tidy(total - int(centred) * means[0] * means[1], domain)

    return product


def _uniform_mean(op: Operator) -> sp.Expr:
    shares = (
        c / sp.prod(op.space.dims[s] for s in w.sites)
        for w, c in op.terms.items()
        if w.is_diagonal and not w.z
    )
    return real_and_imaginary(sp.Add(*shares))[0]


def canonical_correlation(
    x: Any, y: Any, reference: Any = None, domain: Intervals | None = None
) -> Any:
    """Return ⟨X;Y⟩ = ∫₀¹ tr(σ^ν X σ^(1−ν) Y) dν (A1). It is exact unless σ is in floats."""
    known = as_reference(reference)
    a, b = aligned([observable(x), observable(y)], known.space)
    state = _exact_state(reference, a.space)
    if state is not None and not state.rounded:
        return _exact_product(state, Domain(domain), centred=False)(a, b)
    model = Model(a.space, [a, b], known.exponent and known.exponent.on(a.space))
    _, means, correlation = model.family.moments(np.zeros((2, 1)), 2)
    return float(correlation[0, 1, 0] + means.prod())


def tensor(*factors: Any) -> Any:
    """Return the tensor product of systems, operators or levels (A7). The first is leftmost."""
    if not factors:
        raise GibbsymError("a tensor product needs at least one factor")
    kinds = {kind for kind in (System, Level) for f in factors if isinstance(f, kind)}
    if kinds and not all(isinstance(f, next(iter(kinds))) for f in factors):
        raise GibbsymError(
            "take the tensor product of systems, of operators or of levels, not of a mix"
        )
    result: Any = factors[0] if kinds else operator(factors[0])
    for factor in factors[1:]:
        if System in kinds:
            result = result * factor
        elif Level in kinds:
            a, b = (
                [Operator(f.space, {IDENTITY: sp.S.One}), *f.observables] for f in (result, factor)
            )
            result = Level(
                [tensor_operators(x, y) for x in a for y in b][1:], result.space * factor.space
            )
        else:
            result = tensor_operators(result, operator(factor))
    return result
