"""Levels of description: linear spans of observables and the identity (Rau's Appendix A).

The module also has `tensor`, the tensor product of systems, operators or levels.
"""

import itertools
from collections.abc import Iterable
from functools import cached_property, reduce
from operator import mul
from typing import overload

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.correlation import ExactCorrelation, float_moments
from gibbsym.gibbs.manifold.reference import as_reference
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.convert import (
    aligned,
    named_observables,
    operator,
    tensor_operators,
)
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.span import (
    combination,
    independent,
    null_vectors,
    reduce_exactly,
    reduce_floats,
)
from gibbsym.symbolic.operators.systems import System
from gibbsym.symbolic.operators.words import IDENTITY, from_entries

# A complete level has at most 4096 observables: one for each classical state, or else d².
MAX_COMPLETE_CLASSICAL = 4096
MAX_COMPLETE_QUANTUM = 64
UNCORRELATED = 1e-11  # a smaller correlation coefficient is put down to rounding


class Level:
    """A level of description: the span of some observables and the identity (A2).

    `a <= b` says that a is coarser, `a & b` is the intersection and `a | b` the hull.
    `observable in a` says that the span holds it.

    Parameters
    ----------
    observables : list or dict
        Anything that `gs.operator` takes. They need not be independent.
    system : System, optional
        The system on which they act. Only the level without observables needs it.

    Examples
    --------
    >>> import gibbsym as gs
    >>> plane = gs.Level(["X", "Z"])
    >>> plane.dimension, gs.Level(["X"]) < plane
    (3, True)
    >>> plane.complement() == gs.Level(["Y"])
    True
    """

    def __init__(self, observables: Iterable[object], system: System | Space | None = None) -> None:
        space = None if system is None else _space_of(system)
        self._given = aligned(list(named_observables(observables).values()), space)
        if self._given:
            space = self._given[0].space
        if space is None:
            raise GibbsymError("the level O needs its system, as in Level([], gs.qubits(1))")
        self.space: Space = space

    @classmethod
    def complete(cls, system: System | Space) -> "Level":
        """Return the level of all observables; for classical variables, of all their functions.

        Parameters
        ----------
        system : System
            It may have 64 quantum or 4096 classical states.
        """
        space = _space_of(system)
        limit = MAX_COMPLETE_CLASSICAL if space.is_classical else MAX_COMPLETE_QUANTUM
        space.require(limit, "a complete level")
        bases = [site_basis(space, site) for site in range(len(space.dims))]
        _identity, *products = (reduce(mul, parts) for parts in itertools.product(*bases))
        return cls(products, space)

    @cached_property
    def observables(self) -> list[Operator]:
        """A basis, without the identity: the first of the observables that are independent."""
        pivots, _ = independent(self._given)
        return [self._given[i] for i in pivots]

    @property
    def dimension(self) -> int:
        """The dimension of the span, which counts the identity as the paper does."""
        return len(self.observables) + 1

    def __or__(self, other: "Level") -> "Level":
        _require_level(other)
        return Level(self.observables + other.observables, self.space.join(other.space))

    def __and__(self, other: "Level") -> "Level":
        # A relation Σ vᵢAᵢ + Σ wⱼBⱼ = 0 between the two bases names a member of both spans.
        hull, count = self | other, len(self.observables)
        relations = null_vectors(*independent(hull._given))
        rounded = any(op.rounded for op in hull._given)
        shared = [combination(v[:count], hull._given[:count], rounded) for v in relations]
        return Level(shared, hull.space)

    def __le__(self, other: "Level") -> bool:
        _require_level(other)
        return (other | self).dimension == other.dimension

    def __lt__(self, other: "Level") -> bool:
        _require_level(other)
        return self.dimension < other.dimension and self <= other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Level) and self.dimension == other.dimension and self <= other

    def __contains__(self, value: object) -> bool:
        return Level([value]) <= self

    def complement(self, reference: object = None, within: "Level | None" = None) -> "Level":
        """Return the level of all X with ⟨δX;δG⟩ = 0 for each G of this level (A3).

        Parameters
        ----------
        reference : state, optional
            The state σ in which correlations are taken. It is uniform by default.
        within : Level, optional
            A finer level from which X is drawn. It is the complete level by default.
        """
        sigma = as_reference(reference)
        space = self.space.join(sigma.space or self.space)
        within = Level.complete(space) if within is None else within
        if not self <= within:
            raise GibbsymError("a complement is taken within a level that contains this one")
        own, pool = aligned(self.observables, within.space), aligned(within.observables, space)
        if not own:
            return within
        rounded = not sigma.is_exact or any(op.rounded for op in own + pool)
        if rounded:
            _, correlations = float_moments(own + pool, sigma)
            spreads = np.sqrt(correlations.diagonal())
            block = (correlations / spreads)[len(own) :, : len(own)]
            reduced = reduce_floats(block, UNCORRELATED * spreads[len(own) :])
        else:
            correlate = ExactCorrelation(sigma, Domain())
            table = [[correlate(a, b, centred=True) for b in pool] for a in own]
            reduced = reduce_exactly(_sparse_rows(table), len(pool))
        found = [combination(weights, pool, rounded) for weights in null_vectors(*reduced)]
        return Level(found, pool[0].space)

    def matrix(self) -> sp.ImmutableMatrix:
        """Return the basis in reduced row echelon form, which is the same for equal levels."""
        everything = Level.complete(self.space).observables
        words = sorted({word for op in everything for word in op.terms} - {IDENTITY})
        table = [
            [part for word in words for part in real_and_imaginary(op.terms.get(word, sp.S.Zero))]
            for op in self.observables
        ]
        _, echelon = reduce_exactly(_sparse_rows(table), 2 * len(words))
        return echelon.as_immutable()

    def __repr__(self) -> str:
        return f"Level(dimension {self.dimension} on {self.space})"


