"""Real and imaginary parts."""

import sympy as sp

from gibbsym.exact.trees import nodes


def real_and_imaginary(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Split an expression whose symbols are real."""
    if sp.I not in nodes([expr]):
        return expr, sp.S.Zero
    if expr is sp.I:
        return sp.S.Zero, sp.S.One
    if expr.is_Add:
        reals, imaginaries = zip(*map(real_and_imaginary, expr.args), strict=True)
        return sp.Add(*reals), sp.Add(*imaginaries)
    if expr.is_Mul:
        a, b = sp.S.One, sp.S.Zero
        for c, d in map(real_and_imaginary, expr.args):
            a, b = a * c - b * d, a * d + b * c
        return a, b
    real = {symbol: sp.Dummy(real=True) for symbol in expr.free_symbols if not symbol.is_real}
    back = {dummy: symbol for symbol, dummy in real.items()}
    a, b = expr.xreplace(real).as_real_imag()
    return a.xreplace(back), b.xreplace(back)
