"""How a manuscript's formula was read, in LaTeX that is safe to typeset."""

import itertools
import re

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.notation.nodes import Mean, Notation, Partial, Unit
from gibbsym.manuscript.notation.spelling import (
    BARS_OF_CALLS,
    INDEX,
    OMITTED,
    SLOT,
    UNKNOWN,
    VERBATIM,
)
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.function_syntax import PREDEFINED
from gibbsym.symbolic.latex.write.printer import Printer

_COMMANDS = {
    *names.NAME_COMMANDS, *PREDEFINED, *",;{}|\\_ #$%&", "left", "right", "frac", "sqrt", "sum",
    "prod", "int", "iint", "iiint", "partial", "operatorname", "text", "cdots", "quad", "begin",
    "end", "binom", "lfloor", "rfloor", "lceil", "rceil", "equiv", "approx", "sim", "propto", "ll",
    "gg", "subset", "mapsto", "leftarrow", "subseteq", "notin", "substack", "textbackslash",
    "textasciicircum", "textbar", "textless", "textgreater", "ensuremath", "ldots", "mathit",
    "overline",
}  # fmt: skip
_DECIMAL_FROM, _POWER_OF_TEN = 20, 10**100  # for a denominator
_BAR = re.compile(rf"([{''.join(BARS_OF_CALLS)}])(\d+)$")
_DOUBLE_SCRIPT = re.compile(r"\^.(_.)?['^]|_.(\^.|'*)_|[_^][_^;']|'_.[\^']")


def name_math(name: str) -> str:
    """Return math for a name that was read. One with unknown commands is set as plain text."""
    if name.startswith(OMITTED):
        return r"\cdots"
    name = UNKNOWN if name.startswith(2 * UNKNOWN) else name.removeprefix(UNKNOWN).strip()
    if re.fullmatch("[A-Za-z]'*", name) or names.is_latex(name):
        return name
    return names.symbol(name) if len(name) == 1 else rf"\text{{{names.text(name)}}}"


