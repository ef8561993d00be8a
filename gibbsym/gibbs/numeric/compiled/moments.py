"""Fast evaluation of ln Z, g and C, by straight-line code generated from a table of energies.

The code has no guards against overflow or cancellation. It also computes a safety margin, and the
points at which that is not positive, or λ is too large, are computed again by the slower and stable
`Family`.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.classical import CANCELLATION, FAINT, Energies
from gibbsym.gibbs.numeric.compiled.ladder import ladder
from gibbsym.gibbs.numeric.compiled.program import TapeProgram
from gibbsym.gibbs.numeric.compiled.tape import Operand, Operation, Tape, dot
from gibbsym.gibbs.numeric.family import TINY, Family, Product, Rows
from gibbsym.gibbs.numeric.square_root_levels import RadicalEnergies, Splitting
from gibbsym.gibbs.numeric.too_cold import too_cold
from gibbsym.symbolic.numeric.arrays import chunks

MAX_ENERGIES = 200  # past these two, the careful families' matrix products are quicker
MAX_FEATURES = 16
MAX_EXPONENT, MAX_LOG_WEIGHT = 600, 50  # together well below ln of the largest double, 709
SMALL_ROOT = 1e-4  # dividing by a smaller splitting loses too many digits
BLOCK = 2**16  # points whose margins are checked together

Index: TypeAlias = tuple[int, ...]  # () for ln Z, (a,) for gₐ and (a, b) for an entry of C


class _ListedFactor(NamedTuple):
    """A subsystem whose energies are linear in its features: its λ, and then some square roots.

    `columns` are the positions of its λ among those of the whole model.
    """

    energies: Energies
    roots: list[Splitting]
    columns: list[int]

    @property
    def largest_safe(self) -> float:
        """The largest |λ| up to which no Boltzmann weight can overflow or underflow a double."""
        spans, k = np.ptp(self.energies.values, axis=1), len(self.columns)
        root_slopes = [np.linalg.norm(abs(root.slopes).sum(1)) for root in self.roots]
        root_offsets = [np.linalg.norm(root.offset) for root in self.roots]
        slope = spans[:k].sum() + spans[k:] @ root_slopes
        return (MAX_EXPONENT - spans[k:] @ root_offsets) / max(slope, TINY)


def _compilable(family: Family, columns: list[int]) -> _ListedFactor | None:
    """Return the family as a `_ListedFactor` if it is a short table of energies, or else None."""
    if isinstance(family, RadicalEnergies):
        energies, roots = family.energies, family.roots
    elif isinstance(family, Energies):
        energies, roots = family, []
    else:
        return None
    is_short = 1 < len(energies.log_weights) <= MAX_ENERGIES and energies.size <= MAX_FEATURES
    if is_short and abs(energies.log_weights).max() < MAX_LOG_WEIGHT:
        return _ListedFactor(energies, roots, columns)
    return None


class Compiled:
    """Evaluates a model's ln Z, g and C by generated code, falling back on its stable `Family`."""

    def __init__(self, family: Product) -> None:
        self.family, self.size = family, family.size
        self._factors = [f for part in family.parts if (f := _compilable(*part)) is not None]
        self._applies = self.size > 0 and len(self._factors) == len(family.parts)
        self._largest = min(f.largest_safe for f in self._factors) if self._applies else 0.0
        #: By order, the numbers in ln Z, g and C together, which are laid out one after another.
        self._lengths = (1, 1 + self.size, 1 + self.size + self.size**2)
        self._programs: dict[int, tuple[TapeProgram, Array]] = {}

    def _place(self, index: Index) -> int:
        """Return the position of an entry of ln Z, g or C in the flat array that holds them all."""
        match index:
            case (a,):
                return 1 + a
            case (a, b):
                return 1 + self.size + a * self.size + b
        return 0

    def _program(self, order: int) -> tuple[TapeProgram, Array]:
        """Return the program for the moments up to `order`, and its outputs' flat positions.

        It has one more output, the safety margin, which is positive where the others are accurate.
        """
        if order in self._programs:
            return self._programs[order]
        tape = Tape(self.size)
        totals: dict[int, Operand] = {0: self.family.constant}
        margins: list[Operand] = []
        for factor in self._factors:
            recording = _Recording(tape, factor, order)
            margins += recording.margins
            for index, value in recording.results.items():
                place = self._place(tuple(factor.columns[i] for i in index))
                totals[place] = totals.get(place, 0.0) + value
        margin = totals[0] * totals[0] - FAINT**2
        for other in margins:
            margin = tape.record(Operation.MINIMUM, margin, other)
        outputs = {place: value for place, value in totals.items() if value != 0}
        self._programs[order] = (
            TapeProgram(tape, [*outputs.values(), margin]),
            np.array(list(outputs)),
        )
        return self._programs[order]

    def _split(self, rows: Array, order: int) -> list[Array]:
        k = self.size
        if order < 2:
            return [rows[0], rows[1:]][: order + 1]
        return [rows[0], rows[1 : 1 + k], rows[1 + k :].reshape((k, k, *rows.shape[1:]))]

    def _carefully(self, points: Rows, order: int) -> list[Array]:
        """Evaluate by the stable `Family`, with NaN at the points that are too cold for floats.

        The caller evaluates those points from the closed form.
        """
        with np.errstate(all="ignore"):
            found = self.family.moments(points, order)
            unsettled = too_cold(self.family, np.asarray(points)) if self.size else False
        return [np.where(unsettled, np.nan, x) for x in found] if np.any(unsettled) else found

    def one_point(self, point: Sequence[float], order: int) -> list[Array]:
        """Return ln Z, g and C up to the order, at one λ."""
        if self._applies and max(map(abs, point)) < self._largest:
            program, places = self._program(order)
            try:
                *values, margin = program.on_floats(*point)
            except ZeroDivisionError:
                margin = 0
            if margin > 0:
                rows = np.zeros(self._lengths[order])
                rows[places] = values
                return self._split(rows, order)
        return [x[..., 0] for x in self._carefully(np.array(point, float)[:, None], order)]

    def many_points(self, points: Sequence[Array], order: int) -> list[Array]:
        """Return ln Z, g and C up to the order, batch last. `points` has a row per parameter."""
        if not self._applies:
            return self._carefully(points, order)
        count = len(points[0])
        rows = np.zeros((self._lengths[order], count))
        with np.errstate(all="ignore"):
            for some in chunks(count, BLOCK):
                self._fill(rows[:, some], [x[some] for x in points], order)
        return self._split(rows, order)

    def _fill(self, rows: Array, inputs: list[Array], order: int) -> None:
        program, places = self._program(order)
        margin = np.empty(rows.shape[1])
        program.on_rows(inputs, [*(rows[i] for i in places), margin])
        # Each test is negated, so that NaN fails it.
        for x in inputs:
            if not max(x.max(), -x.min()) < self._largest:
                margin[~(abs(x) < self._largest)] = 0
        doubtful = np.flatnonzero(~(margin > 0))
        if len(doubtful):
            found = self._carefully([x[doubtful] for x in inputs], order)
            redone = np.vstack([x.reshape(-1, len(doubtful)) for x in found])
            rows[places[:, None], doubtful] = redone[places]


