"""One expression in LaTeX, as a physicist writes it. Only amsmath is needed."""

import re
from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter

from gibbsym.tex import names

_NATIVE = "sin cos tan cot sec csc sinh cosh tanh coth"
FUNCTIONS = {getattr(sp, name): "\\" + name for name in _NATIVE.split()}
FUNCTIONS |= {sp.log: r"\ln", sp.asin: r"\arcsin", sp.acos: r"\arccos", sp.atan: r"\arctan"}
OPERATOR_NAMES = {
    sp.sech: "sech",
    sp.csch: "csch",
    sp.atanh: "artanh",
    sp.asinh: "arsinh",
    sp.acosh: "arcosh",
    sp.acoth: "arcoth",
    sp.acot: "arccot",
    sp.erf: "erf",
    sp.erfc: "erfc",
    sp.sign: "sgn",
}
FUNCTIONS |= {function: rf"\operatorname{{{name}}}" for function, name in OPERATOR_NAMES.items()}


def _bracketed(math: str, square: bool = False) -> str:
    return rf"\left[{math}\right]" if square else rf"\left({math}\right)"


def _rank(factor: sp.Expr) -> int:
    """Numbers, then symbols, roots, brackets, exponentials and other functions."""
    base = factor.base if factor.is_Pow else factor
    if factor.is_number and not base.is_Function and not base.is_Add:
        return 0
    if base.is_Symbol:
        return 1 if base.name in ("beta", "N") else 2
    if base.is_Add:
        return 3 if factor.is_Pow and not factor.exp.is_Integer else 4
    return 5 if isinstance(base, sp.exp) else 6 if base.is_Function else 7


def split_fraction(expr: sp.Expr) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """Return the factors above and below the line, in the order in which they are written."""
    top, bottom = [], []
    for factor in sp.Mul.make_args(expr):
        if factor.is_Rational:
            top += [sp.Integer(factor.p)] * (factor.p != 1)
            bottom += [sp.Integer(factor.q)] * (factor.q != 1)
        elif factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
            bottom.append(
                factor.base
                if factor.exp == -1
                else sp.Pow(factor.base, -factor.exp, evaluate=False)
            )
        else:
            top.append(factor)

    def key(factor: sp.Expr) -> tuple[Any, ...]:
        base = factor.base if factor.is_Pow else factor
        inverse = isinstance(base, sp.atanh | sp.log)
        return (
            not factor.is_Integer,
            _rank(factor),
            not inverse,
            _angle_order(base),
            base.sort_key(),
        )

    return sorted(top, key=key), sorted(bottom, key=key)


def _angle_order(factor: sp.Expr) -> tuple[bool, bool]:
    """sin θ cos φ: sines first, and the azimuth last."""
    azimuth = isinstance(factor, sp.sin | sp.cos) and "phi" in str(factor.args[0])
    return azimuth, isinstance(factor, sp.cos | sp.cosh)


def signed_terms(expr: sp.Expr) -> list[tuple[str, sp.Expr]]:
    """Return the terms of a sum without their signs: constants first, and no leading minus."""
    terms = sorted(
        sp.Add.make_args(expr), key=lambda t: (not t.is_Rational, t.as_coeff_Mul()[1].sort_key())
    )
    if expr.is_Add and all(t.is_Rational or not t.has(sp.Function) for t in terms):
        terms = sorted(expr.as_ordered_terms(), key=lambda t: t != 1)
    pairs = [("-", _negated(t)) if t.as_coeff_Mul()[0].is_negative else ("+", t) for t in terms]
    first = next((i for i, (sign, _) in enumerate(pairs) if sign == "+"), 0)
    return [pairs[first], *pairs[:first], *pairs[first + 1 :]]


def _negated(term: sp.Expr) -> sp.Expr:
    coefficient, rest = term.as_coeff_Mul()
    if rest == 1 or coefficient == -1:
        return -coefficient if rest == 1 else rest
    return sp.Mul(-coefficient, *sp.Mul.make_args(rest), evaluate=False)


def _as_one_factor(math: str) -> str:
    """A name such as u + v needs brackets."""
    outer, count = re.sub(r"[_^][-+]", "", math), 1
    while count:
        outer, count = re.subn(r"\{[^{}]*\}|\([^()]*\)|\[[^][]*\]|\\langle.*?\\rangle", "", outer)
    return _bracketed(math) if re.search(r"[-+/]", outer) else math


