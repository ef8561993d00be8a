"""Counting the solutions of a system in a box, by subdivision with Krawczyk's test.

For a cell X with the centre c, and any matrix Y, every solution in X lies in
K = c − Y f(c) + (1 − Y f′(X))(X − c). So X holds none if K misses it, and exactly one if K lies
inside it (R. Krawczyk, Computing 4, 187, 1969). Any other cell is split.
"""

import itertools
from collections.abc import Mapping
from functools import cached_property, reduce

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.balls import intervals
from gibbsym.symbolic.balls.intervals import IntervalEnclosure, minus, plus, sign, thin, times
from gibbsym.symbolic.core.traversal import BINDERS, holds, is_undefined, substitute
from gibbsym.symbolic.roots.isolation import BATCH, Census, middle_of

#: The cells that one count may use: for elementary equations, special functions, and integrals.
MAX_CELLS, MAX_SPECIAL_CELLS, MAX_DEAR_CELLS = 400_000, 40_000, 2000
#: The count leaves out this share of a bracket at each finite end, where a system often has a
#: trivial solution or a pole. At an infinite end, it goes out to so many times the other end.
#: The rest is searched only if that finds nothing, and never next to a trivial solution or pole.
MARGIN, REACH = 1e-9, 1e12
#: An infinite side of a cell is split once the other sides are this narrow.
SHARE_OF_INFINITE = 0.05


class Krawczyk:
    """Counts a system's solutions in a box by Krawczyk's test, for many parameter values at once.

    A batch of cells is an array of bounds, with the axes (unknown, lower or upper, cell).
    """

    def __init__(
        self,
        equations: sp.Tuple,
        unknowns: sp.Tuple,
        brackets: sp.Tuple,
        jacobian: sp.Matrix,
        share: float,
    ) -> None:
        self._equations, self._unknowns, self._brackets = equations, unknowns, brackets
        self._jacobian = jacobian.tolist()
        usual = MAX_SPECIAL_CELLS if intervals.needs_balls(equations) else MAX_CELLS
        self._limit = MAX_DEAR_CELLS if holds(equations, BINDERS) else share * usual

    @np.errstate(all="ignore")
    def census(self, parameters: Mapping[sp.Basic, Array], count: int) -> Census:
        """Count and isolate the solutions, at `count` values of the parameters at once.

        `parameters` gives each symbol one interval for each of those points.
        """
        found = Census([[] for _ in range(count)])
        ends = IntervalEnclosure(parameters, count)
        whole = np.array([[ends(low)[0], ends(high)[1]] for low, high in self._brackets])
        inner = _without_margins(whole)
        is_open: Array = np.all(inner[:, 0] < inner[:, 1], axis=0)
        self._subdivide(found, np.flatnonzero(is_open), inner, parameters, inner)
        # If there is no solution so far, one may lie in a margin or further out.
        is_open &= [not cells and i not in found.unresolved for i, cells in enumerate(found.cells)]
        for axis, end in np.ndindex(whole.shape[:2]):
            if not self._is_spared(axis, end):
                # A margin meets later margins, and an infinite end later infinite ends.
                beyond = np.where(np.isinf(whole) == np.isinf(whole[axis, end]), whole, inner)
                beyond[:axis] = inner[:axis]
                beyond[axis, 1 - end] = inner[axis, end]
                self._subdivide(found, np.flatnonzero(is_open), beyond, parameters, inner)
        return found

    def _is_spared(self, axis: int, end: int) -> bool:
        """Is the margin at this end of a bracket left unsearched?

        It is if an equation vanishes identically on that face of the box, or has a pole there.
        """
        place = {self._unknowns[axis]: self._brackets[axis][end]}
        has_pole = is_undefined(substitute(self._equations, place))
        return any(self._vanishing({axis: end})) or (
            has_pole and self._brackets[axis][end].is_finite
        )

    def _vanishing(self, ends: Mapping[int, int]) -> list[bool]:
        """Which equations hold identically, with some unknowns at their lower (0) or upper end?"""
        place = {self._unknowns[axis]: self._brackets[axis][end] for axis, end in ends.items()}
        is_finite = not any(value.is_infinite for value in place.values())
        return [is_finite and substitute(equation, place) == 0 for equation in self._equations]

    @cached_property
    def _trivial_corners(self) -> list[tuple[int, ...]]:
        """The corners of the box that solve the system, as m = 0 does in a mean-field theory."""
        corners = itertools.product((0, 1), repeat=len(self._unknowns))
        return [corner for corner in corners if all(self._vanishing(dict(enumerate(corner))))]

    def _is_trivial(self, cells: Array, inner: Array) -> Array:
        """Return a mask of the cells within the margins at a corner that solves the system."""
        in_margin = np.stack([cells[:, 1] <= inner[:, 0], cells[:, 0] >= inner[:, 1]], axis=1)
        axes = np.arange(len(cells))
        by_corner = [in_margin[axes, corner].all(0) for corner in self._trivial_corners]
        return np.any(by_corner, axis=0)

    def _subdivide(
        self,
        found: Census,
        owner: Array,
        boxes: Array,
        parameters: Mapping[sp.Basic, Array],
        inner: Array,
    ) -> None:
        """Subdivide the boxes of the parameter values `owner`, and add the results to `found`."""
        spent, pending = np.zeros(len(found.cells), int), [(owner, boxes[..., owner])]
        while pending:
            owner, cells = pending.pop()
            if len(owner) > BATCH:
                parts = (slice(BATCH, None), slice(BATCH))
                pending += [(owner[part], cells[..., part]) for part in parts]
                continue
            spent += np.bincount(owner, minlength=len(spent))
            bounds = self._bounds(owner, cells, parameters)
            is_empty = np.any([sign(bounds(f)) for f in self._equations], axis=0)
            is_empty |= self._is_trivial(cells, inner[..., owner])
            is_live = ~(is_empty | bounds.is_not_real | np.isin(owner, list(found.unresolved)))
            if not is_live.any():
                continue
            owner, cells = owner[is_live], cells[..., is_live]
            is_empty, has_one, image, axis = self._examined(owner, cells, parameters)
            for i in np.flatnonzero(has_one):
                found.cells[owner[i]].append(image[..., i])
            left = np.flatnonzero(~(is_empty | has_one))
            low, high = cells[axis[left], :, left].T
            middle = middle_of(low, high)
            goes_on = (low < middle) & (middle < high) & (spent[owner[left]] < self._limit)
            found.unresolved |= {int(owner[i]): cells[..., i] for i in left[~goes_on]}
            left, middle = left[goes_on], middle[goes_on]
            pending.append((np.tile(owner[left], 2), _halves(cells[..., left], axis[left], middle)))

    def _bounds(
        self, owner: Array, cells: Array, parameters: Mapping[sp.Basic, Array]
    ) -> IntervalEnclosure:
        box = {x: bounds[:, owner] for x, bounds in parameters.items()}
        return IntervalEnclosure(box | dict(zip(self._unknowns, cells, strict=True)), len(owner))

    def _examined(
        self, owner: Array, cells: Array, parameters: Mapping[sp.Basic, Array]
    ) -> tuple[Array, Array, Array, Array]:
        """Apply Krawczyk's test to a batch of cells.

        Return masks of those with no solution and with exactly one, their images K, and the axis
        along which to split each.
        """
        bounds = self._bounds(owner, cells, parameters)
        is_continuous = np.isfinite(list(map(bounds, self._equations))).all((0, 1))
        is_continuous &= ~bounds.may_break & np.isfinite(cells).all((0, 1))
        is_empty = np.zeros(len(owner), bool)
        slopes = np.array([list(map(bounds, row)) for row in self._jacobian])
        centre = np.array([thin(middle) for middle in cells.mean(1)])
        values = list(map(self._bounds(owner, centre, parameters), self._equations))
        offsets = list(map(minus, cells, centre))
        for value, row in zip(values, slopes, strict=True):  # the mean value theorem
            is_empty |= is_continuous & (sign(plus(value, _dot(row, offsets))) != 0)

        image = []
        for i, weights in enumerate(_inverses(slopes.mean(2))):
            row = [thin(weight) for weight in weights]
            unit = thin(np.zeros(len(owner))), thin(np.ones(len(owner)))
            rest = [minus(unit[i == j], _dot(row, slopes[:, j])) for j in range(len(row))]
            image.append(plus(minus(centre[i], _dot(row, values)), _dot(rest, offsets)))
        (least, most), (low, high) = np.swapaxes(image, 0, 1), cells.swapaxes(0, 1)
        is_empty |= is_continuous & ((most < low) | (least > high)).any(0)
        has_one = is_continuous & ((low < least) & (most < high)).all(0) & ~is_empty
        return is_empty, has_one, np.array(image), _axis_to_split(cells, slopes)


