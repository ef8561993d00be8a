"""A strict reader for the formulas of physics. It refuses what a reader could take in two ways."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import sympy as sp

from gibbsym.errors import ParseError
from gibbsym.exact.numbers import exact
from gibbsym.tex.read.commands import COMMANDS, partial_derivative
from gibbsym.tex.read.functions import TIMES, call
from gibbsym.tex.read.symbols import Name, argument_end, declare, read_name, spelling, starts_name
from gibbsym.tex.read.tokens import MAX_LENGTH, Misread, Token, cleaned, group_end, raw_tokens
from gibbsym.tex.write.printer import FUNCTIONS, OPERATOR_NAMES

MAX_DEPTH = 50
MAX_POWER_BITS = 100_000
_NAMED: dict[str, Any] = {f.__name__: f for f in FUNCTIONS} | {
    name: f for f, name in OPERATOR_NAMES.items()
}
_NAMED |= {
    p + n: getattr(sp, "a" + n) for p in ("ar", "arc") for n in ("sinh", "cosh", "tanh", "coth")
}
_NAMED |= {
    "ln": sp.log,
    "exp": sp.exp,
    "arcsin": sp.asin,
    "arccos": sp.acos,
    "arctan": sp.atan,
    "cosech": sp.csch,
}
_NAMED |= {"max": sp.Max, "min": sp.Min, "diag": sp.diag}
_BRACKETS = {"(": ")", "[": "]", r"\{": r"\}", r"\lvert": r"\rvert", "|": "|"}
_BIG = (r"\sum", r"\prod", r"\int", r"\lim")
_CONSTANTS = {Name("e"): sp.E, Name(r"\pi"): sp.pi}


def _bits(value: sp.Expr) -> int:
    """The size of the numeric factor, which SymPy multiplies out when it is raised to a power."""
    numbers = [n for n in sp.Mul.make_args(value) if n.is_number]
    return sum(max(n.p.bit_length(), n.q.bit_length()) if n.is_Rational else 8 for n in numbers)


class Parser:
    def __init__(self, tokens: list[Token], source: str, symbols: dict[Name, sp.Expr]) -> None:
        self.tokens, self.source, self.symbols = tokens, source, symbols
        self.i = self.depth = self.bars = self.integrals = 0

    # Looking at tokens

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.i + ahead].text if self.i + ahead < len(self.tokens) else ""

    def take(self, *texts: str) -> bool:
        found = self.peek() in texts
        self.i += found
        return found

    def fail(self, problem: str, at: int | None = None) -> NoReturn:
        i = self.i if at is None else at
        last = self.tokens[-1] if self.tokens else Token("", 0)
        raise Misread(
            problem,
            self.source,
            self.tokens[i].start if i < len(self.tokens) else last.start + len(last.text),
        )

    def expect(self, text: str) -> None:
        if not self.take(text):
            self.fail(
                f"expected {text}"
                + (f", found {self.peek()}" if self.peek() else " before the end")
            )

    @contextmanager
    def nested(self, bars: int | None = None) -> Iterator[None]:
        if self.depth >= MAX_DEPTH:
            self.fail(f"the formula is nested more than {MAX_DEPTH} deep")
        before = self.bars
        self.depth, self.bars = self.depth + 1, before if bars is None else bars
        yield
        self.depth, self.bars = self.depth - 1, before

    def inner(self, where: slice) -> "Parser":
        parser = Parser(self.tokens[where], self.source, self.symbols)
        parser.depth = self.depth
        return parser

    def part(self, where: slice) -> Any:
        """Read some of the tokens as a formula of their own."""
        if where.stop > len(self.tokens) or where.start >= where.stop:
            self.fail("an argument is missing or its brace is not closed", where.start - 1)
        with self.nested():
            return self.inner(where).whole()

    def argument(self) -> Any:
        """One token or a braced group, as TeX takes it."""
        start, self.i = self.i, argument_end(self.tokens, self.i)
        return self.part(slice(start, self.i))

    def script(self) -> Any:
        if self.peek() == r"\frac":
            return self.primary()
        if self.peek().isdigit() and self.peek(1).isdigit() and self._adjacent(1):
            self.fail("TeX raises or lowers one digit only; put the number in braces")
        return self.argument()

    def _adjacent(self, ahead: int) -> bool:
        return self.tokens[self.i + ahead].start == self.tokens[self.i + ahead - 1].start + 1

    def function_ahead(self) -> tuple[Any, int] | None:
        text = self.peek()
        if text in (r"\operatorname", r"\mathrm", r"\mathop"):
            end = group_end(self.tokens, self.i + 1 + (self.peek(1) == "*"))
            word = spelling(self.tokens[self.i + 1 : end]).lstrip("*")
        elif text == "{" and self.peek(1) == r"\rm":
            word = spelling(self.tokens[self.i : (end := group_end(self.tokens, self.i))])
        else:
            word, end = text[1:] if text[:1] == "\\" else "", self.i + 1
        if text == r"\Gamma" and self.peek(1) == "(" and Name(text) not in self.symbols:
            return sp.gamma, end
        return (_NAMED[word], end) if word in _NAMED and Name(word) not in self.symbols else None

    def differential_ahead(self) -> int | None:
        """The index past a `d`, `\\mathrm{d}` or `\\partial` that stands before a symbol."""
        if self.peek() not in ("d", r"\mathrm", r"\partial", "{"):
            return None
        end = argument_end(self.tokens, self.i)
        word = spelling(self.tokens[self.i : end])
        upright = self.peek() == r"\mathrm" or self.peek(1) == r"\rm"
        is_d = word == "d" and (upright or (self.peek() == "d" and Name("d") not in self.symbols))
        return end if is_d or (word == r"\partial" and self.peek() != "{") else None

    def at_factor(self) -> bool:
        text = self.peek()
        if text == "|":
            return not self.bars
        if self.integrals and self.differential_ahead():
            return False
        closers = (r"\}", r"\rvert", r"\over", "\\\\", *TIMES)
        command = text[:1] == "\\" and text not in closers and not text.startswith(r"\end")
        return (
            command
            or text.isalnum()
            or text in ("(", "[", "{")
            or (text == "." and self.peek(1).isdigit())
        )

    def at_function(self) -> bool:
        return bool(self.function_ahead()) or self.peek() in _BIG or self.peek() == r"\partial"

    # The grammar

    def whole(self) -> Any:
        value = self.sum()
        if self.take(r"\over"):
            value = value / self.sum()
        if self.peek():
            self.fail(f"unexpected {self.peek()}")
        return value

    def sum(self) -> Any:
        terms: list[Any] = []
        while not terms or self.peek() in ("+", "-"):
            sign = -1 if self.peek() == "-" else 1
            self.take("+", "-")
            terms.append(-self.term() if sign < 0 else self.term())
        if any(isinstance(term, sp.MatrixBase) for term in terms):
            return self.matrices(lambda: sum(terms[1:], terms[0]))
        return sp.Add(*terms)

    def matrices(self, operation: Callable[[], Any]) -> Any:
        try:
            return operation()
        except (TypeError, ValueError):
            self.fail("the sizes of these matrices do not match", self.i - 1)

    def term(self) -> Any:
        factors, divided = [self.factor()], False
        while True:
            if self.take("/"):
                factors.append(self.power(self.factor(), sp.S.NegativeOne, self.i - 1))
                divided = True
                continue
            if self.take(*TIMES):
                factors.append(-self.factor() if self.take("-") else self.factor())
            elif self.at_factor():
                self._check_juxtaposition(factors[-1], divided)
                factors.append(self.factor())
            elif any(isinstance(factor, sp.MatrixBase) for factor in factors):
                return self.matrices(lambda: sp.prod(factors))
            else:
                return sp.Mul(*factors)
            divided = False

    def _check_juxtaposition(self, last: Any, divided: bool) -> None:
        if divided:
            self.fail(r"it is unclear whether this belongs below the slash; use \frac or brackets")
        if self.tokens[self.i].spaced == 2:
            self.fail(r"a wide space may part two formulas; for a product, write \times")
        if re.match(r"\(\d+\)", "".join(self.peek(n) for n in range(8))):
            self.fail(
                r"this may be an uncertainty or an equation's number; for a product, use \cdot"
            )
        if not self.peek(-1).isdigit():
            return
        if self.peek().isdigit() and self.peek(-2) not in ("^", "_"):
            self.fail("two numbers stand side by side")
        end = group_end(self.tokens, group_end(self.tokens, self.i + 1))
        numeric = self.peek() == r"\frac" and spelling(self.tokens[self.i + 1 : end]).isdigit()
        if numeric and last.is_Integer:
            self.fail(r"this may be a mixed number or a product; write + or \cdot")

    def factor(self) -> Any:
        with self.nested():
            start, value = self.i, self.primary()
            if (
                self.peek() == "^"
                and self.tokens[start].text != "{"
                and self._ends_in_script(start)
            ):
                self.fail("a double superscript; use braces")
            while self.peek() in ("!", "^"):
                if self.take("!"):
                    if self.peek() == "!" or (value.is_Integer and value > 10_000):
                        self.fail("this factorial is not supported")
                    value = sp.factorial(value)
                else:
                    self.i += 1
                    value = self.power(value, self.script(), start)
                    if self.peek() == "^":
                        self.fail("a double superscript; use braces")
            return value

    def _ends_in_script(self, start: int) -> bool:
        return starts_name(self.tokens[start].text) and read_name(self.tokens, start).end == self.i

    def power(self, base: Any, exponent: Any, at: int) -> Any:
        if isinstance(exponent, sp.MatrixBase):
            self.fail("a matrix cannot be an exponent", at)
        if exponent.is_Rational and base is not sp.E:
            bits = 64 if isinstance(base, sp.MatrixBase) else _bits(base)
            if abs(exponent) > 1 and abs(exponent) * bits > MAX_POWER_BITS:
                self.fail("this power is too large", at)
        return self.matrices(lambda: base**exponent)

    def primary(self) -> Any:
        text = self.peek()
        if found := self.function_ahead():
            return call(self, *found)
        if text.isdigit() or text == ".":
            return self.numeral()
        if text in _BRACKETS:
            return self.bracket()
        if text == "{":
            if self.peek(1) == r"\rm" or (self.peek(2) == "}" and self.peek(3) in ("_", "'")):
                return self.symbol()
            start, self.i = self.i, group_end(self.tokens, self.i)
            return self.part(
                slice(start + 1, self.i - 1)
                if self.i <= len(self.tokens)
                else slice(start + 1, self.i)
            )
        if text == r"\partial" and self.peek(1) == "_":
            return partial_derivative(self)
        if starts_name(text):
            return self.symbol()
        rule = COMMANDS.get(text)
        if rule is None:
            self.fail(
                f"{text} is not understood"
                if text[:1] == "\\"
                else f"expected a term, found {text or 'the end'}"
            )
        self.i += 1
        return rule(self)

    def numeral(self) -> sp.Expr:
        digits = self.peek()
        while (
            (following := self.peek(1))
            and (following.isdigit() or following == ".")
            and self._adjacent(1)
        ):
            digits, self.i = digits + following, self.i + 1
        self.i += 1
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", digits) or len(digits) > 4000:
            self.fail(f"{digits[:20]} is not a number", self.i - 1)
        ahead = "".join(self.peek(n) for n in range(3))
        if re.match(r"[eE][-+]?\d", ahead) and self._adjacent(0) and self._adjacent(1):
            self.fail("write a power of ten as \\times 10^{n}")
        return exact(digits)

    def bracket(self) -> Any:
        return self.single(self.bracketed())

    def single(self, values: list[Any]) -> Any:
        if len(values) > 1:
            self.fail("a list in brackets is not a number", self.i - 1)
        return values[0]

    def bracketed(self) -> list[Any]:
        opening = self.peek()
        self.i += 1
        with self.nested(bars=int(opening == "|")):
            values = [self.sum()]
            while self.take(","):
                values.append(self.sum())
        self.expect(_BRACKETS[opening])
        if opening == "|" and self.at_factor() and "|" in (t.text for t in self.tokens[self.i :]):
            self._check_bars()
        return [sp.Abs(self.scalar(self.single(values)))] if opening in ("|", r"\lvert") else values

    def _check_bars(self) -> None:
        """|a|b|c| may be |a|·b·|c| or |a·|b|·c|."""
        if self.peek() != "|":
            following = [t.text for t in self.tokens[self.i :]]
            if not {"+", "-", "/", ")", "}", *TIMES} & set(following[: following.index("|")]):
                self.fail("it is unclear how these bars pair; use \\left| and \\right|")

    def scalar(self, value: Any) -> sp.Expr:
        if isinstance(value, sp.MatrixBase):
            self.fail("expected a number, found a matrix", self.i - 1)
        return value

    def symbol(self) -> Any:
        start, (name, self.i, upper) = self.i, read_name(self.tokens, self.i)
        if self.i > len(self.tokens):
            self.fail("an index is missing or its brace is not closed", start)
        upright = self.tokens[start].text in (r"\mathrm", "{")
        plain = name._replace(upper="")
        constant = sp.I if plain == Name("i") and upright else _CONSTANTS.get(plain)
        base = constant if upright and constant is not None else self.symbols.get(plain, constant)
        if upper and name in self.symbols:
            if base is not None and self._is_readable(upper):
                self.fail(f"{name} is declared, but could also be a power of {plain}", start)
            return self.symbols[name]
        if base is None:
            hint = f"; if the superscript is an index, declare {name}" if upper else ""
            self.fail(f"{plain} is not among the declared symbols{hint}", start)
        if upper and upper.stop - upper.start == 1 and upper.stop == self.i:
            self.i = upper.start
            return self.power(base, self.script(), start)
        if upper and re.fullmatch(r"\(\w+\)", name.upper):
            self.fail(f"{name} may be an index or a power; declare it, or drop the brackets", start)
        return self.power(base, self.part(upper), start) if upper else base

    def _is_readable(self, where: slice) -> bool:
        try:
            self.inner(where).whole()
        except ParseError:
            return False
        return True


def read(tokens: list[Token], source: str, symbols: dict[Name, sp.Expr]) -> Any:
    """Read cleaned tokens, all of them but the punctuation that ends a sentence."""
    while tokens and tokens[-1].text in (",", ".", ";"):
        tokens = tokens[:-1]
    return Parser(tokens, source, symbols).whole()


def parse_latex(text: str, symbols: Any) -> Any:
    r"""Return the expression or matrix that some LaTeX math stands for.

    `symbols` lists the SymPy symbols that the text may use, or is a dict from LaTeX to expressions.
    Anything unknown or ambiguous raises a ParseError that points at the place.

    >>> r = sp.Symbol("r")
    >>> parse_latex(r"r \tanh^{-1} r / \sqrt{1 - r^2}", [r])
    r*atanh(r)/sqrt(1 - r**2)
    """
    if len(text) > MAX_LENGTH:
        raise ParseError(f"a formula is limited to {MAX_LENGTH} characters")
    tokens = cleaned(raw_tokens(text))
    for opening, closing in (("$", "$"), ("$", "$"), (r"\[", r"\]"), (r"\(", r"\)")):
        if len(tokens) > 1 and (tokens[0].text, tokens[-1].text) == (opening, closing):
            tokens = tokens[1:-1]
    try:
        return read(tokens, text, declare(symbols))
    except Misread as error:
        raise ParseError(str(error)) from None
