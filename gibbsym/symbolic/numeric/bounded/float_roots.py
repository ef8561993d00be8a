"""Evaluation of a `Root` in floats by Newton's method, for many parameter values at once.

Where the zero is not certainly unique the result is NaN, and ball arithmetic takes over.
"""

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.balls.intervals import outward, thin
from gibbsym.symbolic.numeric.bounded.code_protocol import Compiler, rows_of, with_bound
from gibbsym.symbolic.roots.certified_roots import MAX_STEPS, SCAN, census_of
from gibbsym.symbolic.roots.isolation import Census
from gibbsym.symbolic.roots.root import Root
from gibbsym.symbolic.roots.solution import Solution

#: Newton's method has arrived if its step is below this many roundings of the solution.
ARRIVED = 64


class FloatSolution:
    """A `Solution`, compiled for Newton's method in floats.

    Called with an array for each free symbol, it returns the values and their estimated errors.
    """

    def __init__(self, root: Solution, inputs: list[sp.Symbol], compiler: Compiler) -> None:
        self._problem = root.equations, root.unknowns, root.brackets
        self._root = root = root.renamed()
        self._inputs, self._size = inputs, len(root.unknowns)
        arguments = [*root.unknowns, *inputs]
        self._ends = compiler(inputs, root.brackets[0])
        self._equations = [compiler(arguments, [equation]) for equation in root.equations]
        self._newton = compiler(arguments, [*root.equations, *root.jacobian])

    def _census(self, columns: list[Array]) -> Census:
        bounds = (outward(thin(column.astype(float))) for column in columns)
        parameters = dict(zip(self._inputs, bounds, strict=True))
        return census_of(*self._problem, parameters, len(columns[0]), self._root.end_signs)

    def _linear(self, x: Array, columns: list[Array]) -> tuple[Array, Array]:
        """Return the equations' values and the inverse of their Jacobian, points first."""
        rows = rows_of(self._newton, [*x, *columns]).T
        jacobian = rows[:, self._size :].reshape(-1, self._size, self._size)
        if self._size == 1:
            return rows[:, :1], 1 / jacobian
        determinant = np.linalg.det(jacobian.astype(float))
        is_regular = np.isfinite(determinant) & (determinant != 0)
        inverse = np.full_like(jacobian, np.nan)
        inverse[is_regular] = np.linalg.inv(jacobian[is_regular].astype(float))
        return rows[:, : self._size], inverse

    def _errors(self, x: Array, columns: list[Array]) -> Array:
        """Estimate the error of a solution: the inverse Jacobian times the residual's bound."""
        residuals = np.array(
            [abs(v) + e for v, e in (with_bound(f, *x, *columns) for f in self._equations)]
        )
        inverse = self._linear(x, columns)[1]
        return 2 * np.einsum("pij,jp->ip", abs(inverse), residuals)

    def _between(self, a: Array, b: Array, rising: Array, columns: list[Array]) -> Array:
        """Take Newton's steps to the one change of sign in (a, b), which narrow in place."""
        x, points = (a + b) / 2, np.arange(len(a))
        for _ in range(2 * MAX_STEPS):
            if not len(points := points[~np.isnan(x[points])]):
                break
            now = x[points]
            value, inverse = (
                part.ravel() for part in self._linear(now[None], [c[points] for c in columns])
            )
            is_beyond = value * rising[points] > 0
            a[points] = np.where(is_beyond, a[points], now)
            b[points] = np.where(is_beyond, now, b[points])
            step = now - value * inverse
            is_inside = (a[points] <= step) & (step <= b[points])
            x[points] = np.where(is_inside, step, (a + b)[points] / 2)
            points = points[abs(x[points] - now) > ARRIVED * np.finfo(x.dtype).eps * abs(now)]
        return x


class FloatRoot(FloatSolution):
    """The only solution in a bracket or a box."""

    def __init__(self, root: Root, inputs: list[sp.Symbol], compiler: Compiler) -> None:
        super().__init__(root, inputs, compiler)
        direction, conditions, _ = root.crossing
        # These must be positive for the proof of a single crossing to hold. NaN fails that test.
        gaps = [gap if gap.free_symbols <= set(inputs) else sp.nan for gap in conditions]
        self._conditions = compiler(inputs, [sp.Integer(abs(direction)), *gaps])

    def __call__(self, columns: list[Array]) -> tuple[Array, Array]:
        solution = self._of_equation(columns) if self._size == 1 else self._of_system(columns)
        return solution[self._root.index], self._errors(solution, columns)[self._root.index]

    def _of_equation(self, columns: list[Array]) -> Array:
        """Find a zero, and keep it where it is certain to be the only one."""
        low, high = rows_of(self._ends, columns)
        x = np.where(low < high, self._by_bracket(low, high, columns), np.nan)
        crosses_once = (rows_of(self._conditions, columns) > 0).all(0)
        if len(unsure := np.flatnonzero(~crosses_once & ~np.isnan(x))):
            is_single = self._census([column[unsure] for column in columns]).is_single
            x[unsure[~is_single]] = np.nan
        return x[None]

    def _by_bracket(self, low: Array, high: Array, columns: list[Array]) -> Array:
        """Scan for the one change of sign, and then take Newton's steps within it."""
        grid = inside(low, high, np.array(SCAN, low.dtype)[:, None])
        values, errors = with_bound(self._equations[0], grid, *columns)
        signs = np.where(abs(values) > errors, np.sign(values), 0)
        # Each node takes the last sign that was certain, and remembers where that was.
        last = np.maximum.accumulate(np.where(signs != 0, np.arange(len(SCAN))[:, None], 0))
        changes = np.take_along_axis(signs, last, 0)[:-1] * signs[1:] < 0
        points, after = np.arange(len(low)), changes.argmax(0) + 1
        a, b = grid[last[after - 1, points], points], grid[after, points]
        a[changes.sum(0) != 1] = np.nan
        return self._between(a, b, signs[after, points], columns)

    def _of_system(self, columns: list[Array]) -> Array:
        """Run Newton's method from the cell that holds the only solution, and stay within it."""
        found = self._census(columns)
        x = np.full((self._size, len(columns[0])), np.nan, columns[0].dtype)
        if not len(single := np.flatnonzero(found.is_single)):
            return x
        low, high = np.transpose([found.cells[i][0] for i in single])
        now, own = ((low + high) / 2).astype(x.dtype), [column[single] for column in columns]
        for _ in range(MAX_STEPS // 4):
            values, inverse = self._linear(now, own)
            step = np.einsum("pij,pj->ip", inverse, values)
            now = np.clip(now - step, low, high)
            if not (abs(step) > ARRIVED * np.finfo(x.dtype).eps * abs(now)).any():
                break
        x[:, single] = now
        return x


def inside(low: Array, high: Array, u: Array) -> Array:
    """Map the scan coordinate u onto the open bracket, as `roots/certified_roots.py` does."""
    stretch = 2**u
    above, below = low + stretch, high - 1 / stretch
    unbounded = np.where(
        np.isfinite(low), above, np.where(np.isfinite(high), below, stretch - 1 / stretch)
    )
    return np.where(
        np.isfinite(high - low), low + (high - low) * stretch / (1 + stretch), unbounded
    )
