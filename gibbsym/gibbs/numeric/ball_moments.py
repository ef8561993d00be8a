"""ln Z and its derivatives in ball (interval) arithmetic, for results with certified digits."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from gibbsym.aliases import Array
from gibbsym.errors import NoClosedFormError, PrecisionError, TooLargeError
from gibbsym.gibbs.numeric.ball_blocks import MAX_BLOCK, BallBlock, split_blocks
from gibbsym.gibbs.numeric.family import ClosedFormFamily
from gibbsym.gibbs.numeric.numeric_model import NumericModel, closed_alone, is_listable
from gibbsym.gibbs.spectrum.factors import Factor, joint_values
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.precision import precisions, settled, working_precision
from gibbsym.symbolic.numeric.ball_route import EXTRA_BITS

MAX_CLASSES = 2**18  # of classical states with the same values
MAX_WHOLE_STATE = 16 * MAX_BLOCK
GUARD_BITS = 64  # of the first attempt
PROOF_ATTEMPT = 4  # balls that still hold 0 after so many doublings are worth an exact look


def certify(
    compute: Callable[[], Array | arb],
    bits: int,
    exactly: Callable[[], Sequence[sp.Expr]] | None = None,
) -> Array:
    """Call `compute` at rising precision until its balls are accurate to `bits`, and return them.

    If all of them keep containing 0, the closed forms from `exactly` are used to try to prove that
    they vanish. Raises PrecisionError if neither succeeds.
    """
    for attempt, precision in enumerate(precisions(bits + GUARD_BITS, bits + EXTRA_BITS)):
        with working_precision(precision):
            balls = np.array(compute(), object)
            is_infinite = all(ball.rad() == 0 and not ball.is_finite() for ball in balls.flat)
            if is_infinite or settled(balls.flat, bits):
                return balls
        may_be_zero = all(ball.is_finite() and ball.contains(0) for ball in balls.flat)
        if exactly and attempt == PROOF_ATTEMPT and may_be_zero:
            with suppress(NoClosedFormError, TooLargeError):
                if all(is_zero(x) for entry in exactly() for x in real_and_imaginary(entry)):
                    return np.full(balls.shape, arb(0), object)
    raise PrecisionError(f"the result could not be certified with {precision} bits")


class _CertifiedFactor:
    """Computes ln Z, the means and the correlation matrix of one independent subsystem as balls."""

    def __init__(self, factor: Factor) -> None:
        self.factor, self.count = factor, len(factor.operators)

    @cached_property
    def _classes(self) -> tuple[list[list[sp.Expr]], Array]:
        """The diagonal operators' values on each group of equivalent states, and its size."""
        if not self.factor.parts:
            return [], np.array([self.factor.space.dimension])
        if (found := joint_values(self.factor.parts, MAX_CLASSES)) is None:
            raise TooLargeError(f"many digits are limited to {MAX_CLASSES} distinct states")
        return found

    @cached_property
    def _blocks(self) -> list[BallBlock]:
        return split_blocks(self.factor.parts, self.factor.space.dimension)

    @cached_property
    def _closed(self) -> ClosedFormFamily:
        return closed_alone(self.factor)

    def moments(self, lagrange: Sequence[sp.Expr], order: int) -> list[Array]:
        weights = self.factor.weights(lagrange)
        if not is_listable(self.factor):
            return self._closed.balls(weights[: self.count], order)
        total, *sums = self._sums(weights, order)
        moments = [moment / total for moment in sums]
        if order == 2:
            moments[1] = moments[1] - np.outer(moments[0], moments[0])
        return [arb.log(total), *moments]

    def _sums(self, weights: list[sp.Expr], order: int) -> list[arb | Array]:
        """Return the unnormalised moments Z, Z⟨G⟩ and Z⟨G;G⟩, up to the order 0, 1 or 2."""
        if self.factor.is_diagonal:
            return self._classical_sums(weights, order)
        parts = [block.sums(weights, self.count, order) for block in self._blocks]
        return [sum(column) for column in zip(*parts, strict=True)]

    def _classical_sums(self, weights: list[sp.Expr], order: int) -> list[arb | Array]:
        table, sizes = self._classes
        enclose, k = Enclosure(), self.count
        values = arb_mat(len(table), len(sizes), [enclose(x) for row in table for x in row])
        energies = (arb_mat(1, len(table), list(map(enclose, weights))) * values).entries()
        p = [size * (-energy).exp() for size, energy in zip(sizes.tolist(), energies, strict=True)]
        results = [sum(p)]
        if order >= 1:
            first = values * arb_mat(len(p), 1, p)
            results.append(np.array(first.entries()[:k], object))
        if order == 2:
            weighted = [x * w for row in values.tolist() for x, w in zip(row, p, strict=True)]
            second = arb_mat(len(table), len(p), weighted) * values.transpose()
            results.append(np.array(second.entries(), object).reshape(2 * [len(table)])[:k, :k])
        return results


class Certified:
    """Evaluates a model's ln Z, means, correlations and ρ as balls, at the working precision."""

    def __init__(self, model: NumericModel) -> None:
        model.require_numbers()
        factors, self._degeneracy = model.split
        self.model, self._factors = model, list(map(_CertifiedFactor, factors))
        self._reference = None if model.base is None else Certified(model.reference)

    def base_mean(self) -> arb:
        """Return the mean of X in the reference state σ ∝ exp X, which ln Z subtracts (B6)."""
        if self._reference is None:
            return arb(0)
        _, (mean,) = self._reference.moments([sp.S.NegativeOne], 1)
        return mean

    def moments(self, lagrange: Sequence[sp.Expr], order: int) -> list[Array]:
        """Return ln Z, g and C up to the order. Those of independent factors add."""
        totals = [np.full((self.model.size,) * rank, arb(0), object) for rank in range(order + 1)]
        totals[0] = arb(self._degeneracy).log() - self.base_mean()
        for part in self._factors:
            log_z, *rest = part.moments(lagrange, order)
            totals[0] += log_z
            for rank, moment in enumerate(rest, 1):
                totals[rank][np.ix_(*[part.factor.columns] * rank)] += moment
        return totals

    @cached_property
    def _whole(self) -> list[BallBlock]:
        self.model.space.require(MAX_WHOLE_STATE, "a state to many digits")
        return split_blocks(self.model.parts, self.model.space.dimension)

    def density_blocks(self, lagrange: Sequence[sp.Expr]) -> list[tuple[Array, Array]]:
        """Return each diagonal block of ρ, as the indices of its basis states and a ball matrix."""
        weights = self.model.weights(lagrange)
        found = [(block.states, block.exponential(weights)) for block in self._whole]
        total = sum(part.trace().real for _, part in found)
        return [(states, part / total) for states, part in found]
