"""Simplification of symmetric functions of a cubic's roots, given in trigonometric form.

The roots hold cos(θ/3 + 2πk/3), with θ an arccosine. The triple-angle identity removes θ/3 from a
symmetric function of them, which leaves it rational in cos θ.
"""

import sympy as sp

from gibbsym.symbolic.algebra.compact.tidy import Tidier, tidy
from gibbsym.symbolic.algebra.rational_functions import Frac, Kind
from gibbsym.symbolic.core.traversal import nodes, shortest, substitute
from gibbsym.symbolic.domain import Domain


class _Trisecting(Tidier):
    """A `Tidier` that also reduces powers of y = cos(θ/3), by 4y³ − 3y = cos θ."""

    def __init__(self, domain: Domain, cosines: dict[sp.Expr, sp.Symbol]) -> None:
        self.cosines = cosines
        super().__init__(domain, steps=400_000)

    def restored(self, expr: sp.Expr) -> sp.Expr:
        """Put back each cos θ, for which a symbol has stood."""
        return substitute(expr, {symbol: angle.args[0] for angle, symbol in self.cosines.items()})

    def check(self, expr: sp.Expr, tidied: sp.Expr) -> None:
        super().check(expr, self.restored(tidied))

    def _convert(self, expr: sp.Expr) -> Frac:
        if not (isinstance(expr, sp.cos | sp.sin) and (found := _third(expr))):
            return super()._convert(expr)
        angle, rest = found
        whole = self.convert(self.cosines[angle]).num
        cos = self.generator(Kind.COS, sp.cos(angle / 3))
        self.relate(cos, 4 * cos.poly**3 - 3 * cos.poly - whole)
        sin = self.generator(Kind.SIN, sp.sin(angle / 3), 1 - cos.poly**2, 2)
        # f(u + v) = f(v) cos u + f′(v) sin u
        slope = -sp.sin(rest) if isinstance(expr, sp.cos) else sp.cos(rest)
        return self.convert(expr.func(rest)) * cos + self.convert(slope) * sin


def _third(wave: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """Return θ and v if the argument is θ/3 + v, for an arccosine θ and a multiple v of π."""
    argument = sp.expand_mul(wave.args[0], deep=False)
    for term in sp.Add.make_args(argument):
        if isinstance(3 * term, sp.acos) and ((argument - term) / sp.pi).is_Rational:
            return 3 * term, argument - term
    return None


def tidy_over_roots(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Simplify as `tidy` does, and remove cos(θ/3) from symmetric functions of a cubic's roots."""
    waves = (node for node in nodes([expr]) if isinstance(node, sp.cos | sp.sin))
    cosines = {found[0]: sp.Dummy("c", real=True) for found in map(_third, waves) if found}
    trisecting = _Trisecting(domain, cosines)
    reduced = trisecting.rewrite(expr) if cosines else None
    if reduced is None:
        return tidy(expr, domain)
    return shortest(tidy(trisecting.restored(reduced), domain), expr)
