"""One-sided limits: by series, by the dominant exponential, or else by SymPy's Gruntz algorithm."""

from collections import defaultdict

import sympy as sp

from gibbsym.algebra.decide import is_zero, sign_on
from gibbsym.algebra.field import Frac, Poly
from gibbsym.algebra.tidy import Tidier
from gibbsym.calculus.series import coefficients
from gibbsym.exact.budget import Budget, GiveUp
from gibbsym.exact.derivative import derivative
from gibbsym.exact.domain import Domain
from gibbsym.exact.trees import nodes, size, substitute, symbols_of

GRUNTZ_SIZE = 80


class DependsOnSign(GiveUp):
    def __init__(self, expr: sp.Expr) -> None:
        plain = expr.as_content_primitive()[1]
        plain = -plain if plain.could_extract_minus_sign() else plain
        super().__init__(f"the limit depends on the sign of {plain}")


def limit(
    expr: sp.Expr,
    symbol: sp.Symbol,
    point: sp.Expr,
    side: int = 1,
    domain: Domain | None = None,
    nonzero: list[sp.Expr] | None = None,
) -> sp.Expr:
    """Return the limit from above (side 1) or below (side −1). Raises GiveUp if none is found.

    It may be wrong where one of the expressions that it adds to `nonzero` vanishes.
    """
    domain, t = domain or Domain(), sp.Dummy("t", positive=True)
    nonzero = [] if nonzero is None else nonzero
    if point.is_infinite:
        moved = substitute(expr, {symbol: t if point is sp.oo else -t})
        near = substitute(moved, {t: 1 / t})
    else:
        moved, near = None, substitute(expr, {symbol: point + side * t})
    routes = [lambda assumed: _by_series(near, t, domain, assumed)]
    if moved is not None:
        routes.append(lambda assumed: _Asymptotics(t, domain, assumed).limit(moved))
    for route in routes:
        assumed: list[sp.Expr] = []
        try:
            value = route(assumed)
        except DependsOnSign:
            raise
        except GiveUp:
            continue
        nonzero += assumed
        return value
    nonzero += [n for n in nodes([near]) if not n.has(t) and (n.is_Symbol or _is_linear(n))]
    return _by_gruntz(near, t, domain)


def _is_linear(expr: sp.Basic) -> bool:
    return expr.is_Add and all(term.as_coeff_Mul()[1].is_Atom for term in expr.args)


def _by_series(expr: sp.Expr, t: sp.Symbol, domain: Domain, nonzero: list[sp.Expr]) -> sp.Expr:
    for power, c in coefficients(expr, t, 1, domain, nonzero):
        if power == 0:
            return c
        if not is_zero(c, domain):
            return _sign(c, domain, nonzero) * sp.oo
    return sp.S.Zero


def _sign(expr: sp.Expr, domain: Domain, nonzero: list[sp.Expr]) -> int:
    sign = sign_on(expr, domain)
    if sign is None:
        raise DependsOnSign(expr)
    if sign:
        nonzero.append(expr)
    return sign


def _by_gruntz(expr: sp.Expr, t: sp.Symbol, domain: Domain) -> sp.Expr:
    if size(expr) > GRUNTZ_SIZE:
        raise GiveUp("the limit is too large for the general algorithm")
    signed = {}
    for symbol in expr.free_symbols - {t}:
        sign = sign_on(symbol, domain)
        signed[symbol] = sign * sp.Dummy(positive=True) if sign else sp.Dummy(real=True)
    try:
        value = sp.limit(expr.xreplace(signed), t, 0, "+")
    except (NotImplementedError, ValueError, sp.PoleError) as error:
        raise GiveUp("the limit could not be found") from error
    if value.has(sp.Limit, sp.AccumBounds, sp.nan, sp.zoo):
        raise GiveUp("the limit could not be found")
    back = {v.free_symbols.pop(): s * v.as_coeff_Mul()[0] for s, v in signed.items()}
    return value.xreplace(back)


class _Asymptotics(Tidier):
    """t → ∞ in ratios and logarithms of sums of exp(rate × t), as at zero temperature."""

    def __init__(self, t: sp.Symbol, domain: Domain, nonzero: list[sp.Expr]) -> None:
        super().__init__(domain, steps=400_000)
        self.t, self.nonzero = t, nonzero

    def limit(self, expr: sp.Expr) -> sp.Expr:
        self.budget = Budget(self.steps)
        rate, ratio = self.run(lambda: self._dominant(self.convert(expr), True))
        if (sign := _sign(rate, self.domain, self.nonzero)) < 0 or ratio == 0:
            return sp.S.Zero
        near = substitute(ratio, {self.t: 1 / self.t})
        if sign == 0:
            return _by_series(near, self.t, self.domain, self.nonzero)
        terms = coefficients(near, self.t, 8, self.domain, self.nonzero)
        lead = next((c for _, c in terms if not is_zero(c, self.domain)), None)
        if lead is None:
            raise GiveUp("the leading term could not be found")
        return _sign(lead, self.domain, self.nonzero) * sp.oo

    def _dominant(self, value: Frac, logs: bool) -> tuple[sp.Expr, sp.Expr]:
        """Return r and f such that the value is exp(rt) (f + something exponentially small)."""
        if value.num.is_zero():
            return sp.S.Zero, sp.S.Zero
        (up, top), (down, bottom) = self._leading(value.num), self._leading(value.den)
        for part in (bottom,) if logs else (top, bottom):
            self.nonzero.append(sp.LC(part, self.t) if part.is_polynomial(self.t) else part)
        plain = {}
        for g in self.used(value.num, value.den):
            if g.kind == "log" and logs and g.expr.has(self.t):
                if g in self.used(value.den) or _sign(up - down, self.domain, self.nonzero) > 0:
                    raise GiveUp("what the logarithm drops might matter")
                rate, ratio = self._dominant(g.argument, False)
                plain[g.expr] = rate * self.t + sp.log(ratio)
            elif g.kind not in ("exp", "symbol") and g.expr.has(self.t):
                raise GiveUp("not a sum of exponentials")
        return up - down, (top / bottom).xreplace(plain)

    def _leading(self, poly: Poly) -> tuple[sp.Expr, sp.Expr]:
        growing = [g for g in self.used(poly) if g.kind == "exp" and g.expr.has(self.t)]
        rates = {g.index: derivative(g.expr.args[0], self.t) for g in growing}
        if any(rate.has(self.t) for rate in rates.values()):
            raise GiveUp("an exponent is not linear")
        groups: dict[sp.Expr, Poly] = defaultdict(int)
        for powers, c in poly.terms():
            rate = sp.Add(*(int(powers[i]) * r for i, r in rates.items()))
            groups[rate] += self.ring.term(
                c, [0 if i in rates else n for i, n in enumerate(powers)]
            )
        box, moved = self.domain.straighten()
        placed = {rate: substitute(rate, moved) for rate in groups}
        point = next(box.generic_points(symbols_of(*placed.values()), 1))
        top = max(groups, key=lambda rate: placed[rate].subs(point).evalf(30))
        for rate in groups:
            if rate != top and _sign(top - rate, self.domain, self.nonzero) <= 0:
                raise GiveUp("two rates coincide")
        return top, self.plain(groups[top])
