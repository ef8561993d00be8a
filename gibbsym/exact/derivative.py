"""Derivatives and sizes of expressions that share their parts."""

from collections.abc import Sequence

import sympy as sp

ZERO = sp.S.Zero


class Differentiator:
    """Differentiates in real symbols, each shared part once."""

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
            powers = [self._log_slope(factor, x) for factor in sp.Mul.make_args(args[0])]
            return sp.Add(*powers)
        if isinstance(expr, sp.Abs):
            return args[0] * self(args[0], x) / expr
        if expr.is_Function and len(args) == 1 and "fdiff" in vars(type(expr)):
            inner = self(args[0], x)
            return ZERO if inner == 0 else inner * expr.fdiff()
        return expr.diff(x)

    def _log_slope(self, factor: sp.Expr, x: sp.Symbol) -> sp.Expr:
        if isinstance(factor, sp.exp):
            return self(factor.args[0], x)
        if factor.is_Pow and self(factor.exp, x) == 0:
            return factor.exp * self._log_slope(factor.base, x)
        slope = self(factor, x)
        return ZERO if slope == 0 else slope / factor


def derivative(expr: sp.Expr, *symbols: sp.Symbol) -> sp.Expr:
    return Differentiator()(expr, *symbols)
