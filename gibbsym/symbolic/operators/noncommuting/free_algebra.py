"""A normal form for expressions in non-commuting symbols, perhaps as a series in a small ε.

An element is a sum of words, whose letters are Xⁿ exp(cX). X is a symbol, its adjoint, or an
expression that is not taken apart. Neighbouring letters with one X merge, and a trace becomes an
unknown scalar that is the same for all rotations of its word. Each step holds for matrices of every
size. So equal forms prove an identity, though unequal ones do not refute it.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.budget import Budget, GiveUp
from gibbsym.symbolic.operators.coefficients import conjugate
from gibbsym.symbolic.operators.noncommuting.commutators import Trace, holds_operators
from gibbsym.symbolic.operators.words import multiply, summed

PRODUCT_STEPS = 10  # the cost of multiplying two terms, in steps of a budget
ENTIRE = (sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh)
ANALYTIC = (*ENTIRE, sp.log, sp.tan, sp.tanh, sp.atan, sp.atanh)
#: The classes of sympy.physics.quantum that obey no relations beyond X† = X.
_FREE_CLASSES = ("Operator", "HermitianOperator")


class SeriesExhausted(GiveUp):
    """Divisions by ε have used up the known terms of a series, so a longer one is needed."""


class Letter(NamedTuple):
    """One factor Xⁿ exp(cX) of a word: `base` is the index of X, `power` is n and `rate` is c."""

    base: int
    power: int
    rate: sp.Expr


Word = tuple[Letter, ...]


@dataclass
class Element:
    """A sum of terms c · εᵏ · word, stored as {(k, word): c}, with an error of O(ε^known)."""

    terms: dict[tuple[int, Word], sp.Expr]
    known: float = math.inf

    @property
    def lowest(self) -> float:
        """The lowest power of ε in the element, be it in a term or in the error."""
        return min([self.known, *(degree for degree, _ in self.terms)])

    def at(self, degree: int) -> dict[Word, sp.Expr]:
        """Return the terms of one power of ε."""
        return {word: c for (k, word), c in self.terms.items() if k == degree}

    def __add__(self, other: "Element") -> "Element":
        known = min(self.known, other.known)
        terms = (*self.terms.items(), *other.terms.items())
        return Element(summed(term for term in terms if term[0][0] < known), known)

    def scaled(self, factor: sp.Expr, degree: int = 0) -> "Element":
        """Return the element times factor × ε^degree."""
        terms = (((k + degree, word), multiply(c, factor)) for (k, word), c in self.terms.items())
        return Element(summed(terms), self.known + degree)


def _scalar(value: sp.Expr) -> Element:
    return Element(summed([((0, ()), sp.sympify(value))]))


def _letter(base: int, power: int = 1, rate: sp.Expr = sp.S.Zero) -> Element:
    return Element({(0, (Letter(base, power, rate),)): sp.S.One})


def _joined(left: Word, right: Word) -> Word:
    """Concatenate two words, merging or cancelling adjacent letters with the same X."""
    while left and right and left[-1].base == right[0].base:
        (base, m, c), (_, n, d) = left[-1], right[0]
        left, right = left[:-1], right[1:]
        if m + n != 0 or c + d != 0:
            return (*left, Letter(base, m + n, c + d), *right)
    return left + right


def _rank(word: Word) -> tuple[int, list[tuple[int, int, str]]]:
    return len(word), [(base, power, str(rate) if rate else "") for base, power, rate in word]


def quantum_class(expr: sp.Basic) -> str | None:
    """Return the name of an object's class, if that is one of sympy.physics."""
    kind = type(expr)
    return kind.__name__ if str(kind.__module__).startswith("sympy.physics.") else None


def is_atom(expr: sp.Basic) -> bool:
    """Is this a non-commuting symbol, or a plain operator of sympy.physics.quantum?"""
    is_plain = type(expr) in (sp.Symbol, sp.Dummy)  # a subclass may have rules, as `Pauli` does
    return (is_plain and not expr.is_commutative) or quantum_class(expr) in _FREE_CLASSES


