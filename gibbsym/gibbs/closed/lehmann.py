"""Exact sums over the eigenspaces of the exponent K, for Lehmann (spectral) representations.

Within a block, the projector on one eigenvalue is a polynomial in K, from `resolvent.py`. So no
eigenvector is needed: only powers of K are multiplied, and radicals enter at the end.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import sympy as sp

from gibbsym.errors import NoClosedFormError
from gibbsym.gibbs.closed.energies import Spectrum
from gibbsym.gibbs.closed.resolvent import Conjugates, EigenBlock, Eigenvalue, Resolvent
from gibbsym.gibbs.spectrum import pencil, polynomial_roots
from gibbsym.gibbs.spectrum.factors import coupled_sites, renumbering, restricted, support
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.core.budget import Budget, GiveUp
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import IDENTITY

MAX_STATES = 256
STEPS = 6_000_000  # of field arithmetic, for one sum
NO_RADICALS = "the energies have no form in radicals; give the parameters numbers, with `at`"

Place = tuple[int, int]
Sparse = dict[Place, Frac]
Key = TypeVar("Key", bound=Hashable)


def coupled_part(
    exponent: Operator, sites: int, others: Sequence[Operator] = ()
) -> tuple[dict[int, int], list[Operator]]:
    """Restrict K and some other operators to the sites that matter for their expectation values.

    Those are the sites in the bit mask `sites`, the sites on which `others` act, and all that K
    couples to them. Returns the new number of each such site, and then K, without its constant, and
    the others on those sites.
    """
    for op in others:
        for word in op.terms:
            sites |= support(word)
    group = coupled_sites([exponent], sites or 1)
    # A constant cancels against Z.
    varying = Operator(exponent.space, {w: c for w, c in exponent.terms.items() if w != IDENTITY})
    return renumbering(group), [restricted(op, group) for op in (varying, *others)]


class Lehmann:
    """Exact traces with the spectral projectors of an operator K, for sums over its eigenspaces.

    It raises NoClosedFormError unless every eigenvalue has a closed form.
    """

    def __init__(self, exponent: Operator) -> None:
        exponent.space.require(MAX_STATES, "an exact sum over eigenspaces")
        self._exponent, self._field = exponent, Tidier()
        self.spectrum, self._blocks = Spectrum(), []
        matrix = pencil.assemble([sp.S.One], [exponent])
        for states, block in pencil.block_matrices(matrix, exponent.space.dimension):
            self._blocks.append(EigenBlock(states, []))
            for cluster in pencil.clusters(block, len(states)):
                if (roots := polynomial_roots.in_radicals(cluster)) is None:
                    raise NoClosedFormError(NO_RADICALS)
                own = Conjugates(cluster.centre, pencil.coefficients(cluster), roots)
                self._blocks[-1].factors.append(own)
                for root in roots:
                    self.spectrum.energies[cluster.centre + root] += cluster.multiplicity

    @cached_property
    def _entries(self) -> dict[Place, sp.Expr]:
        return self._exponent.entries()

    def _expressed(self, task: Callable[[], Mapping[Key, Frac]]) -> dict[Key, sp.Expr]:
        """Run a calculation on rational functions; return its nonzero results as expressions."""
        field = self._field
        field.budget = Budget(STEPS)

        def run() -> dict[Key, sp.Expr]:
            found = {key: x for key, x in task().items() if not x.num.is_zero()}
            return {key: field.express(field.rationalised(x)) for key, x in found.items()}

        try:
            return field.run(run)
        except GiveUp as reason:
            raise NoClosedFormError(f"{reason}; give the parameters numbers, with `at`") from None

    def _sums(self) -> defaultdict[Key, Frac]:
        return defaultdict(lambda: self._field.lift(0))

    def _powers(self, block: EigenBlock, start: Mapping[Place, sp.Expr]) -> list[Sparse]:
        """Return A, KA, K²A, … on the block's rows, one for each of its energies. A is `start`."""
        convert, inside = self._field.convert, set(block.states)
        columns = defaultdict(list)
        for (i, j), value in self._entries.items():
            if j in inside:
                columns[j].append((i, convert(value)))
        powers = [{(j, k): convert(value) for (j, k), value in start.items() if j in inside}]
        for _ in range(1, block.degree):
            powers.append(self._sums())
            for (j, k), value in powers[-2].items():
                for i, entry in columns[j]:
                    powers[-1][i, k] += entry * value
        return powers

    def exponential(self, gather: Callable[[int, int], tuple[Key, int]]) -> dict[Key, sp.Expr]:
        """Return weighted sums of the matrix entries of exp(−K), such as a partial trace.

        `gather(row, column)` returns the key of the sum to which that entry is added, and its
        weight.
        """
        totals: dict[Key, sp.Expr] = {}
        for (key, energy), share in self._shares(gather).items():
            totals[key] = totals.get(key, 0) + share * sp.exp(-energy)
        return totals

    def projectors(self) -> dict[sp.Expr, dict[Place, sp.Expr]]:
        """Return the entries of the projector on each eigenvalue."""
        found: dict[sp.Expr, dict[Place, sp.Expr]] = defaultdict(dict)
        for (place, energy), share in self._shares(lambda i, j: ((i, j), 1)).items():
            found[energy][place] = share
        return found

    def _shares(
        self, gather: Callable[[int, int], tuple[Key, int]]
    ) -> dict[tuple[Key, sp.Expr], sp.Expr]:
        """Return each weighted sum of the entries of each energy's projector."""

        def task() -> dict[tuple[Key, sp.Expr], Frac]:
            shares: dict[tuple[Key, sp.Expr], Frac] = self._sums()
            for block in self._blocks:
                projectors = Resolvent(block, self._field).projectors
                identity = {(i, i): sp.S.One for i in block.states}
                for n, power in enumerate(self._powers(block, identity)):
                    gathered: dict[Key, Frac] = self._sums()
                    for place, value in power.items():
                        key, weight = gather(*place)
                        if weight:
                            gathered[key] += value * weight
                    for key, value in gathered.items():
                        for energy, coefficients in projectors.items():
                            shares[key, energy] += coefficients[n] * value
            return shares

        return self._expressed(task)

    def trace(self, probe: Operator) -> sp.Expr:
        """Return tr A exp(−K)."""
        pairs = self.overlaps(probe, probe * 0 + 1).items()
        return sp.Add(*(share * sp.exp(-energy) for (energy, _), share in pairs))

    def overlaps(self, a: Operator, b: Operator) -> dict[tuple[sp.Expr, sp.Expr], sp.Expr]:
        """Return tr(P A Q B) for each pair of spectral projectors P and Q of K.

        The keys are the two energies, and traces that vanish are left out.
        """

        def task() -> dict[tuple[sp.Expr, sp.Expr], Frac]:
            found: dict[tuple[sp.Expr, sp.Expr], Frac] = self._sums()
            for energy, _, half, end in self._half_traces(a, b):
                for other, q in end.projectors.items():
                    found[energy, other] += _dot(q, half, self._field.lift(0))
            return found

        return self._expressed(task)

    def second_order(self, probe: Operator) -> dict[tuple[sp.Expr, int], sp.Expr]:
        """Return tr PAPA under the key (E, 0), and Σ tr(PAQA)/(E − F) over F ≠ E under (E, 1)."""

        def task() -> dict[tuple[sp.Expr, int], Frac]:
            found: dict[tuple[sp.Expr, int], Frac] = self._sums()
            for energy, level, half, end in self._half_traces(probe, probe):
                for n, q in enumerate(end.near(level)):
                    found[energy, n] += _dot(q, half, self._field.lift(0))
            return found

        return self._expressed(task)

    def _half_traces(
        self, a: Operator, b: Operator
    ) -> Iterator[tuple[sp.Expr, Eigenvalue, list[Frac], Resolvent]]:
        """For each energy and each block that A leads to, yield tr(P A Kⁿ B) for n = 0, 1, …"""
        left, right, zero = a.entries(), b.entries(), self._field.lift(0)
        home = {state: n for n, block in enumerate(self._blocks) for state in block.states}
        joined = {(home[i], home[j]) for i, j in left} & {(home[j], home[i]) for i, j in right}
        resolvents = [Resolvent(block, self._field) for block in self._blocks]
        first, second = ([self._powers(x, op) for x in self._blocks] for op in (left, right))
        for m, n in sorted(joined):
            traces = [[_trace_of_product(x, y, zero) for x in first[m]] for y in second[n]]
            for energy, p in resolvents[m].projectors.items():
                half = [_dot(p, row, zero) for row in traces]
                yield energy, resolvents[m].eigenvalues[energy], half, resolvents[n]


def _dot(a: Sequence[Frac], b: Sequence[Frac], zero: Frac) -> Frac:
    return sum((x * y for x, y in zip(a, b, strict=True)), zero)


def _trace_of_product(a: Sparse, b: Sparse, zero: Frac) -> Frac:
    return sum((value * b[j, i] for (i, j), value in a.items() if (j, i) in b), zero)
