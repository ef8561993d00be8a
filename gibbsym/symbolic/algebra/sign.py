"""What has been proved about the sign of a function on a domain."""

from collections.abc import Iterable
from enum import Enum


class Sign(Enum):
    """The proved sign of a function on a domain. `+` and `*` give that of a sum or a product.

    A weak sign (≥ 0 or ≤ 0) also allows the function to be undefined on a set without interior.
    """

    NEGATIVE = "< 0"
    NONPOSITIVE = "≤ 0"
    ZERO = "= 0"
    NONNEGATIVE = "≥ 0"
    POSITIVE = "> 0"
    UNKNOWN = "unknown"

    @classmethod
    def of(cls, direction: int | None, strict: bool = True) -> "Sign":
        """Return the sign of 1, 0 or −1. None is unknown."""
        if not direction:
            return cls.UNKNOWN if direction is None else cls.ZERO
        if direction > 0:
            return cls.POSITIVE if strict else cls.NONNEGATIVE
        return cls.NEGATIVE if strict else cls.NONPOSITIVE

    @property
    def direction(self) -> int:
        """1 or −1 for a sign that is known and not zero, and else 0."""
        return _DIRECTIONS.get(self, 0)

    @property
    def is_known(self) -> bool:
        """Whether anything was proved."""
        return self is not Sign.UNKNOWN

    @property
    def is_strict(self) -> bool:
        """Whether the value is defined and not 0 throughout."""
        return self in (Sign.POSITIVE, Sign.NEGATIVE)

    @property
    def is_not_negative(self) -> bool:
        """Whether the value is proved to be ≥ 0."""
        return self is Sign.ZERO or self.direction > 0

    @property
    def weak(self) -> "Sign":
        """The same direction, but allowing zeros."""
        return Sign.of(self.direction, strict=False) if self.direction else self

    @property
    def squared(self) -> "Sign":
        """The sign of the square of the value."""
        return self * self if self.is_known else Sign.NONNEGATIVE

    def __mul__(self, other: "Sign") -> "Sign":
        if Sign.ZERO in (self, other):
            return Sign.ZERO
        direction = self.direction * other.direction
        return Sign.of(direction or None, self.is_strict and other.is_strict)

    def __add__(self, other: "Sign") -> "Sign":
        if Sign.UNKNOWN in (self, other) or self.direction * other.direction < 0:
            return Sign.UNKNOWN
        return Sign.of(self.direction or other.direction, self.is_strict or other.is_strict)


_DIRECTIONS = {Sign.NEGATIVE: -1, Sign.NONPOSITIVE: -1, Sign.NONNEGATIVE: 1, Sign.POSITIVE: 1}


def sign_of_sum(signs: Iterable[Sign]) -> Sign:
    """Return the sign of a sum from those of its terms, stopping as soon as it is unknown."""
    total = Sign.ZERO
    for sign in signs:
        total += sign
        if not total.is_known:
            break
    return total


def sign_of_product(signs: Iterable[Sign]) -> Sign:
    """Return the sign of a product from those of its factors."""
    total = Sign.POSITIVE
    for sign in signs:
        total *= sign
    return total
