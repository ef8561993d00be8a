"""A strict reader for the formulas of physics. It refuses what a reader could take in two ways."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import sympy as sp

from gibbsym.algebra.closing import close
from gibbsym.algebra.exact import exact
from gibbsym.errors import ParseError
from gibbsym.tex.printer import FUNCTIONS, OPERATOR_NAMES
from gibbsym.tex.symbols import Name, argument_end, declare, read_name, spelling, starts_name
from gibbsym.tex.tokens import MAX_LENGTH, Misread, Token, cleaned, group_end, raw_tokens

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
_INVERSES = {
    getattr(sp, n): getattr(sp, "a" + n)
    for n in ["sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth"]
}
_BRACKETS = {"(": ")", "[": "]", r"\{": r"\}", r"\lvert": r"\rvert", "|": "|"}
_TIMES = (r"\cdot", r"\times", "*")
_BIG = (r"\sum", r"\prod", r"\int", r"\lim")
_CONSTANTS = {Name("e"): sp.E, Name(r"\pi"): sp.pi}
_MATRICES = ("pmatrix", "bmatrix", "matrix")
_END = Token("", -1)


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
        before, self.depth, self.bars = (
            self.bars,
            self.depth + 1,
            self.bars if bars is None else bars,
        )
        yield
        self.depth, self.bars = self.depth - 1, before

    def part(self, where: slice) -> Any:
        """Read some of the tokens as a formula of their own."""
        if where.stop > len(self.tokens) or where.start >= where.stop:
            self.fail("an argument is missing or its brace is not closed", where.start - 1)
        with self.nested():
            inner = Parser(self.tokens[where], self.source, self.symbols)
            inner.depth = self.depth
            return inner.whole()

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
        if self.i > len(self.tokens):
            self.fail("an index is missing or its brace is not closed", start)
        upright = self.peek() == r"\mathrm" or self.peek(1) == r"\rm"
        is_d = word == "d" and (upright or (self.peek() == "d" and Name("d") not in self.symbols))
        return end if is_d or (word == r"\partial" and self.peek() != "{") else None

    def at_factor(self) -> bool:
        text = self.peek()
        if text == "|":
            return not self.bars
        if self.integrals and self.differential_ahead():
            return False
        closers = (r"\}", r"\rvert", r"\over", "\\\\", *_TIMES)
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
        terms = []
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
            start = self.i
            if self.take("/"):
                factors.append(
                    self.matrices(lambda: 1 / divisor)
                    if (divisor := self.factor()) is not None
                    else 1
                )
                divided = True
            elif self.take(*_TIMES) or self.at_factor():
                if divided and self.i == start:
                    self.fail(
                        "it is unclear whether this belongs below the slash; use \\frac or brackets"
                    )
                if (
                    self.i == start
                    and self.peek().isdigit()
                    and self.tokens[start - 1].text.isdigit()
                    and self.tokens[start - 2].text not in "^_"
                ):
                    self.fail("two numbers stand side by side")
                if self.i == start and factors[-1].is_Integer and self._numeric_fraction_ahead():
                    self.fail("this may be a mixed number or a product; write + or \\cdot")
                negative = self.i > start and self.take("-")
                factors.append(-self.factor() if negative else self.factor())
                divided = False
            elif any(isinstance(factor, sp.MatrixBase) for factor in factors):
                return self.matrices(lambda: sp.prod(factors))
            else:
                return sp.Mul(*factors)

    def _numeric_fraction_ahead(self) -> bool:
        end = group_end(self.tokens, group_end(self.tokens, self.i + 1))
        whole = self.tokens[self.i - 1].text.isdigit()
        return (
            whole and self.peek() == r"\frac" and spelling(self.tokens[self.i + 1 : end]).isdigit()
        )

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
            numbers = (
                [n for n in sp.Mul.make_args(base) if n.is_number]
                if isinstance(base, sp.Expr)
                else [sp.Integer(2**64)]
            )
            bits = sum(
                max(n.p.bit_length(), n.q.bit_length()) if n.is_Rational else 8 for n in numbers
            )
            if abs(exponent) * bits > MAX_POWER_BITS:
                self.fail("this power is too large", at)
        return self.matrices(lambda: base**exponent)

    def primary(self) -> Any:
        text = self.peek()
        if found := self.function_ahead():
            return self.function(*found)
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
            self.i += 2
            variable = self.variable(self.argument())
            return self.derivative(
                [variable] * (int(self.script()) if self.take("^") else 1), self.operand()
            )
        if starts_name(text):
            return self.symbol()
        rule = _COMMANDS.get(text)
        if text.removeprefix(r"\begin{")[:-1] in _MATRICES:
            rule = Parser.matrix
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
        if (
            re.match(r"[eE][-+]?\d", ahead)
            and self._adjacent(0)
            and self._adjacent(1)
            and not self.tokens[self.i].text == ""
        ):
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
            if not {"+", "-", "/", ")", "}", *_TIMES} & set(following[: following.index("|")]):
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
        if (
            upper
            and any(t.text == "(" for t in self.tokens[upper][1:2])
            and spelling(self.tokens[upper]).count("(") == 1
            and name.upper.endswith(")")
            and re.fullmatch(r"\(\w+\)", name.upper)
        ):
            self.fail(f"{name} may be an index or a power; declare it, or drop the brackets", start)
        return self.power(base, self.part(upper), start) if upper else base

    def _is_readable(self, where: slice) -> bool:
        try:
            Parser(self.tokens[where], self.source, self.symbols).whole()
        except ParseError:
            return False
        return True

    def function(self, function: Any, end: int) -> Any:
        start, self.i = self.i, end
        power, base = sp.S.One, None
        for _ in range(2):
            if self.take("^"):
                power = self.script()
            elif function is sp.log and self.take("_"):
                base = self.script()
        if power == -1:
            if function not in _INVERSES:
                self.fail(
                    "the power −1 of this function may be its inverse or its reciprocal", start
                )
            function, power = _INVERSES[function], sp.S.One
        if self.peek() in ("(", "[", r"\{"):
            arguments = self.bracketed()
            if self.peek() in ("^", "!") and not self._power_is_clear():
                self.fail(
                    "this may apply to the argument or to the function; add brackets, or write \\sin^2 x"
                )
        else:
            arguments = [self.bare_argument(function)]
        if function not in (sp.Max, sp.Min, sp.diag):
            arguments = [self.single(arguments)]
        value = function(*map(self.scalar, arguments))
        return self.power(value if base is None else value / sp.log(base), power, start)

    def _power_is_clear(self) -> bool:
        """Γ(x)^n is a power of the function; for sin(x)^2 readers differ."""
        depth, j = 0, self.i - 1
        while (depth := depth + (self.tokens[j].text == ")") - (self.tokens[j].text == "(")) > 0:
            j -= 1
        return self.tokens[j - 1].text == r"\Gamma"

    def bare_argument(self, function: Any) -> Any:
        """The run of numerals and symbols up to the next function or operator."""
        if self.peek() == "-":
            self.fail("put a negative argument in brackets")
        if self.at_function():
            first = self.factor()
            if self.at_factor() or self.peek() == "/":
                self.fail("it is unclear whether this is inside the outer function; add brackets")
            return first
        closed = self.peek() in ("{", r"\frac", r"\sqrt", "|", r"\lvert")
        braced, factors = self.peek() == "{", [self.factor()]
        if (
            braced
            and any(t.text in "([" for t in self.tokens[self._group_start() + 1 :][:1])
            and self.tokens[self.i - 2].text in ")]"
        ):
            return factors[0]
        while self.at_factor() and not self.at_function():
            plain = starts_name(self.peek()) or self.peek() in (r"\sqrt", "|", r"\lvert")
            exponential = (
                self.peek(1) == "^" and self.peek() == "e" and Name("e") not in self.symbols
            )
            if (
                closed
                or not plain
                or exponential
                or self.tokens[self.i].spaced
                or (self.peek() == r"\mathrm" and spelling(self.tokens[self.i : self.i + 4]) == "e")
            ):
                self.fail(
                    "it is unclear whether this belongs to the function's argument; add brackets"
                )
            factors.append(self.factor())
        value = sp.Mul(*map(self.scalar, factors))
        if self.peek() == "/":
            self.i += 1
            outside = self.at_function() or (self.peek() == r"\sqrt" and not value.is_number)
            self.i -= 1
            if not outside:
                self.fail(
                    "it is unclear whether the slash divides the argument or the function; add brackets"
                )
        elif (
            self.at_function()
            and function is sp.log
            and value.is_number
            and not closed
            and (self.function_ahead() or [None])[0] is not sp.log
        ):
            self.fail("it is unclear whether the logarithm ends here; add brackets")
        elif self.peek() in _TIMES and value.is_number and self.peek(1).isdigit():
            self.fail("it is unclear whether this belongs to the function's argument; add brackets")
        return value

    def _group_start(self) -> int:
        depth, j = 0, self.i - 1
        while (depth := depth + (self.tokens[j].text == "}") - (self.tokens[j].text == "{")) > 0:
            j -= 1
        return j

    # Commands with arguments

    def fraction(self) -> Any:
        middle = group_end(self.tokens, self.i)
        end = group_end(self.tokens, middle)
        top, bottom = (
            Parser(self.tokens[a + 1 : b - 1], self.source, self.symbols)
            for a, b in ((self.i, middle), (middle, end))
        )
        if not (top.differential_ahead() and bottom.differential_ahead()):
            if (
                top.peek() == bottom.peek() == "d"
                and bottom.peek(1)
                and starts_name(bottom.peek(1))
            ):
                self.fail(
                    "with d declared, this may be a derivative or a ratio; write \\mathrm{d} or \\partial"
                )
            above, below = self.argument(), self.scalar(self.argument())
            return above / below
        top.depth, self.i, variables = self.depth, end, []
        while after := bottom.differential_ahead():
            bottom.i = after
            variable, count = bottom.factor().as_base_exp()
            if not (count.is_Integer and 0 < count <= 50):
                bottom.fail("the order of a derivative must be a small whole number", after)
            variables += [self.variable(variable)] * int(count)
        top.i = top.differential_ahead() or 0
        if bottom.peek() or (top.script() if top.take("^") else 1) != len(variables):
            self.fail("the orders above and below the line do not match", middle)
        return self.derivative(variables, top.whole() if top.peek() else self.operand())

    def operand(self) -> Any:
        """What a derivative acts on: the rest of the term, unless it opens with a bracket and goes on."""
        if self.peek() not in ("(", "[", r"\{"):
            return self.term()
        value = self.factor()
        if self.at_factor() or self.peek() in ("/", *_TIMES):
            self.fail("it is unclear whether the derivative acts on this too; add brackets")
        return value

    def variable(self, value: Any) -> sp.Symbol:
        if not isinstance(value, sp.Symbol):
            self.fail("expected a symbol", self.i - 1)
        return value

    def derivative(self, variables: list[sp.Symbol], body: Any) -> Any:
        if body.is_Symbol and body not in variables:
            self.fail(f"{body} is a symbol, not a function; declare what it stands for", self.i - 1)
        return close(sp.Derivative(self.scalar(body), *variables))

    def root(self) -> Any:
        degree = self.bracket() if self.peek() == "[" else 2
        if self.peek().isdigit() and self.peek(1).isdigit():
            self.fail("TeX takes one digit only; put the number in braces")
        return self.scalar(self.argument()) ** (sp.S.One / degree)

    def binomial(self) -> Any:
        n, k = self.scalar(self.argument()), self.scalar(self.argument())
        if n.is_number and abs(n) > 10_000:
            self.fail("this binomial is too large", self.i - 1)
        return sp.binomial(n, k)

    def bound(self, separator: str) -> tuple[Name, sp.Symbol, slice]:
        """Read the `_{k=0}` of a sum or the `_{x \\to 0}` of a limit."""
        self.expect("_")
        end = group_end(self.tokens, self.i)
        name, after, _ = read_name(self.tokens, self.i + 1)
        if self.peek() != "{" or after >= end or self.tokens[after].text != separator:
            self.fail(f"expected a symbol, {separator} and a value")
        self.i = end
        return name, self.local(name, integer=separator == "="), slice(after + 1, end - 1)

    def local(self, name: Name, integer: bool) -> sp.Symbol:
        fresh = sp.Symbol(str(name).lstrip("\\"), **{"integer" if integer else "real": True})
        return self.variable(self.symbols.get(name, fresh))

    def within(self, name: Name, symbol: sp.Symbol, read: Callable[[], Any]) -> sp.Expr:
        outer, self.symbols = self.symbols, self.symbols | {name: symbol}
        body, self.symbols = self.scalar(read()), outer
        return body

    def series(self) -> Any:
        kind = sp.Sum if self.tokens[self.i - 1].text == r"\sum" else sp.Product
        high = self.script() if self.take("^") else None
        name, index, start = self.bound("=")
        if high is None:
            self.expect("^")
            high = self.script()
        low, total = (
            self.part(start),
            kind(self.within(name, index, self.term), (index, self.part(start), high)),
        )
        return (
            close(total)
            if (high - low).is_Integer
            and not total.function.has(sp.Sum, sp.Product)
            and high - low < 100
            else total
        )

    def limit(self) -> Any:
        name, variable, where = self.bound(r"\to")
        side = spelling(self.tokens[where])[-2:]
        if side in ("^+", "^-"):
            where = slice(
                where.start,
                max(i for i in range(where.start, where.stop) if self.tokens[i].text == "^"),
            )
        point = self.part(where)
        direction = side[1] if side in ("^+", "^-") else "+" if point.is_infinite else "+-"
        return sp.Limit(self.within(name, variable, self.term), variable, point, direction)

    def integral(self) -> Any:
        ends = {}
        while self.peek() in ("_", "^") and (mark := self.peek()) not in ends:
            self.i += 1
            ends[mark] = self.script()
        if len(ends) < 2:
            self.fail("an integral needs both its limits")
        start, leading, skip = self.i, self.differential_ahead(), 0
        while not (after := self.differential_ahead()) or skip:
            skip += (self.peek() == r"\int") - bool(after)
            self.i = after or self.i + 1
            if not self.peek():
                self.fail(
                    "the integral has no differential; with d declared, write \\mathrm{d}", start
                )
        name, end, _ = read_name(self.tokens, after)
        variable = self.local(name, integer=False)
        self.i, self.integrals = end if leading else start, self.integrals + (not leading)
        body = self.within(name, variable, self.term if leading else self.sum)
        if not leading:
            if self.differential_ahead() != after:
                self.fail("expected the differential")
            self.i, self.integrals = end, self.integrals - 1
        return sp.Integral(body, (variable, ends["_"], ends["^"]))

    def matrix(self) -> Any:
        closing = self.tokens[self.i - 1].text.replace("begin", "end")
        rows: list[list[Any]] = [[]]
        while not rows[0] or not self.take(closing):
            rows[-1].append(self.scalar(self.sum()))
            if self.take("\\\\"):
                rows += [[]] * (self.peek() != closing)
            elif self.peek() != closing:
                self.expect("&")
        return self.matrices(lambda: sp.ImmutableMatrix(rows))


_COMMANDS: dict[str, Callable[[Parser], Any]] = {
    r"\frac": Parser.fraction,
    r"\sqrt": Parser.root,
    r"\binom": Parser.binomial,
    r"\sum": Parser.series,
    r"\prod": Parser.series,
    r"\lim": Parser.limit,
    r"\int": Parser.integral,
    r"\infty": lambda _: sp.oo,
}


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
    return read(tokens, text, declare(symbols))
