"""The strict grammar, extended to the notation of real manuscripts."""

import re
from collections.abc import Callable

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.display.brackets import (
    BARS,
    CLOSERS,
    OPENERS,
    RELATIONS,
    UPRIGHT,
    script_end,
    top_level,
    unbraced,
)
from gibbsym.manuscript.display.words import PROSE
from gibbsym.manuscript.display.written_names import (
    GREEK,
    math_of,
    starts_name,
    written,
)
from gibbsym.manuscript.notation import units
from gibbsym.manuscript.notation.chain import Ambiguity
from gibbsym.manuscript.notation.nodes import (
    Adjoint,
    Bracket,
    Partial,
    Remainder,
)
from gibbsym.manuscript.notation.spelling import OMITTED, atom
from gibbsym.manuscript.reading import (
    brakets,
    derivatives,
    function_names,
    products,
    quantity_names,
    summation_ranges,
    unknowns,
)
from gibbsym.manuscript.reading.context import Attempt, Context, InformalReader, Usage
from gibbsym.manuscript.reading.unknowns import verbatim
from gibbsym.symbolic.latex.read.commands import COMMANDS
from gibbsym.symbolic.latex.read.packages.siunitx import UNIT
from gibbsym.symbolic.latex.read.parser import SYMPY_ERRORS, Parser
from gibbsym.symbolic.latex.read.tex.conditionals import UNDECIDED
from gibbsym.symbolic.latex.read.tex.expander import ENDLESS, UNCLOSED
from gibbsym.symbolic.latex.read.tokens import TIMES, Gap, Misread, Token, group_end, joined

_MATRICES = ("", "p", "b", "v", "small", "psmall", "bsmall")
_COMMANDS: dict[str, Callable[[InformalReader], sp.Expr]] = {
    r"\frac": derivatives.fraction,
    r"\partial": derivatives.partial,
    r"\sum": summation_ranges.sum_or_product,
    r"\prod": summation_ranges.sum_or_product,
    r"\int": summation_ranges.integral,
    r"\oint": summation_ranges.integral,
    r"\lim": summation_ranges.limit,
    r"\langle": brakets.angle,
    **{name: COMMANDS[name] for name in (r"\sqrt", r"\binom", r"\infty", r"\lfloor", r"\lceil")},
    **{rf"\begin{{{kind}matrix}}": brakets.matrix for kind in _MATRICES},
    r"\begin{array}": brakets.matrix,
}
_CLOSING = {"(": ")", "[": "]", r"\{": r"\}", r"\lvert": r"\rvert", "|": "|"}
_NO_FACTOR = {*RELATIONS, r"\rangle", r"\pm", r"\mp", r"\choose"}
_BELOW_TOO = ("(", r"\sqrt", "|", r"\lvert", UNIT)  # like a letter, these stay below a slash
_MARKS = ("T", r"\top", r"\intercal", "*", r"\prime", "+", "-", r"\perp", r"\circ", r"\star")
_LARGEST_RADICAND = 10**6
_SET_RELATIONS = (r"\in", r"\notin", r"\subset", r"\subseteq", r"\supset", r"\mapsto")
_OPERATORS_ALONE = re.compile(r"(\\(sum|prod|int)([_^](\{[^{}]*(\{[^{}]*\}[^{}]*)*\}|.))*|\\dots)+")
_REASONS = {
    ENDLESS: "the commands of this equation expand without end",
    UNCLOSED: "the argument of a command is not closed",
    UNDECIDED: "a command in it makes a test that only TeX can decide",
}


