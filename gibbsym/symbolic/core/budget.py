"""Limits on the work of exact methods, and the exceptions by which such a method gives up."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TypeVar

from flint.utils.flint_exceptions import DomainError
from sympy.core.evalf import PrecisionExhausted
from sympy.core.function import PoleError
from sympy.polys.polyerrors import BasePolynomialError

from gibbsym.errors import GibbsymError, TooLargeError

T = TypeVar("T")

#: Function calls that SymPy may make for one suggestion, which is some tenths of a second.
SUGGESTION_CALLS = 300_000

#: What SymPy, mpmath and FLINT raise on a formula that they cannot handle.
_LIBRARY_ERRORS = (
    ArithmeticError,
    AttributeError,
    BasePolynomialError,
    DomainError,
    NotImplementedError,
    PoleError,
    PrecisionExhausted,
    RecursionError,
    TypeError,
    ValueError,
)


class GiveUp(Exception):
    """The exact method does not apply here, or has used up its budget."""


class OverBudget(GiveUp):
    """A method has used up its budget of steps, or has met a limit on size."""


class NumberTooLarge(GiveUp, TooLargeError):
    """An exact number would have too many digits to write out."""


class Budget:
    """The number of steps that a method may still take. A step is roughly one term handled.

    Unlike a time limit, it gives the same outcome on every machine.
    """

    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int) -> None:
        """Use up some steps, and raise OverBudget if too few were left."""
        self.left -= steps
        if self.left < 0:
            raise OverBudget("the budget of steps is used up")

    @contextmanager
    def at_most(self, steps: int) -> Iterator[None]:
        """Leave the block, with no error, once it has taken so many of the steps."""
        reserve = max(0, self.left - steps)
        self.left -= reserve
        try:
            yield
        except OverBudget:
            if not reserve:
                raise
        finally:
            self.left += reserve


@contextmanager
def library_errors_as(error: Callable[[str], Exception]) -> Iterator[None]:
    """Within this context, re-raise a failure of SymPy, mpmath or FLINT as `error(message)`."""
    try:
        yield
    except GibbsymError:
        raise
    except _LIBRARY_ERRORS as cause:
        raise error(f"the formula could not be handled ({type(cause).__name__})") from cause


class _Interrupt(BaseException):
    """Aborts a SymPy search that runs too long. It is no Exception, so SymPy cannot catch it."""


def suggestion(search: Callable[[], T], calls: int = SUGGESTION_CALLS) -> T:
    """Return `search()`, or raise GiveUp if it fails or makes more than `calls` function calls.

    It bounds SymPy's heuristic searches, which have no limit of their own. The result is only a
    candidate, which the caller must verify.
    """
    left = calls

    def count_call(frame: FrameType, *_: object) -> None:
        nonlocal left
        left -= 1
        # A generator may be resumed only to be closed, and then its exception would be lost.
        if left < 0 and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            raise _Interrupt

    tracer = sys.gettrace()
    sys.settrace(count_call)
    try:
        with library_errors_as(GiveUp):
            return search()
    except _Interrupt:
        raise GiveUp("the search took too long") from None
    finally:
        sys.settrace(tracer)
