"""What an instance gets by solving: a root of a premise, and the spectrum of an operator."""

import sympy as sp
from flint import acb, acb_mat, arb, ctx

from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.instances import matrices
from gibbsym.manuscript.instances.concrete import Concrete
from gibbsym.manuscript.instances.spaces import identity
from gibbsym.manuscript.notation.nodes import Component, Eigen, RootOfPremise
from gibbsym.manuscript.semantics.ball_matrices import Value, adjoint, entries_of, whole
from gibbsym.manuscript.semantics.instance import NO_VALUE

_STARTS = (1, 2, 4, 0.25)  # multiples of the random value of the unknown
_MAX_ITERATIONS = 40
_PROGRESS, _MAX_IDLE = 0.9, 4  # the residual must shrink by this factor within so many steps
_TRIVIAL = 1e-12  # a root that is smaller, such as m = 0, tests nothing


def root_value(point: Concrete, node: RootOfPremise) -> Value:
    """Return a value of the unknown, a number or a matrix, for which the residual vanishes.

    A later call starts from the last root, so that a derivative stays on one branch.
    """
    unknown, roots = node.args[1], point.record.roots
    generic = point.free(unknown, []) * point.layout.draw.start
    starts = [roots[unknown.name]] if unknown.name in roots else [generic * x for x in _STARTS]
    for start in starts:
        try:
            root = _newton(point, node, start)
        except NO_VALUE:
            continue
        if _is_in_range(root, point.symbols[unknown.name].kind):
            roots[unknown.name] = root
            return root
    raise ArithmeticError("the premise has no solution here")


def _is_in_range(root: Value, kind: NameKind | None) -> bool:
    if not any(abs(x) > _TRIVIAL for x in entries_of(root)):
        return False
    if isinstance(root, acb_mat) or kind is NameKind.COMPLEX:
        return True
    return abs(root.imag) < _TRIVIAL and (root.real > 0 or kind is NameKind.REAL)


def _newton(point: Concrete, node: RootOfPremise, start: Value) -> Value:
    """Take Gauss-Newton steps. A slight damping picks the nearest of many solutions."""
    residual, unknown = node.args

    def shaped(values: list[acb]) -> Value:
        is_matrix = isinstance(start, acb_mat)
        return acb_mat(start.nrows(), start.ncols(), values) if is_matrix else values[0]

    def misses(values: list[acb]) -> list[acb]:
        return [x.mid() for x in entries_of(point.where({unknown.name: shaped(values)})(residual))]

    values, tiny = [x.mid() for x in entries_of(start)], arb(2) ** -(ctx.prec // 5)
    slopes, least, idle = None, arb("inf"), 0
    for _ in range(_MAX_ITERATIONS):
        miss = misses(values)
        if all(abs(x) < tiny**3.25 for x in miss):
            return shaped(values)
        size = max(abs(x).mid() for x in miss)
        least, idle = (size, 0) if size < least * _PROGRESS else (least, idle + 1)
        if idle > _MAX_IDLE:
            break
        if slopes is None or not all(abs(x) < tiny for x in miss):
            moved = (
                [x + tiny * (i == k) for i, x in enumerate(values)] for k in range(len(values))
            )
            slopes = (acb_mat(list(map(misses, moved))) - acb_mat([miss] * len(values))) / tiny
            slopes = slopes.transpose()
        normal = adjoint(slopes) * slopes + identity(len(values)) * tiny
        step = normal.solve(adjoint(slopes) * acb_mat([[x] for x in miss]), algorithm="approx")
        values = [(x - change).mid() for x, change in zip(values, step.entries(), strict=True)]
        if not all(x.is_finite() and abs(x) < 1 / _TRIVIAL for x in values):
            break
    raise ArithmeticError("Newton's method does not converge")


def eigen_value(point: Concrete, node: Eigen) -> Value:
    """Return an eigenvalue or an eigenvector. The index ∞ is the largest, and −∞ the least."""
    operator, index, kind = node.args
    matrix = point(operator)
    if not isinstance(matrix, acb_mat):
        raise TypeError("an operator is expected")
    point.budget.spend(matrix.nrows() ** 3)
    place = {sp.oo: -1, -sp.oo: 0}.get(index)
    place = point.place(point.number(index), matrix.nrows()) if place is None else place
    value, vector = matrices.eigenpair(matrix, place, (place, point.seed))
    return value if kind.name == NameKind.EIGENVALUES else vector


def component_value(point: Concrete, node: Component) -> Value:
    """Return a component of a vector, or an entry of a matrix."""
    indices = [point.number(index) for index in node.args[1:]]
    if len(indices) == 1:
        return point.along((whole(indices[0]) - 1) % 3)(node.body)
    matrix = point(node.body)
    if not isinstance(matrix, acb_mat):
        raise TypeError("a matrix is expected")
    return matrix[tuple(point.place(index, matrix.nrows()) for index in indices)]
