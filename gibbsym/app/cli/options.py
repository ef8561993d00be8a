"""Parse the values of command-line options: lists, NAME=VALUE pairs, numbers and plot ranges."""

from collections.abc import Sequence

import sympy as sp

from gibbsym.app.modelfile.expressions import evaluate
from gibbsym.errors import GibbsymError
from gibbsym.inference.io.text_files import located


def split(given: Sequence[str]) -> list[str]:
    """Split each value of a repeatable option at its commas, and return all items in one list."""
    return [item.strip() for option in given for item in option.split(",")]


def assignments(given: Sequence[str]) -> dict[str, str]:
    """Parse items of the form NAME=VALUE into a dict. Conflicting values for a name are refused."""
    values: dict[str, str] = {}
    for item in given:
        name, sign, value = item.partition("=")
        if not sign:
            raise GibbsymError(f"expected NAME=VALUE, got {item!r}")
        if values.setdefault(name.strip(), value.strip()) != value.strip():
            raise GibbsymError(f"{name.strip()} is given two values; leave one of them out")
    return values


def constant(text: str) -> sp.Expr:
    """Read a number, which may be a formula such as pi/4."""
    with located(repr(text)):
        value = evaluate(text, {})
        if not isinstance(value, sp.Expr) or not value.is_real:
            raise GibbsymError("expected a finite real number")
    return value


def axis(given: str) -> tuple[str, tuple[sp.Expr, sp.Expr]]:
    """Parse a plot's axis, given as NAME=LOW:HIGH, into the symbol's name and its range."""
    ((name, span),) = assignments([given]).items()
    if span.count(":") != 1:
        raise GibbsymError("give the axis as NAME=LOW:HIGH")
    low, high = span.split(":")
    return name, (constant(low), constant(high))
