"""The dimensions that the usual letters of physics may have, and their names in words."""

import re
from fractions import Fraction
from typing import TypeAlias

from gibbsym.manuscript.notation.spelling import scripts_of

#: The powers of mass, length, time, temperature and charge.
Dimension: TypeAlias = tuple[Fraction, ...]

_BASE = ("mass", "length", "time", "temperature", "charge")
_NAMED = {
    "number": "0 0 0 0 0", "mass": "1 0 0 0 0", "length": "0 1 0 0 0", "time": "0 0 1 0 0",
    "temperature": "0 0 0 1 0", "charge": "0 0 0 0 1", "area": "0 2 0 0 0", "volume": "0 3 0 0 0",
    "velocity": "0 1 -1 0 0", "acceleration": "0 1 -2 0 0", "frequency": "0 0 -1 0 0",
    "wave number": "0 -1 0 0 0", "momentum": "1 1 -1 0 0", "force": "1 1 -2 0 0",
    "energy": "1 2 -2 0 0", "power": "1 2 -3 0 0", "action": "1 2 -1 0 0",
    "pressure": "1 -1 -2 0 0", "entropy": "1 2 -2 -1 0", "inverse energy": "-1 -2 2 0 0",
    "mass density": "1 -3 0 0 0", "number density": "0 -3 0 0 0", "column density": "1 -2 0 0 0",
    "stiffness": "1 0 -2 0 0", "moment of inertia": "1 2 0 0 0", "current": "0 0 -1 0 1",
    "voltage": "1 2 -2 0 -1", "specific energy": "0 2 -2 0 0", "Newton's constant": "-1 3 -2 0 0",
    "electric field": "1 1 -2 0 -1", "resistance": "1 2 -1 0 -2",
}  # fmt: skip
DIMENSIONS = {name: tuple(map(Fraction, powers.split())) for name, powers in _NAMED.items()}
NUMBER, TIME = DIMENSIONS["number"], DIMENSIONS["time"]

_OF_LETTERS = {
    "k_{B} k_{b}": "entropy", r"\hbar": "action", "h": "action, length, energy",
    "G": "Newton's constant, energy", "c": "velocity", "k": "entropy, wave number, stiffness",
    "T": "temperature, energy, time, force", r"\beta": "inverse energy, number", "t": "time",
    r"\tau": "time, energy, number", "m M": "mass", r"\mu": "energy, mass, number",
    "r x y z R d l \\ell \\lambda": "length", "L": "length, action, power",
    "a": "length, acceleration, velocity", "g": "acceleration", "v": "velocity",
    "u": "velocity, specific energy", "V": "volume, energy, voltage", "A": "area, length",
    r"\omega \Omega \nu": "frequency", "p": "momentum, pressure", "P": "pressure, power",
    "F": "force, energy", r"U W K H \epsilon \varepsilon": "energy", "E": "energy, electric field",
    "S": "entropy, number", "C": "entropy, number, energy",
    r"\rho": "mass density, number density", "n": "number, number density",
    r"N \theta": "number", r"\Sigma": "column density", r"\sigma": "velocity, length, area",
    "q": "charge", "Q": "charge, energy, number", "I": "current, moment of inertia",
    r"\phi \Phi": "number, specific energy, energy",
}  # fmt: skip
_CANDIDATES = {
    letter: tuple(DIMENSIONS[name] for name in names.split(", "))
    for letters, names in _OF_LETTERS.items()
    for letter in letters.split()
}
#: These are hardly ever anything else, and authors who write them mind their dimensions.
_ANCHORS = frozenset({"k_{B}", "k_{b}", r"\hbar"})
#: Beside an anchor, or beside G and a mass, these have a usual meaning unless neighbours deny it.
_STEADY = _ANCHORS | {*"TthcvrRLVn", r"\beta", r"\omega", r"\nu", r"\lambda"}
_OF_GRAVITY = frozenset({"G", "M", r"\rho"})
#: A quantity with one of these marks has the dimension of the plain one.
_SAME = re.compile(r"\\(?:vec|mathbf|boldsymbol|bar|mathrm\{d\})\{(.*)\}|\\[Dd]elta (.*)")
_RATE = re.compile(r"\\(d+)ot\{(.*)\}")


def underlying(name: str) -> tuple[str, int]:
    """Return the quantity that dx, Δx, x⃗ or ẋ is of, and how often it is divided by a time."""
    base, lower, upper = scripts_of(name)
    scripts = f"_{{{lower}}}" * bool(lower) + f"^{{{upper}}}" * bool(upper)
    if match := _SAME.fullmatch(name if name.startswith(r"\mathrm{d}") else base):
        return underlying((match[1] or match[2]) + scripts * (match[0] == base))
    if match := _RATE.fullmatch(base):
        plain, rates = underlying(match[2] + scripts)
        return plain, rates + len(match[1])
    return name.replace("'", ""), 0


def letter_of(name: str) -> str:
    """Return the letter under which a name is listed."""
    return name if name in _CANDIDATES else name.partition("_")[0]


def candidates(name: str) -> tuple[Dimension, ...]:
    """Return the dimensions that a name usually has."""
    return _CANDIDATES.get(letter_of(name), ())


def needing_no_votes(letters: set[str]) -> frozenset[str]:
    """Return the letters that have a usual meaning in a statement which holds these letters."""
    if letters & _ANCHORS:
        return _STEADY
    return (
        _STEADY | _OF_GRAVITY if "G" in letters and len(letters & _OF_GRAVITY) > 1 else frozenset()
    )


def in_words(dimension: Dimension) -> str:
    """Return "energy", "1/length" or "mass × length^2"."""
    for name, powers in DIMENSIONS.items():
        if powers == dimension:
            return name
    for name, powers in DIMENSIONS.items():
        if powers == tuple(-x for x in dimension):
            return f"1/{name}"
    pairs = zip(_BASE, dimension, strict=True)
    return " × ".join(name + (f"^{power}" if power != 1 else "") for name, power in pairs if power)
