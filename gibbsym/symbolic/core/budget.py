"""How much work an exact method may do, and how it says that it has failed."""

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
    """The budget is used up."""


class NumberTooLarge(GiveUp, TooLargeError):
    """An exact number would have too many digits to write out."""


class Budget:
    """A count of steps that does not depend on the machine. A step is one term handled."""

    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int) -> None:
        """Use up some steps, and raise OverBudget if too few were left."""
        self.left -= steps
        if self.left < 0:
            raise OverBudget("the budget of steps is used up")


@contextmanager
def library_errors_as(error: Callable[[str], Exception]) -> Iterator[None]:
    """Report the failure of a library on some formula as an error of our own."""
    try:
        yield
    except GibbsymError:
        raise
    except _LIBRARY_ERRORS as cause:
        raise error(f"the formula could not be handled ({type(cause).__name__})") from cause


class _Interrupt(BaseException):
    """Not an Exception, so that SymPy cannot swallow it."""


def suggestion(search: Callable[[], T], calls: int = SUGGESTION_CALLS) -> T:
    """Run one of SymPy's searches, which have no limit of their own. The result needs a check."""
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
