"""Symbolic differentiation in real variables, with each repeated subexpression done once."""

from collections.abc import Sequence

import sympy as sp

from gibbsym.symbolic.balls.enclosure import Enclosed
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.complex_parts import PROJECTIONS, is_complex
from gibbsym.symbolic.core.function_table import JUMPS, lookup
from gibbsym.symbolic.core.traversal import is_abstract, nodes, rebuilt, substitute, unnested

ZERO = sp.S.Zero
#: These have different finite limits at +∞ and −∞.
_LEVEL_OFF = (sp.atan, sp.tanh, sp.coth, sp.erf, sp.erfc)


class Differentiator:
    """Differentiates expressions by real symbols, and caches the derivative of each subexpression.

    What has no rule, such as a jump or a function that is not in the table, stays a `Derivative`.
    Sums and integrals are differentiated under the sign. `calculus` proves that this is allowed.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[sp.Basic, sp.Symbol], sp.Expr] = {}

    def __call__(self, expr: sp.Expr, *symbols: sp.Symbol) -> sp.Expr:
        for symbol in symbols:
            if expr.is_Atom:
                expr = sp.S.One if expr == symbol else ZERO
                continue
            key = (expr, symbol)
            if key not in self._known:
                self._known[key] = self._derive(expr, symbol)
            expr = self._known[key]
        return expr

    def jacobian(self, entries: Sequence[sp.Expr], symbols: Sequence[sp.Symbol]) -> sp.Matrix:
        """Return the matrix of the derivatives of each entry by each symbol."""
        return sp.Matrix(len(entries), len(symbols), lambda i, j: self(entries[i], symbols[j]))

    def _derive(self, expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
        args = expr.args
        if expr.is_Add:
            return sp.Add(*(self(term, x) for term in args))
        if expr.is_Mul:
            slopes = [(i, self(factor, x)) for i, factor in enumerate(args)]
            return sp.Add(*(sp.Mul(*args[:i], d, *args[i + 1 :]) for i, d in slopes if d != 0))
        if expr.is_Pow:
            base, exponent = args
            inner, outer = self(base, x), self(exponent, x)
            if outer == 0:
                return ZERO if inner == 0 else sp.Mul(exponent, inner, base ** (exponent - 1))
            return expr * (outer * sp.log(base) + exponent * inner / base)
        if isinstance(expr, sp.log):
            return sp.Add(*(self._log_slope(factor, x) for factor in sp.Mul.make_args(args[0])))
        entry = lookup(expr)
        if entry and entry.derivative and all(self(p, x) == 0 for p in entry.parameters(expr)):
            inner = self(entry.argument(expr), x)
            if inner == 0:
                return ZERO
            if not (entry.breaks and is_complex(expr)):
                return inner * entry.derivative(*args)
        return self._unusual(expr, x) if x in expr.free_symbols else ZERO

    def _log_slope(self, factor: sp.Expr, x: sp.Symbol) -> sp.Expr:
        """Return the derivative of ln(factor) by x."""
        if isinstance(factor, sp.exp):
            return self(factor.args[0], x)
        if factor.is_Pow and self(factor.exp, x) == 0:
            return factor.exp * self._log_slope(factor.base, x)
        slope = self(factor, x)
        return ZERO if slope == 0 else slope / factor

    def _unusual(self, expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
        if isinstance(expr, sp.Max | sp.Min):
            first, rest = expr.args[0], expr.func(*expr.args[1:])
            gap = sp.Abs(first - rest, evaluate=False) * (1 if isinstance(expr, sp.Max) else -1)
            return self((first + rest + gap) / 2, x)
        if isinstance(expr, sp.acot | sp.atan2) and not is_complex(expr):
            up, along = (sp.S.One, *expr.args) if isinstance(expr, sp.acot) else expr.args
            return (along * self(up, x) - up * self(along, x)) / (up**2 + along**2)
        if isinstance(expr, sp.Piecewise) and all(_is_fixed(pair.cond, x) for pair in expr.args):
            return rebuilt(expr, [pair.func(self(pair.expr, x), pair.cond) for pair in expr.args])
        if isinstance(expr, PROJECTIONS[:3]):
            return expr.func(self(expr.args[0], x), evaluate=False)
        if isinstance(expr, sp.Integral | sp.Sum):
            return self._under_the_sign(expr, x)
        if (entry := lookup(expr)) and entry.definition and not entry.derivative:
            return self(entry.definition(*expr.args), x)
        if is_abstract(expr) or isinstance(expr, Enclosed):
            return expr.diff(x)  # the chain rule, or a rule of our own class
        return sp.Derivative(expr, x)

    def _under_the_sign(self, expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
        """Differentiate a sum term by term, or an integral by Leibniz's rule."""
        body, limits = unnested(expr)
        if len(limits) != 3:
            return body if limits[0] == x and len(limits) == 1 else sp.Derivative(expr, x)
        index, low, high = limits
        ends = [(end, side) for end, side in ((high, 1), (low, -1)) if x in end.free_symbols]
        moving_jump = any(_may_jump(node, x, index) for node in nodes([body]))
        if (index != x and moving_jump) or (ends and isinstance(expr, sp.Sum)):
            return sp.Derivative(expr, x)
        inner = ZERO if index == x else self(body, x)
        total = ZERO if inner == 0 else expr.func(inner, limits)
        for end, side in ends:
            total += side * self(end, x) * substitute(body, {index: end})
        return total


def _is_fixed(condition: sp.Basic, x: sp.Symbol) -> bool:
    """Does a condition stay as it is while x moves? One on the phase does, but for transitions."""
    is_on_a_phase = condition.is_Relational and getattr(condition.lhs, "is_step", False)
    return is_on_a_phase or not condition.has(x)


def _may_jump(node: sp.Basic, x: sp.Symbol, index: sp.Symbol) -> bool:
    """May this part of an integrand jump at a place that moves with x? That would add a δ term."""
    if isinstance(node, JUMPS):
        return any(guard.has(x) for guard in guards(node))
    zeros = []
    if node.is_Pow and isinstance(node.base, sp.Abs) and node.exp.is_negative:
        zeros = [node.base.args[0]]  # as in y/|y|, which is the slope of |y|
    elif isinstance(node, _LEVEL_OFF):  # as in arctan(1/y)
        zeros = [part.base for part in nodes(node.args) if part.is_Pow and part.exp.is_negative]
    elif isinstance(node, sp.acot) or (isinstance(node, sp.atan2) and not node.args[1].is_positive):
        zeros = [node.args[0]]
    return any(y.has(x) and y.has(index) and not y.is_nonzero for y in zeros)


def derivative(expr: sp.Expr, *symbols: sp.Symbol) -> sp.Expr:
    """Differentiate by each symbol in turn."""
    return Differentiator()(expr, *symbols)
