"""The table of supported functions: LaTeX name, derivative, real range, poles and numerics.

A function that is not here is never proved, refuted, expanded or evaluated. Each entry is about one
argument, x. Any other arguments are parameters, such as the order of a Bessel function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import TypeAlias

import sympy as sp
from flint import acb, arb

from gibbsym.symbolic.core import special_functions
from gibbsym.symbolic.core.special_functions import ZetaDerivative

Ball: TypeAlias = arb | acb
Interval: TypeAlias = tuple[sp.Expr, sp.Expr]
Formula: TypeAlias = Callable[..., sp.Expr]

REAL_LINE = (-sp.oo, sp.oo)
POSITIVE = (sp.S.Zero, sp.oo)
UNIT = (sp.S.NegativeOne, sp.S.One)


@dataclass(frozen=True)
class FunctionFacts:
    """One row of the table: the analytic properties of a function, and how to evaluate it.

    Each callable takes the function's arguments in SymPy's order.
    """

    #: Its LaTeX command or letter, or "" if it is written with signs, as |x| is.
    tex: str
    #: Its value on balls. The default is Arb's method with the name that SymPy uses.
    ball: Callable[..., Ball] | None = None
    #: Its derivative in x, where it has one.
    derivative: Formula | None = None
    #: The same function in simpler ones, wherever both sides have a value.
    definition: Formula | None = None
    #: Whether every use of it goes through `definition`.
    is_alias: bool = False
    #: The interval of x on which it is real. The rest of the real axis is a branch cut.
    #: This may depend on the parameters, and is None for those of which nothing is known.
    real_on: Interval | Callable[..., Interval | None] = REAL_LINE
    #: Whether it has cuts on the imaginary axis beyond ±i.
    imaginary_cuts: bool = False
    #: An expression that vanishes at each pole.
    poles: Formula | None = None
    #: Expressions that vanish at each kink or jump. Such a function is only piecewise analytic.
    breaks: Callable[..., list[sp.Expr]] | None = None
    #: Whether its value jumps at a break.
    jumps: bool = False
    #: The name of its floating-point version in NumPy or `scipy.special`.
    floats: str = ""
    #: Two code templates for error bounds in floats: a bound on |f′| near x = {a}, where f = {v},
    #: and the distance from x within which it holds.
    slope: tuple[str, str] | None = None
    #: Which argument x is.
    position: int = -1

    def argument(self, node: sp.Expr) -> sp.Expr:
        """Return the main argument x of a call, such as the x of J_n(x)."""
        return node.args[self.position]

    def parameters(self, node: sp.Expr) -> list[sp.Expr]:
        """Return the arguments of a call other than x, such as the order n of J_n(x)."""
        others = list(node.args)
        del others[self.position]
        return others

    def at(self, node: sp.Expr, x: sp.Expr) -> list[sp.Expr]:
        """Return the arguments of a call, with the main argument replaced by `x`."""
        arguments = list(node.args)
        arguments[self.position] = x
        return arguments

    def interval(self, node: sp.Expr) -> Interval:
        """Return the range of x on which this call is real."""
        return self.real_on(*node.args) or REAL_LINE if callable(self.real_on) else self.real_on


def lookup(node: sp.Basic) -> FunctionFacts | None:
    """Return the table's entry for a call, or None if the call is not supported."""
    entry = TABLE.get(type(node))
    if entry and callable(entry.real_on) and entry.real_on(*node.args) is None:
        return None
    return entry


def _log(x: sp.Expr) -> sp.Expr:
    """Return ln x, unevaluated for a symbolic sum, whose sign SymPy would seek long and in vain."""
    return sp.log(x, evaluate=x.is_number or not x.is_Add)


def _alias(tex: str, definition: Formula) -> FunctionFacts:
    return FunctionFacts(tex, definition=definition, is_alias=True)


def _gaps(*values: sp.Expr) -> list[sp.Expr]:
    return [a - b for a, b in combinations(values, 2)]