def _without_margins(whole: Array) -> Array:
    low, high = whole.swapaxes(0, 1)
    finite = np.where(np.isfinite(whole), abs(whole), 0).max(1)
    scale = np.where(np.isfinite(high - low), high - low, np.where(finite > 0, finite, 1))
    near = np.array([low + MARGIN * scale, high - MARGIN * scale]).swapaxes(0, 1)
    return np.where(np.isfinite(whole), near, np.sign(whole) * scale[:, None] * REACH)


def _dot(row: Array | list[Array], column: Array | list[Array]) -> Array:
    return reduce(plus, map(times, row, column))


def _inverses(matrices: Array) -> Array:
    """Invert matrices whose last axis is the batch. Any Y is valid, so a singular one gives 0."""
    stack = np.moveaxis(matrices, -1, 0)
    stack = np.where(np.isfinite(stack).all((1, 2), keepdims=True), stack, 0)
    inverses = np.zeros_like(stack)
    is_regular = np.linalg.slogdet(stack).sign != 0
    inverses[is_regular] = np.linalg.inv(stack[is_regular])
    return np.moveaxis(np.nan_to_num(inverses, posinf=0, neginf=0), 0, -1)


def _axis_to_split(cells: Array, slopes: Array) -> Array:
    """Choose the unknown that accounts for the largest share of the equations' spread."""
    widths = cells[:, 1] - cells[:, 0]
    relative = np.nan_to_num(widths / abs(cells).max(1), nan=SHARE_OF_INFINITE)
    spread = abs(slopes).max(2) * widths
    shares = np.nansum(spread / spread.sum(1, keepdims=True), axis=0)
    # An unbounded slope says nothing of which unknown is to blame.
    return np.where(np.isfinite(spread).all((0, 1)), shares * relative**0.25, relative).argmax(0)


def _halves(cells: Array, axis: Array, middle: Array) -> Array:
    lower, upper, columns = cells.copy(), cells.copy(), np.arange(len(axis))
    lower[axis, 1, columns] = upper[axis, 0, columns] = middle
    return np.concatenate([lower, upper], axis=-1)
