"""Integrals over continuous or unbounded variables: Z = ∫ measure · exp(−K), and means.

Gaussian variables are integrated out first. The others fall into independent groups, each of which
is one integral or sum, in closed form if the calculus has one.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import cast

import sympy as sp

from gibbsym.aliases import ExprLike, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.spectrum.pauli import connected
from gibbsym.gibbs.structure.finite_weight import end_conditions, where_positive
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.calculus.calculation import close
from gibbsym.symbolic.calculus.term_shapes import MAX_POWER, polynomial
from gibbsym.symbolic.core.function_table import REAL_LINE, Interval
from gibbsym.symbolic.core.numbers import as_scalar
from gibbsym.symbolic.core.traversal import INFINITIES, by_symbol, substitute, symbols_of
from gibbsym.symbolic.domain import Domain, below, interval_of


class PhaseSpace:
    """The variables with their ranges, and the measure. An integer symbol is summed."""

    def __init__(self, over: Intervals, measure: ExprLike) -> None:
        given = by_symbol(over, "`over`")
        self.ranges = innermost_first({x: _range(x, ends) for x, ends in given.items()})
        if not self.ranges:
            raise GibbsymError("`over` needs a variable with its range, such as {x: (0, sp.oo)}")
        self.measure = self.function(measure, "the measure")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PhaseSpace) and self.ranges == other.ranges

    def function(self, value: object, role: str) -> sp.Expr:
        """Check that a value is a real function of the variables."""
        try:
            found = as_scalar(value)
        except GibbsymError:
            raise GibbsymError(
                f"with `over`, {role} is a SymPy expression; got {value!r}"
            ) from None
        if found.has(sp.I, sp.nan, sp.zoo):
            raise GibbsymError(f"{role} must be real and finite, got {found}")
        symbols_of(found, *self.ranges)  # refuses two symbols with one name
        return found

    def parameters(self, *exprs: sp.Expr) -> set[sp.Symbol]:
        """Return the other symbols of these expressions, of the measure and of the ranges."""
        ends = (sp.Tuple(*ends) for ends in self.ranges.values())
        return set(symbols_of(*exprs, self.measure, *ends)) - set(self.ranges)

    def _inside(self, domain: Domain) -> Domain:
        for x, (low, high) in self.ranges.items():
            margin = int(bool(x.is_integer))  # the ends of a sum are included
            domain = domain.narrowed(x, low - margin, high + margin)
        return domain

    def where_finite(self, exponent: sp.Expr, domain: Domain) -> Domain:
        """Narrow the ranges of the parameters as far as Z is seen to need, or raise an error."""
        if clash := [x for x in self.ranges if x in domain.intervals]:
            raise GibbsymError(f"{clash[0]} has its range in `over`; leave it out of the domain")
        if sign_on(self.measure, self._inside(domain)) in (0, -1):
            raise GibbsymError(f"the measure must be positive, got {self.measure}")
        weight = _Weight(self.measure, exponent, self.ranges)
        for x in self.ranges:
            if width := weight.width(x):
                domain = where_positive(width, domain, self._inside, f"{x} → ±∞")
                if sign_on(width, self._inside(domain)) == 1:
                    weight = weight.without(x)
        for x in filter(weight.is_free, weight.ranges):
            for place, condition in end_conditions(weight.logarithm, x, self._inside(domain)):
                domain = where_positive(condition, domain, self._inside, place)
        return domain

    def factors(self, exponent: sp.Expr, domain: Domain) -> list[sp.Expr]:
        """Return the positive factors of Z, one for each group of variables."""
        return self._integrated(_Weight(self.measure, exponent, self.ranges), domain)

    def mean(self, value: sp.Expr, exponent: sp.Expr, domain: Domain) -> sp.Expr:
        """Return ⟨value⟩, term by term. Variables that are independent of a term cancel."""
        whole, total = _Weight(self.measure, exponent, self.ranges), sp.S.Zero
        for term in sp.Add.make_args(sp.expand_mul(value, deep=False)):
            constant, varying = term.as_independent(*self.ranges, as_Add=False)
            for group in whole.times(varying).groups():
                if own := [f for f in sp.Mul.make_args(varying) if f.has(*group)]:
                    part = whole.of(group)
                    top, bottom = (self._integrated(w, domain) for w in (part.times(*own), part))
                    constant *= sp.Mul(*top) / sp.Mul(*bottom)
            total += constant
        return total

    def _integrated(self, weight: "_Weight", domain: Domain) -> list[sp.Expr]:
        for x in list(weight.ranges):
            if (width := weight.width(x)) and sign_on(width, self._inside(domain)) == 1:
                weight = weight.without(x)
        closed = [close(weight.of(group).integral(), domain) for group in weight.groups()]
        if sp.Tuple(*closed).has(sp.nan, sp.zoo) or set(closed) & set(INFINITIES):
            raise GibbsymError("the integral over the variables diverges; give them finite ranges")
        return [*weight.constants(), *closed]


class _Weight:
    """The integrand factor · exp(−exponent), as lists of factors and terms, with its ranges."""

    def __init__(
        self, factor: sp.Expr, exponent: sp.Expr, ranges: Mapping[sp.Symbol, Interval]
    ) -> None:
        every = sp.Mul.make_args(factor)
        exponent -= sp.Add(*(f.args[0] for f in every if isinstance(f, sp.exp)))
        self.factors = [f for f in every if not isinstance(f, sp.exp)]
        self.terms = sp.Add.make_args(sp.expand_mul(exponent, deep=False))
        self.ranges = dict(ranges)

    def times(self, *factors: sp.Expr) -> "_Weight":
        return _Weight(sp.Mul(*self.factors, *factors), sp.Add(*self.terms), self.ranges)

    def of(self, group: Iterable[sp.Symbol]) -> "_Weight":
        """Return the part that depends on a group of the variables."""
        ranges = {x: self.ranges[x] for x in group}
        factors, terms = ([y for y in own if y.has(*ranges)] for own in (self.factors, self.terms))
        return _Weight(sp.Mul(*factors), sp.Add(*terms), ranges)

    def constants(self) -> list[sp.Expr]:
        """Return the factors that depend on no variable."""
        fixed = sp.Add(*(term for term in self.terms if not term.has(*self.ranges)))
        return [sp.Mul(*(f for f in self.factors if not f.has(*self.ranges))), sp.exp(-fixed)]

    @property
    def logarithm(self) -> sp.Expr:
        powers = (f.as_base_exp() for f in self.factors)
        return sp.Add(*(n * sp.log(base) for base, n in powers)) - sp.Add(*self.terms)

    def is_free(self, x: sp.Symbol) -> bool:
        """Is the variable in the range of no other?"""
        return not any(sp.Tuple(*ends).has(x) for ends in self.ranges.values())

    def groups(self) -> Iterator[list[sp.Symbol]]:
        """Yield the groups of variables that a term, a factor or a range ties together."""
        ties = [*self.factors, *self.terms, *(sp.Tuple(x, *r) for x, r in self.ranges.items())]
        masks = (sum(1 << i for i, x in enumerate(self.ranges) if tie.has(x)) for tie in ties)
        for group in connected(mask for mask in masks if mask):
            yield [x for i, x in enumerate(self.ranges) if group >> i & 1]

    def integral(self) -> sp.Expr:
        # A weight such as exp(−λ ln x) is the power that the rules of the calculus know.
        logarithmic = [term for term in self.terms if _is_logarithm(term, self.ranges)]
        powers = (term.as_independent(*self.ranges, as_Add=False) for term in logarithmic)
        body = sp.Mul(*self.factors, *(call.args[0] ** -c for c, call in powers))
        body *= sp.exp(sp.Add(*logarithmic) - sp.Add(*self.terms))
        for x, ends in self.ranges.items():
            body = (sp.Sum if x.is_integer else sp.Integral)(body, (x, *ends))
        return body

    def _quadratic(self, x: sp.Symbol) -> list[sp.Expr] | None:
        return polynomial(sp.Add(*(term for term in self.terms if term.has(x))), x, 2)

    def width(self, x: sp.Symbol) -> sp.Expr | None:
        """Return a, if the weight is a polynomial times exp(−ax² − bx) on the whole line."""
        if x.is_integer or self.ranges[x] != REAL_LINE or not self.is_free(x):
            return None
        is_polynomial = polynomial(sp.Mul(*(f for f in self.factors if f.has(x))), x, MAX_POWER)
        quadratic = self._quadratic(x) if is_polynomial else None
        return quadratic[2] if quadratic and quadratic[2] != 0 else None

    def without(self, x: sp.Symbol) -> "_Weight":
        """Integrate out a Gaussian variable, by completing the square."""
        c, b, a = cast(list[sp.Expr], self._quadratic(x))
        y = sp.Dummy("y", real=True)
        moved = substitute(sp.Mul(*(f for f in self.factors if f.has(x))), {x: y - b / (2 * a)})
        # About the peak, the mean of yⁿ is (n − 1)!!/(2a)^(n/2) for an even n, and else 0.
        even = ((n, c) for (n,), c in sp.Poly(moved, y).terms() if n % 2 == 0)
        mean = sp.Add(*(c * sp.factorial2(n - 1) / (2 * a) ** (n // 2) for n, c in even))
        factors, terms = ([z for z in own if not z.has(x)] for own in (self.factors, self.terms))
        others = {z: ends for z, ends in self.ranges.items() if z != x}
        factor = sp.Mul(*factors, mean, sp.sqrt(sp.pi), a**-sp.S.Half)
        return _Weight(factor, sp.Add(*terms, c, -sp.expand_multinomial(b**2) / (4 * a)), others)


def _is_logarithm(term: sp.Expr, variables: Iterable[sp.Symbol]) -> bool:
    return isinstance(term.as_independent(*variables, as_Add=False)[1], sp.log)


def _range(x: sp.Symbol, ends: object) -> Interval:
    low, high = interval_of(x, ends)
    if (high - low).is_negative or (low == high and not x.is_integer):
        raise GibbsymError(f"the range ({low}, {high}) leaves no value for {x}")
    if x.is_integer and any(end.is_integer is False and end.is_finite for end in (low, high)):
        raise GibbsymError(f"{x} is summed, so its range needs whole numbers; got ({low}, {high})")
    # SymPy has already simplified the formulas by the symbol's sign, as in |x| = x.
    is_beyond = x.is_nonnegative and low.is_number and below(low, sp.S.Zero)
    if is_beyond or (x.is_integer and x.is_positive and low == 0):
        raise GibbsymError(f"{x} was declared positive, but its range starts at {low}; drop that")
    return low, high


def innermost_first(ranges: dict[sp.Symbol, Interval]) -> dict[sp.Symbol, Interval]:
    """Order variables so that each comes before those on which its range depends."""
    left = dict(ranges)
    ordered: dict[sp.Symbol, Interval] = {}
    while left:
        free = [x for x in left if not any(sp.Tuple(*ends).has(x) for ends in left.values())]
        if not free:
            raise GibbsymError("the ranges of the variables refer to each other in a circle")
        ordered |= {x: left.pop(x) for x in free}
    return ordered
