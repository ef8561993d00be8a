"""The linked-cluster expansion of ln Z in powers of β.

ln Z is the sum of the weights of all connected clusters. The weight of a cluster is its own ln Z,
minus the weights of all its connected subclusters. So it holds just those products of terms that
touch every one of its sites.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

import sympy as sp
from flint import fmpq, fmpq_mpoly

from gibbsym.gibbs.numeric.large.sectors import Move, exact_moves
from gibbsym.gibbs.numeric.runner import Runner
from gibbsym.gibbs.spectrum.pencil import decompose
from gibbsym.gibbs.thermo.series.clusters import Clusters, too_high
from gibbsym.gibbs.thermo.series.graphs import Graph, Numbering
from gibbsym.gibbs.thermo.series.local_terms import Kinds, local_terms, placed, plain_site
from gibbsym.gibbs.thermo.series.traces import Task, log_trace, ring
from gibbsym.symbolic.core.numbers import from_fmpq
from gibbsym.symbolic.operators.lattice import cell_of
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_STATES, Site, SiteKind, Space
from gibbsym.symbolic.operators.words import multiply

MAX_QUANTUM_STATES = 2**16  # of one cluster
MAX_MONOMIALS = 20_000  # in the couplings, up to the highest power


@cache
def _scale(site: Site, state: int) -> sp.Expr:
    """Return the factor that rescales a basis state so that ladder operators have integer entries.

    The rescaling is a similarity transformation, and so changes no trace.
    """
    if site.kind == SiteKind.SPIN:
        return sp.sqrt(math.prod(n * (site.dimension - n) for n in range(1, state + 1)))
    return sp.sqrt(math.factorial(state)) if site.kind == SiteKind.BOSON else sp.S.One


def _rational_moves(op: Operator) -> dict[sp.Expr, dict[Move, fmpq]]:
    """Write an operator as Σ θ × (rational combination of `Move`s), in the rescaled basis.

    Each θ holds the symbols, and any square root or i that is left.
    """
    found: dict[sp.Expr, dict[Move, fmpq]] = defaultdict(lambda: defaultdict(fmpq))
    for move, c in exact_moves(op).items():
        sites = op.space.sites
        ratio = sp.Mul(*(_scale(sites[s], j) / _scale(sites[s], i) for s, i, j in move.units))
        for theta, surd, rational in decompose(multiply(ratio, c)):
            found[theta * sp.sqrt(surd)][move] += rational
    return found


class ClusterExpansion:
    """Computes the high-temperature series of ln Z up to β^power, by linked clusters.

    A series that is too large is refused before any trace is computed.
    """

    def __init__(self, hamiltonian: Operator, power: int) -> None:
        self._power, self._kinds = power, Kinds()
        self._cell = [plain_site(site) for site in cell_of(hamiltonian.space).sites]
        self._states = Space(tuple(self._cell)).dimension
        self._constant, terms = local_terms(hamiltonian)
        self._terms = {places: self._kinds.number(op) for places, op in terms.items()}
        self._is_classical = hamiltonian.is_diagonal
        self._denominators: dict[sp.Expr, int] = defaultdict(lambda: 1)  # that make moves whole
        for op in self._kinds.terms:
            for theta, moves in _rational_moves(op).items():
                own = (int(c.denominator) for c in moves.values())
                self._denominators[theta] = math.lcm(self._denominators[theta], *own)
        self._numbering = Numbering(self._kinds)
        self._placed: dict[object, dict[sp.Expr, dict[Move, fmpq]]] = {}

    def _space(self, graph: Graph) -> Space:
        return Space(tuple(self._cell[kind] for kind in graph.sites))

    def _task(self, graph: Graph) -> Task:
        space = self._space(graph)
        matrices: dict[sp.Expr, Counter[Move]] = {theta: Counter() for theta in self._denominators}
        for kind, sites in graph.edges:
            if (key := (kind, sites, graph.sites)) not in self._placed:
                self._placed[key] = _rational_moves(placed(self._kinds.terms[kind], sites, space))
            for theta, moves in self._placed[key].items():
                for move, c in moves.items():
                    matrices[theta][move] += int(c * self._denominators[theta])
        return Task(space, [dict(moves) for moves in matrices.values()], self._power)

    def _require_few_monomials(self) -> None:
        for power in range(self._power + 1):
            if math.comb(len(self._denominators) + power, power) > MAX_MONOMIALS:
                raise too_high(power, f"over {MAX_MONOMIALS} products of its symbols")

    def _require_small(self, graphs: Iterable[Graph]) -> None:
        limit = MAX_STATES if self._is_classical else MAX_QUANTUM_STATES
        orders = [x.lowest_order() for x in graphs if self._space(x).dimension > limit]
        if orders and min(orders) <= self._power:
            raise too_high(min(orders), f"a cluster of over {limit} states")

    def _weights(self, graphs: Iterable[Graph], runner: Runner) -> dict[Graph, fmpq_mpoly]:
        """Return each graph's weight: its ln Z minus the weights of its connected subclusters.

        The subclusters are summed by size, from the graphs that lack one site. One with k of a
        graph's n sites lies in n − k of those, so the sum is divided by n − k.
        """
        parts: dict[Graph, list[Graph]] = {}
        queue, polynomials = list(graphs), ring(len(self._denominators))
        for graph in queue:
            if graph not in parts:
                parts[graph] = list(map(self._numbering, graph.without_each_site()))
                queue += parts[graph]
        ordered = sorted(parts, key=lambda graph: (len(graph.sites), graph))
        needed = [x for x in ordered if x.edges and x.lowest_order() <= self._power]
        found = runner.map(log_trace, map(self._task, needed), len(needed), "Clusters")
        logs, zero = dict(zip(needed, found, strict=True)), polynomials.constant(0)
        by_size: dict[Graph, list[fmpq_mpoly]] = {}  # the sum of the weights of the parts of each
        for graph in ordered:
            size = len(graph.sites)
            sums = [
                sum((by_size[x][k] for x in parts[graph] if k < len(x.sites)), zero)
                / (size - k - 1)
                for k in range(size - 1)
            ]
            own = polynomials.from_dict(logs[graph]) - sum(sums, zero) if graph in logs else zero
            by_size[graph] = [*sums, own]
        return {graph: sums[-1] for graph, sums in by_size.items()}

    def log_partition(self, beta: sp.Symbol, runner: Runner) -> sp.Expr:
        """Return ln Z for one cell, with one term for each power of β."""
        terms: dict[int, list[sp.Expr]] = defaultdict(list)
        if self._power >= 1:
            terms[1].append(-self._constant)
        if self._power >= 2 and self._terms:
            self._require_few_monomials()
            cell = [self._cell.index(site) for site in self._cell]
            counts = Clusters(cell, self._terms, self._power).counted(self._numbering)
            self._require_small(counts)
            weights = self._weights(counts, runner)
            values = [-theta / denominator for theta, denominator in self._denominators.items()]
            total: fmpq_mpoly = sum(weights[graph] * n for graph, n in counts.items())
            for powers, c in total.terms():
                factors = (value ** int(n) for value, n in zip(values, powers, strict=True))
                terms[int(sum(powers))].append(sp.Mul(from_fmpq(c), *factors))
        return sp.Add(sp.log(self._states), *(sp.Add(*own) * beta**n for n, own in terms.items()))