def _bessel_range(order: sp.Expr, x: sp.Expr) -> Interval:
    return REAL_LINE if order.is_integer else POSITIVE


def _lambert_range(x: sp.Expr, branch: sp.Expr = sp.S.Zero) -> Interval | None:
    return {0: (-1 / sp.E, sp.oo), -1: (-1 / sp.E, sp.S.Zero)}.get(branch)


def _gamma_poles(x: sp.Expr) -> sp.Expr:
    return 1 / sp.gamma(x, evaluate=False)


def _whole_numbers(x: sp.Expr) -> list[sp.Expr]:
    return [sp.sin(sp.pi * x, evaluate=False)]


_ARC_SLOPE = ("1 / sqrt(abs(1 - {a} * {a}))", "abs(1 - abs({a}))")

# fmt: off
_ELEMENTARY = {
    sp.exp: FunctionFacts(r"\exp", derivative=sp.exp, floats="exp", slope=("{v}", "1")),
    sp.log: FunctionFacts(
        r"\ln", derivative=lambda x: 1 / x, real_on=POSITIVE, poles=lambda x: x,
        floats="log", slope=("1 / abs({a})", "abs({a})")),
    sp.cosh: FunctionFacts(
        r"\cosh", derivative=sp.sinh, definition=lambda x: (sp.exp(x) + sp.exp(-x)) / 2,
        floats="cosh", slope=("{v}", "1")),
    sp.sinh: FunctionFacts(
        r"\sinh", derivative=sp.cosh, definition=lambda x: (sp.exp(x) - sp.exp(-x)) / 2,
        floats="sinh", slope=("(1 + abs({v}))", "1")),
    sp.tanh: FunctionFacts(
        r"\tanh", derivative=lambda x: 1 - sp.tanh(x) ** 2,
        definition=lambda x: 1 - 2 / (sp.exp(2 * x) + 1),
        floats="tanh", slope=("(1 - {v} * {v} + EPS)", "1")),
    sp.coth: FunctionFacts(
        r"\coth", derivative=lambda x: -1 / sp.sinh(x) ** 2, definition=lambda x: 1 / sp.tanh(x),
        poles=lambda x: x),
    sp.sech: FunctionFacts(
        r"\sech", derivative=lambda x: -sp.tanh(x) * sp.sech(x),
        definition=lambda x: 1 / sp.cosh(x)),
    sp.csch: FunctionFacts(
        r"\csch", derivative=lambda x: -sp.coth(x) * sp.csch(x),
        definition=lambda x: 1 / sp.sinh(x), poles=lambda x: x),
    sp.sin: FunctionFacts(r"\sin", derivative=sp.cos, floats="sin", slope=("1", "1")),
    sp.cos: FunctionFacts(r"\cos", derivative=lambda x: -sp.sin(x), floats="cos", slope=("1", "1")),
    sp.tan: FunctionFacts(
        r"\tan", derivative=lambda x: 1 + sp.tan(x) ** 2,
        definition=lambda x: sp.sin(x) / sp.cos(x), poles=sp.cos,
        floats="tan", slope=("(1 + {v} * {v})", "1 / (1 + abs({v}))")),
    sp.cot: FunctionFacts(
        r"\cot", derivative=lambda x: -1 - sp.cot(x) ** 2,
        definition=lambda x: sp.cos(x) / sp.sin(x), poles=sp.sin),
    sp.sec: FunctionFacts(
        r"\sec", derivative=lambda x: sp.tan(x) * sp.sec(x), definition=lambda x: 1 / sp.cos(x),
        poles=sp.cos),
    sp.csc: FunctionFacts(
        r"\csc", derivative=lambda x: -sp.cot(x) * sp.csc(x), definition=lambda x: 1 / sp.sin(x),
        poles=sp.sin),
    # Left unevaluated, or else SymPy would take sin(πm)/(πm) for 0 even where m = 0.
    sp.sinc: FunctionFacts(
        r"\sinc", derivative=lambda x: (sp.cos(x) - sp.sinc(x)) / x,
        definition=lambda x: sp.sin(x, evaluate=False) / x),
    sp.atan: FunctionFacts(
        r"\arctan", derivative=lambda x: 1 / (1 + x**2), imaginary_cuts=True,
        floats="atan", slope=("1 / (1 + {a} * {a})", "1 + abs({a})")),
    sp.asin: FunctionFacts(
        r"\arcsin", derivative=lambda x: 1 / sp.sqrt(1 - x**2), real_on=UNIT,
        floats="asin", slope=_ARC_SLOPE),
    sp.acos: FunctionFacts(
        r"\arccos", derivative=lambda x: -1 / sp.sqrt(1 - x**2), real_on=UNIT,
        floats="acos", slope=_ARC_SLOPE),
    sp.asinh: FunctionFacts(
        r"\arsinh", derivative=lambda x: 1 / sp.sqrt(1 + x**2), imaginary_cuts=True,
        definition=lambda x: _log(x + sp.sqrt(x**2 + 1)),
        floats="asinh", slope=("1 / hypot(1, {a})", "1 + abs({a})")),
    sp.acosh: FunctionFacts(
        r"\arcosh", derivative=lambda x: 1 / (sp.sqrt(x - 1) * sp.sqrt(x + 1)),
        definition=lambda x: _log(x + sp.sqrt(x**2 - 1)), real_on=(sp.S.One, sp.oo),
        floats="acosh", slope=_ARC_SLOPE),
    sp.atanh: FunctionFacts(
        r"\artanh", derivative=lambda x: 1 / (1 - x**2), real_on=UNIT, poles=lambda x: 1 - x**2,
        definition=lambda x: (_log(1 + x) - _log(1 - x)) / 2,
        floats="atanh", slope=("1 / abs(1 - {a} * {a})", "1 - abs({a})")),
    sp.acoth: _alias(r"\arcoth", lambda x: sp.atanh(1 / x)),
    sp.asech: _alias(r"\arsech", lambda x: sp.acosh(1 / x)),
    sp.acsch: _alias(r"\arcsch", lambda x: sp.asinh(1 / x)),
    sp.asec: _alias(r"\arcsec", lambda x: sp.acos(1 / x)),
    sp.acsc: _alias(r"\arccsc", lambda x: sp.asin(1 / x)),
}

