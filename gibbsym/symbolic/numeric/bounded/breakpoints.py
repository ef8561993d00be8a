"""The places at which an integrand may have a kink, an edge or a narrow peak.

These are where an exponent, or the argument of a step, vanishes or is at an extreme. They are
solved for if that is a polynomial, and else found by a scan. A product such as pⁿ/n! peaks where
none of its factors does, so the zeros of its rate of growth count too.
"""

from contextlib import suppress
from itertools import chain, islice, product

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.balls.enclosure import LOW_EFFORT, NO_VALUE, Enclosure
from gibbsym.symbolic.balls.integrand import polynomial_zeros
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.function_table import TABLE, lookup
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import BINDERS, nodes
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.numeric.bounded.code_protocol import BoundedCode, Compiler, rows_of

#: Zeros of a polynomial are found numerically up to this degree.
MAX_DEGREE = 12
#: The nodes of a scan: shares of a finite range, and distances from the end of an infinite one.
SHARES, DISTANCES = np.linspace(0.004, 0.996, 33), np.geomspace(1e-3, 1e5, 81)
#: An exponent that changes by less than this between two nodes hides nothing there.
STEEP = 2
#: A point with more features of one argument is left to ball arithmetic.
MAX_FOUND, BISECTIONS = 6, 52
#: A body is multiplied out into at most this many products, to find their peaks.
MAX_PRODUCTS = 16
#: Where floats overflow, a body is looked at here in balls, to see whether it has died out.
FAR = 10**9

_EXPONENTIAL = (sp.exp, sp.cosh, sp.sinh, sp.tanh, sp.coth, sp.sech, sp.csch, sp.erf, sp.erfc)


class Features:
    """Locates the kinks, edges and narrow peaks of an integrand or a summand, in floats."""

    def __init__(
        self, body: sp.Expr, x: sp.Symbol, inputs: list[sp.Symbol], compiler: Compiler
    ) -> None:
        parts = [
            node for node in nodes([body], BINDERS) if isinstance(node, sp.Expr) and node.has(x)
        ]
        exponents = [call.args[0] for call in parts if isinstance(call, _EXPONENTIAL)]
        exponents += [power.exp * sp.log(power.base) for power in parts if _is_steep_power(power)]
        steps = [g for call in parts if _is_step(call) for g in guards(call)]
        steps += [sp.Add(*rates) for rates in _growth_rates(body, x) if len(rates) > 1]
        places = [sp.nan]
        self._polynomials: list[BoundedCode] = []  # each gives the coefficients of one
        self._scanned: list[
            tuple[BoundedCode, BoundedCode, float]
        ] = []  # value, slope, least rise that counts
        for argument in dict.fromkeys(u for u in (*exponents, *steps, *guards(body)) if u.has(x)):
            polynomials = _polynomials(argument, x)
            for polynomial in polynomials:
                places += polynomial_zeros(polynomial.as_expr(), x)
                if polynomial.degree() > 2:
                    self._polynomials.append(compiler(inputs, polynomial.all_coeffs()))
            if not argument.is_polynomial(x) and argument in (*exponents, *steps):
                value = compiler([x, *inputs], [argument])
                slope = compiler([x, *inputs], [derivative(argument, x)])
                self._scanned.append((value, slope, 0 if argument in steps else STEEP))
        self._places = compiler(inputs, [p for p in dict.fromkeys(places) if not p.has(sp.I)])

    def __call__(self, low: Array, high: Array, columns: list[Array]) -> tuple[list[Array], Array]:
        """Return rows of such places in (low, high), and a mask of the points with too many.

        A row has one entry for each point of the parameters, `columns`. NaN stands for no place.
        """
        found, is_crowded = list(rows_of(self._places, columns)), np.zeros(len(low), bool)
        for code in self._polynomials:
            found += list(_real_roots(rows_of(code, columns)))
        grid = _grid(low, high) if self._scanned else low
        for value, slope, steep in self._scanned:
            heights = np.broadcast_arrays(value.plain(grid, *columns)[0], grid, low)[0]
            rises = np.diff(heights, axis=0)
            is_steep = abs(rises) > steep
            crossings = (heights[1:] * heights[:-1] < 0) & is_steep
            turns = (rises[1:] * rises[:-1] < 0) & (is_steep[1:] | is_steep[:-1])
            for code, events, width in ((value, crossings, 1), (slope, turns, 2)):
                if events.any():
                    is_crowded |= events.sum(0) > MAX_FOUND
                    found += _bisected(
                        code, np.broadcast_to(grid, heights.shape), events, width, columns
                    )
        return [row for row in found if ((low < row) & (row < high)).any()], is_crowded


def _is_steep_power(node: sp.Expr) -> bool:
    return bool(node.is_Pow and not (node.exp.is_Rational and abs(node.exp) <= MAX_DEGREE))


