"""Reading named functions, and deciding where an argument without brackets ends.

The rule: the argument is the run of numerals and symbols up to the next function or operator.
What a reader could take in two ways is refused.
"""

import sympy as sp

from gibbsym.symbolic.latex.function_syntax import INVERSES
from gibbsym.symbolic.latex.read.reader import OPENING, Formula, Reader
from gibbsym.symbolic.latex.read.symbols import Name, argument_end, spelling, starts_name
from gibbsym.symbolic.latex.read.tokens import TIMES, group_end

_UNCLEAR = "it is unclear whether this belongs to the function's argument; add brackets"
_UNCLEAR_POWER = r"this may apply to the argument or to the function; write \sin^2 x, or bracket"
_ROOT_OR_BAR = (r"\sqrt", "|", r"\lvert")
_OF_SEVERAL = (sp.Max, sp.Min, sp.diag)


def call(p: Reader, function: sp.FunctionClass, end: int) -> Formula:
    """Read a function whose name ends at the token `end`."""
    start, p.i = p.i, end
    power, base = sp.S.One, None
    for _ in range(2):  # the power and the base of a logarithm come in either order
        if p.take("^"):
            power = p.script()
        elif function is sp.log and p.take("_"):
            base = p.script()
    if power == -1:
        if function not in INVERSES:
            p.fail("the power −1 of this function may be its inverse or its reciprocal", start)
        function, power = INVERSES[function], sp.S.One
    arguments = _arguments(p, function)
    if function not in _OF_SEVERAL:
        arguments = [p.single(arguments)]
    value = function(*map(p.scalar, arguments))
    if base is not None:
        value /= sp.log(base)
    return p.power(value, power, start)


def _arguments(p: Reader, function: sp.FunctionClass) -> list[Formula]:
    if p.peek() in OPENING:
        arguments = p.bracketed()
        # A list cannot be squared.
        if p.peek() in ("^", "!") and len(arguments) == 1:
            p.fail(_UNCLEAR_POWER)
        return arguments
    if p.peek() == "{" and not p.at_braced_symbol():
        return [_braced_argument(p, function)]
    return [_bare_argument(p, function)]


def _braced_argument(p: Reader, function: sp.FunctionClass) -> Formula:
    r"""Braces do not show on the page, so \sin{x}^2 looks like sin(x²) and says (sin x)²."""
    inside = p.tokens[p.i + 1 : group_end(p.tokens, p.i) - 1]
    value = p.argument()
    is_bracketed = inside[0].text == "(" and inside[-1].text == ")"
    # SymPy writes the square of a logarithm, and of no other function, as \log{\left(x\right)}^2.
    is_sympys_power = function is sp.log and is_bracketed and inside[0].is_sized
    if p.peek() == "!" or (p.peek() == "^" and not is_sympys_power):
        p.fail(_UNCLEAR_POWER)
    if not is_bracketed:
        if p.at_factor() and not p.at_function():
            p.fail(_UNCLEAR)
        _check_slash(p, value)
    return value


def _bare_argument(p: Reader, function: sp.FunctionClass) -> Formula:
    if p.peek() == "-":
        p.fail("put a negative argument in brackets")
    if p.at_function():
        inner = p.factor()
        if p.at_factor() or p.peek() == "/":
            p.fail(_UNCLEAR)
        return inner
    looks_complete = p.peek() in ("{", r"\frac", *_ROOT_OR_BAR)
    factors = [p.factor()]
    while p.at_factor() and not p.at_function():
        continues_run = starts_name(p.peek()) or p.peek() in _ROOT_OR_BAR
        if looks_complete or not continues_run or p.tokens[p.i].gap or _at_exponential(p):
            p.fail(_UNCLEAR)
        factors.append(p.factor())
    value = p.product([p.scalar(factor) for factor in factors])
    _check_slash(p, value)
    if value.is_number and not looks_complete:
        _check_after_number(p, function)
    return value


def _check_slash(p: Reader, argument: Formula) -> None:
    """cosh x/2 is unclear. A function after the slash starts afresh, as does a root after x."""
    if p.take("/"):
        is_outside = p.at_function() or (p.peek() == r"\sqrt" and bool(argument.free_symbols))
        p.i -= 1
        if not is_outside:
            p.fail(_UNCLEAR)


def _check_after_number(p: Reader, function: sp.FunctionClass) -> None:
    """ln 2 cosh x often means ln(2 cosh x), and ln 2·10³ means ln 2000."""
    following = p.function_ahead()
    if function is sp.log and following and following[0] is not sp.log:
        p.fail(_UNCLEAR)
    if p.peek() in TIMES and p.peek(1).isdigit():
        p.fail(_UNCLEAR)


def _at_exponential(p: Reader) -> bool:
    if p.peek() == r"\mathrm":
        return spelling(p.tokens[p.i : argument_end(p.tokens, p.i)]) == "e"
    return p.peek() == "e" and Name("e") not in p.scope.meanings