# `branches.py` says which formula holds between the breaks.
_PIECEWISE = {
    sp.Abs: FunctionFacts(
        "", abs, derivative=lambda x: x / sp.Abs(x), breaks=lambda x: [x], floats="abs"),
    sp.sign: FunctionFacts(
        r"\sgn", arb.sgn, breaks=lambda x: [x], jumps=True,
        floats="sign", slope=("0", "abs({a})")),
    sp.Heaviside: FunctionFacts(
        r"\theta", special_functions.step, breaks=lambda x, middle: [x], jumps=True, position=0),
    sp.floor: FunctionFacts("", breaks=_whole_numbers, jumps=True, floats="floor"),
    sp.ceiling: FunctionFacts("", arb.ceil, breaks=_whole_numbers, jumps=True, floats="ceil"),
    sp.frac: _alias(r"\frac", lambda x: x - sp.floor(x)),
    sp.Max: FunctionFacts(r"\max", lambda *xs: reduce(arb.max, xs), breaks=_gaps),
    sp.Min: FunctionFacts(r"\min", lambda *xs: reduce(arb.min, xs), breaks=_gaps),
    sp.acot: FunctionFacts(r"\arccot", special_functions.arccot, breaks=lambda x: [x], jumps=True),
    sp.atan2: FunctionFacts(r"\atan2", arb.atan2, breaks=lambda y, x: [y], jumps=True),
    sp.KroneckerDelta: FunctionFacts(
        r"\delta", lambda i, j: 1 - abs((i - j).sgn()), breaks=_gaps, jumps=True,
        real_on=lambda *indices: REAL_LINE if len(indices) == 2 else None),
}