def _growth_rates(expr: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, ...]]:
    """Multiply out, and return for each product the rough d ln|f|/dx of each steep factor f."""
    if not expr.has(x):
        return [()]
    if expr.is_Add or expr.is_Mul:
        parts = [_growth_rates(part, x) for part in expr.args]
        found = chain(*parts) if expr.is_Add else (sum(row, ()) for row in product(*parts))
        return list(dict.fromkeys(islice(found, MAX_PRODUCTS)))
    if isinstance(expr, sp.exp):
        return [(derivative(expr.args[0], x),)]
    if isinstance(expr, sp.gamma):  # by Stirling's formula
        return [(derivative(expr.args[0], x) * sp.log(expr.args[0]),)]
    if isinstance(expr, sp.factorial | sp.binomial | sp.beta):
        return _growth_rates(TABLE[type(expr)].definition(*expr.args), x)  # type: ignore[misc]
    if expr.is_Pow and expr.exp.has(x):
        return [(derivative(expr.exp * sp.log(expr.base**2) / 2, x),)]
    if expr.is_Pow and (expr.exp.is_positive or not expr.base.is_Add):
        return [tuple(expr.exp * rate for rate in row) for row in _growth_rates(expr.base, x)]
    return [()]


def _is_step(node: sp.Expr) -> bool:
    entry = lookup(node)
    return isinstance(node, sp.Piecewise) or bool(entry and entry.breaks)


def _polynomials(argument: sp.Expr, x: sp.Symbol) -> list[sp.Poly]:
    """Return the polynomials among an argument and its factors, each with its derivative."""
    factors = [f.base if f.is_Pow else f for f in sp.Mul.make_args(argument) if f.has(x)]
    whole = [argument] if len(factors) > 1 else []
    plain = (f for f in (*factors, *whole) if f.is_polynomial(x) and sp.degree(f, x) <= MAX_DEGREE)
    return [p for f in plain for p in (sp.Poly(f, x), sp.Poly(f, x).diff(x)) if p.degree() > 0]


def _real_roots(coefficients: Array) -> Array:
    """Return the zeros that are real or nearly so, as eigenvalues of the companion matrix."""
    degree = len(coefficients) - 1
    companion = np.tile(np.eye(degree, k=-1), (coefficients.shape[1], 1, 1))
    monic = (coefficients[1:] / coefficients[0]).astype(float)  # a long double may overflow here
    companion[:, 0] = np.nan_to_num(-monic.T, posinf=0, neginf=0)
    roots = np.linalg.eigvals(companion).T
    return np.sort(np.where(abs(roots.imag) <= abs(roots.real) / 10, roots.real, np.nan), axis=0)


def _grid(low: Array, high: Array) -> Array:
    """Return rising nodes, with one column if all points have the same range."""
    if (low == low[0]).all() and (high == high[0]).all():
        low, high = low[:1], high[:1]
    if np.isfinite(high - low).all():
        return low + (high - low) * SHARES[:, None]
    origin = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0))
    both_ways = np.concatenate([-DISTANCES[::-1] if np.isinf(low).any() else [], DISTANCES])
    return np.clip(origin + both_ways[:, None], low, high).astype(low.dtype)


def _bisected(
    code: BoundedCode, grid: Array, events: Array, width: int, columns: list[Array]
) -> list[Array]:
    """Locate by bisection the change of sign in each stretch of the grid that `events` marks.

    A stretch is `width` steps of the grid long.
    """
    order = np.argsort(~events, axis=0, kind="stable")[: min(events.sum(0).max(), MAX_FOUND)]
    a, b = (np.take_along_axis(grid, order + step, 0) for step in (0, width))
    first = np.sign(code.plain(a, *columns)[0])
    for _ in range(BISECTIONS):
        middle = (a + b) / 2
        is_before = np.sign(code.plain(middle, *columns)[0]) == first
        a, b = np.where(is_before, middle, a), np.where(is_before, b, middle)
    return list(np.where(np.take_along_axis(events, order, 0), a, np.nan))


def dies_out(
    body: sp.Expr, x: sp.Symbol, side: int, inputs: list[sp.Symbol], columns: list[Array]
) -> bool:
    """Is the body negligible at a huge x of the sign `side`, where floats may give 0·∞?

    It is evaluated in balls, at the points where some parameter is least or greatest.
    """
    extremes = {int(pick(column)) for column in columns for pick in (np.argmin, np.argmax)}
    with working_precision(64), suppress(*NO_VALUE, ValueError):
        for i in extremes:
            point = {y: exact(float(column[i])) for y, column in zip(inputs, columns, strict=True)}
            far_out = Enclosure(point | {x: sp.Integer(side * FAR)}, LOW_EFFORT)
            if not abs(far_out.value(body)) < 1 / FAR:
                return False
        return True
    return False
