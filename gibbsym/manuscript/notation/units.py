"""Units of measurement: reading one as it is typed, and its size in the base units of the SI."""

import re
from collections.abc import Sequence
from functools import cache

import sympy as sp

from gibbsym.manuscript.notation.nodes import Unit
from gibbsym.symbolic.latex.read.tokens import Token

DEGREE, PERCENT = "°", "%"
_BASE = ("m", "kg", "s", "A", "K", "mol")
# Each unit in terms of earlier ones. The electronvolt, the astronomical unit and the others that
# are not of the SI have the values that define them; the dalton has that of CODATA 2018.
_PREFIXED = {
    "g": "1e-3 kg", "N": "1 kg m s^-2", "J": "1 N m", "W": "1 J/s", "Pa": "1 N/m^2",
    "Hz": "1 /s", "C": "1 A s", "V": "1 W/A", "F": "1 C/V", "Ω": "1 V/A", "S": "1 A/V",
    "Wb": "1 V s", "T": "1 Wb/m^2", "H": "1 Wb/A", "rad": "1", "l": "1e-3 m^3", "L": "1 l",
    "eV": "1.602176634e-19 J", "bar": "1e5 Pa", "cal": "4.184 J", "G": "1e-4 T", "M": "1 mol/l",
    "yr": "31557600 s", "pc": "3.0856775814913673e16 m", "Da": "1.66053906660e-27 kg",
}  # fmt: skip
_UNPREFIXED = {
    "min": "60 s", "h": "60 min", "hr": "1 h", "day": "24 h", "days": "1 day", "sec": "1 s",
    "Å": "1e-10 m", "AU": "149597870700 m", "au": "1 AU", "erg": "1e-7 J", "dyn": "1e-5 N",
    "atm": "101325 Pa", "mmHg": "133.322387415 Pa", "Nm": "1 N m", "Js": "1 J s",
    "kWh": "1 kW h", "sr": "1", PERCENT: "1e-2",
}  # fmt: skip
_PREFIXES = {
    "f": -15, "p": -12, "n": -9, "μ": -6, "u": -6, "m": -3, "c": -2, "k": 3, "M": 6, "G": 9, "T": 12
}  # fmt: skip
# The commands of siunitx whose name is not already the symbol.
_SYMBOLS = {
    "femto": "f", "pico": "p", "nano": "n", "micro": "μ", "mu": "μ", "milli": "m", "centi": "c",
    "kilo": "k", "mega": "M", "giga": "G", "tera": "T",
    "meter": "m ", "metre": "m ", "kilogram": "kg ", "gram": "g ", "second": "s ", "ampere": "A ",
    "kelvin": "K ", "mole": "mol ", "newton": "N ", "joule": "J ", "watt": "W ", "pascal": "Pa ",
    "hertz": "Hz ", "coulomb": "C ", "volt": "V ", "farad": "F ", "ohm": "Ω ", "Omega": "Ω ",
    "siemens": "S ", "weber": "Wb ", "tesla": "T ", "henry": "H ", "radian": "rad ", "liter": "l ",
    "litre": "l ", "electronvolt": "eV ", "minute": "min ", "hour": "h ", "angstrom": "Å ",
    "AA": "Å ", "dalton": "Da ", "astronomicalunit": "au ", "steradian": "sr ", "year": "yr ",
    "parsec": "pc ", "percent": PERCENT, "%": PERCENT, "degree": DEGREE, "celsius": "°C ",
    "degreeCelsius": "°C ", "squared": "^2 ", "cubed": "^3 ", "tothe": "^", "per": " per ",
    "square": " square ", "cubic": " cubic ",
}  # fmt: skip
_POWERS = {"square": 2, "cubic": 3}
_SPACING = re.compile(r"\\([,;:! ]|cdot|times|math(rm|it)|text\w*|rm|mbox|left|right)|[~.$]")
_PART = re.compile(r"(?P<symbol>[^\W\d_]+|°[CF]?|%)\s*(\^\s*(?P<power>[-+]?\d+(/\d)?))?|[/()1]")


def as_typed(tokens: Sequence[Token]) -> str:
    r"""Return a unit as plain text: `\kilo\gram\per\meter\cubed` becomes "kg per m ^3"."""
    parts = []
    for token in tokens:
        text = token.text
        if _SPACING.fullmatch(text):
            text = " " * (not text[1:].isalpha() or text in (r"\cdot", r"\times"))
        elif text[0] == "\\":
            text = _SYMBOLS.get(text[1:], text[1:] + " ")
        parts.append(" " * token.is_spaced + text.strip("{}"))
    return re.sub(r"\^\s*circ\s*", DEGREE, "".join(parts)).replace("µ", "μ").strip()


def factors(text: str) -> list[tuple[str, sp.Rational]] | None:
    """Return each symbol of a unit with its power, or None if the text is no unit.

    A slash puts all that follows below the line, as in J/mol K, and "per" only the next symbol.
    """
    found, sign, pending = [], 1, 1
    for part in _PART.finditer(text):
        symbol = part["symbol"]
        if part[0] == "/":
            sign = -1
        elif symbol == "per" or symbol in _POWERS:
            pending *= _POWERS.get(symbol, -1)
        elif symbol:
            found.append((symbol, sign * pending * sp.Rational(part["power"] or 1)))
            pending = 1
    return None if _PART.sub("", text).strip() or not found else found


def is_known(text: str) -> bool:
    """Is this text made of units whose sizes we know?"""
    found = factors(text)
    return found is not None and all(_size(symbol) is not None for symbol, _ in found)


def unit(text: str) -> sp.Expr:
    """Return a unit as a product of `Unit`s. Text that is not understood is one unit of its own."""
    return sp.Mul(*(Unit(symbol) ** power for symbol, power in factors(text) or [(text, 1)]))


def in_base_units(symbol: str) -> sp.Expr:
    """Return a unit in positive symbols for m, kg, s and so on. An unknown one is its own."""
    size = _size(symbol)
    return sp.Symbol(f"unit {symbol}", positive=True) if size is None else size


@cache
def _size(symbol: str) -> sp.Expr | None:
    if symbol in _BASE:
        return sp.Symbol(f"unit {symbol}", positive=True)
    if symbol in (DEGREE, "deg"):
        return sp.pi / 180
    if definition := (_PREFIXED | _UNPREFIXED).get(symbol):
        number, _, rest = definition.partition(" ")
        parts = (in_base_units(name) ** power for name, power in factors(rest) or [])
        return sp.Rational(number) * sp.Mul(*parts)
    prefix, rest = symbol[:1], symbol[1:]
    if prefix in _PREFIXES and (rest in _PREFIXED or rest in set(_BASE) - {"kg"}):
        return sp.Integer(10) ** _PREFIXES[prefix] * in_base_units(rest)
    return None


def without_dimensions(expr: sp.Expr) -> sp.Expr:
    """Drop each unit that is more than a number, as a degree and a per cent are."""
    units = (x for x in expr.atoms(Unit) if in_base_units(x.args[0].name).free_symbols)
    return expr.xreplace(dict.fromkeys(units, sp.S.One))