def is_hermitian(atom: sp.Expr) -> bool:
    """Was this symbol declared Hermitian?"""
    return bool(atom.is_hermitian) or quantum_class(atom) == "HermitianOperator"


def spelt_out(expr: sp.Expr) -> sp.Expr:
    """Write out the commutators and traces of sympy.physics.quantum, and refuse the rest of it."""
    kind = quantum_class(expr)
    if is_atom(expr) or (kind is None and not (expr.args and holds_operators(expr))):
        return expr
    if kind in ("Commutator", "AntiCommutator"):
        a, b = map(spelt_out, expr.args)
        return a * b - b * a if kind == "Commutator" else a * b + b * a
    if kind == "Tr" and not expr.args[1]:
        return Trace(spelt_out(expr.args[0]))
    if kind not in (None, "Dagger"):
        raise GibbsymError(
            f"the rules of SymPy's {kind} are not known; use gs.spins, gs.fermions, gs.bosons, "
            "or sympy.Symbol(name, commutative=False)"
        )
    parts = tuple(map(spelt_out, expr.args))
    return expr if parts == expr.args else expr.func(*parts)


class FreeAlgebra:
    """Converts expressions in non-commuting symbols to their normal form, an `Element`.

    With a symbol `small`, it expands in that, and keeps the powers below `length`.
    """

    def __init__(
        self, budget: Budget, small: sp.Symbol | None = None, length: float = math.inf
    ) -> None:
        self._budget, self._small, self._length = budget, small, length
        self._numbers: dict[Hashable, int] = {}
        self._bases: list[sp.Expr] = []
        self._unknowns: dict[Hashable, sp.Dummy] = {}
        #: What each unknown scalar stands for. It may be complex, so it enters only rationally.
        self.meanings: dict[sp.Dummy, sp.Expr] = {}

    def written(self, terms: dict[Word, sp.Expr]) -> sp.Expr:
        """Return a sum of words as an expression."""

        def factor(letter: Letter) -> sp.Expr:
            base = self._bases[letter.base]
            return base**letter.power * sp.exp(letter.rate.xreplace(self.meanings) * base)

        return sp.Add(
            *(c.xreplace(self.meanings) * sp.Mul(*map(factor, w)) for w, c in terms.items())
        )

    def _base(self, key: Hashable, meaning: sp.Expr) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self._bases)
            self._bases.append(meaning)
        return self._numbers[key]

    def _unknown(self, key: Hashable, meaning: sp.Expr) -> sp.Dummy:
        if key not in self._unknowns:
            # The trace of 1 is the dimension. Any other may be complex, so nothing is assumed.
            self._unknowns[key] = sp.Dummy(positive=True) if key == () else sp.Dummy()
            self.meanings[self._unknowns[key]] = meaning
        return self._unknowns[key]

    def _times(self, a: Element, b: Element) -> Element:
        known = min(a.known + b.lowest, b.known + a.lowest)
        terms = []
        for (j, left), c in a.terms.items():
            for (k, right), d in b.terms.items():
                if j + k >= self._length:
                    known = min(known, j + k)
                elif j + k < known:
                    self._budget.spend(
                        PRODUCT_STEPS * len(sp.Add.make_args(c)) * len(sp.Add.make_args(d))
                    )
                    terms.append(((j + k, _joined(left, right)), multiply(c, d)))
        return Element(summed(term for term in terms if term[0][0] < known), known)

    def convert(self, expr: sp.Expr, dagger: bool = False) -> Element:
        """Return the normal form of an expression, or of its adjoint."""
        if is_atom(expr):
            atom = sp.adjoint(expr) if dagger and not is_hermitian(expr) else expr
            return _letter(self._base(atom, atom))
        if expr == self._small:
            return _scalar(sp.S.One).scaled(sp.S.One, 1)
        if expr.is_Add:
            return sum((self.convert(term, dagger) for term in expr.args), Element({}))
        if expr.is_Mul:
            product = _scalar(sp.S.One)
            for factor in reversed(expr.args) if dagger else expr.args:
                product = self._times(product, self.convert(factor, dagger))
            return product
        is_conjugation = isinstance(expr, sp.conjugate) and expr.is_commutative
        if isinstance(expr, sp.adjoint) or is_conjugation:
            return self.convert(expr.args[0], not dagger)
        if not (holds_operators(expr) or (self._small and expr.has(self._small))):
            return _scalar(_conjugated(expr) if dagger else expr)
        if isinstance(expr, Trace):
            return self._trace(self.convert(expr.args[0], dagger))
        if expr.is_Pow and expr.exp.is_Integer:
            return self._power(self.convert(expr.base, dagger), int(expr.exp))
        if isinstance(expr, ENTIRE):
            return self._entire(type(expr), self.convert(expr.args[0], dagger))
        if self._small and expr.has(self._small):
            return self._analytic(expr, dagger)
        return self._opaque(expr, dagger)

    def _trace(self, element: Element) -> Element:
        terms = []
        for (degree, word), c in element.terms.items():
            while len(word) > 1 and word[0].base == word[-1].base:
                word = _joined(word[-1:], word[:-1])
            word = min((word[i:] + word[:i] for i in range(len(word))), key=_rank, default=())
            unknown = self._unknown(word, Trace(self.written({word: sp.S.One})))
            terms.append(((degree, ()), multiply(c, unknown)))
        return Element(summed(terms), element.known)

    def _power(self, base: Element, exponent: int) -> Element:
        if exponent < 0:
            base, exponent = self._inverse(base), -exponent
        if exponent < 2:
            return base if exponent else _scalar(sp.S.One)
        half = self._power(base, exponent // 2)
        square = self._times(half, half)
        return self._times(square, base) if exponent % 2 else square

    def _inverse(self, element: Element) -> Element:
        """Return the inverse as a series: (L + X)⁻¹ = (1 + L⁻¹X)⁻¹ L⁻¹, with L the lowest order."""
        if not element.terms:
            raise SeriesExhausted if element.known < math.inf else GiveUp("a denominator vanishes")
        degree = int(element.lowest)
        leading = element.at(degree)
        rest = element + Element({(degree, word): -c for word, c in leading.items()})
        if len(leading) == 1:
            ((word, scale),) = leading.items()
            reverse = tuple(Letter(base, -power, -rate) for base, power, rate in reversed(word))
            inverse = Element({(0, reverse): sp.S.One})
        else:
            base, scale = self._as_multiple(leading)
            inverse = _letter(base, -1)
        inverse = inverse.scaled(1 / scale, -degree)
        if rest.lowest == math.inf:
            return inverse
        if scale.is_zero is not False:
            raise GiveUp(f"the series fails where {self.written({(): scale})} vanishes")
        x = sp.Dummy()
        return self._times(self._taylor(1 / x, x, sp.S.One, self._times(inverse, rest)), inverse)

    def _as_multiple(self, terms: dict[Word, sp.Expr]) -> tuple[int, sp.Expr]:
        """Write a sum as c X, with one X for all its multiples. Return the index of X, and c."""
        first = min(terms, key=_rank)
        if len(terms) == len(first) == 1 and first[0][1:] == (1, 0):
            return first[0].base, terms[first]
        unit = {word: sp.cancel(c / terms[first]) for word, c in terms.items()}
        return self._base(frozenset(unit.items()), self.written(unit)), terms[first]

    def _taylor(self, function: sp.Expr, x: sp.Dummy, centre: sp.Expr, small: Element) -> Element:
        """Return the Taylor series of f(c + X), for a scalar c and an X that vanishes with ε."""
        if small.known < 1:
            raise SeriesExhausted
        if small.lowest < 1:
            raise GiveUp(f"the operators in a function's argument do not vanish with {self._small}")
        total, power, n = Element({}), _scalar(sp.S.One), 0
        while power.terms:
            coefficient = function.xreplace({x: centre}) / math.factorial(n)
            total += power.scaled(coefficient)
            function, power, n = function.diff(x), self._times(power, small), n + 1
        return total + power  # which is now its error alone

    def _entire(self, function: type, argument: Element) -> Element:
        centre = argument.terms.get((0, ()), sp.S.Zero)
        rest = argument + _scalar(-centre)
        if function is not sp.exp:
            unit = sp.I if function in (sp.sin, sp.cos) else sp.S.One
            up, down = (self._entire(sp.exp, argument.scaled(s * unit)) for s in (1, -1))
            is_even = function in (sp.cos, sp.cosh)
            return (
                (up + down).scaled(sp.S.Half)
                if is_even
                else (up + down.scaled(sp.S.NegativeOne)).scaled(1 / (2 * unit))
            )
        if rest.terms and rest.known == math.inf and all(k == 0 for k, _ in rest.terms):
            base, scale = self._as_multiple(rest.at(0))
            series = _letter(base, 0, sp.expand(scale))
        else:
            x = sp.Dummy()
            series = self._taylor(sp.exp(x), x, sp.S.Zero, rest)
        if centre.has(*self.meanings):
            return series.scaled(
                self._unknown((sp.exp, centre), sp.exp(self.written({(): centre})))
            )
        return series.scaled(sp.exp(centre))

    def _analytic(self, expr: sp.Expr, dagger: bool) -> Element:
        """Expand a logarithm, a root or the like in ε, about a real point off its branch cuts."""
        is_root = expr.is_Pow and not (holds_operators(expr.exp) or expr.exp.has(self._small, sp.I))
        if not (is_root or isinstance(expr, ANALYTIC)):
            raise GiveUp(f"{expr} has no known series in {self._small}")
        argument, x = self.convert(expr.args[0], dagger), sp.Dummy()
        centre = argument.terms.get((0, ()), sp.S.Zero)
        if argument.known < 1:
            raise SeriesExhausted
        has_cut = is_root or isinstance(expr, sp.log)
        if not (centre.is_positive if has_cut else centre == 0):
            raise GiveUp(f"{expr} is not known to be analytic at {self._small} = 0")
        return self._taylor(expr.func(x, *expr.args[1:]), x, centre, argument + _scalar(-centre))

    def _opaque(self, expr: sp.Expr, dagger: bool) -> Element:
        """Convert any other function to a new letter or unknown, the same for equal arguments."""
        if not (expr.is_Function or expr.is_Pow) or isinstance(expr, sp.Piecewise):
            raise GiveUp(f"{type(expr).__name__} is not carried out for non-commuting symbols")
        arguments = [self.convert(part).terms for part in expr.args]
        values = [terms.get((0, ()), sp.S.Zero) for terms in arguments]
        unreal = [unknown for unknown in self.meanings if not unknown.is_positive]
        if all(part.is_commutative for part in expr.args) and not sp.Tuple(*values).has(*unreal):
            value = expr.func(*values)  # of the traces, it holds only the dimension
            return _scalar(_conjugated(value) if dagger else value)
        key = (expr.func, dagger, *(frozenset(terms.items()) for terms in arguments))
        meaning = sp.adjoint(expr, evaluate=False) if dagger else expr
        if all(part.is_commutative for part in expr.args):
            return _scalar(self._unknown(key, meaning))
        return _letter(self._base(key, meaning))


def _conjugated(scalar: sp.Expr) -> sp.Expr:
    """Return the complex conjugate of a scalar in real symbols.

    It is left unevaluated if there may be a branch cut, where changing the sign of i would be
    wrong.
    """
    has_cuts = any(
        (node.is_Pow and not node.exp.is_Integer and not node.base.is_positive)
        or (node.is_Function and not isinstance(node, ENTIRE) and not node.is_real)
        for node in sp.preorder_traversal(scalar)
    )
    return sp.conjugate(scalar, evaluate=False) if has_cuts else conjugate(scalar)
