"""The Lagrange parameters that give certain means."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from gibbsym.algebra.decide import is_zero
from gibbsym.errors import (
    BoundaryError,
    ConvergenceError,
    FitError,
    InfeasibleError,
    PrecisionError,
)
from gibbsym.exact.balls import Enclosure
from gibbsym.exact.implicit import Implicit
from gibbsym.exact.numbers import exact
from gibbsym.exact.precision import to_mpf, working_precision
from gibbsym.operators.span import combination, independent
from gibbsym.solve.accelerated import Accelerated
from gibbsym.solve.certified import Certified
from gibbsym.solve.family import Array, Family
from gibbsym.solve.model import Model
from gibbsym.solve.newton import TOLERANCE, Newton
from gibbsym.solve.quantum import Quantum
from gibbsym.spectrum.response import expectation


class Solver:
    """Fits a family whose observables are independent. Quick methods first, then a safe one."""

    def __init__(self, family: Family, spread: Array, start: Array, bounded: bool = True) -> None:
        self.family, self.newton = family, Newton(family, spread, start, bounded)
        whole: Any = getattr(family, "whole", None)
        large = isinstance(whole, Quantum) and whole.states >= 16
        self.accelerated = Accelerated(whole, spread) if large else None

    def _expansion(self, lam: Array) -> list[Array]:
        _, means, correlation = self.family.moments(lam, 2)
        return [means, np.linalg.pinv(correlation[..., 0] + 1e-14 * self.newton.spread, 0, True)]

    @cached_property
    def _at_start(self) -> list[Array]:
        return self._expansion(self.newton.start[:, None])

    def fit(self, targets: Array) -> Array:
        start, count = self.newton.start[:, None], targets.shape[1]
        if self.accelerated:
            lam, done = np.zeros(targets.shape), np.zeros(count, bool)
            for i in range(count):
                with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
                    lam[:, i], done[i] = self.accelerated.fit(targets[:, i])
        else:
            moments = self._at_start
            if count > 64:  # a batch is often a cloud around one state
                centre, done = self.newton.plain(targets.mean(1, keepdims=True), start, moments)
                start, moments = (centre, self._expansion(centre)) if done[0] else (start, moments)
            lam, done = self.newton.plain(targets, start, moments)
        for i in () if done.all() else np.flatnonzero(~done).tolist():
            try:
                lam[:, i] = self.newton.careful(
                    targets[:, i], lam[:, i] if self.accelerated else start[:, 0]
                )
            except FitError as error:
                raise type(error)(
                    f"point {i} of the batch: {error}" if count > 1 else error
                ) from None
        return lam


class Fitter:
    """Reduces a model to independent, well-conditioned observables, and fits those."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.pivots, self.echelon = independent(model.observables)
        self.redundant = len(self.pivots) < model.size
        chosen = [model.observables[i] for i in self.pivots]
        self.core = Model(model.space, chosen, model.base) if self.redundant else model
        self.mixing: Array | None = None

    @cached_property
    def solver(self) -> Solver:
        core = self.core
        for _ in range(4):
            plain = core if core.base is None else Model(core.space, core.observables, None)
            solver = Solver(core.family, plain.family.uniform_covariance(), np.zeros(core.size))
            if solver.newton.condition < 1e5:
                break
            # Nearly dependent observables are recombined before rounding can blur them.
            scales = solver.newton.scales
            values, vectors = np.linalg.eigh(solver.newton.spread / np.outer(scales, scales))
            mixing = vectors / np.sqrt(np.maximum(values, 1e-14)) / scales[:, None]
            mixed = [combination(w, core.observables, rounded=True) for w in mixing.T]
            self.mixing = mixing if self.mixing is None else self.mixing @ mixing
            core = Model(core.space, mixed, core.base)
        return solver

    @cached_property
    def _relations(self) -> tuple[Array, Array, Array]:
        """How all observables follow from the independent ones: matrix, constants and sizes."""
        plain = Model(self.model.space, self.model.observables, None).family
        traces = plain.moments(np.zeros((self.model.size, 1)), 1)[1]
        echelon = np.array(self.echelon.tolist(), float).reshape(self.echelon.shape)
        sizes = np.sqrt(abs(plain.uniform_covariance().diagonal()))[:, None] + abs(traces)
        return echelon, traces - echelon.T @ traces[self.pivots], sizes

    def _fit_core(self, targets: Array, check: bool = True) -> Array:
        if not self.pivots:
            return targets
        solver = self.solver
        if self.mixing is None:
            return solver.fit(targets)
        lam = self.mixing @ solver.fit(self.mixing.T @ targets)
        miss = abs(self.core.family.moments(lam, 1)[1] - targets) / self._relations[2][self.pivots]
        if check and miss.max() > TOLERANCE:
            raise ConvergenceError(
                "the observables are so nearly dependent that no λ in doubles has these means; "
                "fit with `digits`, or choose observables that differ more"
            )
        return lam

    def _check_relations(self, targets: Array) -> None:
        echelon, constants, sizes = self._relations
        implied = echelon.T @ targets[self.pivots] + constants
        if (wrong := abs(implied - targets) > TOLERANCE * sizes).any():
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
        return np.linalg.pinv(self._relations[0], 0) @ self._fit_core(targets[self.pivots])

    @cached_property
    def _certified(self) -> Certified:
        return Certified(self.core)

    def fit_digits(self, target: Sequence[sp.Expr], bits: int) -> list[sp.Expr]:
        if self.redundant:
            self._check_relations(np.array(target, float)[:, None])
        own = [target[i] for i in self.pivots]
        if self._is_reference(own):
            return [sp.S.Zero] * len(target)
        lam = polish(self._certified.moments, lambda t: self._fit_core(t, False), own, bits)
        return list(self._least_norm * sp.Matrix(lam)) if self.redundant else lam

    @cached_property
    def _least_norm(self) -> sp.Matrix:
        return self.echelon.T * (self.echelon * self.echelon.T).inv()

    def fit_exactly(self, target: Sequence[sp.Expr], names: Sequence[str]) -> list[sp.Expr]:
        """Return λ as constants that enclose themselves to any precision."""
        own = [target[i] for i in self.pivots]

        @cache
        def balls(bits: int) -> list[arb]:
            centre = polish(
                self._certified.moments, lambda t: self._fit_core(t, False), own, bits + 32
            )
            return _enclosed(self._certified, centre, own, bits)

        def ball(a: int, bits: int) -> arb:
            return balls(bits)[a]

        lam = [Implicit(names[i], partial(ball, a)) for a, i in enumerate(self.pivots)]
        return list(self._least_norm * sp.Matrix(lam)) if self.redundant else lam

    def _is_reference(self, target: list[sp.Expr]) -> bool:
        """λ = 0 has no digits to certify, so it needs a proof."""
        with working_precision(128):
            means = self._certified.moments([sp.S.Zero] * len(target), 1)[1]
            if not all(g.overlaps(Enclosure()(t)) for g, t in zip(means, target, strict=True)):
                return False
        base = self.core.parts[self.core.size :]
        pairs = zip(self.core.observables, target, strict=True)
        return all(is_zero(expectation(op, [-1] * len(base), base) - t) for op, t in pairs)


