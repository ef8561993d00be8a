"""A place in the tokens of a formula, and all that the rule for a command may do there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn, Self, TypeAlias

import sympy as sp

from gibbsym.symbolic.core.traversal import entries_of, nodes
from gibbsym.symbolic.latex import function_syntax
from gibbsym.symbolic.latex.read.symbols import Name, argument_end, spelling
from gibbsym.symbolic.latex.read.tokens import NEW_ROW, TIMES, Misread, Token, group_end

Formula: TypeAlias = sp.Expr | sp.MatrixBase

OPENING = ("(", "[", r"\{")
MAX_DEPTH = 50
# SymPy works out powers and factorials of numbers at once, which past these takes too long.
MAX_POWER_BITS = 100_000
MAX_FACTORIAL = 10_000
_BITS_OF_A_CONSTANT, _BITS_OF_A_MATRIX = 8, 64

_ENDS_A_FACTOR = (r"\}", r"\rvert", r"\rfloor", r"\rceil", r"\over", NEW_ROW, *TIMES)
_ACTS_ON_WHAT_FOLLOWS = (r"\sum", r"\prod", r"\int", r"\lim", r"\partial")


@dataclass(frozen=True)
class Scope:
    """What the names mean, and which of them a sum, an integral or a limit runs over."""

    meanings: Mapping[Name, sp.Expr]
    running: Mapping[Name, sp.Symbol] = field(default_factory=dict)

    def binding(self, name: Name, symbol: sp.Symbol) -> "Scope":
        """Return the scope inside a sum, an integral or a limit over this symbol."""
        return Scope({**self.meanings, name: symbol}, {**self.running, name: symbol})

    @cached_property
    def hatted(self) -> set[sp.Symbol]:
        """The symbols that wear a hat, and so may be operators."""
        meanings = (x for name, x in self.meanings.items() if r"\hat" in name.base)
        return {x for x in meanings if isinstance(x, sp.Symbol)}


class Reader(ABC):
    """Looks at tokens and reads arguments. The grammar itself is in `Parser`."""

    def __init__(self, tokens: list[Token], source: str, scope: Scope, depth: int = 0) -> None:
        self.tokens = tokens
        self.source = source
        self.scope = scope
        self.depth = depth
        self.i = 0
        self.is_between_bars = False  # the next plain | closes a modulus
        self.open_integrals = 0  # these wait for their differential

    @abstractmethod
    def sum(self) -> Formula:
        """Read terms with + and − between them."""

    @abstractmethod
    def term(self) -> Formula:
        """Read a product or a quotient."""

    @abstractmethod
    def factor(self) -> Formula:
        """Read a primary with its powers and factorials."""

    @abstractmethod
    def primary(self) -> Formula:
        """Read a numeral, a symbol, a bracket, a function or a command."""

    @abstractmethod
    def bracketed(self) -> list[Formula]:
        """Read a bracket, and return what stands between its commas."""

    # Looking at tokens

    def peek(self, ahead: int = 0) -> str:
        """Return the text of a token, or "" past either end."""
        i = self.i + ahead
        return self.tokens[i].text if 0 <= i < len(self.tokens) else ""

    def take(self, *texts: str) -> bool:
        """Pass the next token if it is one of these."""
        found = self.peek() in texts
        self.i += found
        return found

    def expect(self, text: str) -> None:
        """Pass the next token, which must be this one."""
        if not self.take(text):
            found = f", found {self.peek()}" if self.peek() else " before the end"
            self.fail(f"expected {text}{found}")

    def fail(self, problem: str, at: int | None = None) -> NoReturn:
        """Refuse the formula, and point at a token: by default the next."""
        i = self.i if at is None else at
        if 0 <= i < len(self.tokens):
            raise Misread(problem, self.source, self.tokens[i].start)
        last = self.tokens[-1] if self.tokens else Token("", 0)
        raise Misread(problem, self.source, last.start + len(last.text))

    def touches(self, ahead: int) -> bool:
        """Does this token directly follow the one before it, with no space between?"""
        token = self.tokens[self.i + ahead]
        return not (token.is_spaced or token.gap)

    def function_ahead(self) -> tuple[sp.FunctionClass, int] | None:
        """Return the function whose name is next, and the index past that name."""
        text, end = self.peek(), self.i + 1
        if text == r"\frac":  # the function of this name needs \operatorname
            return None
        if text in (r"\operatorname", r"\mathrm", r"\mathop"):
            start = end + (self.peek(1) == "*")
            end = group_end(self.tokens, start)
            word = spelling(self.tokens[start:end])
        elif text == "{" and self.peek(1) == r"\rm":
            end = group_end(self.tokens, self.i)
            word = spelling(self.tokens[self.i : end])
        else:
            word = text[1:]
        if word in function_syntax.READ and Name(word) not in self.scope.meanings:
            return function_syntax.READ[word], end
        return None

    def differential_ahead(self) -> int | None:
        r"""Return the index past a `d`, `\mathrm{d}` or `\partial`, if one is next."""
        text = self.peek()
        if text == r"\partial" or (text == "d" and Name("d") not in self.scope.meanings):
            return self.i + 1
        if text == r"\mathrm" or (text == "{" and self.peek(1) == r"\rm"):
            end = argument_end(self.tokens, self.i)
            if spelling(self.tokens[self.i : end]) == "d":
                return end
        return None

    def at_factor(self) -> bool:
        """Does a factor start here?"""
        text = self.peek()
        if text == "|":
            return not self.is_between_bars
        if self.open_integrals and self.differential_ahead():
            return False
        if text.startswith("\\"):
            return text not in _ENDS_A_FACTOR and not text.startswith(r"\end")
        if text == ".":
            return self.peek(1).isdigit()
        return text.isalnum() or text in ("(", "[", "{")

    def at_function(self) -> bool:
        """Does a function start here, or a sum, an integral, a limit or a derivative?"""
        return self.peek() in _ACTS_ON_WHAT_FOLLOWS or bool(self.function_ahead())

    def at_braced_symbol(self) -> bool:
        r"""Does a symbol such as {\rm e} or {g}_k start here?"""
        is_indexed = self.peek(2) == "}" and self.peek(3) in ("_", "'")
        return self.peek() == "{" and (self.peek(1) == r"\rm" or is_indexed)

    # Reading parts

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Count one more level of nesting, so that Python's stack cannot overflow."""
        if self.depth >= MAX_DEPTH:
            self.fail(f"the formula is nested more than {MAX_DEPTH} deep")
        self.depth += 1
        yield
        self.depth -= 1

    def inner(self, where: slice) -> Self:
        """Return a reader of some of the tokens."""
        return type(self)(self.tokens[where], self.source, self.scope, self.depth)

    def whole(self) -> Formula:
        """Read all the tokens that are left."""
        value = self.sum()
        if self.take(r"\over"):
            value = self.quotient(value, self.sum())
        if self.peek():
            self.fail(f"unexpected {self.peek()}")
        return value

    def part(self, where: slice) -> Formula:
        """Read some of the tokens as a formula of their own."""
        if where.stop > len(self.tokens) or where.start >= where.stop:
            self.fail("an argument is missing or its brace is not closed", where.start - 1)
        with self.nested():
            return self.inner(where).whole()

    def argument(self) -> Formula:
        """Read one token or a braced group, as TeX takes it."""
        start, self.i = self.i, argument_end(self.tokens, self.i)
        return self.part(slice(start, self.i))

    def script(self) -> sp.Expr:
        """Read what follows a ^ or a _."""
        if self.peek().isdigit() and self.peek(1).isdigit() and self.touches(1):
            self.fail("TeX raises or lowers one digit only; put the number in braces")
        return self.scalar(self.primary() if self.peek() == r"\frac" else self.argument())

    # Working with what was read

    def single(self, values: list[Formula]) -> Formula:
        """Return what a bracket without commas holds."""
        if len(values) > 1:
            self.fail("a list in brackets is not a number", self.i - 1)
        return values[0]

    def scalar(self, value: Formula) -> sp.Expr:
        """Return the value, which must not be a matrix."""
        if isinstance(value, sp.MatrixBase):
            self.fail("expected a number, found a matrix", self.i - 1)
        return value

    def with_matrices(self, operation: Callable[[], Formula]) -> Formula:
        """Carry out an operation that needs matrices of the right sizes."""
        try:
            return operation()
        except (TypeError, ValueError):
            self.fail("the sizes of these matrices do not match", self.i - 1)

    def product(self, factors: list[Formula]) -> Formula:
        """Return a product, unless the order of its factors may matter and would be lost."""
        if len(self.scope.hatted) > 1 and _mixes(factors, self.scope.hatted):
            self.fail(
                "symbols with hats may be operators, which do not commute; "
                "declare them as matrices, or drop the hats",
                self.i - 1,
            )
        if any(isinstance(factor, sp.MatrixBase) for factor in factors):
            return self.with_matrices(lambda: sp.prod(factors))
        return sp.Mul(*factors)

    def quotient(self, above: Formula, below: Formula) -> Formula:
        """Return a fraction."""
        return self.product([above, 1 / self.scalar(below)])

    def power(self, base: Formula, exponent: sp.Expr, at: int) -> Formula:
        """Return a power, unless it is too large to work out. An error points at the token `at`."""
        grows = exponent.is_Rational and abs(exponent) > 1 and base is not sp.E
        if grows and abs(exponent) * _bits(base) > MAX_POWER_BITS:
            self.fail("this power is too large", at)
        return self.with_matrices(lambda: base**exponent)

    def factorial_argument(self, value: Formula) -> sp.Expr:
        """Return the argument of a factorial, a binomial or Γ, unless it is too large."""
        if self.scalar(value).is_Rational and abs(value) > MAX_FACTORIAL:
            self.fail(f"factorials, binomials and Γ go up to {MAX_FACTORIAL}", self.i - 1)
        return value


def _bits(value: Formula) -> int:
    """The size of the numeric factor, which SymPy multiplies out when it is raised to a power."""
    if isinstance(value, sp.MatrixBase):
        return _BITS_OF_A_MATRIX
    return sum(
        max(n.p.bit_length(), n.q.bit_length()) if n.is_Rational else _BITS_OF_A_CONSTANT
        for n in sp.Mul.make_args(value)
        if n.is_number
    )


def _mixes(factors: Sequence[Formula], operators: set[sp.Symbol]) -> bool:
    """Are two different operators multiplied, in this product or by a power or function in it?"""

    def held(value: Formula) -> set[sp.Symbol]:
        return operators & value.free_symbols

    holders = [factor for factor in factors if held(factor)]
    if len(holders) > 1 and len(set().union(*map(held, holders))) > 1:
        return True
    parts = nodes(entry for factor in holders for entry in entries_of(factor))
    return any(
        isinstance(part, sp.Pow | sp.Function | sp.Product) and len(held(part)) > 1
        for part in parts
    )
