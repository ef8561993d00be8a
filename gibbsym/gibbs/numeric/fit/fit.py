"""Solving for the Lagrange parameters λ that give prescribed means, in floats or to many digits.

`Fitter` removes redundant observables and conditions the rest, and `Solver` runs the iterations.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.aliases import Array
from gibbsym.errors import ConvergenceError, FitError, InfeasibleError
from gibbsym.gibbs.closed.response import expectation
from gibbsym.gibbs.numeric.ball_moments import Certified
from gibbsym.gibbs.numeric.caches import DropsCaches
from gibbsym.gibbs.numeric.family import Family, Product
from gibbsym.gibbs.numeric.fit.anderson import Accelerated
from gibbsym.gibbs.numeric.fit.newton import TOLERANCE, Expansion, Newton
from gibbsym.gibbs.numeric.fit.refine import enclose_solution, polish
from gibbsym.gibbs.numeric.numeric_model import NumericModel
from gibbsym.gibbs.numeric.quantum import Quantum
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.operators.span import combination, independent
from gibbsym.symbolic.roots.implicit import Implicit

MIN_ACCELERATED_STATES = 16  # smaller matrices are diagonalised as quickly as multiplied
LARGE_BATCH = 64  # from here, one more fit for the centre pays off
RIDGE = 1e-14  # this share of the spread keeps a singular Hessian invertible
MAX_CONDITION = 1e5  # past this, rounding errors in the means come near the tolerance
MAX_RECOMBINATIONS = 4  # each takes a factor of up to 1/RIDGE off the condition number
SCREENING_BITS = 128  # for a quick look at whether a proof is worth trying
CENTRE_BITS = 32  # the centre of a box is this much more accurate than its radius


class Solver:
    """Solves for the λ with given means, in a family whose observables are independent.

    It tries plain Newton or Anderson steps first, and a trust region for the points that fail.
    """

    def __init__(self, family: Family, spread: Array, start: Array, bounded: bool = True) -> None:
        self.family, self.newton = family, Newton(family, spread, start, bounded)
        self.accelerated = None
        whole = family.whole if isinstance(family, Product) else None
        if isinstance(whole, Quantum) and whole.states >= MIN_ACCELERATED_STATES:
            self.accelerated = Accelerated(whole, spread)

    def _expansion(self, lam: Array) -> Expansion:
        _, means, correlation = self.family.moments(lam, 2)
        hessian = correlation[..., 0] + RIDGE * self.newton.spread
        return Expansion(lam, means, np.linalg.pinv(hessian, rcond=0, hermitian=True))

    @cached_property
    def _at_start(self) -> Expansion:
        return self._expansion(self.newton.start[:, None])

    def _quickly(self, targets: Array) -> tuple[Array, Array, Array]:
        """Try the fast method; return λ, which points converged, and restarts for the others."""
        count = targets.shape[1]
        if self.accelerated:
            lam, done = np.zeros(targets.shape), np.zeros(count, bool)
            for i in range(count):
                with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
                    lam[:, i], done[i] = self.accelerated.fit(targets[:, i])
            return lam, done, lam
        start = self._at_start
        if count > LARGE_BATCH:  # a batch is often a cloud around one state
            centre, found = self.newton.plain(targets.mean(1, keepdims=True), start)
            if found[0]:
                start = self._expansion(centre)
        return *self.newton.plain(targets, start), start.lam

    def fit(self, targets: Array) -> Array:
        """Return λ for means of shape (k, n), or raise a FitError that says why there is none."""
        lam, done, starts = self._quickly(targets)
        if done.all():
            return lam
        starts = np.broadcast_to(starts, lam.shape)
        for i in np.flatnonzero(~done).tolist():
            try:
                lam[:, i] = self.newton.careful(targets[:, i], starts[:, i])
            except FitError as error:
                if len(done) == 1:
                    raise
                raise type(error)(f"point {i} of the batch: {error}") from None
        return lam


class _Relations(NamedTuple):
    """The linear relations among redundant observables: all means are matrixᵀ g + constants.

    g are the means of the independent ones.
    """

    matrix: Array
    constants: Array
    sizes: Array  # of each observable, to which tolerances refer


class Fitter(DropsCaches):
    """Solves for the λ with given means, even if observables are redundant or ill-conditioned.

    It fits an independent subset, the `core`, which it recombines linearly if that is nearly
    dependent.
    """

    def __init__(self, model: NumericModel) -> None:
        self.model = model
        self.pivots, self.echelon = independent(model.observables)
        self.redundant = len(self.pivots) < model.size
        chosen = [model.observables[i] for i in self.pivots]
        self.core = NumericModel(model.space, chosen, model.base) if self.redundant else model

    @cached_property
    def _conditioned(self) -> tuple[Solver, Array | None]:
        """A solver for well-conditioned combinations of the observables, and their mixing matrix.

        The matrix is None if no recombination was needed. Nearly dependent observables are
        recombined as operators, before rounding can blur them.
        """
        core, mixing = self.core, None
        for recombinations in range(MAX_RECOMBINATIONS):
            plain = core if core.base is None else NumericModel(core.space, core.observables, None)
            solver = Solver(core.family, plain.family.uniform_covariance(), np.zeros(core.size))
            if solver.newton.condition < MAX_CONDITION or recombinations == MAX_RECOMBINATIONS - 1:
                break
            scales = solver.newton.scales
            values, vectors = np.linalg.eigh(solver.newton.spread / np.outer(scales, scales))
            whiten = vectors / np.sqrt(np.maximum(values, RIDGE)) / scales[:, None]
            mixed = [combination(w, core.observables, rounded=True) for w in whiten.T]
            mixing = whiten if mixing is None else mixing @ whiten
            core = NumericModel(core.space, mixed, core.base)
        return solver, mixing

    @cached_property
    def _relations(self) -> _Relations:
        plain = NumericModel(self.model.space, self.model.observables, None).family
        _, traces = plain.moments(np.zeros((self.model.size, 1)), 1)
        matrix = np.array(self.echelon.tolist(), float).reshape(self.echelon.shape)
        sizes = np.sqrt(abs(plain.uniform_covariance().diagonal()))[:, None] + abs(traces)
        return _Relations(matrix, traces - matrix.T @ traces[self.pivots], sizes)

    def _fit_roughly(self, targets: Array) -> Array:
        """Return the λ of the independent observables in floats, without checking the means."""
        if not self.pivots:
            return targets
        solver, mixing = self._conditioned
        return solver.fit(targets) if mixing is None else mixing @ solver.fit(mixing.T @ targets)

    def _fit_core(self, targets: Array) -> Array:
        """Return the λ of the independent observables, and check the means if recombined."""
        lam = self._fit_roughly(targets)
        if self.pivots and self._conditioned[1] is not None:
            _, reached = self.core.family.moments(lam, 1)
            if (abs(reached - targets) > TOLERANCE * self._relations.sizes[self.pivots]).any():
                raise ConvergenceError(
                    "the observables are so nearly dependent that no λ in doubles has these "
                    "means; fit with `digits`, or choose observables that differ more"
                )
        return lam

    def _check_relations(self, targets: Array) -> None:
        matrix, constants, sizes = self._relations
        implied = matrix.T @ targets[self.pivots] + constants
        wrong = abs(implied - targets) > TOLERANCE * sizes
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            raise InfeasibleError(
                f"observable {row + 1} is redundant, and the other means fix its mean at "
                f"{implied[row, column]:.12g}, not {targets[row, column]:.12g}; "
                "correct it or leave it out"
            )

    def fit(self, targets: Array) -> Array:
        """Return λ for means of shape (k, n); the least in norm, if observables are redundant."""
        if not self.redundant:
            return self._fit_core(targets)
        self._check_relations(targets)
        least_norm = np.linalg.pinv(self._relations.matrix, rcond=0)
        return least_norm @ self._fit_core(targets[self.pivots])

    @cached_property
    def _certified(self) -> Certified:
        return Certified(self.core)

    @cached_property
    def _least_norm(self) -> sp.Matrix:
        return self.echelon.T * (self.echelon * self.echelon.T).inv()

    def _spread_out(self, lam: list[sp.Expr]) -> list[sp.Expr]:
        """Convert the λ of the independent observables to the equivalent least-norm λ of all."""
        return list(self._least_norm * sp.Matrix(lam)) if self.redundant else lam

    def _polished(self, target: Sequence[sp.Expr], bits: int) -> list[sp.Expr]:
        return polish(self._certified.moments, self._fit_roughly, target, bits)

    def fit_digits(self, target: Sequence[sp.Expr], bits: int) -> list[sp.Expr]:
        """Return exact numbers λ within 2^−bits of those that give the `target` means."""
        if self.redundant:
            self._check_relations(np.array(target, float)[:, None])
        own = [target[i] for i in self.pivots]
        if self._is_reference(own):
            return [sp.S.Zero] * len(target)
        return self._spread_out(self._polished(own, bits))

    def fit_exactly(self, target: Sequence[sp.Expr], names: Sequence[str]) -> list[sp.Expr]:
        """Return the λ for these means, as named constants that evaluate to any precision."""
        solution = _Solution(self, [target[i] for i in self.pivots])
        lam = [Implicit(names[i], partial(solution.ball, a)) for a, i in enumerate(self.pivots)]
        return self._spread_out(lam)

    def enclose(self, target: Sequence[sp.Expr], bits: int) -> list[arb]:
        """Return balls that are proved to hold the λ of the independent observables."""
        centre = self._polished(target, bits + CENTRE_BITS)
        return enclose_solution(self._certified.moments, centre, target, bits)

    def _is_reference(self, target: list[sp.Expr]) -> bool:
        """Is `target` provably the means of the reference state, so that λ is exactly 0?

        That case needs a proof, since 0 has no significant digits to certify.
        """
        with working_precision(SCREENING_BITS):
            _, means = self._certified.moments([sp.S.Zero] * len(target), 1)
            if not all(g.overlaps(Enclosure()(t)) for g, t in zip(means, target, strict=True)):
                return False
        sigma = self.core.reference.observables
        pairs = zip(self.core.observables, target, strict=True)
        return all(is_zero(expectation(op, [-1] * len(sigma), sigma) - t) for op, t in pairs)


class _Solution(DropsCaches):
    """The λ that solve one fit, as rigorous enclosures that are cached for each precision."""

    def __init__(self, fitter: Fitter, target: list[sp.Expr]) -> None:
        self._fitter, self._target = fitter, target

    @cached_property
    def _boxes(self) -> dict[int, list[arb]]:
        return {}

    def ball(self, index: int, bits: int) -> arb:
        if bits not in self._boxes:
            self._boxes[bits] = self._fitter.enclose(self._target, bits)
        return self._boxes[bits][index]