class _Recording:
    """Records on a tape the arithmetic for one subsystem's ln Z, g and C, and its safety margins.

    It uses the chain rule of `square_root_levels.py`. The indices a and b run over the subsystem's
    λ, and u and v over its features, which are those λ and the square roots in its energies.
    """

    def __init__(self, tape: Tape, factor: _ListedFactor, order: int) -> None:
        self.tape, self.energies = tape, factor.energies
        self.results: dict[Index, Operand] = {}
        self.margins: list[Operand] = []
        lam: list[Operand] = [tape.inputs[column] for column in factor.columns]
        self.count = len(lam)
        self.roots = dict(enumerate(factor.roots, self.count))
        #: Each root is the length of a vector that is linear in λ.
        self.vectors = {u: _linear_forms(root, lam) for u, root in self.roots.items()}
        lengths = [tape.record(Operation.SQRT, dot(x, x)) for x in self.vectors.values()]
        self.features: list[Operand] = [*lam, *lengths]
        self.active: list[int] = np.flatnonzero(self.energies.values.any(1)).tolist()
        averages = self._record_log_partition(order)
        if order >= 1:
            rates = self._record_means(averages)
        if order == 2:
            self._record_correlation(averages, rates)

    def _weights(self) -> list[Operand]:
        """The Boltzmann factor of each energy, relative to that of the first."""
        steps, rungs = ladder(self.energies.values)
        exponents = (dot((-step).tolist(), self.features) for step in steps)
        factors = [self.tape.record(Operation.EXP, exponent) for exponent in exponents]
        weights: list[Operand] = [1.0] * self.energies.values.shape[1]
        for rung in rungs:
            earlier, factor = weights[rung.source], factors[rung.step]
            weights[rung.energy] = earlier * factor if rung.is_up else earlier / factor
        return weights

    def _record_log_partition(self, order: int) -> dict[Index, Operand]:
        """Record ln Z; return the thermal averages of products of up to `order` slopes ∂E/∂u."""
        values = self.energies.values
        indices = [
            index
            for length in range(order + 1)
            for index in itertools.combinations_with_replacement(self.active, length)
        ]
        products = np.array([values[list(index)].prod(0) for index in indices])
        table = products * np.exp(self.energies.log_weights.T)
        distinct, row_of = np.unique(table, axis=0, return_inverse=True)
        sums = self.tape.combine(distinct, self._weights())
        total = sums[row_of[0]]
        first_energy = dot((values[:, 0] + self.energies.offset).tolist(), self.features)
        self.results[()] = self.tape.record(Operation.LOG, total) - first_energy
        return {
            index: 1.0 if row == row_of[0] else sums[row] * (1 / total)
            for index, row in zip(indices, row_of, strict=True)
        }

    def _record_means(self, averages: dict[Index, Operand]) -> list[dict[int, Operand]]:
        """Record the means g, and return for each λₐ the derivatives ∂u/∂λₐ of the features."""
        rates: list[dict[int, Operand]] = [
            {a: 1.0} if a in self.active else {} for a in range(self.count)
        ]
        for u, root in self.roots.items():
            slopes = self.energies.values[u]
            self.margins.append(self.features[u] - SMALL_ROOT / abs(slopes[slopes != 0]).min())
            for a, column in enumerate(root.slopes.T.tolist()):
                rates[a][u] = dot(column, self.vectors[u]) * (1 / self.features[u])
        for a, own in enumerate(rates):
            mean = sum(averages[(u,)] * rate for u, rate in own.items())
            self.results[(a,)] = mean + float(self.energies.offset[a])
        return rates

    def _record_correlation(
        self, averages: dict[Index, Operand], rates: list[dict[int, Operand]]
    ) -> None:
        covariance = {
            (u, v): averages[u, v] - averages[(u,)] * averages[(v,)]
            for u, v in itertools.combinations_with_replacement(self.active, 2)
        }
        scale = sum(averages[u, u] for u in self.active if u < self.count)  # of what is subtracted
        # A root s with s² = λ·Qλ + … has ∇²s = (Q − ∇s∇s)/s, and adds −⟨∂E/∂s⟩ ∇²s to C.
        forms, softnesses = [], []
        for u, root in self.roots.items():
            forms.append(root.slopes.T @ root.slopes)
            softnesses.append(averages[(u,)] * (1 / self.features[u]))
            covariance[u, u] += softnesses[-1]
            scale += (averages[u, u] - softnesses[-1]) * float(forms[-1].trace())
        for a in range(self.count):
            with_feature = {
                v: sum(covariance[min(u, v), max(u, v)] * rate for u, rate in rates[a].items())
                for v in self.active
            }
            for b in range(a, self.count):
                entry = sum(with_feature[v] * rate for v, rate in rates[b].items())
                bends = [-float(form[a, b]) for form in forms]
                self.results[a, b] = self.results[b, a] = dot([1, *bends], [entry, *softnesses])
        trace = sum(self.results[a, a] for a in range(self.count))
        self.margins.append(trace - scale * CANCELLATION)


def _linear_forms(root: Splitting, lam: list[Operand]) -> list[Operand]:
    pairs = zip(root.slopes.tolist(), root.offset.tolist(), strict=True)
    return [dot(slopes, lam) + offset for slopes, offset in pairs]
