"""The length of a shortest geodesic, by minimising the energy ∫ ẋ·g·ẋ ds over polynomial curves.

A curve of least energy is a geodesic at constant speed. The coordinates are first stretched onto
the whole line, so that no curve can leave the domain. The degree is doubled until the length has
settled; being stationary, it has twice the digits of the curve.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import sympy as sp
from numpy.polynomial import legendre

from gibbsym.aliases import Array
from gibbsym.errors import ConvergenceError, GibbsymError
from gibbsym.symbolic.core.function_table import Interval
from gibbsym.symbolic.core.traversal import INFINITIES, substitute
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.domain import Point
from gibbsym.symbolic.numeric.bounded.bounded_code import FloatCode
from gibbsym.symbolic.numeric.bounded.code_protocol import rows_of
from gibbsym.symbolic.numeric.lambdify import lambdify

DEGREES = (8, 16, 32, 64, 128, 256)
#: The length has settled if it changes by less than this share.
SETTLED = 1e-10
#: Newton's method takes at most so many steps, and halves each at most so often.
MAX_STEPS, MAX_HALVINGS = 60, 30
#: Besides the straight line, a search starts from curves that bulge by this share of its length.
BULGE = 0.5
#: A curvature of the energy counts as at least this share of the largest.
FLAT = 1e-13


class Geodesics:
    """Finds geodesics of one metric, which has no other symbols than its coordinates."""

    def __init__(
        self,
        metric: sp.MatrixBase,
        coordinates: Sequence[sp.Symbol],
        ranges: Mapping[sp.Symbol, Interval],
    ) -> None:
        u = [sp.Dummy(x.name, real=True) for x in coordinates]
        v = [sp.Dummy(f"{x.name}_dot", real=True) for x in coordinates]
        place: Point = {}
        for x, ends in reversed(list(ranges.items())):
            low, high = (substitute(end, place) for end in ends)
            place[x] = _from_the_line(u[coordinates.index(x)], low, high)
        self._to_the_line = sp.Tuple(*(_to_the_line(x, *ranges[x]) for x in coordinates))
        derive = Differentiator()
        velocity = derive.jacobian([place[x] for x in coordinates], u) * sp.Matrix(v)
        square = (velocity.T * substitute(metric, place) * velocity)[0]
        slopes = [derive(square, y) for y in (*u, *v)]
        self._square = FloatCode([*u, *v], [square])
        self._slopes = FloatCode([*u, *v], [*slopes, *derive.jacobian(slopes, [*u, *v])])
        self._certified = lambdify([*u, *v], square)

    def distance(self, a: Point, b: Point) -> float:
        """Return the least length that a search from several curves finds."""
        start, end = (substitute(self._to_the_line, x) for x in (a, b))
        line = np.array([start, [y - x for x, y in zip(start, end, strict=True)]], float)
        if not line[1].any():
            return 0.0
        with np.errstate(all="ignore"):
            curves = _Curves(line, DEGREES[0])
            found = [self._relaxed(curves, bulge) for bulge in _bulges(line[1], DEGREES[0])]
            shape = min(found, key=lambda shape: self._energy(curves, shape))
            if not np.isfinite(self._energy(curves, shape)):
                raise GibbsymError("the metric is not positive on the way between these points")
            length = np.inf
            for degree in DEGREES[1:]:
                curves = _Curves(line, degree)
                shape = self._relaxed(curves, np.pad(shape, [(0, 0), (0, degree - shape.shape[1])]))
                squares = self._certified(*curves.phase(shape))
                before, length = length, float(curves.weights @ np.sqrt(squares))
                # The energy is the square of the length only if the speed is constant.
                if (
                    max(abs(before / length - 1), curves.weights @ squares / length**2 - 1)
                    < SETTLED
                ):
                    return length
        raise ConvergenceError(
            "no shortest geodesic was found inside the domain: it may run into an edge, a seam or "
            "a singularity of these coordinates; choose others, or take `length` of a curve"
        )

    def _energy(self, curves: "_Curves", shape: Array) -> float:
        (squares,) = rows_of(self._square, list(curves.phase(shape)))
        return float(curves.weights @ squares) if (squares > 0).all() else np.inf

    def _relaxed(self, curves: "_Curves", shape: Array) -> Array:
        """Lower the energy by Newton's method. Where it curves downward, the step is reversed."""
        energy = self._energy(curves, shape)
        for _ in range(MAX_STEPS if energy < np.inf else 0):
            gradient, hessian = curves.derivatives(rows_of(self._slopes, list(curves.phase(shape))))
            if not np.isfinite(hessian).all():
                break
            scale = 1 / np.sqrt(abs(hessian.diagonal()))
            bends, axes = np.linalg.eigh(hessian * np.outer(scale, scale))
            along = (gradient * scale) @ axes / np.maximum(abs(bends), FLAT * bends[-1])
            step = scale * (axes @ along)
            if gradient @ step < SETTLED**1.5 * energy:
                break
            trials = (shape - step.reshape(shape.shape) / 2**n for n in range(MAX_HALVINGS))
            lower = ((x, own) for x in trials if (own := self._energy(curves, x)) < energy)
            if (better := next(lower, None)) is None:
                break
            shape, energy = better
        return shape


class _Curves:
    """Curves between two points, at Gauss's nodes in 0 < s < 1.

    A shape holds, for each coordinate, the Legendre coefficients of what it adds to the velocity.
    """

    def __init__(self, line: Array, degree: int) -> None:
        nodes, weights = legendre.leggauss(2 * degree)
        self.weights, start, step = weights / 2, *line[:, :, None]
        self._straight = np.array([start + step * (nodes + 1) / 2, step + 0 * nodes])
        rates = np.eye(degree + 1)[:, 1:]  # each has the mean 0, and so leaves the ends in place
        moves = legendre.legint(rates, lbnd=-1, scl=0.5)
        self._basis = np.array([legendre.legval(nodes, moves), legendre.legval(nodes, rates)])

    def phase(self, shape: Array) -> Array:
        """Return a row of values for each coordinate, and then one for each velocity."""
        return np.concatenate(self._straight + shape @ self._basis)

    def derivatives(self, rows: Array) -> tuple[Array, Array]:
        """Return the gradient and the Hessian of the energy, from those of ẋ·g·ẋ at the nodes."""
        size, degree = len(self._straight[0]), self._basis.shape[1]
        first, second = np.split(rows * self.weights, [2 * size])
        first, second = first.reshape(2, size, -1), second.reshape(2, size, 2, size, -1)
        gradient = np.einsum("pan,pkn->ak", first, self._basis)
        halfway = np.einsum("paqbn,pkn->akbqn", second, self._basis)
        hessian = np.tensordot(halfway, self._basis, ([3, 4], [0, 2]))
        return gradient.ravel(), hessian.reshape(size * degree, -1)


def _bulges(step: Array, degree: int) -> Iterator[Array]:
    """Yield the shape of the straight line, and two with a bulge along each coordinate."""
    yield np.zeros((len(step), degree))
    for direction in (*np.eye(len(step)), *-np.eye(len(step))):
        yield np.outer(direction, np.eye(degree)[0]) * 4 * BULGE * min(np.linalg.norm(step), 2)


def _from_the_line(u: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if low in INFINITIES:
        return u if high in INFINITIES else high - sp.exp(-u)
    return low + sp.exp(u) if high in INFINITIES else low + (high - low) / (1 + sp.exp(-u))


def _to_the_line(x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if low in INFINITIES and high in INFINITIES:
        return x
    above, below = (0 if gap.has(sp.oo) else sp.log(gap) for gap in (x - low, high - x))
    return above - below
