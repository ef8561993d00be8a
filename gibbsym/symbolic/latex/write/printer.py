"""One expression in LaTeX, as a physicist writes it. Only amsmath is needed."""

import re
from collections.abc import Mapping

import sympy as sp
from flint import fmpz
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.function_syntax import (
    SPECIAL,
    WRITTEN,
    ArgumentLayout,
    command,
    form_of,
)
from gibbsym.symbolic.latex.write.order import (
    Rank,
    is_negated,
    rank,
    signed_terms,
    split_fraction,
    without_minus,
)
from gibbsym.symbolic.root_sum import RootSumExp

_LONGEST_EXPONENT = 60  # characters; past this, e^{…} becomes exp(…)
_LONG_EXPONENTIAL = 12  # operations; past this, it stands beside its fraction and not above
_MAX_PMATRIX_COLUMNS = 10  # the most that amsmath allows by default
_CONSTANTS = {sp.E: r"\mathrm{e}", sp.I: r"\mathrm{i}"}
# These would act on the factors after them too.
_OPEN_ENDED = (sp.Sum, sp.Product, sp.Derivative, sp.Limit, sp.Integral, RootSumExp)
_INNERMOST_BRACKET = re.compile(r"\{[^{}]*\}|\([^()]*\)|\[[^][]*\]|\\langle.*?\\rangle")


def _digits(whole: int) -> str:
    """Return an integer's decimal digits, even beyond the 4300 to which `str` is limited."""
    return str(fmpz(int(whole)))


def _round(math: str) -> str:
    return rf"\left({math}\right)"


def _enclosed(math: str) -> str:
    """Put round brackets about some LaTeX, or square ones if it holds round ones already."""
    return rf"\left[{math}\right]" if r"\left(" in math else _round(math)


def _as_one_factor(math: str) -> str:
    """Put brackets about a user's LaTeX name if it is a sum or a quotient, such as u + v."""
    outside, count = re.sub(r"[_^][-+]", "", math), 1
    while count:
        outside, count = _INNERMOST_BRACKET.subn("", outside)
    return _round(math) if re.search(r"[-+/]", outside) else math


def _is_function(expr: sp.Expr) -> bool:
    """Is it a named function, or a whole power of one?"""
    is_whole_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    return type(expr.base if is_whole_power else expr) in WRITTEN


class _PlainPrinter(StrPrinter):
    """SymPy's text printer, without Python's limit on the digits of an integer."""

    def _print_Rational(self, number: sp.Rational) -> str:
        return _digits(number.p) + ("" if number.q == 1 else f"/{_digits(number.q)}")

    _print_Integer = _print_Rational


def plain_text(expr: sp.Basic) -> str:
    """Return `str(expr)`, even if it holds integers too long for Python to print."""
    return _PlainPrinter({"order": None}).doprint(expr)


