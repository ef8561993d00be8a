"""Reading named functions, and deciding where an argument without brackets ends.

The rule: the argument is the run of numerals and symbols up to the next function or operator.
What a reader could take in two ways is refused.
"""

from typing import TYPE_CHECKING, Any

import sympy as sp

from gibbsym.tex.read.symbols import Name, argument_end, spelling, starts_name

if TYPE_CHECKING:
    from gibbsym.tex.read.parser import Parser


_INVERSES = {
    getattr(sp, n): getattr(sp, "a" + n)
    for n in ["sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth"]
}

TIMES = (r"\cdot", r"\times", "*")
_UNCLEAR = "it is unclear whether this belongs to the function's argument; add brackets"
_ROOT_OR_BAR = (r"\sqrt", "|", r"\lvert")


def call(p: "Parser", function: Any, end: int) -> Any:
    """Read a function whose name ends at the token `end`."""
    start, p.i = p.i, end
    power, base = sp.S.One, None
    for _ in range(2):
        if p.take("^"):
            power = p.script()
        elif function is sp.log and p.take("_"):
            base = p.script()
    if power == -1:
        if function not in _INVERSES:
            p.fail("the power −1 of this function may be its inverse or its reciprocal", start)
        function, power = _INVERSES[function], sp.S.One
    if p.peek() in ("(", "[", r"\{"):
        arguments = p.bracketed()
        if p.peek() in ("^", "!") and function is not sp.gamma:
            p.fail(r"this may apply to the argument or to the function; write \sin^2 x, or bracket")
    else:
        arguments = [_bare_argument(p, function)]
    if function not in (sp.Max, sp.Min, sp.diag):
        arguments = [p.single(arguments)]
    value = function(*map(p.scalar, arguments))
    return p.power(value if base is None else value / sp.log(base), power, start)


def _bare_argument(p: "Parser", function: Any) -> Any:
    if p.peek() == "-":
        p.fail("put a negative argument in brackets")
    if p.at_function():
        inner = p.factor()
        if p.at_factor() or p.peek() == "/":
            p.fail(_UNCLEAR)
        return inner
    closed = p.peek() in ("{", r"\frac", *_ROOT_OR_BAR)
    braced_bracket = p.peek() + p.peek(1) == "{("
    factors = [p.factor()]
    if braced_bracket and p.peek(-2) + p.peek(-1) == ")}":  # as SymPy writes it
        return factors[0]
    while p.at_factor() and not p.at_function():
        plain = starts_name(p.peek()) or p.peek() in _ROOT_OR_BAR
        if closed or not plain or p.tokens[p.i].spaced or _at_exponential(p):
            p.fail(_UNCLEAR)
        factors.append(p.factor())
    value = sp.Mul(*map(p.scalar, factors))
    if p.take("/"):  # a function after the slash starts afresh, and so does a root after symbols
        outside = p.at_function() or (p.peek() == r"\sqrt" and not value.is_number)
        p.i -= 1
        if not outside:
            p.fail(_UNCLEAR)
    elif value.is_number and not closed:
        following = p.function_ahead()
        if function is sp.log and following and following[0] is not sp.log:  # ln 2 cosh x
            p.fail(_UNCLEAR)
        if p.peek() in TIMES and p.peek(1).isdigit():
            p.fail(_UNCLEAR)
    return value


def _at_exponential(p: "Parser") -> bool:
    if p.peek() == r"\mathrm":
        return spelling(p.tokens[p.i : argument_end(p.tokens, p.i)]) == "e"
    return p.peek() == "e" and Name("e") not in p.symbols