class InformalParser(InformalReader, Parser):
    """Reads one side of a statement."""

    def sum(self) -> sp.Expr:
        terms: list[sp.Expr] = []
        while not terms or self.peek() in ("+", "-"):
            sign = 1
            while self.peek() in ("+", "-"):
                sign, self.i = sign * (-1 if self.peek() == "-" else 1), self.i + 1
            if not (terms and self._at_last_dots()):
                terms.append(sign * self.term())
            if self._at_last_dots():
                self.i += 1
                terms.append(Remainder(sp.S.Zero))
        return sp.Add(*terms)

    def _at_last_dots(self) -> bool:
        return self.peek() == r"\dots" and self.peek(1) in ("", ")", "]", r"\}")

    def term(self) -> sp.Expr:
        factors = [self.factor()]
        while True:
            sign = self.peek()
            is_dot = sign == "." and not self.peek(1).isdigit()
            if self.take("/"):
                factors.append(self._after_slash(factors))
            elif sign in products.OTHER_PRODUCTS:
                self.i += 1
                factors = [products.other_product(self, sign, sp.Mul(*factors))]
            elif sign in products.VECTOR_PRODUCTS and products.holds_vector(self, factors[-1]):
                self.i += 1
                factors[-1] = products.vector_product(self, sign, factors[-1])
            elif is_dot or sign in TIMES:
                self.i += 1
                factors.append(-self.factor() if self.take("-") else self.factor())
            elif self._at_subscripted_bar():
                self.i += 1
                factors = [derivatives.with_subscript(self, sp.Mul(*factors), is_bar=True)]
            elif self._at_unknown() and unknowns.acts_on_what_follows(self):
                factors = [unknowns.operation(self, factors)]
            elif self.at_factor() and not self.is_next("{", "-"):
                factors.append(self.factor())
            else:
                self._open_signed_group()
                return sp.Mul(*factors)

    def _open_signed_group(self) -> None:
        """Braces do not show on the page, so a{−b} is a difference."""
        if self.is_next("{", "-") and (end := group_end(self.tokens, self.i)) <= len(self.tokens):
            self._drop_braces(self.i, end)

    def _drop_braces(self, start: int, end: int) -> None:
        self.tokens = [*self.tokens[:start], *self.tokens[start + 1 : end - 1], *self.tokens[end:]]

    def _after_slash(self, factors: list[sp.Expr]) -> sp.Expr:
        """Read what is below a slash. In dy/dx, the last factor is replaced."""
        seen = self.scope.attempt.differentials
        above = seen[-1] if seen and seen[-1][0] == factors[-1] else None
        if above and not self.scope.integrals and derivatives.at_differential(self):
            factors.pop()
            derivatives.differential(self)
            return Partial(above[1], seen[-1][1], sp.Tuple())
        return 1 / self.denominator()

    def denominator(self) -> sp.Expr:
        """E/kT is mostly E/(kT). A space, a function or a differential ends the denominator."""
        is_bracket = self.peek() in ("(", "[", "{")
        factors = [self.factor()]
        while self.at_factor() and not derivatives.at_differential(self):
            is_letter = starts_name(self.peek()) and not function_names.name_ahead(self)
            is_close = self.tokens[self.i].gap is Gap.NONE and not self.is_next("e", "^")
            goes_on = is_close and not is_bracket and (is_letter or self.peek() in _BELOW_TOO)
            if self.prefers_unusual(Ambiguity.SLASH) == goes_on:
                break
            factors.append(self.factor())
        return sp.Mul(*factors)

    def _at_subscripted_bar(self) -> bool:
        is_bar = self.peek() == r"\rvert" or (self.peek() == "|" and not self.is_between_bars)
        return is_bar and self.peek(1) == "_"

    def at_factor(self) -> bool:
        text = self.peek()
        if text in BARS and brakets.ket_end(self, self.i + 1):
            return True
        if text in _NO_FACTOR or text in products.OTHER_PRODUCTS or self._at_subscripted_bar():
            return False
        if text == r"\|":
            return not self.is_between_bars
        if self._at_last_dots():
            return False
        return super().at_factor()

    def factor(self) -> sp.Expr:
        with self.nested():
            start, value = self.i, self.primary()
            while (mark := self.peek()) in ("^", "!", "_", "'"):
                if mark == "_":
                    value = derivatives.with_subscript(
                        self, value, self.peek(-1) == "]" and self._has_upper()
                    )
                    continue
                self.i += 1
                if mark == "^":
                    value = self._raised(value, start)
                elif mark == "'":
                    value = atom("(@)'", [value], not value.is_commutative)
                else:
                    function = sp.factorial2 if self.take("!") else sp.factorial
                    value = function(self.factorial_argument(value), evaluate=False)
            return value

    def _has_upper(self) -> bool:
        return self.peek(script_end(self.tokens, self.i + 1) - self.i) == "^"

    def _raised(self, value: sp.Expr, start: int) -> sp.Expr:
        script = unbraced(self.tokens[self.i : script_end(self.tokens, self.i)])
        self.i = script_end(self.tokens, self.i)
        label = math_of(script)
        if label in ("+", "-") and value.is_number:  # the side from which a limit is taken
            return value
        if label == r"\dagger" or (label == "*" and value.is_commutative):
            return Adjoint(value)
        if (
            label in _MARKS
            or label.startswith(r"\otimes")
            or (script[:1] and script[0].text in UPRIGHT)
        ):
            return atom(f"(@)^{{{self.label(script)}}}", [value], not value.is_commutative)
        return self.power(value, self.read(script), start)

    def power(self, base: sp.Expr, exponent: sp.Expr, at: int) -> sp.Expr:
        if base is sp.E:
            return sp.exp(exponent, evaluate=False)
        if base.is_Rational and not exponent.is_Integer and base.p * base.q > _LARGEST_RADICAND:
            base = Bracket(base)  # or SymPy would try to factorise it
        is_product = base.is_Mul and base.is_commutative and not base.is_number
        return super().power(Bracket(base) if is_product else base, exponent, at)

    def product(self, factors: list[sp.Expr]) -> sp.Expr:
        return sp.Mul(*factors)

    def primary(self) -> sp.Expr:
        text = self.peek()
        if text.isdigit() or text == ".":
            return self.numeral()
        if text in BARS and (end := brakets.ket_end(self, self.i + 1)):
            self.i += 1
            return brakets.ket(self, end)
        if text in _CLOSING:
            return self._bracket()
        if text in ("^", "_") or (self.is_next("{", "}") and self.peek(2) in ("^", "_")):
            return self._prescripted()
        if found := function_names.name_ahead(self):
            return function_names.call(self, *found)
        if derivatives.at_differential(self):
            return derivatives.differential(self)
        if starts_name(text) or (text == "{" and written(self.tokens, self.i)):
            special = function_names.special(self)
            return quantity_names.symbol(self) if special is None else special
        self.i += 1
        if text == "{":
            start, self.i = self.i, group_end(self.tokens, self.i - 1)
            inside = self.tokens[start : self.i - 1]
            if derivatives.is_operator(inside) or _OPERATORS_ALONE.fullmatch(joined(inside)):
                self._drop_braces(start - 1, self.i)  # {d \over dx} acts on what follows its braces
                self.i = start - 1
                return self.primary()
            return self.read(inside) if inside else sp.S.One
        if text in _COMMANDS:
            return _COMMANDS[text](self)
        if text == r"\|":
            return self._norm()
        if text in (r"\dots", r"\vdots", r"\ddots"):  # what is left out equals nothing else
            return sp.Symbol(f"{OMITTED}{self.tokens[self.i - 1].start}")
        self.i -= 1
        if text in (UNIT, PROSE):
            token, self.i = self.tokens[self.i], self.i + 1
            return (
                units.unit(units.as_typed(token.note)) if text == UNIT else verbatim(self, [token])
            )
        if self._at_unknown():
            return unknowns.command(self)
        return self.fail(_REASONS.get(text, f"expected a term, found {text or 'the end'}"))

    def _at_unknown(self) -> bool:
        """Is the next token a command that has no meaning here?"""
        text = self.peek()
        is_known = text in _COMMANDS or text in _REASONS or text in (UNIT, PROSE, r"\|", r"\{")
        is_known |= text in (*BARS, r"\dots", r"\vdots", r"\ddots") or starts_name(text)
        is_command = text[:1] == "\\" and self.at_factor()
        return is_command and not is_known and not function_names.name_ahead(self)

    def _prescripted(self) -> sp.Expr:
        """Read a symbol with scripts before it, such as ⁴He."""
        start = self.i
        self.i += 2 * (self.peek() == "{")
        while self.take("^", "_"):
            self.i = script_end(self.tokens, self.i)
        name = written(self.tokens, self.i)
        self.i = name.end if name else min(self.i, len(self.tokens))
        return verbatim(self, self.tokens[start : self.i])

    def numeral(self) -> sp.Expr:
        """Read a number. Its digits may be grouped in threes, and an uncertainty may follow it."""
        start = self.i
        while self.peek().isdigit() or self.peek() == ".":
            self.i += 1
            if self._at_group_of_three():
                separator = 3 * self.is_next("{", ",", "}")
                first = self.tokens[self.i + separator]._replace(gap=Gap.NONE, is_spaced=False)
                self.account_for(self.tokens[self.i : self.i + separator + 1])
                self.tokens = [
                    *self.tokens[: self.i],
                    first,
                    *self.tokens[self.i + separator + 1 :],
                ]
        self.i = start
        value = super().numeral()
        is_decimal = "." in joined(self.tokens[start : self.i])
        if is_decimal and (
            error := re.match(r"\(\d{1,3}\)", joined(self.tokens[self.i : self.i + 5]))
        ):
            self.i += len(error[0]) * self.touches(0)
        self.account_for(self.tokens[start : self.i])
        return value

    def _at_group_of_three(self) -> bool:
        text = joined(self.tokens[self.i : self.i + 7])
        is_parted = text[:1].isdigit() and self.tokens[self.i].gap is Gap.THIN
        return bool(re.match(r"\d{3}(?!\d)" if is_parted else r"\{,\}\d{3}(?!\d)", text)) or (
            is_parted and text[:4].isdigit() and bool(self.tokens[self.i + 3].gap)
        )

    def at_set(self) -> bool:
        end = self._bracket_end()
        inside = self.tokens[self.i + 1 : end - 1] if end else []
        texts = [inside[i].text for i in top_level(inside)]
        has_bar = self.peek() == r"\{" and sum(text in BARS for text in texts) % 2 == 1
        is_state = r"\rangle" in texts or r"\langle" in texts
        return ":" in texts or not RELATIONS.isdisjoint(texts) or (has_bar and not is_state)

    def _bracket_end(self) -> int | None:
        """Return the index past the bracket that is next, whichever delimiter closes it."""
        depth = 0
        for i in range(self.i, len(self.tokens)):
            depth += (self.tokens[i].text in OPENERS) - (self.tokens[i].text in CLOSERS)
            if depth <= 0:
                return i + 1 if i > self.i else None
        return None

    def _norm(self) -> sp.Expr:
        outer, self.is_between_bars = self.is_between_bars, True
        value = self.sum()
        self.is_between_bars = outer
        self.expect(r"\|")
        return atom("||@||", [value])

    def bracketed(self) -> list[sp.Expr]:
        opening = self.peek()
        self.i += 1
        outer, self.is_between_bars = self.is_between_bars, opening in ("|", r"\lvert")
        with self.nested():
            values = [self.whole_up_to_bracket()]
            while self.take(",", ";"):
                values.append(self.sum())
        self.is_between_bars = outer
        if not (opening in BARS and self.take("|", r"\rvert")):
            self.expect(_CLOSING[opening])
        return values

    def whole_up_to_bracket(self) -> sp.Expr:
        r"""Read a sum, or two with \over or \choose between them."""
        value = self.sum()
        if self.take(r"\over"):
            return value / self.sum()
        return sp.binomial(value, self.sum(), evaluate=False) if self.take(r"\choose") else value

    def whole(self) -> sp.Expr:
        value = self.whole_up_to_bracket()
        if self.peek():
            self.fail(_REASONS.get(self.peek(), f"unexpected {self.peek()}"))
        return value

    def _bracket(self) -> sp.Expr:
        if self.at_set():
            start, self.i = self.i, self._bracket_end() or len(self.tokens)
            return verbatim(self, self.tokens[start : self.i])
        opening, values = self.peek(), self.bracketed()
        if opening in BARS:
            return sp.Abs(self.single(values), evaluate=False)
        if len(values) == 1:
            return values[0]
        if len(values) == 2 and opening != "(" and not any(x.is_commutative for x in values):
            a, b = values
            return a * b - b * a if opening == "[" else a * b + b * a
        return atom(opening + ",".join("@" * len(values)) + _CLOSING[opening], values)


def read(
    tokens: list[Token], source: str, usage: Usage, attempt: Attempt, relation: str
) -> sp.Expr:
    """Read one side, which follows this relation. Every letter and digit must go into it."""
    parser = InformalParser(tokens, source, Context({}, usage=usage, attempt=attempt))
    if relation in _SET_RELATIONS or any(tokens[i].text in (",", ":") for i in top_level(tokens)):
        return verbatim(parser, tokens)
    try:
        value = parser.whole()
    except GibbsymError:
        raise
    except (*SYMPY_ERRORS, AttributeError, RecursionError) as error:
        parser.fail(f"this has no value ({' '.join(str(error).split())})", parser.i - 1)
    for token in tokens:
        if (token.text.isalnum() or token.text in GREEK) and id(token) not in attempt.accounted:
            raise Misread(f"it is unclear what {token.text} does here", source, token.start)
    return value
