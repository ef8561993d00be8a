"""The namespaces of functions and constants in which generated floating-point code runs."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from gibbsym.aliases import Array, Foreign
from gibbsym.symbolic.core.function_table import SPECIAL, TABLE

#: Numbers and functions, by the names that the generated code uses.
Scope: TypeAlias = dict[str, Foreign]

#: The error of SciPy's special functions, in units of a double's epsilon, with a wide margin.
SPECIAL_ERROR = 512
#: They may return 0 for a value below this, and underflow within for a polygamma of higher order.
SPECIAL_UNDERFLOW, MAX_POLYGAMMA = 1e-280, 16
#: A bound on a slope holds if the argument's error is this many times smaller than its reach.
REACH_MARGIN = 100
#: Nearer than this to its branch point −1/e, SciPy's Lambert W loses digits.
LAMBERT_EDGE = -0.3678
#: An inner integral or sum is used without its error only if that is below this share of it.
INNER_TOLERANCE = 1e-10

_SCIPY_NAMES = [TABLE[kind].floats for kind in SPECIAL if TABLE[kind].floats]
_NUMPY_NAMES = [entry.floats for entry in TABLE.values() if entry.floats not in ("", *_SCIPY_NAMES)]
_NUMPY_NAMES += ["sqrt", "hypot", "pow", "expm1", "log1p", "where", "maximum", "minimum"]


def parse_constant(kind: type, text: str) -> float:
    """Convert a decimal string to the float type `kind`, with all the precision that it has."""
    value = float(text)
    is_ordinary = math.isfinite(value) and abs(value) > 1e-300
    return kind(text) if is_ordinary else kind(value)


def _special(name: str, *arguments: Array) -> Array:
    from scipy import special  # slow to import, and seldom needed

    doubles = [np.asarray(x, float) for x in arguments]
    if name == "lambertw":
        value = special.lambertw(doubles[0], *map(int, doubles[1:]))
        return np.where((doubles[0] < LAMBERT_EDGE) | (value.imag != 0), np.nan, value.real)
    if name == "polygamma":
        value = special.polygamma(doubles[0].round().astype(int), doubles[1])
        return np.where(doubles[0] > MAX_POLYGAMMA, np.nan, value)
    return getattr(special, name)(*doubles)


def _one_special(name: str, *arguments: float) -> float:
    with np.errstate(all="ignore"):
        return float(_special(name, *map(np.asarray, arguments)))


def _spread(
    eps: float, function: Callable[..., Array], value: Array, *inputs: tuple[Array, Array | None]
) -> Array:
    """Estimate the error of a special function, in epsilons, by perturbing each argument.

    Each inexact argument is moved both ways, by more than its own error.
    """
    double = sys.float_info.epsilon
    total = SPECIAL_ERROR * double * abs(value) + SPECIAL_UNDERFLOW
    for i, (x, error) in enumerate(inputs):
        if error is None:
            continue
        step = eps * error + 4 * double * abs(x)
        for moved in (x - step, x + step):
            arguments = [moved if j == i else y for j, (y, _) in enumerate(inputs)]
            total = total + abs(function(*arguments) - value)
    return total / eps


def _common(kind: type) -> Scope:
    eps = np.finfo(kind).eps
    coarser = np.finfo(float).eps / eps  # how many of its epsilons that of a double is
    limits = {"EPS": eps, "TINY": 4 * np.finfo(float).tiny * coarser, "INPUT": coarser / 2}
    scope: Scope = {name: kind(value) for name, value in limits.items()}
    scope |= {name: partial(_special, name) for name in _SCIPY_NAMES}
    return scope | {"spread": partial(_spread, kind(eps))}


def scalar_scope() -> Scope:
    """Return the namespace for code on single Python floats, which raise where NumPy gives NaN."""
    margin = REACH_MARGIN * float(np.finfo(float).eps)
    special = {name: partial(_one_special, name) for name in _SCIPY_NAMES}
    return _common(float) | special | vars(math) | {
        "sign": lambda x: (x > 0) - (x < 0),
        "near": lambda error, reach: 1.1 * error if margin * error < reach else math.inf,
        "where": lambda test, a, b: a if test else b,
        "maximum": lambda a, b: max(a, b) + 0 * (a + b),  # NaN if either is
        "minimum": lambda a, b: min(a, b) + 0 * (a + b),
    }  # fmt: skip


def array_scope(kind: type) -> Scope:
    """Return the namespace for code on NumPy arrays of doubles or of long doubles."""
    eps = np.finfo(kind).eps

    def near(error: Array, reach: Array) -> Array:
        return np.where(REACH_MARGIN * eps * error < reach, 1.1 * error, np.inf)

    def trusted(value: Array, error: Array) -> Array:
        return np.where(eps * error <= INNER_TOLERANCE * abs(value) + 1e-300, value, np.nan)

    functions = {name: getattr(np, name) for name in _NUMPY_NAMES}
    return functions | _common(kind) | {"near": near, "trusted": trusted}
