"""Density matrices with symbolic entries, and their measures, metrics and correlators.

A state is kept as a matrix of unnormalised Boltzmann weights, and Z divides at the end. Eigenvalues
are found block by block. A maximum stays a symbolic Max of those candidates that cannot be proved
smaller than another.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.gibbs.closed.lehmann import Lehmann
from gibbsym.gibbs.density.as_operator import exact_trace_of_product
from gibbsym.gibbs.density.density import SPIN_FLIP, Density
from gibbsym.gibbs.density.exact_logarithm import exact_logarithm, null_projector, populations
from gibbsym.gibbs.density.kernels import Functions, Kernel
from gibbsym.gibbs.spectrum.eigenvalues import (
    block_eigenvalues,
    common_blocks,
    either_root,
    square_root,
)
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import is_zero, sign_on
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.traversal import shortest, size
from gibbsym.symbolic.operators.coefficients import conjugate, vanishes
from gibbsym.symbolic.operators.convert import operator
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.subsystems import Sites, arrangement, partial_trace, subspace

STEPS = 150_000  # the tidier's budget for one entry or result
MAX_PARTS = 6  # a sum of up to so many parts is tried both as one fraction and part by part

Express = Callable[[sp.Expr], sp.Expr]


class ExactDensity(Density):
    """A density matrix in closed form: an unnormalised matrix divided by its trace `total`.

    `weights` is a function that builds that matrix on first use. Both are simplified already.
    `logs` are the logarithms of its eigenvalues, if they are known, as for a whole Gibbs state.
    """

    def __init__(
        self,
        space: Space,
        weights: Callable[[], Array],
        total: sp.Expr,
        tidy: Tidier,
        logs: Sequence[sp.Expr] | None = None,
    ) -> None:
        self.space, self._make_weights, self._total = space, weights, total
        self._tidy, self._logs, self.domain = tidy, logs, tidy.domain

    @cached_property
    def _weights(self) -> Array:
        return self._make_weights()

    def tidied(self, value: Array) -> Array:
        return as_printed(value, self._tidy, self._total)

    def matrix(self) -> Array:
        return np.frompyfunc(cache(self.tidied), 1, 1)(self._weights / self._total)

    def reduced(self, keep: Sites) -> "ExactDensity":
        weights = np.frompyfunc(self._tidy, 1, 1)(partial_trace(self._weights, self.space, keep))
        return ExactDensity(subspace(self.space, keep), lambda: weights, self._total, self._tidy)

    def _flipped(self) -> "ExactDensity":
        weights = SPIN_FLIP @ np.frompyfunc(conjugate, 1, 1)(self._weights) @ SPIN_FLIP
        return ExactDensity(self.space, lambda: weights, self._total, self._tidy)

    @cached_property
    def _spectrum(self) -> list[sp.Expr]:
        """The nonzero eigenvalues of the unnormalised matrix."""
        found = common_blocks([self._weights], self._tidy)
        values = (x for (block,) in found for x in block_eigenvalues(block, self._tidy))
        return [w for w in map(self._tidy, values) if not vanishes(w, self.domain)]

    def _populations(self) -> tuple[Array, Array]:
        if self._logs is not None:
            logs = np.array(self._logs, object)
            return np.frompyfunc(sp.exp, 1, 1)(logs) / self._total, logs - sp.log(self._total)
        p = np.array([self.tidied(w / self._total) for w in self._spectrum], object)
        return p, np.frompyfunc(sp.log, 1, 1)(p)

    def entropy(self, order: sp.Expr) -> sp.Expr:
        """Return the Rényi entropy of this order, or for order 1 von Neumann's.

        The latter is written as ln Z − Σ w ln w / Z, in the unnormalised eigenvalues w, if that is
        shorter.
        """
        direct: sp.Expr = super().entropy(order)
        if order != 1 or self._logs is not None or self._total == 1 or direct.is_number:
            return direct
        terms = (w * sp.log(w) for w in self._spectrum)
        return shortest(direct, sp.log(self._total) - _quotient(sp.Add(*terms), self._total))

    def purity(self) -> sp.Expr:
        """Return tr ρ², as Σ |ρᵢⱼ|² unless the eigenvalues are known already."""
        if self._logs is not None:
            return super().purity()
        return self._tidy((self._weights * self._weights.T).sum() / self._total**2)

    def _log_of_powers(self, order: sp.Expr) -> sp.Expr:
        if order == 2:
            return sp.log(self.purity())
        if self._logs is not None:
            powers = self._tidy(sp.Add(*(sp.exp(order * x) for x in self._logs)))
            return sp.log(powers) - order * sp.log(self._total)
        return sp.log(self._tidy((self._populations()[0] ** order).sum()))

    def _number(self, value: sp.Expr) -> sp.Expr:
        return value

    def _root(self, square: sp.Expr, guess: sp.Expr) -> sp.Expr:
        """Return √square, as `guess` if the square of that matches.

        The caller knows that the guess is not negative, which the simplifier might fail to prove.
        """
        is_right = self._tidy(square - guess**2) == 0
        return guess if is_right else square_root(square, self._tidy)

    def _overlaps(self, other: "ExactDensity") -> Array:
        found = []
        for a, b in common_blocks([self._weights, other._weights], self._tidy):
            if len(a) == 1:
                found.append(self._root(a[0, 0] * b[0, 0], a[0, 0]))
            elif len(a) == 2:
                # The two values have the product √(det a det b), and their squares add to tr ab.
                own, theirs = (m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0] for m in (a, b))
                product, squares = self._root(own * theirs, own), (a * b.T).sum()
                total = self._root(squares + 2 * product, a.trace())
                difference = either_root(squares - 2 * product, self._tidy)
                found += [(total + difference) / 2, (total - difference) / 2]
            else:
                squares = block_eigenvalues(a @ b, self._tidy)
                found += [square_root(square, self._tidy) for square in squares]
        return np.array(found, object) / self._root(self._total * other._total, self._total)

    @cached_property
    def _operator(self) -> Operator:
        return operator(sp.Matrix(self._weights / self._total))

    def expect(self, probe: Operator) -> sp.Expr:
        """Return tr ρA."""
        return real_and_imaginary(exact_trace_of_product(self._operator, probe))[0]

    def mean_logarithm(self, expect: Callable[[Operator], sp.Expr]) -> sp.Expr:
        """Return the mean of ln ρ in a state whose expectation values `expect` computes.

        It is −∞ if that state has weight outside the support of ρ.
        """
        op = self._operator
        weights = [(p, count) for p, count in populations(op) if not vanishes(p, self.domain)]
        if expect == self.expect:
            return sp.Add(*(count * p * sp.log(p) for p, count in weights))
        if not (nullity := op.space.dimension - sum(count for _, count in weights)):
            return expect(exact_logarithm(op))
        null = operator(null_projector(op, (p for p, _ in weights)).applyfunc(self._tidy))
        if not vanishes(expect(null), self.domain):
            return -sp.oo
        # The eigenvalue 1 in place of 0 adds nothing to the logarithm, and `nullity` to the trace.
        return expect(exact_logarithm(op + null)) + sp.log(1 + nullity)

    def _sign(self, value: sp.Expr) -> int | None:
        return sign_on(value, self._tidy.domain)

    def _contenders(self, values: Iterable[sp.Expr]) -> list[sp.Expr]:
        """Drop the values that are proved not to exceed another, and return the rest.

        Two such as ±sinh x − 1 are merged into one with a modulus, if that is shorter.
        """
        kept: list[sp.Expr] = []
        for value in dict.fromkeys(_term_by_term(value, self._tidy) for value in values):
            signs = {rival: self._sign(value - rival) for rival in kept}
            if not {0, -1} & set(signs.values()):
                kept = [rival for rival in kept if signs[rival] != 1] + [value]
        for a, b in itertools.combinations([value for value in kept if value != 0], 2):
            if a in kept and b in kept:
                merged = self._tidy((a + b) / 2) + sp.Abs(self._tidy((a - b) / 2))
                if size(merged) < size(a) + size(b):
                    kept = [value for value in kept if value not in (a, b)] + [merged]
        return kept

    def _largest(self, values: Array) -> sp.Expr:
        """Return the symbolic maximum of the values, comparing them without their divisor Z."""
        tops = self._contenders(_times(value, self._total) for value in values)
        inside = [
            shortest(_quotient(top, self._total), self.tidied(top / self._total)) for top in tops
        ]
        return shortest(_maximum(inside), _quotient(_maximum(tops), self._total))

    def _negative_weight(self, matrix: Array) -> sp.Expr:
        tidy = np.frompyfunc(cache(self._tidy), 1, 1)
        populations = set(tidy(self.matrix().diagonal() * self._total))  # known not to be negative
        parts: Counter[sp.Expr] = Counter()
        for (block,) in common_blocks([tidy(matrix * self._total)], self._tidy):
            is_plain = populations.issuperset(block.diagonal())
            if len(block) == 1 and is_plain:
                continue
            values = [-value / self._total for value in block_eigenvalues(block, self._tidy)]
            # Of two eigenvalues whose sum is not negative, at most one is negative.
            is_single = len(block) == 2 and (is_plain or self._sign(block.trace()) in (0, 1))
            for rivals in [values] if is_single else [[value] for value in values]:
                parts[self._largest(np.array([sp.S.Zero, *rivals], object))] += 1
        total = sp.Add(*(count * part for part, count in parts.items()))
        for a, b in itertools.combinations([x for x in parts if isinstance(x, sp.Max)], 2):
            x, y = a.args[-1], b.args[-1]  # max(0, x) + max(0, −x) is |x|
            if a.args == (0, x) and b.args == (0, y) and is_zero(x + y, self._tidy.domain):
                total += min(parts[a], parts[b]) * (sp.Abs(x) - a - b)
        return total if total.has(sp.Max, sp.Abs) else self.tidied(total)


def _maximum(values: list[sp.Expr]) -> sp.Expr:
    """Return an unevaluated Max, since SymPy's comparisons are slow and would add nothing."""
    return values[0] if len(values) == 1 else sp.Max(*values, evaluate=False)


