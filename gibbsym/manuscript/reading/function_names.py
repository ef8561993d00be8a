"""Named functions, and the likely reach of an argument that has no brackets."""

import re

import sympy as sp

from gibbsym.manuscript.display.brackets import (
    RELATIONS,
    bracket_after,
    script_end,
    split_at,
)
from gibbsym.manuscript.display.written_names import (
    math_of,
    written,
)
from gibbsym.manuscript.notation.chain import Ambiguity
from gibbsym.manuscript.notation.nodes import (
    Mean,
    Remainder,
    WrittenTrace,
)
from gibbsym.manuscript.notation.spelling import UNKNOWN, atom
from gibbsym.manuscript.reading.context import InformalReader
from gibbsym.manuscript.reading.derivatives import at_differential
from gibbsym.manuscript.reading.summation_ranges import scripts
from gibbsym.symbolic.latex import function_syntax
from gibbsym.symbolic.latex.read.reader import OPENING
from gibbsym.symbolic.latex.read.tokens import Gap, Token, joined

# Nothing is known of these but that each is a function of what follows.
_OPAQUE = (
    r"\det", r"\Re", r"\Im", r"\nabla", r"\arg", r"\sup", r"\inf", r"\dim", r"\ker", r"\Pr",
    r"\bigotimes", r"\bigoplus", r"\deg", r"\min", r"\max", r"\Box",
)  # fmt: skip
_WITHOUT_BACKSLASH = re.compile(r"(log|ln|exp|(sin|cos|tan)h?)(?=\()")
# Other letters, such as K, E and ψ, more often mean something of the author's own.
_BY_LETTER = {function_syntax.SPECIAL[f]: f for f in (sp.gamma, sp.zeta)} | {
    r"\Theta": sp.Heaviside
}
_ORDERS = ("O", "o", r"\mathcal{O}")
_LARGE_SIGNS = (r"\sum", r"\prod", r"\int", r"\lim")
_BESSEL = {"I": sp.besseli, "J": sp.besselj, "K": sp.besselk, "Y": sp.bessely}
_FRACTION = re.compile(r"-?\d+/\d+")


def name_ahead(p: InformalReader) -> tuple[str, int] | None:
    """Return the name of the function that is next, and the index past it."""
    text = p.peek()
    if text == r"\frac":
        return None
    if text in _OPAQUE or text == r"\div":  # between factors, the parser takes it for ÷
        return text[1:], p.i + 1
    if (
        text
        and text in "lesct"
        and (bare := _WITHOUT_BACKSLASH.match(joined(p.tokens[p.i : p.i + 5])))
    ):
        return bare[1], p.i + len(bare[1])
    if text in (r"\operatorname", r"\mathrm", r"\mathop") or p.is_next("{", r"\mathrm"):
        end = script_end(p.tokens, p.i + (p.peek(1) == "*") * 2)
        word = math_of(p.tokens[p.i : end]).lstrip("*")
    else:
        word, end = text[1:], p.i + 1
    is_known = word in function_syntax.READ or word in ("Tr", "tr") or "\\" + word in _OPAQUE
    return (word, end) if is_known else None


def call(p: InformalReader, word: str, end: int) -> sp.Expr:
    """Read a function whose name ends at the token `end`."""
    start = p.i
    p.pass_to(end)
    lower, upper = scripts(p)
    function = function_syntax.READ.get(word)
    if word in ("Tr", "tr") and p.at_factor():
        return _trace(p, lower, upper)
    is_alone = not p.at_factor() and p.peek() != "-"  # as in ⟨sgn⟩
    if function in (None, sp.diag) or is_alone or (lower and function is not sp.log):
        head = rf"\mathrm{{{word}}}" + (f"_{{{p.label(lower)}}}" if lower else "")
        if p.peek() in (r"\cdot", r"\times"):
            head, p.i = head + p.peek(), p.i + 1
        head += f"^{{{p.label(upper)}}}" if upper else ""
        if not p.at_factor():
            return sp.Symbol(UNKNOWN + head, commutative=False)
        return atom(head, _listed(p) if p.peek() in OPENING else [p.factor()])
    power = p.read(upper) if upper else sp.S.One
    if power == -1 and function in function_syntax.INVERSES:
        function, power = function_syntax.INVERSES[function], sp.S.One
    arguments = _arguments(p, function)
    if len(arguments) > 1 and function not in (sp.Max, sp.Min):
        return atom(rf"{UNKNOWN}\mathrm{{{word}}}", [*arguments, power])
    value = function(*arguments, evaluate=False)
    if lower:
        value /= sp.log(p.read(lower), evaluate=False)
    return p.power(value, power, start)


def _listed(p: InformalReader) -> list[sp.Expr]:
    """Read the arguments in a bracket. One that holds a condition is a single unknown."""
    return [p.factor()] if p.at_set() else p.bracketed()


