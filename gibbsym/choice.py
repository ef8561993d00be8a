"""The base of the enums that users see as strings."""

from enum import StrEnum
from typing import Self

from gibbsym.errors import GibbsymError


class Choice(StrEnum):
    """One of a few strings. It compares, prints and goes into JSON as that string."""

    def __repr__(self) -> str:
        return repr(self.value)

    @classmethod
    def read(cls, given: object, option: str) -> Self:
        """Return the member that a user gave for an option."""
        if not isinstance(given, str) or given not in list(cls):
            raise GibbsymError(f"{option} is one of {tuple(cls)}, got {given!r}")
        return cls(given)
