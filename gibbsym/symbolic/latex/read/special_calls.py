r"""Reading the functions whose name is a letter, such as Γ(x), I₀(x) and K(m), and Li_s(z).

A declared symbol of the same letter wins. In \operatorname, the letter is always the function.
"""

import sympy as sp

from gibbsym.symbolic.core.special_functions import ZetaDerivative
from gibbsym.symbolic.latex.function_syntax import SPECIAL, ArgumentLayout, form_of
from gibbsym.symbolic.latex.read.reader import OPENING, Formula, Reader
from gibbsym.symbolic.latex.read.symbols import argument_end, spelling
from gibbsym.symbolic.latex.read.tokens import group_end

_UPRIGHT = (r"\operatorname", r"\mathrm")
_LARGEST_ORDER = 200  # SymPy works out ζ(n), ψ⁽ⁿ⁾(1) and the like at once


def name_ahead(p: Reader) -> tuple[str, int] | None:
    """Return the name of such a function, and the index past it, if a call is next."""
    end = group_end(p.tokens, p.i + 1) if p.peek() in _UPRIGHT else p.i + 1
    name = spelling(p.tokens[p.i : end])
    kinds = [function for function, letter in SPECIAL.items() if letter == name]
    if not kinds:
        return None
    if p.peek() != r"\operatorname" and any(known.base == name for known in p.scope.meanings):
        return None
    after, marks = end, ""
    while p.peek(after - p.i) in ("_", "^"):
        marks, after = marks + p.peek(after - p.i), argument_end(p.tokens, after + 1)
    # H_n and δ_ij look like any undeclared symbol, so they must be upright or have a comma.
    is_indexed = "_" in marks and any(
        form_of(function) is ArgumentLayout.ALL_BELOW for function in kinds
    )
    is_set_apart = p.peek() in _UPRIGHT or "," in spelling(p.tokens[end:after])
    is_call = p.peek(after - p.i) in OPENING
    return (name, end) if (is_indexed and is_set_apart) or (is_call and not is_indexed) else None


def call(p: Reader, name: str, end: int) -> Formula:
    """Read a function whose name ends at the token `end`."""
    start, p.i = p.i, end
    kinds = [function for function, letter in SPECIAL.items() if letter == name]
    below: list[sp.Expr] = []
    order, power = None, sp.S.One
    for _ in range(2):
        if p.take("_"):
            below = _listed(p)
        elif p.take("^"):
            is_order = p.peek() == "{" and p.peek(1) == "("
            order, power = (p.script(), power) if is_order else (order, p.script())
    is_indexed = bool(below) and any(
        form_of(function) is ArgumentLayout.ALL_BELOW for function in kinds
    )
    inside = [] if is_indexed else [p.scalar(x) for x in p.bracketed()]
    calls = {function: _arguments(function, below, order, inside) for function in kinds}
    fitting = [function for function in kinds if len(calls[function]) in _counts(function)]
    if not fitting:
        p.fail(f"{name} is not among the declared symbols, nor a function of this form", start)
    function, arguments = fitting[0], calls[fitting[0]]
    if function is sp.gamma:
        return p.power(function(p.factorial_argument(*arguments)), power, start)
    is_large = any(x.is_Rational and abs(x) > _LARGEST_ORDER for x in arguments)
    return p.power(function(*arguments, **{"evaluate": False} if is_large else {}), power, start)


def _listed(p: Reader) -> list[sp.Expr]:
    end = argument_end(p.tokens, p.i)
    commas = [i for i in range(p.i, min(end, len(p.tokens))) if p.tokens[i].text == ","]
    if not commas:
        return [p.script()]
    spans = zip([p.i, *commas], [*commas, end - 1], strict=True)
    p.i = end
    return [p.scalar(p.part(slice(before + 1, after))) for before, after in spans]


def _counts(function: sp.FunctionClass) -> tuple[int, ...]:
    """How many arguments a function may have."""
    special = {sp.elliptic_e: (1,), sp.stieltjes: (1,), sp.KroneckerDelta: (2,), sp.beta: (2,)}
    return special.get(function) or tuple(function.nargs)


def _arguments(
    function: type, below: list[sp.Expr], order: sp.Expr | None, inside: list[sp.Expr]
) -> list[sp.Expr]:
    """Return the arguments in SymPy's order, or none if they stand otherwise than this form's."""
    form = form_of(function)
    if form is ArgumentLayout.ORDER_ABOVE and not below:
        if function is ZetaDerivative:
            return [] if order is None else [*inside, *[sp.S.One] * (2 - len(inside)), order]
        return [order or sp.S.Zero, *inside]
    if order is not None:
        return []
    if form is ArgumentLayout.FIRST_BELOW:
        return [*below, *inside] if len(below) == len(inside) == 1 else []
    if form is ArgumentLayout.SECOND_BELOW:
        return [*inside, *below] if len(inside) == 1 else []
    if form is ArgumentLayout.ALL_BELOW:
        return below
    return [] if below else inside