def _times(value: sp.Expr, factor: sp.Expr) -> sp.Expr:
    return sp.Add(*(term * factor for term in sp.Add.make_args(value)))


def _term_by_term(value: sp.Expr, tidy: Tidier) -> sp.Expr:
    """Simplify a sum as a whole or term by term, whichever gives the shorter result.

    Simplifying the whole multiplies out radicands, which are often best left as they are.
    """
    terms = sp.Add.make_args(value)
    return (
        shortest(tidy(value), sp.Add(*map(tidy, terms))) if len(terms) <= MAX_PARTS else tidy(value)
    )


def _without_common_numbers(value: sp.Expr) -> sp.Expr:
    """Turn (4x + 4)/(2y + 2)² into (x + 1)/(y + 1)²."""
    factors = []
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(value)):
        parts = base.primitive() if base.is_Add and power.is_Integer else (base,)
        factors += [part**power for part in parts]
    return shortest(value, sp.Mul(*factors))


def _quotient(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """Return top/bottom, with common numerical factors cancelled."""
    return _without_common_numbers(top / bottom)


def as_printed(value: sp.Expr, tidy: Tidier, *divisors: sp.Expr) -> sp.Expr:
    """Simplify a value for display, as a single fraction if that is shorter.

    The denominators that are tried are the value's own and each of `divisors`, such as Z.
    """
    tidied = _without_common_numbers(tidy(value))
    if tidied.is_Atom:
        return tidied
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(tidied))
    own = sp.Mul(*(base**-n for base, n in powers if base.is_Add and n.is_negative))
    return shortest(
        tidied, *(_quotient(tidy(tidied * x), x) for x in dict.fromkeys([own, *divisors]))
    )


