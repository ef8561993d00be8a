"""The strict grammar, extended to the notation of real manuscripts."""

from collections.abc import Callable

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.reading import (
    brakets,
    derivatives,
    function_names,
    quantity_names,
    summation_ranges,
)
from gibbsym.manuscript.reading.context import Ambiguity, Attempt, Context, InformalReader
from gibbsym.manuscript.reading.prose import PROSE, RELATIONS
from gibbsym.manuscript.source.project import ENDLESS
from gibbsym.symbolic.latex.informal_nodes import OMITTED, Adjoint, Bracket, Partial, Remainder
from gibbsym.symbolic.latex.read.commands import COMMANDS
from gibbsym.symbolic.latex.read.packages import UNIT
from gibbsym.symbolic.latex.read.parser import SYMPY_ERRORS, Parser
from gibbsym.symbolic.latex.read.tokens import TIMES, Gap, Token, group_end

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
# Products of which nothing is known, not even that they commute.
_OTHER_PRODUCTS = (r"\otimes", r"\oplus", r"\wedge", r"\circ", r"\star", r"\cup", r"\cap")
_VECTOR_PRODUCTS = (r"\times", r"\cdot")
_LARGEST_RADICAND = 10**6
_VECTORS = (r"\vec", r"\mathbf", r"\boldsymbol")
_REASONS = {
    ENDLESS: "the commands of this equation expand without end",
    PROSE: "words stand inside the formula",
    UNIT: "a unit stands inside the formula",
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
            elif sign in _OTHER_PRODUCTS or (sign in _VECTOR_PRODUCTS and _is_vector(factors[-1])):
                self.i += 1
                factors[-1] = self._other_product(sign, factors[-1], self.factor())
            elif is_dot or sign in TIMES:
                self.i += 1
                factors.append(-self.factor() if self.take("-") else self.factor())
            elif self._at_subscripted_bar():
                self.i += 1
                factors = [derivatives.with_subscript(self, sp.Mul(*factors), is_bar=True)]
            elif self.at_factor():
                factors.append(self.factor())
            else:
                return sp.Mul(*factors)

    def _other_product(self, sign: str, left: sp.Expr, right: sp.Expr) -> sp.Expr:
        if sign in _VECTOR_PRODUCTS and (
            not _is_vector(right) or (left, sign) == (right, r"\cdot")
        ):
            return left * right
        if sign == r"\cdot" and (left * right).is_commutative:
            left, right = sorted([left, right], key=str)
        return quantity_names.atom(f"(@{sign} @)", [left, right], not (left * right).is_commutative)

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
            is_letter = quantity_names.starts_name(self.peek()) and not function_names.name_ahead(
                self
            )
            is_close = self.tokens[self.i].gap is Gap.NONE and not self.is_next("e", "^")
            goes_on = is_close and not is_bracket and (is_letter or self.peek() in ("(", r"\sqrt"))
            if self.prefers_unusual(Ambiguity.SLASH) == goes_on:
                break
            factors.append(self.factor())
        return sp.Mul(*factors)

    def _at_subscripted_bar(self) -> bool:
        is_bar = self.peek() == r"\rvert" or (self.peek() == "|" and not self.is_between_bars)
        return is_bar and self.peek(1) == "_"

    def at_factor(self) -> bool:
        text = self.peek()
        if text in brakets.BARS and brakets.ket_end(self, self.i + 1):
            return True
        if text in _NO_FACTOR or text in _OTHER_PRODUCTS or self._at_subscripted_bar():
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
                    value = quantity_names.atom("(@)'", [value], not value.is_commutative)
                else:
                    function = sp.factorial2 if self.take("!") else sp.factorial
                    value = function(self.factorial_argument(value), evaluate=False)
            return value

    def _has_upper(self) -> bool:
        return self.peek(quantity_names.script_end(self.tokens, self.i + 1) - self.i) == "^"

    def _raised(self, value: sp.Expr, start: int) -> sp.Expr:
        script = quantity_names.unbraced(
            self.tokens[self.i : quantity_names.script_end(self.tokens, self.i)]
        )
        self.i = quantity_names.script_end(self.tokens, self.i)
        label = quantity_names.math_of(script)
        if label == r"\dagger" or (label == "*" and value.is_commutative):
            return Adjoint(value)
        if label in ("T", r"\top", r"\intercal", "*", r"\prime") or label.startswith(r"\otimes"):
            return quantity_names.atom(f"(@)^{{{label}}}", [value], not value.is_commutative)
        return self.power(value, quantity_names.read_tokens(self, script), start)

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
        if text in brakets.BARS and (end := brakets.ket_end(self, self.i + 1)):
            self.i += 1
            return brakets.ket(self, end)
        if text in _CLOSING:
            return self._bracket()
        if found := function_names.name_ahead(self):
            return function_names.call(self, *found)
        if derivatives.at_differential(self):
            return derivatives.differential(self)
        if quantity_names.starts_name(text) or (
            text == "{" and quantity_names.written(self.tokens, self.i)
        ):
            special = function_names.special(self)
            return quantity_names.symbol(self) if special is None else special
        self.i += 1
        if text == "{":
            start, self.i = self.i, group_end(self.tokens, self.i - 1)
            inside = self.tokens[start : self.i - 1]
            if derivatives.is_operator(inside):  # {d \over dx} acts on what follows its braces
                self.tokens, self.i = [*self.tokens[: self.i - 1], *self.tokens[self.i :]], start
                return self.primary()
            return quantity_names.read_tokens(self, inside) if inside else sp.S.One
        if text in _COMMANDS:
            return _COMMANDS[text](self)
        if text == r"\|":
            return self._norm()
        if text in (r"\dots", r"\vdots", r"\ddots"):  # what is left out equals nothing else
            return sp.Symbol(f"{OMITTED}{self.tokens[self.i - 1].start}")
        problem = f"expected a term, found {text or 'the end'}"
        if text.startswith("\\"):
            problem = _REASONS.get(text, f"{text} is not understood")
        return self.fail(problem, self.i - 1)

    def _norm(self) -> sp.Expr:
        outer, self.is_between_bars = self.is_between_bars, True
        value = self.sum()
        self.is_between_bars = outer
        self.expect(r"\|")
        return quantity_names.atom("||@||", [value])

    def bracketed(self) -> list[sp.Expr]:
        opening = self.peek()
        self.i += 1
        outer, self.is_between_bars = self.is_between_bars, opening in ("|", r"\lvert")
        with self.nested():
            values = [self.whole_up_to_bracket()]
            while self.take(",", ";"):
                values.append(self.sum())
        self.is_between_bars = outer
        if not (opening in brakets.BARS and self.take("|", r"\rvert")):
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
        opening, values = self.peek(), self.bracketed()
        if opening in brakets.BARS:
            return sp.Abs(self.single(values), evaluate=False)
        if len(values) == 1:
            return values[0]
        if len(values) == 2 and opening != "(" and not any(x.is_commutative for x in values):
            a, b = values
            return a * b - b * a if opening == "[" else a * b + b * a
        return quantity_names.atom(
            opening + ",".join("@" * len(values)) + _CLOSING[opening], values
        )


def _is_vector(factor: sp.Expr) -> bool:
    return isinstance(factor, sp.Symbol | AppliedUndef) and factor.name.startswith(_VECTORS)


def read(tokens: list[Token], source: str, attempt: Attempt, is_target: bool = False) -> sp.Expr:
    """Read one side. The target of a limit may end in a sign, as 0⁺ does."""
    parser = InformalParser(tokens, source, Context({}, attempt=attempt))
    try:
        return summation_ranges.tends_to(parser, tokens) if is_target else parser.whole()
    except GibbsymError:
        raise
    except (*SYMPY_ERRORS, AttributeError) as error:
        parser.fail(f"this has no value ({' '.join(str(error).split())})", parser.i - 1)
