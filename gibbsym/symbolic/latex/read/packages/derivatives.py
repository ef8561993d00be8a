"""The derivatives and differentials of the packages physics, derivative, diffcoeff and commath."""

from functools import partial

from gibbsym.symbolic.latex.read.tex.macros import Commands, write
from gibbsym.symbolic.latex.read.tex.signatures import Argument, between_commas
from gibbsym.symbolic.latex.read.tokens import Token, joined

_D, _PARTIAL, _DELTA = r"\mathrm{d}", r"\partial ", r"\delta "
_LONGEST_ORDER = 4  # digits


def _keys(option: Argument) -> dict[str, list[Token]]:
    """Return the value of each key in [order={2,1}, fun]."""
    found = {}
    for item in between_commas(option or []):
        key, *value = between_commas(item, "=")
        is_braced = value and value[0] and value[0][0].text == "{"
        found[joined(key)] = value[0][1:-1] if is_braced else value[0] if value else []
    return found


def _orders(option: Argument, count: int) -> list[list[Token]]:
    """Return the order for each variable, from [2], [n], [2,1] or [order={2,1}]."""
    keys = _keys(option)
    is_keyed = "=" in joined(option or []) or keys.keys() & {"fun", "var"}
    listed = keys.get("order", keys.get("ord", [])) if is_keyed else option or []
    orders = [order or write("1") for order in between_commas(listed)]
    return (orders + [write("1")] * count)[:count]


def _total(orders: list[list[Token]]) -> list[Token]:
    """Return the sum of some orders."""
    texts = [joined(order) for order in orders]
    if all(text.isdecimal() and len(text) <= _LONGEST_ORDER for text in texts):
        return write(str(sum(map(int, texts))))
    return [token for order in orders for token in write("+#1", order)][1:]


def _raised(template: str, order: list[Token], *arguments: Argument) -> list[Token]:
    """Write a template in which #1 is an exponent, unless that is 1."""
    return write(
        template.replace("^{#1}", "") if joined(order) == "1" else template, order, *arguments
    )


def _fraction(sign: str, option: Argument, body: Argument, variables: list[Token]) -> list[Token]:
    """Return a derivative in Leibniz's form. With no body, it acts on what follows."""
    listed = between_commas(variables)
    orders = _orders(option, len(listed))
    below = [_raised(sign + "#2^{#1}", n, x) for n, x in zip(orders, listed, strict=True)]
    above = _raised(sign + "^{#1}#2", _total(orders), body)
    return write(r"\frac{#1}{#2}", above, [token for part in below for token in part])


def _differentials(sign: str, option: Argument, variables: list[Token]) -> list[Token]:
    listed = between_commas(variables)
    pairs = zip(_orders(option, len(listed)), listed, strict=True)
    return [token for n, x in pairs for token in _raised(sign + "^{#1}#2", n, x)]


def _subscripted(sign: str, option: Argument, variables: list[Token]) -> list[Token]:
    """Return ∂_x ∂_y."""
    listed = between_commas(variables)
    pairs = zip(_orders(option, len(listed)), listed, strict=True)
    return [token for n, x in pairs for token in _raised(sign + "_{#2}^{#1}", n, x)]


def _jacobian(functions: Argument, variables: Argument) -> list[Token]:
    return write(r"\frac{\partial(#1)}{\partial(#2)}", functions, variables)


# physics


def _physics_derivative(
    sign: str, option: Argument, first: list[Token], *others: Argument
) -> list[Token]:
    r"""`\dv{f}{x}` is df/dx, `\dv{x}` is d/dx, and `\pdv{f}{x}{y}` is mixed.

    The package also takes a round bracket that follows. It prints that only after d/dx.
    """
    *variables, bracket = others
    if variables[0] is None:
        operand = write("(#1)", bracket) if bracket else []
        return _fraction(sign, option, [], first) + operand
    listed = write("#1,#2", *variables) if all(variables) and variables[1:] else variables[0]
    return _fraction(sign, option, first, listed)


def _physics_differential(sign: str, order: Argument, variable: Argument) -> list[Token]:
    return write(sign + ("^{#1}#2" if order else "#2"), order, variable)


