"""Reading the declared symbols, however their indices are typed."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.exact.numbers import exact
from gibbsym.exact.trees import symbols_of
from gibbsym.tex import names
from gibbsym.tex.read.tokens import Token, cleaned, group_end, raw_tokens

_FONTS = (r"\mathrm", r"\rm", r"\it", r"\operatorname")
_TRANSPARENT = ("{", "}", *_FONTS)
_ACCENTS = tuple("\\" + accent for accent in names.ACCENTS)
_LETTERS = {"\\" + name for name in names.GREEK}


class Name(NamedTuple):
    base: str
    primes: int = 0
    lower: str = ""
    upper: str = ""

    def __str__(self) -> str:
        scripts = (f"{mark}{{{part}}}" for mark, part in zip("_^", self[2:], strict=True) if part)
        base = re.sub(rf"^(\\(?:{'|'.join(names.ACCENTS)}))(.+)", r"\1{\2}", self.base)
        return base + "'" * self.primes + "".join(scripts)


class Reading(NamedTuple):
    name: Name
    end: int
    upper: slice | None  # the tokens of a superscript, which may be an index or a power


def starts_name(text: str) -> bool:
    return (
        (len(text) == 1 and text.isalpha())
        or text in _LETTERS
        or text in _ACCENTS
        or text in _FONTS[:2]
    )


def spelling(tokens: list[Token]) -> str:
    return "".join(token.text for token in tokens if token.text not in _TRANSPARENT)


def argument_end(tokens: list[Token], i: int) -> int:
    """The end of a script's argument, which may be `\\mathrm{eff}` without braces."""
    prefixed = i < len(tokens) and tokens[i].text in (*_FONTS, *_ACCENTS)
    return argument_end(tokens, i + 1) if prefixed else group_end(tokens, i)


def read_name(tokens: list[Token], i: int) -> Reading:
    end = argument_end(tokens, i)
    base, primes, lower, upper = spelling(tokens[i:end]), 0, None, None
    while end < len(tokens):
        mark = tokens[end].text
        stop = argument_end(tokens, end + 1)
        script = [t for t in tokens[end + 1 : stop] if t.text not in "{}"]
        if mark == "'":
            primes, stop = primes + 1, end + 1
        elif mark == "_" and lower is None:
            lower = spelling(script)
        elif mark == "^" and upper is None:
            leading = next((n for n, t in enumerate(script) if t.text != r"\prime"), len(script))
            primes += leading
            if leading < len(script) or not script:
                upper = slice(end + 2 + leading, stop - 1) if leading else slice(end + 1, stop)
        else:
            break
        end = stop
    return Reading(
        Name(base, primes, lower or "", spelling(tokens[upper]) if upper else ""), end, upper
    )


def _name_of(math: str) -> Name | None:
    tokens = cleaned(raw_tokens(math))
    if tokens and tokens[0].text == "{":  # as in {r'}^{a}
        tokens = tokens[1 : (end := group_end(tokens, 0)) - 1] + tokens[end:]
    reading = read_name(tokens, 0) if tokens else None
    return reading.name if reading and reading.end == len(tokens) else None


def declare(symbols: Iterable[sp.Symbol] | Mapping[Any, Any] | sp.Symbol) -> dict[Name, sp.Expr]:
    """A list declares symbols by name. A dict gives LaTeX for symbols, or meanings for LaTeX."""
    pairs: list[tuple[str, sp.Expr]] = []
    listed = [symbols] if isinstance(symbols, sp.Symbol) else symbols
    for key in listed:
        value = listed[key] if isinstance(listed, Mapping) else None
        if isinstance(key, sp.Symbol):
            pairs.append((value or names.symbol(key.name), key))
        elif isinstance(key, str) and value is not None:
            pairs.append((key if _name_of(key) else names.symbol(key), exact(value)))
        else:
            raise GibbsymError(
                f"declare SymPy symbols, or a dict from LaTeX to expressions; got {key!r}"
            )
    symbols_of(*(value for _, value in pairs))
    table: dict[Name, sp.Expr] = {}
    for math, value in pairs:
        if (name := _name_of(math)) is None:
            raise GibbsymError(f"{math} is not a name that can be read; give the symbol another")
        if table.setdefault(name, value) != value:
            raise GibbsymError(f"{table[name]} and {value} are both typeset as {math}")
    return table
