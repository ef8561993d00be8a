"""Type aliases that are shared across the package, for expressions, arrays and intervals."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray

#: A scalar that `exact` can convert to SymPy. A float is read as its shortest decimal, and a string
#: must be a numeral such as "1/3".
#: SymPy and mpmath ship no types, so to a type checker their objects fit anywhere.
ExprLike: TypeAlias = sp.Expr | int | float | complex | str | Fraction | Decimal | np.number

#: A NumPy array of any dtype: doubles, complex numbers, integers or exact SymPy objects.
Array: TypeAlias = NDArray[Any]

#: A number, an array, or nested sequences of numbers that form a rectangular array.
ArrayLike: TypeAlias = "ExprLike | Array | Sequence[ArrayLike]"

#: An open interval for each of some symbols. An end that is None is infinite.
Intervals: TypeAlias = Mapping[sp.Symbol, Sequence[ExprLike | None]]

#: An object from another library or from the user, whose type is checked only at run time.
Foreign: TypeAlias = Any
