"""Roots in floats, for all points at once. A point with no clear single zero is left to balls."""

import itertools

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.evaluate.code import Compiler, rows_of, with_bound
from gibbsym.exact.root import Root
from gibbsym.exact.zeros import MAX_STEPS, SCAN, STARTS

#: Newton's method has arrived if its step is below this share of the solution.
ARRIVED = 1e-13
#: Two starts have found the same solution if they agree to this share.
SAME = 1e-7


class FloatRoot:
    """Takes the values of the free symbols, and returns one component and its errors."""

    def __init__(self, root: Root, inputs: list[sp.Symbol], compiler: Compiler) -> None:
        root = root.renamed()
        equations, unknowns, brackets, index = root.args
        self._index, self._size = int(index), len(unknowns)
        self._ends = compiler(inputs, [end for bracket in brackets for end in bracket])
        self._equations = [compiler([*unknowns, *inputs], [equation]) for equation in equations]
        self._newton = compiler([*unknowns, *inputs], [*equations, *root.jacobian])

    def __call__(self, columns: list[Array]) -> tuple[Array, Array]:
        ends = rows_of(self._ends, columns)
        low, high = ends[::2], ends[1::2]
        solve = self._by_bracket if self._size == 1 else self._by_newton
        solution = solve(low, high, columns)
        return solution[self._index], self._errors(solution, columns)[self._index]

    def _linear(self, x: Array, columns: list[Array]) -> tuple[Array, Array]:
        """Return the equations' values and the inverse of their Jacobian, points first."""
        rows = rows_of(self._newton, [*x, *columns]).T
        jacobian = rows[:, self._size :].reshape(-1, self._size, self._size)
        if self._size == 1:
            return rows[:, :1], 1 / jacobian
        is_regular = np.isfinite(determinant := np.linalg.det(jacobian.astype(float))) & (
            determinant != 0
        )
        inverse = np.full_like(jacobian, np.nan)
        inverse[is_regular] = np.linalg.inv(jacobian[is_regular].astype(float))
        return rows[:, : self._size], inverse

    def _errors(self, x: Array, columns: list[Array]) -> Array:
        """To first order, the error is the residual and its own error over the slope."""
        residuals = np.array(
            [abs(v) + e for v, e in (with_bound(f, *x, *columns) for f in self._equations)]
        )
        inverse = self._linear(x, columns)[1]
        return 2 * np.einsum("pij,jp->ip", abs(inverse), residuals)

    def _by_bracket(self, low: Array, high: Array, columns: list[Array]) -> Array:
        """Scan for the one change of sign, and then take Newton's steps within it."""
        grid = _inside(low, high, np.array(SCAN, low.dtype)[:, None])
        values, errors = with_bound(self._equations[0], grid, *columns)
        signs = np.where(abs(values) > errors, np.sign(values), 0)
        # Each node takes the last sign that was certain, and remembers where that was.
        last = np.maximum.accumulate(np.where(signs != 0, np.arange(len(SCAN))[:, None], 0))
        changes = np.take_along_axis(signs, last, 0)[:-1] * signs[1:] < 0
        points, after = np.arange(low.shape[1]), changes.argmax(0) + 1
        a, b, rising = (
            grid[last[after - 1, points], points],
            grid[after, points],
            signs[after, points],
        )
        x = np.where(changes.sum(0) == 1, (a + b) / 2, np.nan)
        for _ in range(2 * MAX_STEPS):
            if not len(points := points[~np.isnan(x[points])]):
                break
            now = x[points]
            value, inverse = (
                part.ravel() for part in self._linear(now[None], [c[points] for c in columns])
            )
            is_beyond = value * rising[points] > 0
            a[points], b[points] = (
                np.where(is_beyond, a[points], now),
                np.where(is_beyond, now, b[points]),
            )
            step = now - value * inverse
            x[points] = np.where(
                (a[points] <= step) & (step <= b[points]), step, (a + b)[points] / 2
            )
            points = points[abs(x[points] - now) > 64 * np.finfo(x.dtype).eps * abs(now)]
        return x[None]

    def _by_newton(self, low: Array, high: Array, columns: list[Array]) -> Array:
        """Run Newton's method from a grid of starts. Those that arrive must agree."""
        found, is_split = np.full_like(low, np.nan), np.zeros(low.shape[1], bool)
        for start in itertools.product(
            STARTS if self._size < 3 else STARTS[::2], repeat=self._size
        ):
            x = self._descend(
                _inside(low, high, np.array(start, low.dtype)[:, None]), low, high, columns
            )
            x[:, ~(self._errors(x, columns) <= SAME * abs(x).max(0)).all(0)] = np.nan
            is_split |= (abs(x - found) > 10 * SAME * abs(x).max(0)).any(0)
            found = np.where(np.isnan(found), x, found)
        return np.where(is_split, np.nan, found)

    def _descend(self, x: Array, low: Array, high: Array, columns: list[Array]) -> Array:
        points = np.arange(x.shape[1])
        for _ in range(MAX_STEPS // 2):
            now = x[:, points]
            values, inverse = self._linear(now, [column[points] for column in columns])
            step = -np.einsum("pij,pj->ip", inverse, values)
            room = np.where(step > 0, high[:, points] - now, now - low[:, points])
            x[:, points] = now + step * np.fmin((0.75 * room / abs(step)).min(0), 1)  # stay inside
            if not len(points := points[(abs(step) > ARRIVED * abs(now).max(0)).any(0)]):
                break
        x[:, points] = np.nan
        return x


def _inside(low: Array, high: Array, u: Array) -> Array:
    """Map the real line onto the open bracket, as `exact.zeros` does."""
    stretch = 2**u
    above, below = low + stretch, high - 1 / stretch
    unbounded = np.where(
        np.isfinite(low), above, np.where(np.isfinite(high), below, stretch - 1 / stretch)
    )
    return np.where(
        np.isfinite(high - low), low + (high - low) * stretch / (1 + stretch), unbounded
    )
