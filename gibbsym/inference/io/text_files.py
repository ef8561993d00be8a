"""Helpers shared by the readers of data and model files: reading UTF-8, and wording errors."""

import difflib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from gibbsym.errors import GibbsymError, ParseError

_MAX_LISTED_NAMES = 40


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ParseError("the file is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise GibbsymError(f"the file cannot be read ({error.strerror})") from None


@contextmanager
def located(place: object) -> Iterator[None]:
    """Prefix `place`, such as a file or a line, to any `GibbsymError` raised inside the block."""
    try:
        yield
    except GibbsymError as error:
        raise type(error)(f"{place}: {error}") from None


def unknown(what: str, name: str, known: Collection[str], remedy: str = "") -> ParseError:
    """Return the error "unknown <what> <name>", which suggests the closest of the `known` names.

    If none is close, it gives `remedy`, or else lists the known names.
    """
    if close := difflib.get_close_matches(name, list(known), 1):
        remedy = f"did you mean {close[0]!r}?"
    elif not remedy:
        remedy = f"expected one of {', '.join(list(known)[:_MAX_LISTED_NAMES]) or 'none'}"
    return ParseError(f"unknown {what} {name!r}; {remedy}")
