"""Pickling and copying for objects that cache what they derive."""

from functools import cached_property


class DropsCaches:
    """Leaves the values of cached properties out of a pickle or a copy.

    They may hold FLINT objects, generated code or large tables, and are derived again on use.
    """

    def __getstate__(self) -> dict[str, object]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
