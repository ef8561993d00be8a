"""ln Z and its derivatives as balls, straight from the operators."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, arb, arb_mat, arb_poly, ctx, fmpq_mat

from gibbsym.algebra.decide import is_zero
from gibbsym.errors import NoClosedFormError, PrecisionError, TooLargeError
from gibbsym.evaluate.certified import EXTRA_BITS
from gibbsym.exact.balls import Enclosure
from gibbsym.exact.numbers import to_fmpq
from gibbsym.exact.parts import real_and_imaginary
from gibbsym.exact.precision import precisions, settled, working_precision
from gibbsym.operators.operator import Operator
from gibbsym.solve.family import Array, Formula
from gibbsym.solve.model import Model, closed_alone, is_listable
from gibbsym.spectrum.factors import Factor, blocks, joint_values

MAX_BLOCK = 256
MAX_CLASSES = 2**18


def certify(
    compute: Callable[[], Any], bits: int, exactly: Callable[[], Sequence[sp.Expr]] | None = None
) -> Array:
    """Raise the precision until the balls are tight. An exact form settles what may be zero."""
    for attempt, precision in enumerate(precisions(bits + 64, bits + EXTRA_BITS)):
        with working_precision(precision):
            balls = np.array(compute(), object)
            if settled(balls.flat, bits):
                return balls
            finite = all(ball.is_finite() for ball in balls.flat)
        if exactly and attempt == 4 and finite and all(ball.contains(0) for ball in balls.flat):
            with suppress(NoClosedFormError, TooLargeError):
                if all(is_zero(x) for entry in exactly() for x in real_and_imaginary(entry)):
                    return np.full(balls.shape, arb(0), object)
    raise PrecisionError(f"the result could not be certified with {precision} bits")


class _Block:
    """Exact matrices on a set of states. Complex ones are doubled into real ones."""

    def __init__(self, group: Array, entries: list[Any]) -> None:
        place = {state: i for i, state in enumerate(group.tolist())}
        size = len(place)
        if size > MAX_BLOCK:
            raise TooLargeError(
                f"many digits are limited to blocks of {MAX_BLOCK} states, not {size}"
            )
        own = [[(place[i], place[j], *v) for i, j, v in op if i in place] for op in entries]
        self.copies = 2 if any(imag != 0 for op in own for *_, imag in op) else 1
        self.size = size * self.copies
        self.entries: list[list[Any]] = []
        for op in own:
            found = [(i, j, real) for i, j, real, _ in op]
            if self.copies == 2:
                found += [(i + size, j + size, real) for i, j, real in found]
                found += [e for i, j, _, y in op for e in ((i + size, j, y), (i, j + size, -y))]
            self.entries.append([entry for entry in found if entry[2] != 0])

    @cached_property
    def rational(self) -> list[fmpq_mat] | None:
        if all(value.is_Rational for op in self.entries for *_, value in op):
            return [self._fill(fmpq_mat, op, to_fmpq) for op in self.entries]
        return None

    def _fill(self, kind: type, entries: list[Any], convert: Callable[[sp.Expr], Any]) -> Any:
        matrix = kind(self.size, self.size)
        for i, j, value in entries:
            matrix[i, j] = convert(value)
        return matrix

    def matrices(self, value: Enclosure) -> list[arb_mat]:
        if self.rational is not None:
            return [arb_mat(matrix) for matrix in self.rational]
        return [self._fill(arb_mat, op, value) for op in self.entries]

    def sums(self, weights: list[sp.Expr], count: int, order: int) -> list[Any]:
        """Return tr e^−K and its first two derivatives, up to sign."""
        value, n = Enclosure(), self.size
        if not order and n > 16 and self.rational and all(w.is_Rational for w in weights):
            pairs = zip(weights, self.rational, strict=True)
            exact = sum((m * to_fmpq(w) for w, m in pairs), fmpq_mat(n, n))
            return [sum((-x).exp() for x in _eigenvalues(exact)) / self.copies]
        matrices = self.matrices(value)
        exponent = -sum(
            (m * value(w) for w, m in zip(weights, matrices, strict=True)), arb_mat(n, n)
        )
        weight = exponent.exp()
        results = [weight.trace()]
        if order:
            results.append(
                np.array([_trace_of_product(weight, m) for m in matrices[:count]], object)
            )
        if order == 2:
            slopes = [_frechet(exponent, m) for m in matrices[:count]]
            rows = [[_trace_of_product(slope, m) for m in matrices[:count]] for slope in slopes]
            results.append(np.array(rows, object).reshape(count, count))
        return [result / self.copies for result in results]


def _eigenvalues(matrix: fmpq_mat) -> list[arb]:
    """Polish the eigenvalues in doubles. A change of sign around each proves that they are all."""
    polynomial, goal = matrix.charpoly(), ctx.prec
    entries = np.array([float(x) for x in arb_mat(matrix).entries()]).reshape(matrix.nrows(), -1)
    rough = np.linalg.eigvalsh(entries) if np.isfinite(entries).all() else np.zeros(2)
    if np.diff(rough).min() > 1e-8 * abs(rough).max():
        with working_precision(goal + 4 * len(rough)):  # a long polynomial cancels
            p, roots = arb_poly(polynomial), [arb(x) for x in rough.tolist()]
            slope, radius = p.derivative(), arb(abs(rough).max()) * arb(2) ** -goal
            for _ in range((goal // 32).bit_length()):
                roots = [(x - p(x) / slope(x)).mid() for x in roots]
            apart = all(b - a > 2 * radius for a, b in itertools.pairwise(roots))
            if apart and all(p(x - radius) * p(x + radius) < 0 for x in roots):
                return [x + arb(0, radius) for x in roots]
    return [root.real for root, count in polynomial.complex_roots() for _ in range(count)]


def _trace_of_product(a: arb_mat, b: arb_mat) -> arb:
    size = a.nrows() ** 2
    return (arb_mat(1, size, a.entries()) * arb_mat(size, 1, b.transpose().entries()))[0, 0]


def _frechet(exponent: arb_mat, direction: arb_mat) -> arb_mat:
    """The derivative of exp, from the corner of exp [[A, E], [0, A]]."""
    n, rows = exponent.nrows(), exponent.tolist()
    top = [row + extra for row, extra in zip(rows, direction.tolist(), strict=True)]
    whole = arb_mat(top + [[0] * n + row for row in rows]).exp().tolist()
    return arb_mat([row[n:] for row in whole[:n]])


def _entries(operators: Sequence[Operator]) -> list[Any]:
    parts = [op.entries() for op in operators]
    split = {v: real_and_imaginary(v) for op in parts for v in op.values()}
    return [[(i, j, split[v]) for (i, j), v in op.items()] for op in parts]


def _split_blocks(operators: Sequence[Operator], states: int) -> list[tuple[Array, _Block]]:
    entries = _entries(operators)
    rows, columns = np.array([e[:2] for op in entries for e in op], int).reshape(-1, 2).T
    return [(group, _Block(group, entries)) for group in blocks(states, rows, columns)]


class _CertifiedFactor:
    def __init__(self, factor: Factor) -> None:
        self.factor, self.count = factor, len(factor.operators)

    @cached_property
    def _classes(self) -> tuple[list[list[sp.Expr]], Array]:
        if not self.factor.parts:
            return [], np.array([self.factor.space.dimension])
        if (found := joint_values(self.factor.parts, MAX_CLASSES)) is None:
            raise TooLargeError(f"many digits are limited to {MAX_CLASSES} distinct states")
        return found

    @cached_property
    def _blocks(self) -> list[tuple[Array, _Block]]:
        return _split_blocks(self.factor.parts, self.factor.space.dimension)

    @cached_property
    def _closed(self) -> Formula:
        return closed_alone(self.factor)

    def moments(self, lagrange: Sequence[sp.Expr], order: int) -> list[Any]:
        weights, k = self.factor.weights(lagrange), self.count
        if not is_listable(self.factor):
            return self._closed.balls(weights, order)
        if self.factor.is_diagonal:
            total, *raw = self._classical(weights, order)
        else:
            parts = [block.sums(weights, k, order) for _, block in self._blocks]
            total, *raw = (sum(column) for column in zip(*parts, strict=True))
        raw = [moment / total for moment in raw]
        if order == 2:
            raw[1] = raw[1] - np.outer(raw[0], raw[0])
        return [total.log(), *raw]

    def _classical(self, weights: list[sp.Expr], order: int) -> list[Any]:
        (table, counts), value, k = self._classes, Enclosure(), self.count
        values = arb_mat(len(table), len(counts), [value(x) for row in table for x in row])
        energies = (arb_mat(1, len(table), list(map(value, weights))) * values).entries()
        p = [n * (-energy).exp() for n, energy in zip(counts.tolist(), energies, strict=True)]
        results: list[Any] = [sum(p)]
        if order:
            results.append(np.array((values * arb_mat(len(p), 1, p)).entries()[:k], object))
        if order == 2:
            weighted = [x * w for row in values.tolist() for x, w in zip(row, p, strict=True)]
            second = arb_mat(len(table), len(p), weighted) * values.transpose()
            results.append(
                np.array(second.entries(), object).reshape(len(table), len(table))[:k, :k]
            )
        return results


class Certified:
    """A model's quantities as balls, at the working precision."""

    def __init__(self, model: Model) -> None:
        model.require_numbers()
        self.model, self.factors = model, [_CertifiedFactor(f) for f in model.split[0]]
        self._reference = None if model.base is None else Certified(model.reference)

    def base_mean(self) -> arb:
        return self._reference.moments([sp.S.NegativeOne], 1)[1][0] if self._reference else arb(0)

    def moments(self, lagrange: Sequence[sp.Expr], order: int) -> list[Any]:
        totals = [np.full((self.model.size,) * rank, arb(0), object) for rank in range(order + 1)]
        totals[0] = arb(self.model.split[1]).log() - self.base_mean()
        for part in self.factors:
            log_z, *rest = part.moments(lagrange, order)
            totals[0] += log_z
            for rank, moment in enumerate(rest, 1):
                totals[rank][np.ix_(*[part.factor.columns] * rank)] += moment
        return totals

    @cached_property
    def _whole(self) -> list[tuple[Array, _Block]]:
        self.model.space.require(16 * MAX_BLOCK, "a state to many digits")
        return _split_blocks(self.model.parts, self.model.space.dimension)

    def weights(self, lagrange: Sequence[sp.Expr]) -> list[tuple[Array, Array]]:
        """Return the states of each block of the whole system, and its part of ρ."""
        value, found = Enclosure(), []
        for group, block in self._whole:
            pairs = zip([*lagrange, sp.S.NegativeOne], block.matrices(value), strict=False)
            weight = (-sum((m * value(w) for w, m in pairs), arb_mat(block.size, block.size))).exp()
            rows, n = np.array(weight.tolist(), object), len(group)
            found.append(
                (
                    group,
                    np.frompyfunc(acb, 2, 1)(rows[:n, :n], rows[n:, :n])
                    if block.copies == 2
                    else rows,
                )
            )
        total = sum(part.trace().real for _, part in found)
        return [(group, part / total) for group, part in found]