def _trace(p: InformalReader, lower: list[Token], upper: list[Token]) -> sp.Expr:
    """A power after the bracket is mostly that of the operator, as in Tr(AB)ⁿ."""
    if p.peek() not in (*OPENING, "{"):
        body = p.term()
    else:
        start, body = p.i, p.primary()
        if p.peek() == "^" and not p.prefers_unusual(Ambiguity.POWER):
            p.i = start
            body = p.factor()
    if lower or upper:
        above = f"^{{{p.label(upper)}}}" if upper else ""
        return atom(rf"\mathrm{{Tr}}_{{{p.label(lower)}}}{above}", [body], not body.is_commutative)
    return WrittenTrace(body)


def _arguments(p: InformalReader, function: sp.FunctionClass) -> list[sp.Expr]:
    if p.peek() in OPENING:
        _, end = bracket_after(p.tokens, p.i) or ([], len(p.tokens))
        # ln(x)² is mostly (ln x)², but ln(V/λ³)^N and ln(N)! are logarithms of the whole.
        if p.peek(end - p.i) in ("^", "!") and function is not sp.exp:
            is_square = math_of(p.tokens[end : script_end(p.tokens, end + 1)]) == "^2"
            if p.prefers_unusual(Ambiguity.POWER) != (function is sp.log and not is_square):
                return [p.factor()]
        return _listed(p)
    if p.peek() == "{" and not written(p.tokens, p.i):
        return [p.argument()]
    return [_bare_argument(p, function)]


def _at_end_of_run(p: InformalReader) -> bool:
    is_operation = p.peek() in (*_LARGE_SIGNS, r"\partial") or bool(name_ahead(p))
    is_axis = p.peek() == r"\hat" and p.scope.habits.has_axes  # as in sin θ ẑ
    return not p.at_factor() or is_operation or is_axis or at_differential(p)


def _bare_argument(p: InformalReader, function: sp.FunctionClass) -> sp.Expr:
    """The run of numerals and symbols up to the next function, space or bracket, as a rule."""
    sign = -1 if p.take("-") else 1
    is_complete = p.peek() in (r"\frac", "{", "|", r"\lvert") or _at_end_of_run(p)
    factors = [p.factor()]
    while not _at_end_of_run(p):
        is_exponential = p.is_next("e", "^") or p.is_next(r"\mathrm", "{", "e", "}")
        is_scale = all(x.is_number or x == sp.Symbol(r"\beta") for x in factors)
        is_apart = p.peek() in (*OPENING, r"\frac", r"\langle", "|") or is_exponential
        is_direction = p.peek() in (r"\hat", r"\vec") and not is_scale  # as in cos θ ẑ
        is_close = p.tokens[p.i].gap is Gap.NONE and not is_direction
        goes_on = not is_complete and is_close and (is_scale or not is_apart)
        if p.prefers_unusual(Ambiguity.ARGUMENT) == goes_on:
            break
        factors.append(p.factor())
    following = name_ahead(p)
    is_doubled = function is sp.log and factors == [2] and following and following[0].endswith("h")
    if is_doubled and not p.prefers_unusual(Ambiguity.ARGUMENT):  # ln 2 cosh x
        factors.append(p.factor())
    if p.take("/"):
        is_inside = function is not sp.log and not is_complete
        if not _at_end_of_run(p) and p.prefers_unusual(Ambiguity.ARGUMENT) != is_inside:
            factors.append(1 / p.denominator())
        else:
            p.i -= 1
    return sign * sp.Mul(*factors)


def special(p: InformalReader) -> sp.Expr | None:
    """Read O(…), E[…], Γ(…) and the like, unless the manuscript defines that letter itself."""
    name = written(p.tokens, p.i)
    bracket = name and bracket_after(p.tokens, name.end)
    if not name or not bracket or name.base in p.scope.habits.own_functions:
        return None
    inside, end = bracket
    p.account_for(p.tokens[p.i : name.end])
    if len(split_at(inside, ",", ";", "|", *RELATIONS)) > 1 or name.upper:
        return None
    if name.base in _ORDERS and p.peek(-1) in ("+", "-") and not name.lower:
        p.i = end
        return Remainder(p.read(inside))
    if name.base == r"\mathbb{E}":
        p.i = end
        return Mean(p.read(inside), math_of(name.lower))
    function = _BY_LETTER.get(name.base)
    if function and not name.lower:
        p.i = end
        return function(p.read(inside), evaluate=False)
    if name.base == rf"\mathrm{{{function_syntax.SPECIAL[sp.polylog]}}}" and name.lower:
        p.i = end
        return sp.polylog(p.read(name.lower), p.read(inside), evaluate=False)
    # K₁(x) may be any function, but with an order such as 1/4 it is Bessel's.
    if name.base in _BESSEL and _FRACTION.fullmatch("".join(token.text for token in name.lower)):
        p.i = end
        return _BESSEL[name.base](p.read(name.lower), p.read(inside))
    return None