_SPECIAL = {
    sp.erf: FunctionFacts(
        r"\erf", derivative=lambda x: 2 * sp.exp(-x**2) / sp.sqrt(sp.pi), floats="erf"),
    sp.erfc: FunctionFacts(
        r"\erfc", derivative=lambda x: -2 * sp.exp(-x**2) / sp.sqrt(sp.pi),
        definition=lambda x: 1 - sp.erf(x), floats="erfc"),
    sp.erfi: FunctionFacts(
        r"\erfi", derivative=lambda x: 2 * sp.exp(x**2) / sp.sqrt(sp.pi), floats="erfi"),
    sp.Ei: FunctionFacts(
        r"\Ei", lambda x: x.ei(), derivative=lambda x: sp.exp(x) / x, poles=lambda x: x,
        breaks=lambda x: [x], floats="expi"),
    sp.Si: FunctionFacts(r"\Si", lambda x: x.si(), derivative=sp.sinc),
    sp.gamma: FunctionFacts(
        r"\Gamma", derivative=lambda x: sp.gamma(x) * sp.polygamma(0, x), poles=_gamma_poles,
        floats="gamma"),
    sp.loggamma: FunctionFacts(
        r"\ln\Gamma", lambda x: x.lgamma(), derivative=lambda x: sp.polygamma(0, x),
        definition=lambda x: sp.log(sp.gamma(x)), real_on=POSITIVE, poles=lambda x: x,
        floats="loggamma"),
    sp.polygamma: FunctionFacts(
        r"\psi", special_functions.polygamma, derivative=lambda n, x: sp.polygamma(n + 1, x),
        real_on=lambda n, x: REAL_LINE if n.is_integer and n.is_nonnegative else None,
        poles=lambda n, x: _gamma_poles(x), floats="polygamma"),
    sp.factorial: _alias("", lambda n: sp.gamma(n + 1)),
    sp.factorial2: FunctionFacts(
        "", definition=special_functions.double_factorial, is_alias=True,
        real_on=lambda n: REAL_LINE if n.is_integer else None),
    sp.hermite: FunctionFacts(
        "", lambda n, x: x.hermite_h(n),
        derivative=lambda n, x: 2 * x * sp.hermite(n, x) - sp.hermite(n + 1, x),
        real_on=lambda n, x: REAL_LINE if n.is_integer and n.is_nonnegative else None),
    sp.binomial: FunctionFacts(
        r"\binom", special_functions.binomial,
        definition=lambda n, k: sp.gamma(n + 1) / (sp.gamma(k + 1) * sp.gamma(n - k + 1)),
        poles=lambda n, k: _gamma_poles(n + 1)),
    sp.beta: _alias("B", lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b)),
    sp.harmonic: FunctionFacts(
        "H", definition=special_functions.harmonic, is_alias=True,
        real_on=lambda n, m=sp.S.One: REAL_LINE if m.is_Integer and m > 0 else None),
    sp.uppergamma: FunctionFacts(
        r"\Gamma", lambda s, x: x.gamma_upper(s), real_on=POSITIVE, poles=lambda s, x: x,
        derivative=lambda s, x: -x ** (s - 1) * sp.exp(-x)),
    sp.lowergamma: FunctionFacts(
        r"\gamma", lambda s, x: x.gamma_lower(s),
        real_on=lambda s, x: POSITIVE if s.is_positive else None,
        derivative=lambda s, x: x ** (s - 1) * sp.exp(-x),
        definition=lambda s, x: sp.gamma(s) - sp.uppergamma(s, x)),
    sp.expint: _alias("E", lambda n, x: x ** (n - 1) * sp.uppergamma(1 - n, x, evaluate=False)),
    sp.zeta: FunctionFacts(
        r"\zeta", lambda s, *shift: s.zeta(*shift), position=0, poles=lambda s, *shift: s - 1,
        derivative=lambda s, shift=1: ZetaDerivative(s, shift, 1),
        real_on=lambda s, shift=sp.S.One: REAL_LINE if shift.is_positive else None, floats="zeta"),
    ZetaDerivative: FunctionFacts(
        r"\zeta", special_functions.zeta_derivative, position=0, poles=lambda s, shift, n: s - 1,
        derivative=lambda s, shift, n: ZetaDerivative(s, shift, n + 1)),
    sp.stieltjes: FunctionFacts(
        r"\gamma", lambda n: acb.stieltjes(n.unique_fmpz()).real,
        real_on=lambda n, *shift: REAL_LINE if n.is_Integer and not shift else None),
    sp.polylog: FunctionFacts(
        r"\Li", special_functions.polylog_ball,
        derivative=lambda s, x: special_functions.polylog(s - 1, x) / x,
        real_on=(-sp.oo, sp.S.One), poles=lambda s, x: sp.S.One if (s - 1).is_positive else 1 - x),
    sp.besseli: FunctionFacts(
        "I", lambda n, x: x.bessel_i(n), real_on=_bessel_range, floats="iv",
        derivative=lambda n, x: (sp.besseli(n - 1, x) + sp.besseli(n + 1, x)) / 2,
        poles=lambda n, x: sp.S.One if n.is_integer or n.is_positive else x),
    sp.besselj: FunctionFacts(
        "J", lambda n, x: x.bessel_j(n), real_on=_bessel_range, floats="jv",
        derivative=lambda n, x: (sp.besselj(n - 1, x) - sp.besselj(n + 1, x)) / 2,
        poles=lambda n, x: sp.S.One if n.is_integer or n.is_positive else x),
    sp.besselk: FunctionFacts(
        "K", lambda n, x: x.bessel_k(n), real_on=POSITIVE, poles=lambda n, x: x, floats="kv",
        derivative=lambda n, x: -(sp.besselk(n - 1, x) + sp.besselk(n + 1, x)) / 2),
    sp.bessely: FunctionFacts(
        "Y", lambda n, x: x.bessel_y(n), real_on=POSITIVE, poles=lambda n, x: x, floats="yv",
        derivative=lambda n, x: (sp.bessely(n - 1, x) - sp.bessely(n + 1, x)) / 2),
    sp.elliptic_k: FunctionFacts(
        "K", special_functions.through_complex(acb.elliptic_k), real_on=(-sp.oo, sp.S.One),
        derivative=lambda m: (sp.elliptic_e(m) / (1 - m) - sp.elliptic_k(m)) / (2 * m),
        poles=lambda m: 1 - m, floats="ellipk"),
    sp.elliptic_e: FunctionFacts(
        "E", special_functions.through_complex(acb.elliptic_e), floats="ellipe",
        real_on=lambda *args: (-sp.oo, sp.S.One) if len(args) == 1 else None,
        derivative=lambda m: (sp.elliptic_e(m) - sp.elliptic_k(m)) / (2 * m)),
    sp.LambertW: FunctionFacts(
        "W", special_functions.lambert, position=0, real_on=_lambert_range,
        derivative=lambda *args: sp.exp(-sp.LambertW(*args)) / (1 + sp.LambertW(*args)),
        poles=lambda x, branch=0: x if branch else sp.S.One, floats="lambertw"),
}
# fmt: on

TABLE: dict[type, FunctionFacts] = _ELEMENTARY | _PIECEWISE | _SPECIAL
SPECIAL = tuple(_SPECIAL)
#: The functions that have jump discontinuities.
JUMPS = (sp.Piecewise, sp.frac, *(kind for kind, entry in TABLE.items() if entry.jumps))

CONSTANTS: dict[sp.Expr, Callable[[], arb]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
}