def thermal_density(
    exponent: Operator, keep: Sites, express: Express, tidy: Tidier
) -> ExactDensity:
    """Return the exact reduced state of exp(−K)/Z on the sites in `keep`, where K is `exponent`.

    `express` substitutes the true values for the placeholder symbols in K.
    """
    lehmann, space = Lehmann(exponent), subspace(exponent.space, keep)
    index, signs = arrangement(exponent.space, keep)
    places = {int(state): (*place, int(signs[place])) for place, state in np.ndenumerate(index)}

    def gather(row: int, column: int) -> tuple[tuple[int, int], int]:
        (a, rest, sign), (b, other_rest, other_sign) = places[row], places[column]
        return (a, b), sign * other_sign if rest == other_rest else 0

    def weights() -> Array:
        matrix = np.full((space.dimension,) * 2, sp.S.Zero, object)
        entries = lehmann.exponential(gather)
        values = {entry: express(entry) for entry in set(entries.values())}
        for place, entry in entries.items():
            matrix[place] = values[entry]
        return matrix

    is_whole = len(keep) == len(exponent.space.sites)
    logs = (
        [express(-energy) for energy in lehmann.spectrum.energies.elements()] if is_whole else None
    )
    return ExactDensity(space, weights, express(lehmann.spectrum.trace()), tidy, logs)


