"""The series of a system's solution that leaves a corner of its box, as two phases do at T_c.

The equations are degenerate there. In the variables x = corner + s y, with t a power of s, their
lowest orders in s make a regular system for y. By the implicit function theorem, a simple solution
of that goes on as a power series in s.
"""

import itertools
from collections.abc import Sequence

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import terms_below
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.calculus.term_shapes import NoRule
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.budget import GiveUp, suggestion
from gibbsym.symbolic.core.traversal import INFINITIES, OPERATIONS, holds, is_undefined, substitute
from gibbsym.symbolic.roots.root import Root

#: The solution may leave as t to the power 1/n, for these n.
INDICES = (2, 1, 3)
#: The powers of s that may cancel in an equation.
MAX_LOST = 5

#: The coefficient of each power of s, as a polynomial in the y.
_Series = list[sp.Expr]


def from_a_corner(root: Root, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Return the series as t → 0⁺ of a solution that tends to a corner of its box."""
    equations, unknowns = root.equations, root.unknowns
    if root.free_symbols != {t} or root.brackets.has(t) or holds(equations, OPERATIONS):
        raise NoRule
    for sides in itertools.product((1, -1), repeat=len(unknowns)):
        corner = [ends[side < 0] for ends, side in zip(root.brackets, sides, strict=True)]
        point = {t: sp.S.Zero, **dict(zip(unknowns, corner, strict=True))}
        if not set(corner) & set(INFINITIES) and _is_a_smooth_zero(equations, point, work):
            return _expanded(root, t, corner, sides, length, work)
    raise NoRule


def _is_a_smooth_zero(
    equations: sp.Tuple, point: dict[sp.Symbol, sp.Expr], work: ProofContext
) -> bool:
    there, breaks = (substitute(part, point) for part in (equations, sp.Tuple(*guards(equations))))
    if is_undefined(sp.Tuple(there, breaks)):
        return False
    return all(work.proved_sign(x).is_strict for x in breaks) and all(map(work.is_zero, there))


def _expanded(
    root: Root,
    t: sp.Symbol,
    corner: list[sp.Expr],
    sides: Sequence[int],
    length: int,
    work: ProofContext,
) -> sp.Expr:
    s, y = sp.Dummy("s", positive=True), [sp.Dummy(x.name, real=True) for x in root.unknowns]
    moved = {x: c + s * step for x, c, step in zip(root.unknowns, corner, y, strict=True)}
    for index in INDICES:
        count = length + 1
        rows = [
            _taylor(substitute(e, moved | {t: s**index}), s, count + MAX_LOST, work)
            for e in root.equations
        ]
        rows = _independent(rows, y)
        if min(map(len, rows)) >= count and (start := _simple_solution(rows, y, sides, work)):
            terms = _order_by_order(rows, y, start, s, count)[root.index]
            work.rules.append("the implicit function theorem, after a change of scale")
            total = corner[root.index] + sp.expand(s * terms) + Bounded() * s ** (count + 1)
            return substitute(total, {s: t ** sp.Rational(1, index)})
    raise GiveUp("no branch leaves the corner of the box")


def _taylor(expr: sp.Expr, s: sp.Symbol, order: int, work: ProofContext) -> _Series:
    terms = dict(terms_below(expr, s, sp.Integer(order), work.aside()))
    return [sp.expand(terms.get(sp.Integer(n), 0)) for n in range(order)]


def _independent(rows: list[_Series], y: list[sp.Symbol]) -> list[_Series]:
    """Divide out powers of s, and subtract equations until none starts as another does.

    At coexistence, the pressures and the chemical potentials agree in their lowest order.
    """
    done: list[_Series] = []
    for row in rows:
        while row:
            ratios = ((other, sp.cancel(row[0] / other[0])) for other in done)
            alike = [(other, ratio) for other, ratio in ratios if not ratio.has(*y)]
            if row[0] != 0 and not alike:
                break
            if row[0] != 0:
                other, ratio = alike[0]
                row = [sp.expand(a - ratio * b) for a, b in zip(row, other, strict=False)]
            row = row[1:]
        if not row:
            return [[]]
        done.append(row)
    return done


def _simple_solution(
    rows: list[_Series], y: list[sp.Symbol], sides: Sequence[int], work: ProofContext
) -> list[sp.Expr] | None:
    """Return a solution of the lowest order that points into the box, with a regular Jacobian."""
    lowest = sp.Matrix([row[0] for row in rows])
    # A factor such as y₁ − y₂ belongs to the trivial solution, and has one sign inside the box.
    inside = work
    for x, side in zip(y, sides, strict=True):
        inside = inside.within(x, *((sp.S.Zero, sp.oo) if side > 0 else (-sp.oo, sp.S.Zero)))
    factors = ([f for f, _ in sp.factor_list(e)[1]] for e in lowest)
    rest = [sp.Mul(*(f for f in own if not inside.proved_sign(f).is_strict)) for own in factors]
    for values in suggestion(lambda: sp.solve(rest, y, dict=True)):
        point = [values.get(x, x) for x in y]
        if not sp.Tuple(*point).free_symbols:
            checks = [side * x for side, x in zip(sides, point, strict=True)]
            checks.append(lowest.jacobian(y).det().subs(values) ** 2)
            is_regular = all(work.proved_sign(x).direction > 0 for x in checks)
            if is_regular and all(map(work.is_zero, lowest.subs(values))):
                return point
    return None


def _order_by_order(
    rows: list[_Series], y: list[sp.Symbol], start: list[sp.Expr], s: sp.Symbol, count: int
) -> list[sp.Expr]:
    """Return y up to an error of O(s^count). Each order follows from one linear system."""
    lowest = sp.Matrix([row[0] for row in rows])
    inverse = lowest.jacobian(y).subs(dict(zip(y, start, strict=True))).inv()
    found = sp.Matrix(start)
    for order in range(1, count):
        there = dict(zip(y, found, strict=True))
        totals = (sp.Add(*(c * s**n for n, c in enumerate(row[: order + 1]))) for row in rows)
        misses = sp.Matrix([_coefficient(total, there, s, order) for total in totals])
        found -= (inverse * misses).applyfunc(sp.radsimp) * s**order
    return list(found)


def _coefficient(
    polynomial: sp.Expr, series: dict[sp.Symbol, sp.Expr], s: sp.Symbol, order: int
) -> sp.Expr:
    """Return the coefficient of s^order, once series in s are put into a polynomial."""
    parts = [sp.Poly(value, s, extension=True) for value in series.values()]
    total = sp.S.Zero
    for (own, *powers), c in sp.Poly(polynomial, s, *series).terms():
        product = sp.prod(part**n for part, n in zip(parts, powers, strict=True))
        total += c * product.coeff_monomial(s ** (order - own))
    return sp.expand(total)
