"""Brillouin-zone averages for free particles on a lattice, on a grid of momenta that is refined.

For a smooth periodic function, the error of a uniform grid falls exponentially with its length. But
two coarse grids can agree because both miss a small Fermi sea, or the soft modes of a gapless band.
So a grid is accepted only if a bound on the bands' slope shows that no such feature lies between
its points, and if the entropy, to which every thermal excitation adds, has converged in relative
terms.
"""

from collections.abc import Callable, Sequence

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import ConvergenceError
from gibbsym.gibbs.numeric.family import TINY, Family, Product
from gibbsym.gibbs.numeric.large.modes import MAX_ENTRIES, Modes
from gibbsym.gibbs.spectrum.quadratic_form import Fields, QuadraticForm
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.operator import Operator

MAX_MOMENTA = 2**21
FIRST_GRID = 8  # momenta along each axis, times the longest hop
#: Two grids must agree to these shares, in a result and in the entropy. The finer is far better.
SETTLED, SETTLED_ENTROPY = 1e-10, 1e-8
#: The rounding of a result, as a share of the size of its terms, for one that vanishes by symmetry.
ROUNDING = 1e-14
#: A Fermi edge is seen if βε changes by no more than this within half a step along each axis.
THERMAL_STEP = 2 * np.pi

#: Takes the modes of one grid and some points, and returns results with the points last.
Reading = Callable[[Modes, Array], list[Array]]


class OverZone(Family):
    """The family of quadratic observables on an infinite lattice, with results per unit cell.

    `doubled` keeps the full Nambu matrix, as `expect` needs. `reach` is a distance in cells that
    the first grid must resolve, if it exceeds the longest hop.
    """

    width = 1

    def __init__(
        self, forms: Sequence[QuadraticForm], doubled: bool = False, reach: int = 1
    ) -> None:
        self.size, self._forms, self._doubled = len(forms), forms, doubled
        hops = (abs(n) for form in forms for offset, _, _ in form.matrix for n in offset)
        self._first = FIRST_GRID * max(reach, *hops, 1)
        entries = ([*form.matrix.values(), form.constant] for form in forms)
        self._sizes = np.array([max(abs(machine_number(c)) for c in own) for own in entries])
        self._slopes = np.array(list(map(_slope, forms)))
        self._grids: dict[int, Modes] = {}

    def _on_grid(self, length: int) -> Modes:
        axes = self._forms[0].axes
        if length not in self._grids:
            entries = self.size * length**axes * self._forms[0].size ** 2
            if length**axes > MAX_MOMENTA or entries > MAX_ENTRIES:
                raise ConvergenceError(
                    "the sum over the Brillouin zone does not settle: the temperature is too low, "
                    "or a boson is gapless; pass the closed form to gs.lambdify instead"
                )
            steps = np.indices((length,) * axes).reshape(axes, -1).T
            momenta = (2 * steps + 1) * np.pi / length
            self._grids[length] = Modes(self._forms, momenta, doubled=self._doubled)
        return self._grids[length]

    def _sight(self, length: int, lam: Array) -> tuple[Array, Array]:
        """Return the entropy on a grid, and for each λ whether that grid resolves all low modes."""
        modes = self._on_grid(length)
        found = [modes.entropy_and_gap(lam[:, chunk]) for chunk in modes.chunks(lam.shape[1])]
        entropy, gap = np.concatenate(found, axis=1)
        dip = self._slopes @ abs(lam) * np.pi / length
        if modes.has_squeezing:  # the bands may be far steeper than M, but they halve only with it
            least = [modes.least_eigenvalue(lam[:, chunk]) for chunk in modes.chunks(len(dip))]
            return entropy, dip <= np.concatenate(least) / 2
        return entropy, (dip <= THERMAL_STEP * self._forms[0].axes) | (dip <= gap / 2)

    def _settled(self, read: Reading, lam: Array, sizes: Sequence[Array | float]) -> list[Array]:
        """Evaluate `read` on ever finer grids until it converges at each λ; return its results.

        `sizes` gives the scale of each result's terms, below whose rounding a change is ignored.
        """
        length, waiting = self._first, np.arange(lam.shape[1])
        found, (entropy, _) = read(self._on_grid(length), lam), self._sight(length, lam)
        floors = [ROUNDING * np.broadcast_to(size, len(waiting)) for size in sizes]
        while len(waiting):
            # A factor near 3/2 does not repeat the last grid's error, as a multiple of it could.
            length = length * 3 // 2 + 1
            finer, is_settled = self._sight(length, lam[:, waiting])
            is_settled &= abs(finer - entropy[waiting]) <= SETTLED_ENTROPY * finer + TINY
            entropy[waiting] = finer
            readings = read(self._on_grid(length), lam[:, waiting])
            for result, finer, floor in zip(found, readings, floors, strict=False):
                axes = tuple(range(finer.ndim - 1))
                change = abs(finer - result[..., waiting]).max(axes)
                is_settled &= change <= SETTLED * abs(finer).max(axes) + floor[waiting]
                result[..., waiting] = finer
            waiting = waiting[~is_settled]
        return found

    def moments(self, lam: Array, order: int) -> list[Array]:
        sizes = [self._sizes @ abs(lam), self._sizes.max(), self._sizes.max() ** 2]
        return self._settled(lambda modes, own: Product.of(modes).moments(own, order), lam, sizes)

    def entropy(self, lam: Array) -> Array:
        return self._settled(lambda modes, own: [Product.of(modes).entropy(own)], lam, [TINY])[0]

    def variance(self, lam: Array) -> Array:
        return self._settled(lambda modes, own: [Product.of(modes).variance(own)], lam, [TINY])[0]

    def expect(self, probe: Operator, fields: Fields, lam: Array) -> Array:
        """Return the mean of any operator by Wick's theorem. The family must be `doubled`."""
        size = sum(abs(machine_number(c)) for c in probe.terms.values())
        return self._settled(lambda modes, own: [modes.expect(probe, fields, own)], lam, [size])[0]


def _slope(form: QuadraticForm) -> float:
    """Return a bound on the group velocity: the change of a band per unit step in every kᵢ."""
    rows = np.zeros(form.size)
    for (offset, row, _), c in form.matrix.items():
        rows[row] += abs(machine_number(c)) * sum(map(abs, offset))
    return rows.max()
