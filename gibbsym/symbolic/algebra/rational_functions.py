"""Exact arithmetic with multivariate rational functions, on FLINT's polynomials over ℚ.

Each variable is a "generator", which stands for a symbol or for a function such as exp x or √q.
Generators are added as they are met. Powers of a root are reduced by its defining relation.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias, TypeVar

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

from gibbsym.symbolic.core.budget import Budget, GiveUp, OverBudget
from gibbsym.symbolic.core.numbers import from_fmpq

Poly: TypeAlias = fmpq_mpoly
T = TypeVar("T")
#: What a generator is a function of: a `Frac`, or for a root a polynomial. FLINT ships no types.
Argument: TypeAlias = fmpq_mpoly
#: What can be lifted into the field.
Operand: TypeAlias = "Frac | Generator | Poly | fmpq | fmpz | int"
#: Beyond this degree FLINT's gcd and factorisation, which cannot be interrupted, take too long.
MAX_DEGREE = 1500
#: The ring starts with this many variables, and is doubled when they run out.
FIRST_CAPACITY = 12
#: The cost in steps of starting again with revised generators.
RESTART_STEPS = 50


class _Restart(Exception):
    """Tells `Field.run` to start again, with more variables or a finer unit such as exp(x/2)."""


class Kind(Enum):
    """What a generator stands for: a symbol, an exponential, a root and so on."""

    SYMBOL = auto()  # or π
    EXP = auto()
    LOG = auto()
    ROOT = auto()
    TAN = auto()  # of half an angle, which makes its sine and cosine rational
    ATAN = auto()
    PARITY = auto()  # (−1)ⁿ
    OPAQUE = auto()  # a function that has no algebraic relation to the others
    SIN = auto()  # these three serve readable forms only
    COS = auto()
    ATANH = auto()


@dataclass(eq=False)
class Generator:
    """One variable of the polynomial ring, and the real quantity that it stands for."""

    kind: Kind
    expr: sp.Expr
    index: int
    poly: Poly
    argument: Argument = None  # what the function is applied to; for a root, its radicand
    order: int = 0  # for a root: poly**order == argument
    scale: Poly | None = None  # for a root that is displayed as itself over this
    is_related: bool = False  # whether the field reduces by a relation for it
    is_positive: bool = False  # for an opaque function: it is positive wherever it is defined


class Frac:
    """An element of a `Field`: a quotient of coprime polynomials, with powers of roots reduced."""

    __slots__ = ("den", "field", "num")

    def __init__(self, home: "Field", num: Poly, den: Poly) -> None:
        self.field, self.num, self.den = home, num, den

    def __add__(self, other: Operand) -> "Frac":
        home, other = self.field, self.field.lift(other)
        if self.den == other.den:
            return home.frac(self.num + other.num, self.den)
        shared = self.den.gcd(other.den)
        mine, theirs = self.den / shared, other.den / shared
        top = home.times(self.num, theirs) + home.times(other.num, mine)
        return home.frac(top, home.times(self.den, theirs))

    def __mul__(self, other: Operand) -> "Frac":
        home, other = self.field, self.field.lift(other)
        return home.frac(home.times(self.num, other.num), home.times(self.den, other.den))

    def __neg__(self) -> "Frac":
        return Frac(self.field, -self.num, self.den)

    def __sub__(self, other: Operand) -> "Frac":
        return self + -self.field.lift(other)

    def __rsub__(self, other: Operand) -> "Frac":
        return -self + other

    def __truediv__(self, other: Operand) -> "Frac":
        return self * self.field.lift(other) ** -1

    def __rtruediv__(self, other: Operand) -> "Frac":
        return self**-1 * other

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: int) -> "Frac":
        if exponent < 0:
            return self.field.inverse(self) ** -exponent
        if exponent < 2:
            return self if exponent else self.field.lift(1)
        if exponent > 100 * MAX_DEGREE:
            raise OverBudget("a power is too high")
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def rational(self) -> fmpq | None:
        """Return the value if it is a rational number."""
        if self.num.is_zero():
            return fmpq(0)
        constant = self.num.is_constant() and self.den.is_constant()
        return self.num.leading_coefficient() if constant else None


class Field:
    """A field of rational functions over ℚ, with its generators and their algebraic relations.

    Later generators rank higher in the monomial order, so division reduces their powers. With
    `keep_roots` the symbols rank highest instead. Then s = √(x² + y²) eliminates x², not s², which
    keeps polynomials small where the result depends on s alone.
    """

    keep_roots = False

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.units: dict[Hashable, fmpq] = {}
        self._capacity = FIRST_CAPACITY
        self.reset()

    def reset(self) -> None:
        """Forget all generators, but keep the units found by `unit`, ready for a restart."""
        self.ring = fmpq_mpoly_ctx.get(("g", self._capacity), "lex")
        self.one = self.ring.constant(1)
        self.generators: dict[tuple[Kind, sp.Expr], Generator] = {}
        self.by_index: dict[int, Generator] = {}
        self._relations: list[tuple[int, int, Poly]] = []  # with their leading power

    def run(self, task: Callable[[], T]) -> T:
        """Return `task()`, running it afresh whenever the generators have to be revised.

        A restart invalidates all elements, so the task must create those that it uses.
        """
        while True:
            try:
                return task()
            except _Restart:
                self.budget.spend(RESTART_STEPS)
                self.reset()

    def generator(
        self, kind: Kind, expr: sp.Expr, argument: Argument = None, order: int = 0
    ) -> Generator:
        """Return the generator for an expression, which is made on first use."""
        if (kind, expr) not in self.generators:
            if not (free := [i for i in range(self._capacity) if i not in self.by_index]):
                self._capacity *= 2
                raise _Restart
            index = free[0 if self.keep_roots and kind is Kind.SYMBOL else -1]
            new = Generator(kind, expr, index, self.ring.gen(index), argument, order)
            self.generators[kind, expr] = self.by_index[index] = new
            if order:
                self.relate(new, new.poly**order - argument)
        return self.generators[kind, expr]

    def relate(self, generator: Generator, relation: Poly) -> None:
        """Record that the polynomial `relation` is 0, unless the generator has a relation already.

        From then on, polynomials are reduced modulo it.
        """
        if not generator.is_related:
            generator.is_related = True
            leading = next((i, n) for i, n in enumerate(relation.monomial(0)) if n)
            self._relations.insert(0, (*leading, relation))

    def unit(self, key: Hashable, multiple: fmpq) -> fmpq:
        """Return a rational unit of which every `multiple` seen under this key is a whole multiple.

        So exp(x/2) and exp(x/3) both become powers of exp(x/6). A finer unit forces a restart.
        """
        step = self.units.setdefault(key, abs(multiple))
        if (multiple / step).q != 1:
            self.units[key] = step / (multiple / step).q
            raise _Restart
        return step

    def lift(self, value: Operand) -> Frac:
        """Convert a number, a polynomial or a generator to a `Frac` of this field."""
        if isinstance(value, Frac):
            return value
        if isinstance(value, Generator):
            return self.frac(value.poly, self.one)
        return Frac(self, self.one * value, self.one)

    def times(self, a: Poly, b: Poly) -> Poly:
        """Multiply two polynomials, and charge the budget for it."""
        self.budget.spend(1 + len(a) * len(b) // 16)
        return a * b

    def reduced(self, poly: Poly) -> Poly:
        """Reduce a polynomial modulo the recorded relations, so that (√q)² becomes q."""
        for index, power, relation in self._relations:
            if poly.degrees()[index] >= power:
                self.budget.spend(len(poly) * len(relation) // 4)
                poly %= relation
        return poly

    def frac(self, num: Poly, den: Poly) -> Frac:
        """Return the quotient in lowest terms, with a monic denominator."""
        num, den = self.reduced(num), self.reduced(den)
        if den.is_zero():
            raise GiveUp("a denominator vanishes")
        if max(num.total_degree(), den.total_degree()) > MAX_DEGREE:
            raise OverBudget("a polynomial's degree is too high")
        self.budget.spend(len(num) + len(den))
        if not den.is_constant() and not (shared := num.gcd(den)).is_one():
            num, den = num / shared, den / shared
        lead = den.leading_coefficient()
        return Frac(self, num, den) if lead == 1 else Frac(self, num / lead, den / lead)

    def inverse(self, value: Frac) -> Frac:
        """Return 1/value, if `check_divisor` allows it."""
        self.check_divisor(value.num)
        return self.frac(value.den, value.num)

    def check_divisor(self, poly: Poly) -> None:
        """Refuse to divide by zero. A prover also refuses what it cannot show to be nonzero."""
        if poly.is_zero():
            raise GiveUp("a denominator vanishes")

    def factors(self, poly: Poly) -> tuple[fmpq, list[tuple[Poly, int]]]:
        """Return the content, and the irreducible factors with their powers."""
        self.budget.spend(len(poly) * (2 + int(poly.total_degree()) // 8))
        if len(poly) == 1:  # FLINT is slow to start
            powers = ((self.ring.gen(i), int(n)) for i, n in enumerate(poly.degrees()) if n)
            return poly.leading_coefficient(), list(powers)
        content, found = poly.factor()
        return content, [(factor, int(power)) for factor, power in found]

    def used(self, *polys: Poly) -> list[Generator]:
        """Return the generators that occur in the polynomials, highest in rank first."""
        degrees = [poly.degrees() for poly in polys]
        places = {i for own in degrees for i, n in enumerate(own) if n > 0}
        return [self.by_index[i] for i in sorted(places)]

    def as_generator(self, poly: Poly) -> Generator | None:
        """Return the generator that the polynomial is, if it is one."""
        if len(poly) == 1 and poly.total_degree() == 1 and poly.leading_coefficient() == 1:
            return self.by_index[poly.degrees().index(1)]
        return None

    def coefficients(self, poly: Poly, generator: Generator) -> dict[int, Poly]:
        """Return the coefficient of each power of one generator, highest power first."""
        self.budget.spend(len(poly))
        parts, power = {}, 0
        while poly:
            poly, part = divmod(poly, generator.poly)
            if part:
                parts[power] = part
            power += 1
        return dict(reversed(parts.items()))

    def conjugate(self, poly: Poly, root: Generator) -> Poly:
        """Return a − b√q for the polynomial a + b√q, where √q is the generator `root`."""
        return 2 * poly.subs({root.index: 0}) - poly

    def rationalised(self, value: Frac) -> Frac:
        """Clear square roots from the denominator."""
        reduced = {index for index, _, _ in self._relations}
        while roots := [g for g in self.used(value.den) if g.order == 2 and g.index in reduced]:
            other = self.conjugate(value.den, roots[0])
            self.check_divisor(other)
            value = self.frac(self.times(value.num, other), self.times(value.den, other))
        return value

    def summands(self, value: Frac) -> Iterator[tuple[fmpq, Frac]]:
        """Yield pairs (rational c, term) with value = Σ c · term, in a canonical decomposition."""
        value = self.rationalised(value)
        quotient, remainder = divmod(value.num, value.den)
        for poly, den in ((quotient, self.one), (remainder, value.den)):
            for powers, c in poly.terms():
                yield c, self.frac(self.ring.term(1, powers), den)

    def plain(self, value: Poly | Frac) -> sp.Expr:
        """Convert a polynomial or a `Frac` to a SymPy expression, term by term and unfactored."""
        if isinstance(value, Frac):
            return self.plain(value.num) / self.plain(value.den)
        used = self.used(value)
        return sp.Add(
            *(
                sp.Mul(from_fmpq(c), *(g.expr ** int(n) for g in used if (n := powers[g.index])))
                for powers, c in value.terms()
            )
        )
