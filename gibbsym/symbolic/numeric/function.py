"""The base class of the callables that `lambdify` returns, which handles their arguments."""

import inspect
import keyword
from collections.abc import Sequence
from typing import TypeAlias

import sympy as sp

from gibbsym.aliases import ArrayLike, ExprLike
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.budget import library_errors_as
from gibbsym.symbolic.numeric.quantity import Quantity

Formula: TypeAlias = ExprLike | sp.MatrixBase


class LambdifiedFunction:
    """The base of the callables that `lambdify` returns, with their symbols and quantities."""

    __name__ = "lambdified"

    def __init__(self, symbols: tuple[sp.Symbol, ...], expr: Formula | Sequence[Formula]) -> None:
        self.symbols, self.is_list = symbols, isinstance(expr, list | tuple)
        listed = expr if isinstance(expr, list | tuple) else [expr]
        with library_errors_as(GibbsymError):
            self.quantities = [Quantity(formula, symbols) for formula in listed]

    @property
    def __signature__(self) -> inspect.Signature:
        """A signature with one parameter for each symbol, which fitting programs inspect."""
        names = [str(x) for x in self.symbols]
        is_plain = all(name.isidentifier() and not keyword.iskeyword(name) for name in names)
        if not is_plain or len(set(names)) < len(names):
            names = [f"x{i}" for i in range(len(names))]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind) for name in names])

    def _in_order(
        self, arguments: tuple[ArrayLike, ...], named: dict[str, ArrayLike]
    ) -> tuple[ArrayLike, ...]:
        """Merge positional and keyword arguments into one value for each symbol, in order."""
        if not named and len(arguments) == len(self.symbols):
            return arguments
        try:
            return self.__signature__.bind(*arguments, **named).args
        except TypeError as error:
            raise GibbsymError(f"expected one value for each of {self.symbols}: {error}") from None
