"""`Choice`, the base class of the enums whose members users pass and read as plain strings."""

from enum import StrEnum
from typing import Self

from gibbsym.errors import GibbsymError


class Choice(StrEnum):
    """A string enum whose members compare, print and go into JSON as their plain strings."""

    def __repr__(self) -> str:
        return repr(self.value)

    @classmethod
    def read(cls, given: object, option: str) -> Self:
        """Convert a user's string to a member, or raise an error that lists the valid strings.

        `option` is the name of the argument, for the error message.
        """
        if not isinstance(given, str) or given not in list(cls):
            raise GibbsymError(f"{option} is one of {tuple(cls)}, got {given!r}")
        return cls(given)