class ReadingPrinter(Printer):
    """Writes the notation of manuscripts too, with brackets that show each choice."""

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        return name_math(symbol.name)

    def _print_Rational(self, number: sp.Rational) -> str:
        """What was a decimal stays one."""
        if number.q < _DECIMAL_FROM or _POWER_OF_TEN % number.q or number.q.bit_count() == 1:
            return super()._print_Rational(number)
        mantissa, _, exponent = f"{float(number):.15g}".partition("e")
        return mantissa + (rf" \cdot 10^{{{int(exponent)}}}" if exponent else "")

    def _print_Function(self, expr: sp.Expr, exp: str | None = None) -> str:
        if not isinstance(expr, AppliedUndef):
            return super()._print_Function(expr, exp)
        if expr.name.startswith(VERBATIM):
            return name_math(expr.name)
        name, bar, before, *_ = [*_BAR.split(expr.name), "", ""]
        indices, slots = name.count(INDEX), name.count(SLOT)
        math = name_math(name.replace(INDEX, "{-1}").replace(SLOT, "{-2}"))
        if math.startswith(r"\text"):
            indices = slots = 0
        for index in expr.args[:indices]:
            math = math.replace("{-1}", self._inline(index) + " ", 1)
        for part in expr.args[indices : indices + slots]:
            math = math.replace("{-2}", self.term(part) if slots > 1 else self._print(part), 1)
        listed, cut = list(map(self._print, expr.args[indices + slots :])), int(before or 0)
        parts = [", ".join(part) for part in (listed[:cut], listed[cut:]) if part]
        arguments = f" {BARS_OF_CALLS.get(bar)} ".join(parts)
        return math.replace(" }", "}") + (rf"\left({arguments}\right)" if arguments else "")

    def _base(self, base: sp.Expr) -> str:
        is_closed = isinstance(base, AppliedUndef | Mean | Unit) and not re.search(
            "['^]", self._print(base)
        )
        return self._print(base) if is_closed else super()._base(base)

    def _label(self, label: str) -> str:
        return f"_{{{name_math('{' + label + '}')}}}" if label else ""

    def _enclosed(self, node: Notation) -> str:
        return rf"\left[{self._print(node.body)}\right]"

    def _print_Bracket(self, node: Notation) -> str:
        return self._print(node.body)

    def _print_Mean(self, node: Notation) -> str:
        if node.args[1].name == "bar":
            return rf"\overline{{{self._print(node.body)}}}"
        return rf"\left\langle {self._print(node.body)}\right\rangle" + self._label(
            node.args[1].name
        )

    def _print_Total(self, node: Notation, sign: str = r"\sum") -> str:
        label, variables = node.args[1].name, [self._print(x) for x in node.args[2]]
        if label.startswith(r"\int"):
            measure = "".join(rf"\,\mathrm{{d}}{{{x}}}" for x in variables)
            where = self._label(label.removeprefix(r"\int").strip())
            return rf"\int{where} {self._enclosed(node)}{measure}"
        below = self._label(label) or (f"_{{{','.join(variables)}}}" if variables else "")
        return sign + below + self._enclosed(node)

    def _print_TotalProduct(self, node: Notation) -> str:
        return self._print_Total(node, r"\prod")

    def _print_Partial(self, node: Notation) -> str:
        body, x, held = node.args
        is_one_piece = not (body.is_Add or body.is_Mul or isinstance(body, Partial))
        above = self._print(body) if is_one_piece else self._enclosed(node)
        below = self._print(x) if x.is_Symbol else self._base(x)
        math = rf"\frac{{\partial {above}}}{{\partial {below}}}"
        return rf"\left({math}\right)_{{{','.join(map(self._print, held))}}}" if held else math

    def _print_At(self, node: Notation) -> str:
        return (
            f"{self._enclosed(node)}_{{{self._print(node.args[1])} = {self._print(node.args[2])}}}"
        )

    def _print_Tends(self, node: Notation) -> str:
        x, target = map(self._print, node.args[1:])
        return rf"\lim_{{{x} \to {target}}}{self._enclosed(node)}"

    def _print_Remainder(self, node: Notation) -> str:
        return rf"O\left({self._print(node.body)}\right)" if node.body != 0 else r"\cdots"

    def _print_WrittenTrace(self, node: Notation) -> str:
        return rf"\operatorname{{Tr}}{self._enclosed(node)}"

    def _print_Adjoint(self, node: Notation) -> str:
        math = self._print(node.body)
        if (
            math.startswith("|")
            and math.endswith(r"\rangle")
            and not node.body.is_Mul
            and not node.body.is_Add
        ):
            return r"\langle " + math[1:].removesuffix(r"\rangle") + "|"
        return rf"{{{math}}}^\dagger" if node.body.is_Symbol else rf"\left({math}\right)^\dagger"

    def _print_Dot(self, node: Notation, sign: str = r"\cdot") -> str:
        return "(" + f"{sign} ".join(map(self.term, node.args)) + ")"

    def _print_Cross(self, node: Notation) -> str:
        return self._print_Dot(node, r"\times")

    def _print_Unit(self, node: Notation) -> str:
        symbol = node.args[0].name
        return rf"\text{{{names.text(symbol)}}}"

    def _print_WrittenMatrix(self, node: Notation) -> str:
        rows = r" \\ ".join(" & ".join(map(self._print, row)) for row in node.args)
        columns = "c" * len(node.args[0])
        return rf"\left(\begin{{array}}{{{columns}}} {rows} \end{{array}}\right)"

    def _print_Mul(self, expr: sp.Expr) -> str:
        scale, rest = expr.as_coeff_Mul()
        if "." in (decimal := self._print(scale)):
            return rf"{decimal} \cdot {self.term(rest)}"
        if expr.is_commutative:
            return super()._print_Mul(expr)
        numbers, operators = expr.args_cnc()
        scale = sp.Mul(*numbers)
        front = {1: "", -1: "-"}.get(scale) if scale in (1, -1) else self.term(scale) + r"\,"
        return f"{front}" + " ".join(map(self.term, operators))


def is_typesettable(math: str) -> bool:
    """Is it made only of commands that we write ourselves, with all its groups closed?"""
    commands = re.findall(r"\\([A-Za-z]+|.)", math)
    is_known = all(command in _COMMANDS for command in commands)
    plain = re.sub(r"\\([A-Za-z]+|.)", "x", math)
    depths = list(itertools.accumulate((c == "{") - (c == "}") for c in plain)) or [1]
    is_closed = min(depths) >= 0 and depths[-1] == 0
    is_paired = commands.count("left") == commands.count("right")
    has_stray = re.search(r"[#$%]|\^\^|[^ -~]", plain) or _DOUBLE_SCRIPT.search(_flattened(plain))
    return is_known and is_closed and is_paired and not has_stray


def _flattened(math: str) -> str:
    """Return the math and the inside of each of its groups, each group as one letter."""
    insides = []
    while found := re.findall(r"\{([^{}]*)\}", math):
        insides += found
        math = re.sub(r"\{[^{}]*\}", "x", math)
    return ";".join([math, *insides]) + ";"


def reading(expr: sp.Expr) -> str:
    """Return math for one side."""
    return ReadingPrinter().doprint(expr)
