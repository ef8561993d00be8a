"""A strict reader for the formulas of physics. It refuses what a reader could take in two ways."""

import re
from collections.abc import Mapping

import sympy as sp

from gibbsym.errors import GibbsymError, ParseError, TooLargeError
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.latex.read import meaning, special_calls
from gibbsym.symbolic.latex.read.calls import call
from gibbsym.symbolic.latex.read.cleaning import cleaned
from gibbsym.symbolic.latex.read.commands import COMMANDS
from gibbsym.symbolic.latex.read.packages.library import in_plain_latex
from gibbsym.symbolic.latex.read.reader import OPENING, Formula, Reader, Scope
from gibbsym.symbolic.latex.read.symbols import (
    Declarations,
    Name,
    declare,
    read_name,
    spelling,
    starts_name,
)
from gibbsym.symbolic.latex.read.tokens import (
    MAX_LENGTH,
    TIMES,
    Gap,
    Misread,
    Token,
    group_end,
    joined,
    outermost,
    raw_tokens,
)

MAX_DIGITS = 4000  # Python refuses to convert much longer numerals
_LONGEST_TAG = 8  # tokens in an uncertainty or an equation's number, with its brackets
_BRACKETS = {"(": ")", "[": "]", r"\{": r"\}", r"\lvert": r"\rvert", "|": "|"}
_MATH_MODES = (("$", "$"), ("$", "$"), (r"\[", r"\]"), (r"\(", r"\)"))  # twice $, for $$
# After these, or at the start, a sum reads the same with and without brackets.
_BEFORE_A_SUM = ("", "+", ",", "&", "\\\\", "|", r"\lvert", r"\over", *OPENING)
# What SymPy raises for an expression that makes no sense, such as max(i, 1).
SYMPY_ERRORS = (TypeError, ValueError, ArithmeticError, NotImplementedError)


class Parser(Reader):
    """The grammar: a sum of terms, each a product of factors, each a primary with its powers."""

    def sum(self) -> Formula:
        terms: list[Formula] = []
        while not terms or self.peek() in ("+", "-"):
            is_negative = self.peek() == "-"
            self.take("+", "-")
            terms.append(-self.term() if is_negative else self.term())
        if any(isinstance(term, sp.MatrixBase) for term in terms):
            return self.with_matrices(lambda: sum(terms[1:], terms[0]))
        return sp.Add(*terms)

    def term(self) -> Formula:
        factors, is_below_slash = [self.factor()], False
        while True:
            if self.take("/"):
                factors.append(self.power(self.factor(), sp.S.NegativeOne, self.i - 1))
                is_below_slash = True
            elif self.take(*TIMES):
                factors.append(-self.factor() if self.take("-") else self.factor())
                is_below_slash = False
            elif not self.at_factor():
                return self.product(factors)
            elif is_below_slash:
                self.fail(
                    r"it is unclear whether this belongs below the slash; use \frac or brackets"
                )
            else:
                self._check_juxtaposition(factors[-1])
                factors.append(self.factor())

    def _check_juxtaposition(self, last: Formula) -> None:
        """Refuse what stands side by side and may yet be no product."""
        if self.tokens[self.i].gap is Gap.BREAK:
            self.fail(r"a new row or column may start another formula; for a product, write \times")
        if self.tokens[self.i].gap is Gap.WIDE:
            self.fail(r"a wide space may part two formulas; for a product, write \times")
        if re.match(r"\(\d+\)", joined(self.tokens[self.i : self.i + _LONGEST_TAG])):
            self.fail(
                r"this may be an uncertainty or an equation's number; for a product, use \cdot"
            )
        if not self.peek(-1).isdigit():
            return
        if self.peek().isdigit() and self.peek(-2) not in ("^", "_"):
            self.fail("two numbers stand side by side")
        if self.peek() == r"\frac" and isinstance(last, sp.Integer):
            end = group_end(self.tokens, group_end(self.tokens, self.i + 1))
            if spelling(self.tokens[self.i + 1 : end]).isdigit():
                self.fail(r"this may be a mixed number or a product; write + or \cdot")

    def factor(self) -> Formula:
        with self.nested():
            start, value = self.i, self.primary()
            if self.peek() in ("^", "!"):
                self._check_base(start)
            while self.peek() in ("^", "!"):
                mark = self.peek()
                self.i += 1
                if mark == "!":
                    value = sp.factorial(self.factorial_argument(value))
                else:
                    value = self.power(value, self.script(), start)
                if self.peek() == mark == "!":
                    self.fail("a double factorial is not supported")
                if self.peek() == mark == "^":
                    self.fail("a double superscript; use braces")
            return value

    def at_function(self) -> bool:
        return super().at_function() or bool(special_calls.name_ahead(self))

    def _check_base(self, start: int) -> None:
        """Refuse a power or a factorial of the primary at `start`, if its reach is unclear."""
        first = self.tokens[start].text
        if first == r"\frac":
            self.fail("this may apply to the fraction or to one part of it; add brackets")
        is_name = starts_name(first) and read_name(self.tokens, start).end == self.i
        if is_name and self.peek() == "^":
            self.fail("a double superscript; use braces")

    def primary(self) -> Formula:
        text = self.peek()
        if found := self.function_ahead():
            return call(self, *found)
        if letter := special_calls.name_ahead(self):
            return special_calls.call(self, *letter)
        if text.isdigit() or text == ".":
            return self.numeral()
        if text in _BRACKETS:
            return self.single(self.bracketed())
        if starts_name(text) or self.at_braced_symbol():
            return meaning.symbol(self)
        if text == "{":
            return self._braced()
        if not text.startswith("\\"):
            self.fail(f"expected a term, found {text or 'the end'}")
        if text == r"\operatorname":
            name = spelling(self.tokens[self.i : group_end(self.tokens, self.i + 1)])
            self.fail(f"the function {name} is not known")
        if text not in COMMANDS:
            self.fail(f"{text} is not understood")
        self.i += 1
        return COMMANDS[text](self)

    def _braced(self) -> Formula:
        """Braces do not show on the page, so they must not decide what a formula means."""
        start, before = self.i, self.peek(-1)
        self.i = group_end(self.tokens, start)
        if self.i > len(self.tokens):
            self.fail("an argument is missing or its brace is not closed", start)
        inside = slice(start + 1, self.i - 1)
        value = self.part(inside)
        if self.peek() in ("^", "!") and not self.inner(inside)._is_one_piece():
            self.fail("this may apply to all that is in braces or to its end; add brackets")
        is_multiplied = self.at_factor() or self.peek() in ("/", *TIMES)
        if (is_multiplied or before not in _BEFORE_A_SUM) and _is_open_sum(self.tokens[inside]):
            self.fail("braces do not show that this sum is one factor; add brackets", start)
        return value

    def _is_one_piece(self) -> bool:
        """Does a power after these tokens apply to all of them, even on the page?"""
        if self.at_function() or self.peek() in ("+", "-"):
            return False
        self.factor()
        return not self.peek()

    def numeral(self) -> sp.Expr:
        """Read a whole or a decimal number."""
        start = self.i
        self.i += 1
        while self.peek(self.peek() == ".").isdigit() and self.touches(0):
            self.i += 1
        digits = joined(self.tokens[start : self.i])
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", digits[:MAX_DIGITS]):
            self.fail(f"{digits[:20]} is not a number", self.i - 1)
        if len(digits) > MAX_DIGITS:
            self.fail(f"a numeral is limited to {MAX_DIGITS} digits", start)
        following = joined(self.tokens[self.i : self.i + 3])
        if re.match(r"[eE][-+]?\d", following) and self.touches(0) and self.touches(1):
            self.fail(r"write a power of ten as \times 10^{n}")
        return exact(digits)

    def bracketed(self) -> list[Formula]:
        opening = self.peek()
        self.i += 1
        outer, self.is_between_bars = self.is_between_bars, opening == "|"
        with self.nested():
            values = [self.sum()]
            while self.take(","):
                values.append(self.sum())
        self.is_between_bars = outer
        self.expect(_BRACKETS[opening])
        if opening == "|":
            self._check_bars()
        if opening in ("|", r"\lvert"):
            return [sp.Abs(self.scalar(self.single(values)))]
        return values

    def _check_bars(self) -> None:
        """|a|b|c| may be |a|·b·|c| or |a·|b|·c|."""
        if not self.at_factor() or self.peek() == "|":
            return
        for token in self.tokens[self.i :]:
            if token.text in ("+", "-", "/", ")", "}", *TIMES):
                return
            if token.text == "|":
                self.fail(r"it is unclear how these bars pair; use \left| and \right|")