class Printer(LatexPrinter):
    """SymPy's LaTeX printer, with a physicist's conventions for order, fractions and brackets.

    `renamed` gives LaTeX for some symbols. SymPy calls `_print_<class>` for each part.
    """

    def __init__(self, renamed: Mapping[sp.Symbol, str] | None = None) -> None:
        super().__init__({"mat_str": "pmatrix", "mat_delim": ""})
        self._settings["mul_symbol_latex_numbers"] = r" \times "
        self.renamed = {x: _as_one_factor(math) for x, math in (renamed or {}).items()}
        self._is_inline = False
        self._is_exponent = False
        self._whole: sp.Expr | None = None  # the outermost expression that is being written
        self._printed: dict[tuple[sp.Basic, bool, bool], str] = {}  # closed forms repeat parts

    def term(self, expr: sp.Expr) -> str:
        """Return the LaTeX of one term of a sum, in brackets if it is a sum itself."""
        return _round(self._print(expr)) if expr.is_Add else self._print(expr)

    def factor_before_others(self, expr: sp.Expr) -> str:
        """Return the LaTeX of a leading factor, in brackets if it could swallow what follows.

        That is so for a sum of terms, and for Σ, ∫, a limit or a derivative.
        """
        is_open = any(isinstance(factor, _OPEN_ENDED) for factor in sp.Mul.make_args(expr))
        return _round(self._print(expr)) if is_open else self.term(expr)

    def inline(self, expr: sp.Expr) -> str:
        """Return math for a line of text, with a slash for a simple fraction."""
        return self._exponent(expr)

    def _print(self, expr: object, **options: object) -> str:
        if options or not isinstance(expr, sp.Expr):
            return super()._print(expr, **options)
        if expr in _CONSTANTS:
            return _CONSTANTS[expr]
        key = (expr, self._is_inline, self._is_exponent)
        if key not in self._printed:
            outermost, self._whole = self._whole, expr if self._whole is None else self._whole
            if type(expr) in SPECIAL:
                self._printed[key] = self._special(expr)
            else:
                is_named = type(expr) in WRITTEN
                self._printed[key] = self._function(expr) if is_named else super()._print(expr)
            self._whole = outermost
        return self._printed[key]

    def _special(self, call: sp.Expr) -> str:
        """Write Γ(x), I₀(x) and the like, as an operator name if a symbol has the same letter."""
        name, form, inside = SPECIAL[type(call)], form_of(type(call)), list(call.args)
        letters = {re.split("[_^']", self._print(x))[0] for x in (self._whole or call).free_symbols}
        is_word = len(name) > 1 and not name.startswith("\\")
        if is_word or name in letters or (form is ArgumentLayout.ALL_BELOW and len(inside) == 1):
            name = command(name)
        if isinstance(call, sp.Heaviside):
            inside = list(call.pargs)
        if form is ArgumentLayout.ORDER_ABOVE:
            order = inside.pop(0 if isinstance(call, sp.polygamma) else -1)
            inside = inside[:1] if inside[1:] == [1] else inside
            name += f"^{{({self._print(order)})}}" if order != 0 else ""
        elif form is not ArgumentLayout.LISTED:
            first = int(form is ArgumentLayout.SECOND_BELOW)
            below = inside if form is ArgumentLayout.ALL_BELOW else inside[first : first + 1]
            inside = [] if form is ArgumentLayout.ALL_BELOW else [inside[1 - first]]
            name += f"_{{{','.join(map(self._inline, below))}}}" if below else ""
        return name + (_round(", ".join(map(self._inline, inside))) if inside else "")

    def _inline(self, expr: sp.Expr) -> str:
        """Write an argument or an index, with a slash for a fraction over a number."""
        before, self._is_inline = self._is_inline, True
        try:
            return self._print(expr)
        finally:
            self._is_inline = before

    def _exponent(self, expr: sp.Expr) -> str:
        """Write an exponent, with a slash for a fraction over numbers or symbols."""
        before, self._is_exponent = self._is_exponent, True
        try:
            return self._inline(expr)
        finally:
            self._is_exponent = before

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        return self.renamed.get(symbol) or names.symbol(symbol.name)

    def _print_Dummy(self, symbol: sp.Dummy) -> str:
        """Write a bound variable, with a prime if a free symbol has its name."""
        math = self._print_Symbol(symbol)
        others = self._whole.free_symbols - {symbol} if self._whole is not None else ()
        return f"{math}'" if math in map(self._print_Symbol, others) else math

    def _print_Function(self, expr: sp.Expr, exp: str | None = None) -> str:
        if not isinstance(expr, AppliedUndef):
            return super()._print_Function(expr, exp)
        arguments = ", ".join(map(self._print, expr.args))
        return names.symbol(expr.name) + (_round(arguments) if arguments else "")

    def _print_Rational(self, number: sp.Rational) -> str:
        sign = "-" if number.p < 0 else ""
        top, bottom = _digits(abs(number.p)), _digits(number.q)
        if number.q == 1:
            return sign + top
        return f"{sign}{top}/{bottom}" if self._is_inline else rf"{sign}\frac{{{top}}}{{{bottom}}}"

    def _print_Add(self, expr: sp.Expr, order: str | None = None) -> str:
        terms = (f"{sign} {self.term(term)}" for sign, term in signed_terms(expr))
        return " ".join(terms).removeprefix("+ ")

    def _print_Mul(self, expr: sp.Expr) -> str:
        if not expr.is_commutative:  # the order of the factors is not ours to choose
            numbers, operators = expr.args_cnc()
            scale = sp.Mul(*numbers)
            if is_negated(scale) or scale == -1:
                return "-" + self.term(-expr)
            top, bottom = split_fraction(scale) if scale != 1 else ([], [])
            if not bottom:
                return self._factors([*top, *operators])
            return f"{self.factor_before_others(scale)} {self._factors(operators)}"
        if is_negated(expr):
            return "-" + self.term(without_minus(expr))
        return self._fraction(*split_fraction(expr))

    def _fraction(self, top: list[sp.Expr], bottom: list[sp.Expr]) -> str:
        if not bottom:
            return self._factors(top)
        beside: list[sp.Expr] = []  # what is too large to stand above a short denominator
        is_by_number = all(factor.is_Integer for factor in bottom)
        is_by_symbols = self._is_exponent and all(rank(factor) <= Rank.SYMBOL for factor in bottom)
        may_slash = self._is_inline and all(rank(factor) < Rank.EXPONENTIAL for factor in top)
        may_slash &= not any(isinstance(factor, _OPEN_ENDED) for factor in top)
        if may_slash and (is_by_number or is_by_symbols):
            below = self._factors(bottom)  # J/2T could be (J/2)T, so a product gets brackets
            return self._factors(top) + (f"/{below}" if len(bottom) == 1 else f"/({below})")
        if is_by_number:
            if any(rank(factor) >= Rank.BRACKET for factor in top):
                beside = [factor for factor in top if not factor.is_Integer]
        elif all(factor.as_base_exp()[0].is_Atom for factor in bottom):
            exponentials = (factor for factor in top if isinstance(factor, sp.exp))
            beside = [e for e in exponentials if sp.count_ops(e) > _LONG_EXPONENTIAL]
        if not beside and sum(isinstance(factor, sp.Sum | sp.Integral) for factor in top) == 1:
            beside = [factor for factor in top if isinstance(factor, sp.Sum | sp.Integral)]
        above = self._whole_line([factor for factor in top if factor not in beside])
        math = rf"\frac{{{above}}}{{{self._whole_line(bottom)}}}"
        return f"{math} {self._factors(beside)}" if beside else math

    def _whole_line(self, factors: list[sp.Expr]) -> str:
        """Write a numerator or a denominator, in which a lone sum needs no brackets."""
        return self._print(factors[0]) if len(factors) == 1 else self._factors(factors)

    def _factors(self, factors: list[sp.Expr]) -> str:
        parts = []
        for i, factor in enumerate(factors):
            math = self._factor(factor, factors[i + 1] if i + 1 < len(factors) else None)
            if i and math[0].isdigit():
                parts.append(r" \cdot ")
            elif i:
                parts.append(r"\, " if _is_function(factors[i - 1]) else " ")
            parts.append(math)
        return "".join(parts) or "1"

    def _factor(self, factor: sp.Expr, following: sp.Expr | None) -> str:
        """Write a factor so that it is clear where it ends."""
        if factor.is_Add:
            return _enclosed(self._print(factor))
        if factor.is_Mul or (following is not None and isinstance(factor, _OPEN_ENDED)):
            return _round(self._print(factor))
        if following is not None and _is_function(factor):
            call, power = factor.as_base_exp()
            # ln 2 cosh x could be ln(2 cosh x).
            is_unclear = isinstance(call, sp.log) and call.is_number
            if is_unclear or not _is_function(following):
                return self._function(call, power, needs_brackets=True)
        return self._print(factor)

    def _function(
        self, call: sp.Expr, power: sp.Expr = sp.S.One, needs_brackets: bool = False
    ) -> str:
        name = WRITTEN[type(call)] + ("" if power == 1 else f"^{{{self._print(power)}}}")
        argument = call.args[0]
        is_simple = argument.is_Symbol or (argument.is_Integer and argument > 0)
        if is_simple and not needs_brackets:
            return f"{name} {self._print(argument)}"
        math = self._print(argument) if isinstance(call, sp.log) else self._inline(argument)
        return name + (_round(math) if r"\left[" in math else _enclosed(math))

    def _print_exp(self, expr: sp.Expr, exp: str | None = None) -> str:
        math = self._exponent(expr.args[0])
        if len(math) > _LONGEST_EXPONENT or r"\frac" in math:
            return r"\exp" + _enclosed(self._print(expr.args[0]))
        return rf"\mathrm{{e}}^{{{math}}}"

    _print_ExpBase = _print_exp

    def _print_Pow(self, expr: sp.Expr) -> str:
        base, power = expr.args
        if power.is_Rational and power < 0 and expr.is_commutative:
            return self._print_Mul(expr)
        if power is sp.S.Half:
            return rf"\sqrt{{{self._print(base)}}}"
        if _is_function(expr):
            return self._function(base, power)
        if type(base) in SPECIAL and form_of(type(base)) is ArgumentLayout.ALL_BELOW:
            return f"{self._print(base)}^{{{self._inline(power)}}}"
        return f"{self._base(base)}^{{{self._exponent(power)}}}"

    def _base(self, base: sp.Expr) -> str:
        math = self._print(base)
        if base.is_Symbol:
            if "^" in math:
                return _round(math)
            return f"{{{math}}}" if "'" in math else math
        is_closed = (base.is_Integer and base > 0) or base is sp.pi or isinstance(base, sp.Abs)
        return math if is_closed else _enclosed(math)

    def _print_Integral(self, expr: sp.Integral) -> str:
        return super()._print_Integral(expr).replace(r"\int\limits", r"\int")

    def _print_loggamma(self, expr: sp.Expr) -> str:
        return r"\ln" + _enclosed(self._special(sp.gamma(*expr.args, evaluate=False)))

    def _print_Abs(self, expr: sp.Expr, exp: str | None = None) -> str:
        return rf"\left|{self._print(expr.args[0])}\right|"

    def _print_MatrixBase(self, matrix: sp.MatrixBase) -> str:
        is_diagonal = matrix.is_square and all(i == j for i, j in matrix.todok())
        if is_diagonal and matrix.rows > 1:
            entries = r",\ ".join(map(self._print, matrix.diagonal()))
            return r"\operatorname{diag}" + _round(entries)
        rows = r" \\ ".join(" & ".join(map(self._print, row)) for row in matrix.tolist())
        if matrix.cols > _MAX_PMATRIX_COLUMNS:
            return _round(rf"\begin{{array}}{{{'c' * matrix.cols}}} {rows} \end{{array}}")
        return rf"\begin{{pmatrix}} {rows} \end{{pmatrix}}"


def inline(expr: sp.Expr) -> str:
    """Return math for a line of text, with a slash for a simple fraction."""
    return Printer().inline(expr)


class Verbatim(sp.AtomicExpr):
    """A SymPy atom that holds finished LaTeX, which is printed as it is."""

    is_commutative = True

    def __new__(cls, math: str) -> "Verbatim":
        self = sp.AtomicExpr.__new__(cls)
        self.math = math
        return self

    def _hashable_content(self) -> tuple[str]:
        return (self.math,)

    def _latex(self, printer: LatexPrinter) -> str:
        return self.math
