r"""How the quantities of a manuscript are named as SymPy symbols and functions.

A symbol is named by its LaTeX. One with running indices is a function of them, and its name has #
for each: E_j is `Function("E_{#}")(j)`. An operation of which nothing is known is a function too,
with @ for each argument: the norm ‖x‖ is `Function("||@||")(x)`.
"""

import re
from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

INDEX, SLOT = "#", "@"
#: How the name of the dots in a₁ + … + aₙ starts. The rest of it is their place.
OMITTED = "…"
#: How the name of something that was not understood starts, such as an unknown command.
UNKNOWN = "?"
#: How it starts if the rest is source text, and its arguments are the symbols in that text.
VERBATIM = UNKNOWN + " "
#: In the name of p(x|y) or D(p‖q), one of these is followed by the number of arguments before it.
BARS_OF_CALLS = {"¦": "|", "‖": r"\|"}
#: These never vary, whatever is differentiated.
UNIVERSAL = frozenset({"k_{B}", "k_{b}", r"\hbar"})
#: Along the three axes, unless they are read as operators.
UNIT_VECTORS = (r"\hat{x}", r"\hat{y}", r"\hat{z}")

_REMEMBERED = 20_000
_DIFFERENTIAL = r"\mathrm{d}"
_VECTOR = re.compile(r"(\\(Delta|delta) |\\d*dot\{|\\mathrm\{d\}\{)*\\(vec|mathbf|boldsymbol)\{")


def atom(name: str, arguments: list[sp.Expr], is_operator: bool = False) -> sp.Expr:
    """Return a symbol, or a function of its indices and arguments."""
    kind = {"commutative": False} if is_operator else {}
    return sp.Function(name, **kind)(*arguments) if arguments else sp.Symbol(name, **kind)


@lru_cache(maxsize=_REMEMBERED)
def named_in(expr: sp.Basic) -> frozenset[sp.Expr]:
    """Return the symbols and the calls of unknown functions in an expression."""
    return frozenset(expr.atoms(sp.Symbol, AppliedUndef))


@lru_cache(maxsize=_REMEMBERED)
def named_in_order(expressions: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
    """Return those of several expressions, in an order that is the same in every run."""
    return tuple(sorted(frozenset().union(*map(named_in, expressions)), key=_as_text))


_as_text = lru_cache(maxsize=_REMEMBERED)(sp.sstr)


@lru_cache(maxsize=_REMEMBERED)
def operators_in(expr: sp.Basic) -> frozenset[str]:
    """Return the names in an expression that were read as operators."""
    return frozenset(x.name for x in named_in(expr) if is_operator(x))


def is_operator(named: sp.Expr) -> bool:
    """Was this symbol or function read as an operator? A mere function of one, as S(ρ), was not."""
    return (named if named.is_Symbol else named.func).is_commutative is False


def has_unknown(expr: sp.Basic) -> bool:
    """Does it hold something that was not understood?"""
    return any(part.name.startswith(UNKNOWN) for part in named_in(expr))


def stem(name: str) -> str:
    """Return a name without its scripts."""
    return re.split("[_^¦‖]", name)[0]


@lru_cache(maxsize=_REMEMBERED)
def scripts_of(name: str) -> tuple[str, str, str]:
    """Return a name without its scripts, and what stands in the lower and in the upper one."""
    match = re.fullmatch(r"(.*?)(?:_\{(.*?)\})?(?:\^\{(.*)\})?", name, re.DOTALL)
    return (match[1], match[2] or "", match[3] or "") if match else (name, "", "")


@lru_cache(maxsize=_REMEMBERED)
def unaccented(base: str) -> str:
    """Return a letter without its hat, its arrow or its bold face."""
    while match := re.fullmatch(r"\\(?:hat|vec|mathbf|boldsymbol)\{(.*)\}", base):
        base = match[1]
    return base


@lru_cache(maxsize=_REMEMBERED)
def unprimed(name: str, count: int = 0) -> str:
    """Return f for f′ and V_a for V′_a. With a count, only so many primes are taken off."""
    return re.sub(r"'(?='*(?:_\{.*\})?$)", "", name, count=count)


def is_ket(name: str) -> bool:
    """Is this the name of a ket, such as |n⟩?"""
    return name.startswith("|") and name.endswith(r"\rangle")


def is_vector(name: str) -> bool:
    """Is it written with an arrow or in bold, as the name of a vector is?"""
    return bool(_VECTOR.match(name))


def differential_of(name: str) -> sp.Symbol:
    """Return the symbol dx."""
    return sp.Symbol(f"{_DIFFERENTIAL}{{{name}}}")


def is_differential(name: str) -> bool:
    """Is this the name of a differential, such as dE?"""
    return name.startswith(_DIFFERENTIAL)
