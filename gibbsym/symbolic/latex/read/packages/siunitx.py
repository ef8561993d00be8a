"""The numbers and quantities of the package siunitx. What a unit means is left to its reader."""

import re

from gibbsym.symbolic.latex.read.tex.macros import Commands, write
from gibbsym.symbolic.latex.read.tex.signatures import Argument, between_commas
from gibbsym.symbolic.latex.read.tokens import Token, joined

#: The command that is left before each unit, whose argument is that unit as it was typed.
UNIT = r"\unit"

_NUMBER = re.compile(
    r"(?P<sign>[-+]?)(?P<digits>\d*[.,]?\d*)(?P<error>\([\d.]+\)|(\\pm|\+-)[\d.]+)?"
    r"([eEdD](?P<exponent>[-+]?\d+))?"
)


def _number(typed: list[Token]) -> list[Token]:
    """Write 1,5e3 as 1.5 × 10³, in braces, which keep it together below a slash or a power."""
    match = _NUMBER.fullmatch(joined(typed).replace(r"\,", "").replace("{,}", ","))
    if not match or not (match["digits"] or match["exponent"]):
        return typed
    mantissa = match["digits"].replace(",", ".").rstrip(".")
    if error := match["error"]:
        spread = error.removeprefix(r"\pm").removeprefix("+-")
        mantissa = mantissa + error if error[0] == "(" else rf"({mantissa}\pm{spread})"
    power = f"10^{{{int(match['exponent'][:9])}}}" if match["exponent"] else ""
    math = match["sign"] + r"\times".join(filter(None, [mantissa, power]))
    return write(f"{{{math}}}" if power else math)


def quantity(_options: Argument, number: list[Token], *units: Argument) -> list[Token]:
    """Return a number with its unit."""
    return write(rf"#1\noexpand{UNIT}{{#2}}", _number(number), units[-1])


def _unit(option: Argument, unit: Argument) -> list[Token]:
    r"""In the package units, the option of `\unit` is the number."""
    return quantity(None, option if option and "=" not in joined(option) else [], unit)


def _angle(_options: Argument, parts: list[Token]) -> list[Token]:
    marks = (r"#1^{\circ}", "#1'", "#1''")
    pairs = zip(marks, between_commas(parts, ";"), strict=False)
    return [token for mark, part in pairs if part for token in write(mark, _number(part))]


def _range(_options: Argument, *parts: list[Token]) -> list[Token]:
    """A range is no number, so it is written as an interval."""
    interval = write(r"\left[#1,#2\right]", *map(_number, parts[:2]))
    return interval + (quantity(None, [], parts[2]) if parts[2:] else [])


SIUNITX: Commands = {
    "num tablenum": ("o m", lambda _, typed: _number(typed)),
    "qty": ("o m m", quantity),
    "SI": ("o m o m", quantity),
    "si unit": ("o m", _unit),
    "unitfrac": ("o m m", lambda number, above, below: _unit(number, write("#1/#2", above, below))),
    "ang": ("o m", _angle),
    "numrange": ("o m m", _range),
    "SIrange qtyrange": ("o m m m", _range),
}
