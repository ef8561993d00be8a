"""Differentials and derivatives, with what is held fixed."""

import re

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.display.brackets import (
    script_end,
    split_at,
    unbraced,
)
from gibbsym.manuscript.display.written_names import (
    GREEK,
    head_of,
    is_label,
    math_of,
    written,
)
from gibbsym.manuscript.notation.chain import Ambiguity
from gibbsym.manuscript.notation.nodes import (
    At,
    Partial,
    Tends,
    total_differential,
)
from gibbsym.manuscript.notation.spelling import UNKNOWN, atom
from gibbsym.manuscript.reading.context import InformalReader
from gibbsym.manuscript.reading.quantity_names import indexed
from gibbsym.manuscript.reading.summation_ranges import scripts
from gibbsym.symbolic.latex.read.commands import MAX_ORDER
from gibbsym.symbolic.latex.read.tokens import Token, group_end


def sign_end(tokens: list[Token], i: int, *signs: str) -> int | None:
    r"""Return the index past a d, a \mathrm{d} or one of the further signs, if one is at i."""
    if i >= len(tokens):
        return None
    if tokens[i].text in ("d", *signs):
        return i + 1
    end = script_end(tokens, i)
    is_set_apart = tokens[i].text in (r"\mathrm", r"\operatorname", r"\mathop", "{")
    return end if is_set_apart and end - i < 12 and math_of(tokens[i:end]) == "d" else None


def at_differential(p: InformalReader) -> bool:
    """Does a differential start here? A plain d is one only among integrals and other d's."""
    end = sign_end(p.tokens, p.i)
    if end is None:
        return False
    if p.peek() == "d" and not (p.scope.integrals or p.scope.usage.has_differentials):
        return False
    if end < len(p.tokens) and p.tokens[end].text == "^":
        end = script_end(p.tokens, end + 1)
    follows = p.tokens[end].text if end < len(p.tokens) else ""
    return follows in ("(", "[", "{", r"\cos", r"\ln", r"\log", r"\langle") or bool(
        written(p.tokens, end)
    )


def differential(p: InformalReader) -> sp.Expr:
    """Read dx or d³p, as a symbol that an integral may claim."""
    p.pass_to(sign_end(p.tokens, p.i) or p.i)
    dimension = p.argument() if p.take("^") else sp.S.One
    power = sp.S.One
    if name := written(p.tokens, p.i):
        p.pass_to(name.end)
        lower, indices = indexed(p, name.lower) if name.lower else ("", [])
        variable = (
            atom(f"{name.base}_{{{lower}}}", indices) if indices else sp.Symbol(head_of(name))
        )
        if name.upper and not is_label(name):
            power = p.read(name.upper)
    else:
        variable = p.primary()
        if not p.scope.integrals and (expanded := total_differential(variable)) is not None:
            return expanded
    if p.scope.integrals and power != 1:  # ∫ dx³ is ∫ d³x
        dimension, power = power, sp.S.One
    sign = r"\mathrm{d}" + ("" if dimension == 1 else f"^{{{dimension}}}")
    if isinstance(variable, sp.Symbol | AppliedUndef):
        value = atom(f"{sign}{{{variable.name}}}", list(variable.args))
    else:
        value = atom(sign, [variable])
    p.scope.attempt.differentials.append((value, variable, dimension))
    return value**power


def is_operator(tokens: list[Token]) -> bool:
    """Are these tokens d/dx or the like, with nothing to act on?"""
    if not tokens or tokens[0].text != r"\frac":
        return False
    middle = script_end(tokens, 1)
    is_bare = re.fullmatch(r"(d|\\partial)(\^.)?", math_of(tokens[1:middle]))
    return bool(is_bare) and script_end(tokens, middle) == len(tokens)


def fraction(p: InformalReader) -> sp.Expr:
    r"""Read \frac, which may be a derivative."""
    middle = script_end(p.tokens, p.i)
    end = script_end(p.tokens, middle)
    if end > len(p.tokens):
        p.fail("an argument is missing or its brace is not closed")
    top, bottom = unbraced(p.tokens[p.i : middle]), unbraced(p.tokens[middle:end])
    p.i = end
    signs = (
        (r"\partial", r"\delta")
        if top and bottom and top[0].text == bottom[0].text
        else (r"\partial",)
    )
    above, below = sign_end(top, 0, *signs), sign_end(bottom, 0, *signs)
    if (
        above
        and below
        and below < len(bottom)
        and not {"_"} & {t.text for t in top[above : above + 1] + bottom[below : below + 1]}
    ):
        p.account_for(top[:above])
        order = sp.S.One
        if top[above:] and top[above].text == "^":
            after = script_end(top, above + 1)
            order, above = p.read(unbraced(top[above + 1 : after])), after
        variables = _variables(p, bottom, signs)
        if order != sum(count for _, count in variables):
            p.fail("the orders above and below the line of a derivative differ", p.i - 1)
        return _derivative(p.read(top[above:]) if top[above:] else operand(p), variables)
    return p.quotient(p.read(top), p.read(bottom))