def _is_open_sum(tokens: list[Token]) -> bool:
    """Does a + or a − stand outside all brackets and fractions?"""
    texts = [tokens[i].text for i in outermost(tokens)]
    if r"\over" in texts:
        return False
    depth = 0
    for text in texts:
        depth += text in (*OPENING, r"\lvert")
        depth -= text in (")", "]", r"\}", r"\rvert")
        if not depth and text in ("+", "-"):
            return True
    return False


def read(tokens: list[Token], source: str, meanings: Mapping[Name, sp.Expr]) -> Formula:
    """Read cleaned tokens, all of them but the punctuation that ends a sentence."""
    end = len(tokens)
    while end and tokens[end - 1].text in (",", ".", ";"):
        end -= 1
    parser = Parser(tokens[:end], source, Scope(meanings))
    try:
        return parser.whole()
    except GibbsymError:
        raise
    except SYMPY_ERRORS as error:
        parser.fail(f"this has no value ({' '.join(str(error).split())})", parser.i - 1)


def parse_latex(text: str, symbols: Declarations) -> Formula:
    r"""Return the expression or matrix that some LaTeX math stands for.

    Parameters
    ----------
    text : str
        One formula, without a relation such as =. Dollar signs round it are optional.
    symbols : list of sympy.Symbol, or dict
        The symbols that the text may use, each written as `latex` writes it. A dict maps LaTeX to
        an expression, as in ``{"k_B": 1}``, or a symbol to its LaTeX.

    Returns
    -------
    sympy.Expr or sympy.ImmutableMatrix
        Derivatives and short sums are carried out.

    Raises
    ------
    ParseError
        If anything is unknown, or could be taken in two ways. The message points at the place.

    Examples
    --------
    >>> r = sp.Symbol("r")
    >>> gs.parse_latex(r"r \tanh^{-1} r / \sqrt{1 - r^2}", [r])
    r*atanh(r)/sqrt(1 - r**2)
    >>> gs.parse_latex(r"\partial_r \ln Z", {"r": r, "Z": 2 * sp.cosh(r)})
    sinh(r)/cosh(r)
    """
    if not isinstance(text, str):
        raise GibbsymError(f"expected LaTeX in a string, got {type(text).__name__}")
    if len(text) > MAX_LENGTH:
        raise ParseError(f"a formula is limited to {MAX_LENGTH} characters")
    try:
        tokens = cleaned(in_plain_latex(raw_tokens(text)))
    except TooLargeError:
        raise ParseError("the formula is too large to read; split it") from None
    for delimiters in _MATH_MODES:
        if len(tokens) > 1 and (tokens[0].text, tokens[-1].text) == delimiters:
            tokens = tokens[1:-1]
    try:
        return read(tokens, text, declare(symbols))
    except Misread as error:
        raise ParseError(str(error)) from None