def _sparse_rows(table: list[list[sp.Expr]]) -> list[dict[int, sp.Expr]]:
    return [{j: entry for j, entry in enumerate(row) if entry != 0} for row in table]


def _space_of(system: object) -> Space:
    if isinstance(system, System):
        return system.space
    if isinstance(system, Space):
        return system
    raise GibbsymError(f"expected a system, such as gs.qubits(2), got {system!r}")


def _require_level(value: object) -> None:
    if not isinstance(value, Level):
        raise GibbsymError(f"expected a level, got {value!r}; make one with gs.Level([...])")


def site_basis(space: Space, site: int) -> list[Operator]:
    """Return the identity and a basis of the observables of one site: 1, X, Y, Z for a qubit."""
    size, one = space.dims[site], sp.S.One
    local = Space((space.sites[site],))
    pairs = [] if local.is_classical else list(itertools.combinations(range(size), 2))
    mixing = [{(i, j): c, (j, i): c.conjugate()} for i, j in pairs for c in (one, -sp.I)]
    if size == 2:
        diagonal = [{(0, 0): one, (1, 1): -one}]
    else:
        diagonal = [{(i, i): one} for i in range(1, size)]
    basis = [{IDENTITY: one}] + [from_entries(entries, local) for entries in mixing + diagonal]
    return [Operator(space, {w.moved({0: site}): c for w, c in terms.items()}) for terms in basis]


def _tensor_levels(a: Level, b: Level) -> Level:
    left, right = ([Operator(x.space, {IDENTITY: sp.S.One}), *x.observables] for x in (a, b))
    _identity, *products = (tensor_operators(x, y) for x in left for y in right)
    return Level(products, a.space * b.space)


@overload
def tensor(*factors: System) -> System: ...  # type: ignore[overload-overlap]
@overload
def tensor(*factors: Level) -> Level: ...  # type: ignore[overload-overlap]
@overload
def tensor(*factors: object) -> Operator: ...
def tensor(*factors: object) -> System | Level | Operator:
    """Return the tensor product A ⊗ B ⊗ … of systems, operators or levels (A7).

    Parameters
    ----------
    *factors : System, Level or operator
        All of one kind. The first is the leftmost factor.

    Examples
    --------
    >>> import gibbsym as gs
    >>> spin, mode = gs.tensor(gs.spins("1/2"), gs.bosons(1, 4))
    >>> (spin.z * mode.n).matrix().shape
    (10, 10)
    >>> gs.tensor("X", "Z") == gs.operator("XZ")
    True
    """
    if not factors:
        raise GibbsymError("a tensor product needs at least one factor")
    systems = [factor for factor in factors if isinstance(factor, System)]
    levels = [factor for factor in factors if isinstance(factor, Level)]
    if len(systems) == len(factors):
        return reduce(mul, systems)
    if len(levels) == len(factors):
        return reduce(_tensor_levels, levels)
    if systems or levels:
        raise GibbsymError(
            "take the tensor product of systems, of operators or of levels, not of a mix"
        )
    return reduce(tensor_operators, map(operator, factors))