def _enclosed(
    model: Certified, centre: list[sp.Expr], target: list[sp.Expr], bits: int
) -> list[arb]:
    """Krawczyk's test: if Newton's map sends a box into itself, the box holds the solution."""
    k = len(centre)
    with working_precision(2 * bits + 128):
        value = Enclosure()
        spread = arb(0, max(value(x).abs_upper() for x in centre) * arb(2) ** -bits)
        box = [value(x) + spread for x in centre]
        means = model.moments(centre, 1)[1]
        hessian = arb_mat(
            model.moments([Implicit("box", partial(lambda ball, _: ball, b)) for b in box], 2)[
                2
            ].tolist()
        )
        inverse = hessian.mid().inv().mid()
        residual = arb_mat(k, 1, [g - value(t) for g, t in zip(means, target, strict=True)])
        image = inverse * residual + (inverse**0 - inverse * hessian) * arb_mat(k, 1, [spread] * k)
        if not all(spread.contains_interior(entry) for entry in image.entries()):
            raise PrecisionError(
                "the fit could not be enclosed; its correlation matrix is nearly singular"
            )
        return box


def polish(
    moments: Callable[[Sequence[sp.Expr], int], list[Any]],
    rough: Callable[[Array], Array],
    target: Sequence[sp.Expr],
    bits: int,
) -> list[sp.Expr]:
    """Refine a fit in floats until its certified residual moves λ by less than 2^−bits."""
    floats, boundary = np.array(target, float)[:, None], None
    try:
        lam = list(map(exact, rough(floats)[:, 0]))
    except BoundaryError as error:
        pairs = zip(target, floats[:, 0], strict=True)
        if all(value == exact(x) and not 0 < abs(x) < 1e-9 for value, x in pairs):
            raise
        lam, boundary = [sp.S.Zero] * len(target), error  # the extra digits may lead inside
    k, precision, inverse, previous = len(target), bits + 96, None, arb(1)
    for _ in range(400 if boundary else 100 + bits // 16):
        with working_precision(precision):
            value = Enclosure()
            found = moments(lam, 2 if inverse is None else 1)
            residual = arb_mat(k, 1, [g - value(t) for g, t in zip(found[1], target, strict=True)])
            try:
                inverse = arb_mat(found[2].tolist()).inv() if inverse is None else inverse
            except ZeroDivisionError:
                precision *= 2
                if precision > 16 * (bits + 96):
                    break
                continue
            steps = (inverse * residual).entries()
            length = max(step.abs_upper() for step in steps)
            # A step is negligible if it is so both as it stands and in units of the spread.
            spreads = [inverse[a, a].rsqrt() for a in range(k)]
            sizes = [value(x).abs_upper() for x in lam]
            scaled = max((x * s).abs_upper() for x, s in zip(sizes, spreads, strict=True))
            small = [max(sizes).min(scaled / s) * arb(2) ** -(bits + 16) for s in spreads]
            if all(abs(step) <= bound for step, bound in zip(steps, small, strict=True)):
                return [
                    sp.S.Zero if s <= b else x for x, s, b in zip(lam, sizes, small, strict=True)
                ]
            if (
                all(step.contains(0) for step in steps)
                or max(s.rad() for s in steps) > length / 1000
            ):
                precision *= 2
            if not length < previous / 1e6:
                inverse = None
            previous = length
            damping = 1 / max(length.mid(), arb(1)) if boundary else 1
            lam = [
                exact(to_mpf((value(x) + damping * s).mid()))
                for x, s in zip(lam, steps, strict=True)
            ]
        if precision > 64 * (bits + 96):
            break
    raise boundary or ConvergenceError("the fit could not be refined to the requested digits")