def _derivative(body: sp.Expr, variables: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
    """Differentiate by each variable to its order. Of an order such as n, nothing is known."""
    for x, order in variables:
        if not (order.is_Integer and 0 < order <= MAX_ORDER):
            return atom(
                rf"{UNKNOWN}\partial_{{@}}^{{@}}", [x, order, body], not body.is_commutative
            )
        for _ in range(order):
            body = Partial(body, x, sp.Tuple())
    return body


def _variables(
    p: InformalReader, bottom: list[Token], signs: tuple[str, ...]
) -> list[tuple[sp.Expr, sp.Expr]]:
    """Read ∂x ∂y or ∂x², as each variable with its order."""
    starts: list[tuple[int, int]] = []  # of each sign, and of what follows it
    i = 0
    while i < len(bottom):
        after = sign_end(bottom, i, *signs)
        if after and (not starts or starts[-1][1] < i):
            starts.append((i, after))
        i = after or group_end(bottom, i)
    variables = []
    for (sign, after), (stop, _) in zip(starts, [*starts[1:], (len(bottom), 0)], strict=True):
        p.account_for(bottom[sign:after])
        tokens, order = bottom[after:stop], sp.S.One
        if tokens and tokens[0].text == "^":  # ∂²x, a common slip for ∂x²
            order, tokens = (
                p.read(tokens[1 : script_end(tokens, 1)]),
                tokens[script_end(tokens, 1) :],
            )
        x = p.read(tokens)
        if x.is_Pow and x.exp != -1 and (tokens[0].text, tokens[-1].text) != ("(", ")"):
            x, order = x.args
        variables.append((x, order))
    return variables


def operand(p: InformalReader) -> sp.Expr:
    """What a derivative acts on: a bracket, or else the rest of the term."""
    if not p.at_factor():  # it is an operator that waits for a function
        return sp.Symbol(UNKNOWN + r"{\bullet}", commutative=False)
    is_bracket = p.peek() in ("(", "[", r"\{")
    first = p.factor()
    if not p.at_factor() or p.prefers_unusual(Ambiguity.DERIVATIVE) != is_bracket:
        return first
    return first * p.term()


def partial(p: InformalReader) -> sp.Expr:
    """Read ∂_x f or ∂f/∂x, or among tensors ∂_μ f and ∂^μ f."""
    lower, upper = scripts(p)
    is_tensor = p.scope.habits.has_upper_indices or math_of(lower).isdigit()
    if upper and not lower and not math_of(upper).isdigit() and is_tensor:
        return Partial(operand(p), sp.Symbol(f"x_{{{p.label(upper)}}}"), sp.Tuple())
    order = p.read(upper) if upper else sp.S.One
    if lower:
        is_index = is_tensor and all(t.text in GREEK or t.text in "ijk0123[]" for t in lower)
        x = sp.Symbol(f"x^{{{p.label(lower)}}}") if is_index else p.read(lower)
        return _derivative(operand(p), [(x, order)])
    body = p.factor() if p.at_factor() else operand(p)
    if not p.is_next("/", r"\partial"):
        return atom(rf"{UNKNOWN}\partial^{{@}}", [order, body], not body.is_commutative)
    p.i += 2
    x = p.factor()
    return _derivative(body, [(x.base if x.is_Pow and x.exp == order else x, order)])


def with_subscript(p: InformalReader, value: sp.Expr, is_bar: bool) -> sp.Expr:
    """Read what follows a bracket or a bar: variables held fixed, a point, or a mere label."""
    start = p.i
    lower = unbraced(p.tokens[start + 1 : script_end(p.tokens, start + 1)])
    p.i = script_end(p.tokens, start + 1)
    items = [split_at(item, "=") for item in split_at(lower, ",", ";")]
    if is_bar and p.peek() == "^":  # the ends of an antiderivative
        p.i += 1
        return _between(p, value, items[0], p.argument())
    is_derivative = value.has(Partial)
    if not all(len(item) == 2 or (len(item) == 1 and is_derivative) for item in items):
        label, indices = indexed(p, lower)
        return atom(f"(@)_{{{label}}}", [*indices, value])
    held = [_held(p, item[0]) for item in items if len(item) == 1]
    if held:
        p.account_for([token for item in items if len(item) == 1 for token in item[0]])
        fixed = sp.Tuple(*sorted((x for names in held for x in names), key=str))
        value = value.replace(Partial, lambda body, x, own: Partial(body, x, own or fixed))
    for item in items:
        if len(item) == 2:
            value = At(value, p.read(item[0]), p.read(item[1]))
    return value


def _between(p: InformalReader, value: sp.Expr, below: list[list[Token]], high: sp.Expr) -> sp.Expr:
    """The variable is named below the bar, or is the only one, or is one of integration."""
    low = p.read(below[-1])
    variables = {p.read(below[0])} if below[1:] else value.free_symbols - (low + high).free_symbols
    if len(variables) > 1:
        variables = {x for x in variables if x.name in p.scope.habits.integrated}
    if len(variables) != 1 or not all(x.is_Symbol for x in variables):
        return atom("[@]_{@}^{@}", [value, low, high])
    (x,) = variables
    upper, lower = (
        Tends(value, x, end) if end.is_infinite else At(value, x, end) for end in (high, low)
    )
    return upper - lower


def _held(p: InformalReader, tokens: list[Token]) -> list[sp.Expr]:
    """The variables in TV. Anything else is kept as one name."""
    found, i = [], 0
    while name := written(tokens, i):
        found.append(sp.Symbol(head_of(name)))
        i = name.end
    return found if i == len(tokens) else [sp.Symbol(f"{{{math_of(tokens)}}}")]
