"""Splitting the body of a sum or an integral into terms c · xᵐ · b^(sx) · w(x), for the rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import OPERATIONS, holds, nodes, size, substitute
from gibbsym.symbolic.derivative import derivative

#: A body with more operations, or with a higher power of a sum, is not multiplied out.
MAX_SIZE, MAX_POWER = 120, 12
#: A factor xᵐ is made by m derivatives, up to this m.
MAX_DERIVATIVES = 20


class NoRule(GiveUp):
    """Raised by a rule for sums or integrals that does not match the given body."""

    def __init__(self) -> None:
        super().__init__("there is no rule for this sum or integral")


@dataclass
class FactoredTerm:
    """One term of a summand or integrand: constant · x^power · Π base^(slope · x) · rest(x)."""

    constant: sp.Expr
    power: sp.Expr
    exponentials: list[tuple[sp.Expr, sp.Expr]]
    rest: sp.Expr

    @property
    def ratio(self) -> sp.Expr:
        """The z for which the exponential factors are zˣ. This holds only for a whole number x."""
        return sp.Mul(*(base**slope for base, slope in self.exponentials))

    def rate(self, work: ProofContext) -> sp.Expr:
        """Return the r for which the exponential factors are exp(rx). It may be complex."""
        work.require_positive(*(base for base, _ in self.exponentials))
        return sp.Add(*(slope * sp.log(base) for base, slope in self.exponentials))

    def with_powers(self, generating: sp.Expr, y: sp.Symbol) -> sp.Expr:
        """Return Σ kᵐ w(k) zᵏ, by applying (y d/dy)ᵐ to `generating` = Σ w(k) yᵏ, at y = z."""
        for _ in range(self.whole_power):
            generating = y * derivative(generating, y)
        return substitute(generating, {y: self.ratio})

    @property
    def whole_power(self) -> int:
        """The power of x as a small integer ≥ 0. Any other power raises NoRule."""
        if not (self.power.is_Integer and 0 <= self.power <= MAX_DERIVATIVES):
            raise NoRule
        return int(self.power)


def polynomial(expr: sp.Expr, x: sp.Symbol, degree: int) -> list[sp.Expr] | None:
    """Return the coefficients, lowest first, if it is a polynomial of at most this degree."""
    if size(expr) > MAX_SIZE or _has_high_power(expr, x) or not expr.is_polynomial(x):
        return None
    coefficients = sp.Poly(expr, x).all_coeffs()[::-1]
    missing = degree + 1 - len(coefficients)
    return coefficients + [sp.S.Zero] * missing if missing >= 0 else None


def _has_high_power(expr: sp.Expr, x: sp.Symbol) -> bool:
    powers = (n for n in nodes([expr]) if n.is_Pow and n.exp.is_Rational and n.base.has(x))
    return any(abs(n.exp) > (MAX_POWER if n.base.is_Add else 100 * MAX_POWER) for n in powers)


def terms_of(body: sp.Expr, x: sp.Symbol, waves: bool = True) -> Iterator[FactoredTerm]:
    """Multiply the body out. With `waves`, a factor cosh, sinh, cos or sin becomes exponentials."""
    if size(body) > MAX_SIZE or _has_high_power(body, x):
        raise GiveUp("the body is too large")
    if any(holds(part, OPERATIONS) and part.has(x) for part in body.atoms(*OPERATIONS)):
        raise NoRule
    for factors in products_of(body, x, waves):
        yield _term(factors, x)


def products_of(expr: sp.Expr, x: sp.Symbol, waves: bool) -> list[list[sp.Expr]]:
    """Multiply out into a list of terms, each a list of factors.

    Denominators and arguments are not expanded. With `waves`, cosh, sinh, cos and sin of a linear
    argument become exponentials.
    """
    if not expr.has(x):
        return [[expr]]
    if expr.is_Add:
        return [product for term in expr.args for product in products_of(term, x, waves)]
    is_wave = isinstance(expr, sp.cosh | sp.sinh | sp.cos | sp.sin)
    if waves and is_wave and polynomial(expr.args[0], x, 1):
        unit = sp.I if isinstance(expr, sp.cos | sp.sin) else sp.S.One
        is_odd = isinstance(expr, sp.sinh | sp.sin)
        weights = [(1 / (2 * unit), 1), (-1 / (2 * unit), -1)] if is_odd else _EVEN
        return [[c, sp.exp(s * unit * expr.args[0], evaluate=False)] for c, s in weights]
    if expr.is_Pow and expr.exp.is_Integer and 1 < expr.exp <= MAX_POWER:
        factors = [expr.base] * int(expr.exp)
    elif expr.is_Mul:
        factors = list(expr.args)
    else:
        return [[expr]]
    products: list[list[sp.Expr]] = [[]]
    for factor in factors:
        products = [old + new for old in products for new in products_of(factor, x, waves)]
        if len(products) > 40 * MAX_SIZE:
            raise GiveUp("the body is too large")
    return products


_EVEN = [(sp.S.Half, 1), (sp.S.Half, -1)]


def _term(factors: list[sp.Expr], x: sp.Symbol) -> FactoredTerm:
    term, exponent = FactoredTerm(sp.S.One, sp.S.Zero, [], sp.S.One), sp.S.Zero
    for factor in factors:
        base, power = (sp.E, factor.args[0]) if isinstance(factor, sp.exp) else (factor, sp.S.One)
        base, power = factor.args if factor.is_Pow else (base, power)
        if not factor.has(x):
            term.constant *= factor
        elif base == x and not power.has(x):
            term.power += power
        elif base is sp.E:
            exponent += power
        elif not base.has(x) and (line := polynomial(power, x, 1)):
            term.constant *= base ** line[0]
            term.exponentials.append((base, line[1]))
        elif _is_a_multiple(scale := base / x, x, power):
            term.constant *= scale**power
            term.power += power
        else:
            term.rest *= factor
    # Of the exponent, the constant and linear parts are taken out.
    pieces = sp.Add.make_args(sp.expand_mul(sp.expand_multinomial(exponent)))
    constant = sp.Add(*(piece for piece in pieces if not piece.has(x)))
    slope = sp.Add(*(piece / x for piece in pieces if piece.has(x) and not (piece / x).has(x)))
    curved = sp.Add(*(piece for piece in pieces if piece.has(x) and (piece / x).has(x)))
    term.constant *= sp.exp(constant)
    term.exponentials += [(sp.E, slope)] if slope != 0 else []
    term.rest *= sp.exp(curved)
    return term


def scaled_power(expr: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """Return c and p such that the expression is c · xᵖ for x > 0."""
    coefficient, power = sp.S.Zero, None
    for term in terms_of(expr, x, waves=False):
        if term.exponentials or term.rest != 1 or power not in (None, term.power):
            raise NoRule
        coefficient, power = coefficient + term.constant, term.power
    return coefficient, power


def real_part(total: sp.Expr, work: ProofContext) -> sp.Expr:
    """Rewrite a result that is known to be real so that it no longer holds an i."""
    return work.parts(total)[0] if total.has(sp.I) else total


def shifted(body: sp.Expr, x: sp.Symbol, place: sp.Expr) -> sp.Expr:
    """Return the body at x = place, with the constants in linear arguments collected."""
    moved = substitute(body, {x: place})
    sums = (
        n for n in nodes([moved]) if (n.is_Add or n.is_Mul) and n.free_symbols & place.free_symbols
    )
    lines = (n for n in sums if all(polynomial(n, y, 1) for y in place.atoms(sp.Dummy)))
    return substitute(moved, {line: sp.expand_mul(line) for line in lines if line.is_Add})


def _is_a_multiple(scale: sp.Expr, x: sp.Symbol, power: sp.Expr) -> bool:
    """Is (scale · x)^power the product of the two powers, with x only in the second?"""
    splits = power.is_integer or (x.is_positive and scale.is_positive)
    return bool(splits and not power.has(x) and not scale.has(x))