class Printer(LatexPrinter):
    def __init__(self, renamed: Mapping[sp.Symbol, str] | None = None) -> None:
        super().__init__({"mat_str": "pmatrix", "mat_delim": ""})
        self.renamed = {x: _as_one_factor(math) for x, math in (renamed or {}).items()}
        self._inline = False
        self._known: dict[tuple[sp.Basic, bool], str] = {}

    def _print(self, expr: Any, **options: Any) -> str:
        if options or not isinstance(expr, sp.Expr):
            return super()._print(expr, **options)
        if expr is sp.E or expr is sp.I:
            return r"\mathrm{e}" if expr is sp.E else r"\mathrm{i}"
        key = (expr, self._inline)
        if key not in self._known:
            if type(expr) in FUNCTIONS:
                self._known[key] = self._function(expr)
            else:
                self._known[key] = super()._print(expr)
        return self._known[key]

    def _small(self, expr: sp.Expr) -> str:
        """In an exponent or an argument, a simple fraction is written with a slash."""
        before, self._inline = self._inline, True
        try:
            return self._print(expr)
        finally:
            self._inline = before

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        return self.renamed.get(symbol) or names.symbol(symbol.name)

    _print_Dummy = _print_Symbol

    def _print_Function(self, expr: sp.Expr, exp: str | None = None) -> str:
        if isinstance(expr, AppliedUndef):
            arguments = _bracketed(", ".join(map(self._print, expr.args))) if expr.args else ""
            return names.symbol(expr.name) + arguments
        return super()._print_Function(expr, exp)

    def _print_Rational(self, number: sp.Rational) -> str:
        if self._inline and number.q != 1:
            return f"{number.p}/{number.q}"
        return super()._print_Rational(number).replace("- ", "-")

    def _print_Add(self, expr: sp.Expr, order: Any = None) -> str:
        return " ".join(
            f"{sign} {self.term(term)}" for sign, term in signed_terms(expr)
        ).removeprefix("+ ")

    def term(self, expr: sp.Expr) -> str:
        return _bracketed(self._print(expr)) if expr.is_Add else self._print(expr)

    def _print_Mul(self, expr: sp.Expr) -> str:
        if expr.as_coeff_Mul()[0].is_negative:
            return "-" + self.term(_negated(expr))
        top, bottom = split_fraction(expr)
        if not bottom:
            return self._factors(top)
        if all(factor.is_Integer for factor in bottom):
            if self._inline and all(_rank(factor) < 5 for factor in top):
                return f"{self._factors(top)}/{bottom[0]}"
            if any(_rank(factor) >= 4 for factor in top):
                coefficient, _ = expr.as_coeff_Mul()
                rest = self._factors([factor for factor in top if not factor.is_Integer])
                return rf"\frac{{{coefficient.p}}}{{{coefficient.q}}} {rest}"
        long = [f for f in top if isinstance(f, sp.exp) and sp.count_ops(f) > 12]
        if long and all(factor.as_base_exp()[0].is_Atom for factor in bottom):
            rest = self._factors([factor for factor in top if factor not in long])
            return rf"\frac{{{rest}}}{{{self._factors(bottom)}}} {self._factors(long)}"
        above, below = (
            self._print(f[0]) if len(f) == 1 else self._factors(f) for f in (top, bottom)
        )
        return rf"\frac{{{above}}}{{{below}}}"

    def _factors(self, factors: list[sp.Expr]) -> str:
        result = ""
        for i, factor in enumerate(factors):
            math = self._print(factor)
            open_ended = isinstance(
                factor, sp.Sum | sp.Product | sp.Derivative | sp.Limit | sp.Integral
            ) or hasattr(factor, "polynomials")
            if factor.is_Add or factor.is_Mul or (open_ended and i < len(factors) - 1):
                math = _bracketed(math, square=factor.is_Add and r"\left(" in math)
            elif i < len(factors) - 1 and not _is_function(factors[i + 1]) and _is_function(factor):
                call, power = factor.as_base_exp()
                math = self._function(call, power, closed=True)
            result += (
                r" \cdot " if math[0].isdigit() else r"\, " if _is_function(factors[i - 1]) else " "
            ) * bool(i) + math
        return result or "1"

    def _function(self, call: sp.Expr, power: sp.Expr = sp.S.One, closed: bool = False) -> str:
        name = FUNCTIONS[type(call)] + ("" if power == 1 else f"^{{{power}}}")
        argument = call.args[0]
        if (argument.is_Symbol or (argument.is_Integer and argument > 0)) and not closed:
            return f"{name} {self._print(argument)}"
        math = self._small(argument) if type(call) is not sp.log else self._print(argument)
        return name + _bracketed(math, square=r"\left(" in math and r"\left[" not in math)

    def _print_exp(self, expr: sp.Expr, exp: str | None = None) -> str:
        math = self._small(expr.args[0])
        if len(math) > 60 or r"\frac" in math:
            return r"\exp" + _bracketed(self._print(expr.args[0]), square=r"\left(" in math)
        return rf"\mathrm{{e}}^{{{math}}}"

    _print_ExpBase = _print_exp

    def _print_Pow(self, expr: sp.Expr) -> str:
        base, power = expr.args
        if power.is_Rational and power < 0:
            return self._print_Mul(expr)
        if power is sp.S.Half:
            return rf"\sqrt{{{self._print(base)}}}"
        if _is_function(expr):
            return self._function(base, power)
        math = self._print(base)
        simple = (
            (base.is_Symbol and "^" not in math and "'" not in math)
            or (base.is_Integer and base > 0)
            or base is sp.pi
        )
        if base.is_Symbol and not simple:
            math = f"{{{math}}}" if "^" not in math else _bracketed(math)
        elif not simple and not isinstance(base, sp.Abs):
            math = _bracketed(math, square=r"\left(" in math)
        return f"{math}^{{{self._small(power)}}}"

    def _print_Integral(self, expr: sp.Integral) -> str:
        return super()._print_Integral(expr).replace(r"\int\limits", r"\int")

    def _print_Abs(self, expr: sp.Expr, exp: str | None = None) -> str:
        return rf"\left|{self._print(expr.args[0])}\right|"

    def _print_MatrixBase(self, matrix: sp.MatrixBase) -> str:
        if matrix.rows > 1 and matrix.is_square and not any(i != j for i, j in matrix.todok()):
            return r"\operatorname{diag}" + _bracketed(
                r",\ ".join(map(self._print, matrix.diagonal()))
            )
        rows = (" & ".join(map(self._print, row)) for row in matrix.tolist())
        opening, closing = r"\begin{pmatrix}", r"\end{pmatrix}"
        if matrix.cols > 10:  # the most that amsmath allows by default
            opening = rf"\left(\begin{{array}}{{{'c' * matrix.cols}}}"
            closing = r"\end{array}\right)"
        return opening + " " + r" \\ ".join(rows) + " " + closing


def _is_function(expr: sp.Expr) -> bool:
    """A named function, or a whole power of one."""
    whole = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    return type(expr.base if whole else expr) in FUNCTIONS
