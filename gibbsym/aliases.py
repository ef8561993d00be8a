"""Names for the kinds of value that several layers pass around."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray

#: What `exact` reads. A float is its shortest decimal, and a string is a numeral such as "1/3".
#: SymPy and mpmath ship no types, so to a type checker their objects fit anywhere.
ExprLike: TypeAlias = sp.Expr | int | float | complex | str | Fraction | Decimal | np.number

#: An array of doubles, complex numbers, integers or exact objects, as its user says.
Array: TypeAlias = NDArray[Any]

#: A number, or a regular nest of them.
ArrayLike: TypeAlias = "ExprLike | Array | Sequence[ArrayLike]"

#: An open interval for each of some symbols. An end that is None is infinite.
Intervals: TypeAlias = Mapping[sp.Symbol, Sequence[ExprLike | None]]

#: An object of another library or of the user, which is examined when the program runs.
Foreign: TypeAlias = Any
