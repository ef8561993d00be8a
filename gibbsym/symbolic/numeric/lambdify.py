"""The public `lambdify`, which turns expressions into numerical functions of known accuracy."""

from collections.abc import Callable, Iterable, Sequence

import mpmath
import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ArrayLike, Foreign
from gibbsym.errors import PrecisionError
from gibbsym.symbolic.core.budget import library_errors_as
from gibbsym.symbolic.core.precision import digit_bits, settled, to_mpf
from gibbsym.symbolic.core.traversal import symbol_list
from gibbsym.symbolic.numeric.arrays import broadcast, exact_array
from gibbsym.symbolic.numeric.float_routes import FloatFunction
from gibbsym.symbolic.numeric.function import Formula, LambdifiedFunction
from gibbsym.symbolic.numeric.quantity import Quantity

#: Bits beyond the digits asked for, so that a small entry of a matrix may have them too.
ENTRY_BITS = 32


class _DigitFunction(LambdifiedFunction):
    """The callable that `lambdify` returns with `digits`, which gives certified mpmath numbers."""

    def __init__(
        self, symbols: tuple[sp.Symbol, ...], expr: Formula | Sequence[Formula], digits: int
    ) -> None:
        self.bits = digit_bits(digits)
        super().__init__(symbols, expr)

    def __call__(self, /, *arguments: ArrayLike, **named: ArrayLike) -> Array | list[Array]:
        grids = broadcast(map(exact_array, self._in_order(arguments, named)))
        batch = grids[0].shape if grids else ()
        results = [np.empty(batch + q.shape, object) for q in self.quantities]
        for index in np.ndindex(batch):
            point = [grid[index] for grid in grids]
            for result, quantity in zip(results, self.quantities, strict=True):
                with library_errors_as(PrecisionError):
                    values = np.array(self._at(quantity, point), object)
                result[index] = values.reshape(quantity.shape)[()]
        return [result[()] for result in results] if self.is_list else results[0][()]

    def _at(self, quantity: Quantity, point: list[sp.Expr]) -> list[mpmath.mpf]:
        known, balls = quantity.known, []
        if known:
            own = [point[i] for i in quantity.columns]
            balls = known.source.balls(own, known.order, self.bits + ENTRY_BITS * bool(known.index))
            if known.index:  # one entry, which may be too small for the digits of the largest
                entry = balls[np.ravel_multi_index(known.index, (len(own),) * known.order)]
                balls = [entry] if settled([entry], self.bits) else []
        values = list(map(to_mpf, balls or quantity.balls(point, self.bits)))
        if quantity.is_complex:
            pairs = zip(values[::2], values[1::2], strict=True)
            return [mpmath.mp.make_mpc((a._mpf_, b._mpf_)) for a, b in pairs]
        return values


def lambdify(
    symbols: sp.Symbol | Iterable[sp.Symbol],
    expr: Formula | Sequence[Formula],
    digits: int | None = None,
) -> Callable[..., Foreign]:
    """Return a function of the symbols that evaluates an expression, a matrix or a list of them.

    The function's arguments broadcast, and matrix axes come last. A removable singularity is filled
    by its limit. A pole, or a point at which the expression is not real, gives inf or NaN. Sums,
    integrals and roots need no closed form.

    Parameters
    ----------
    symbols : Symbol or sequence of Symbol
        The function's arguments, in order. They may also be passed by name.
    expr : expression, matrix, or list of them
        A list gives a list of results, and its entries share what work they can.
    digits : int, optional
        With it, the results are mpmath numbers that are certified to this many digits of the
        largest entry. Without it they are floats, good to 1e-9 of that entry.

    Returns
    -------
    callable
        It raises `PrecisionError` for a value that cannot be settled, and `GibbsymError` for a sum
        or an integral that diverges.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> r, x = sp.symbols("r x")
    >>> gs.lambdify(r, sp.atanh(r) / r)([0, 0.5, 2])
    array([1.        , 1.09861229,        nan])
    >>> debye = sp.Integral(x**3 / (sp.exp(x) - 1), (x, 0, r))
    >>> sp.Float(gs.lambdify(r, debye, digits=25)(1), 25)
    0.2248051880259382266998729
    """
    listed = symbol_list(symbols, "the arguments of a function")
    return FloatFunction(listed, expr) if digits is None else _DigitFunction(listed, expr, digits)