PHYSICS: Commands = {
    "dv derivative": ("z o m g d()", partial(_physics_derivative, _D)),
    "pdv pderivative partialderivative": ("z o m g g d()", partial(_physics_derivative, _PARTIAL)),
    "fdv fderivative functionalderivative": ("z o m g d()", partial(_physics_derivative, _DELTA)),
    "dd differential": ("o g", partial(_physics_differential, _D)),
    "variation": ("o g", partial(_physics_differential, _DELTA)),
}
#: Without physics, this mostly means a variance.
PHYSICS_ALONE: Commands = {"var": PHYSICS["variation"]}


# derivative


def _derivative(
    sign: str,
    star: Argument,
    option: Argument,
    body: list[Token],
    _slash: Argument,
    variables: list[Token],
    below: Argument,
    above: Argument,
) -> list[Token]:
    """A star puts the function after the fraction. Scripts say where it is evaluated."""
    body = write("(#1)", body) if "fun" in _keys(option) else body
    whole = _fraction(sign, option, [] if star else body, variables) + (body if star else [])
    if below is None and above is None:
        return whole
    template = r"\left(#1\right)" if sign == _PARTIAL else r"\left.#1\right|"
    return write(template + "_{#2}" * bool(below) + "^{#3}" * bool(above), whole, below, above)


_SIGNS = {"o": _D, "p": _PARTIAL, "f": _DELTA, "m": r"\mathrm{D}", "a": r"\Delta "}
DERIVATIVE: Commands = {
    **{f"{k}dv": ("s o m t/ m !e{_^}", partial(_derivative, sign)) for k, sign in _SIGNS.items()},
    **{f"{k}dif": ("z o m", partial(_differentials, _SIGNS[k])) for k in "ofa"},
    **{f"{k}dif": ("z o m", partial(_subscripted, _SIGNS[k])) for k in "pm"},
    "jdv": ("z m m", _jacobian),
    "slashfrac": ("o m m", "{#2}/{#3}"),
}


# diffcoeff


def _coefficient(
    sign: str,
    _variant: Argument,
    star: Argument,
    second_star: Argument,
    option: Argument,
    body: list[Token],
    _slash: Argument,
    variables: list[Token],
    held: Argument,
) -> list[Token]:
    """A star puts the function after the fraction, and with two the variables come first."""
    if second_star:
        body, variables = variables, body
    whole = _fraction(sign, option, [] if star else body, variables) + (body if star else [])
    return write(r"\left(#1\right)_{#2}", whole, held) if held else whole


def _compact(sign: str, option: Argument, body: list[Token], variables: list[Token]) -> list[Token]:
    return _subscripted(sign, option, variables) + body


def _line_elements(_variant: Argument, option: Argument, variables: list[Token]) -> list[Token]:
    listed = between_commas(variables)
    pairs = zip(_orders(option, len(listed)), listed, strict=True)
    return [token for n, x in pairs for token in _raised(_D + "#2^{#1}", n, x)]


DIFFCOEFF: Commands = {
    "diff difs": ("d.. s s o m t/ m !o", partial(_coefficient, _D)),
    "diffp difsp": ("d.. s s o m t/ m !o", partial(_coefficient, _PARTIAL)),
    "difc": ("z o m m", partial(_compact, _D)),
    "difcp": ("z o m m", partial(_compact, _PARTIAL)),
    "dl": ("d.. o m", _line_elements),
    "jacob": ("m m", _jacobian),
}


def _derivative_or_differential(option: Argument, first: Argument, second: Argument) -> list[Token]:
    if first is not None and second is not None:
        return _fraction(_D, option, first, second)
    return _physics_differential(_D, option, first)


#: Without diffcoeff, `\diff` is as often the name of the differential.
GUESSES: Commands = {"diff": ("z o g g", _derivative_or_differential)}

COMMATH: Commands = {
    "od tod dod": ("o m m", partial(_fraction, _D)),
    "pd tpd dpd": ("o m m", partial(_fraction, _PARTIAL)),
    "md tmd dmd": ("m m m m m m", r"\frac{\partial^{#2}#1}{\partial#3^{#4}\partial#5^{#6}}"),
    "Dif": ("", r"\mathrm{D}"),
    "del intoo": ("o m", r"\left(#2\right)"),
    "sbr intcc": ("o m", r"\left[#2\right]"),
    "cbr set": ("o m", r"\left\{#2\right\}"),
    "abs envert": ("o m", r"\left|#2\right|"),
    "norm enVert": ("o m", r"\left\|#2\right\|"),
    "eval": ("o m", r"\left.#2\right|"),
    "sVert": ("o", r"\big|"),
}