def _exprel(x: sp.Expr) -> sp.Expr:
    return sp.S.One if is_zero(x) else (sp.exp(x) - 1) / x


FUNCTIONS = Functions(sp.exp, _exprel)


def correlator(lehmann: Lehmann, kernel: Kernel, a: Operator, b: Operator) -> sp.Expr:
    """Return the Lehmann sum Σ w(pᵢ, pⱼ) Aᵢⱼ Bⱼᵢ over the eigenstates of exp(−K)/Z, unsimplified.

    The kernel w is homogeneous of degree 1, so Z divides at the end.
    """
    terms = (kernel(-e, -f, FUNCTIONS) * share for (e, f), share in lehmann.overlaps(a, b).items())
    return sp.Add(*terms) / lehmann.spectrum.trace()


def metric(
    lehmann: Lehmann, kernel: Kernel, operators: Sequence[Operator], express: Express
) -> Array:
    """Return the quantum Fisher matrix Σ w(pᵢ, pⱼ) δAᵢⱼ δBⱼᵢ of the operators, in closed form.

    δA is A − ⟨A⟩, and the kernel w must be symmetric. The classical part, from equal energies, is
    written apart from the terms of each transition, unless one expression is shorter.
    """
    total = lehmann.spectrum.trace()
    means = [lehmann.trace(op) / total for op in operators]
    found = np.empty((len(operators),) * 2, object)
    for i, j in itertools.combinations_with_replacement(range(len(operators)), 2):
        by_gap: dict[frozenset[sp.Expr], sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for (e, f), share in lehmann.overlaps(operators[i], operators[j]).items():
            real = (share + conjugate(share)) / 2  # the reverse transition has the conjugate
            by_gap[frozenset([e - f, f - e])] += kernel(-e, -f, FUNCTIONS) * real
        classical = by_gap.pop(frozenset([sp.S.Zero]), 0) / total - means[i] * means[j]
        parts = [express(classical), *(express(part / total) for part in by_gap.values())]
        whole = classical + sp.Add(*by_gap.values()) / total
        forms = (
            [sp.Add(*parts), express(whole)] if 1 < len(parts) <= MAX_PARTS else [sp.Add(*parts)]
        )
        found[i, j] = found[j, i] = shortest(
            *(sp.Add(*map(_without_common_numbers, sp.Add.make_args(x))) for x in forms)
        )
    return found
