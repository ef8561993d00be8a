"""Reading the declared symbols, however their indices are typed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

import sympy as sp

from gibbsym.aliases import ExprLike
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.read.cleaning import cleaned
from gibbsym.symbolic.latex.read.tokens import Token, group_end, raw_tokens

#: Symbols, known by their names; or a dict of LaTeX for symbols, or of meanings for LaTeX.
Declarations: TypeAlias = (
    sp.Symbol | Iterable[sp.Symbol] | Mapping[sp.Symbol, str] | Mapping[str, ExprLike]
)

_FONTS = (r"\mathrm", r"\rm", r"\it", r"\operatorname")
_ACCENTS = tuple("\\" + accent for accent in names.ACCENTS)
_UNSPELT = {"{", "}", *_FONTS}
_NAME_STARTS = {r"\mathrm", r"\rm", *_ACCENTS, *("\\" + name for name in names.GREEK)}
_ACCENTED = re.compile(rf"^(\\(?:{'|'.join(names.ACCENTS)}))(.+)")


class Name(NamedTuple):
    """A symbol as it looks on the page, without braces and fonts."""

    base: str
    primes: int = 0
    lower: str = ""
    upper: str = ""

    @property
    def without_upper(self) -> "Name":
        """The name that is left if the superscript is a power."""
        return self._replace(upper="")

    def __str__(self) -> str:
        math = _ACCENTED.sub(r"\1{\2}", self.base) + "'" * self.primes
        if self.lower:
            math += f"_{{{self.lower}}}"
        if self.upper:
            math += f"^{{{self.upper}}}"
        return math


class NameSpan(NamedTuple):
    """A name, and where its tokens are."""

    name: Name
    end: int
    lower: slice | None
    upper: slice | None  # an index or a power


def starts_name(text: str) -> bool:
    """Can a symbol start with this token?"""
    return (len(text) == 1 and text.isalpha()) or text in _NAME_STARTS


def spelling(tokens: list[Token]) -> str:
    """Return the tokens' text, without braces and fonts."""
    return "".join(token.text for token in tokens if token.text not in _UNSPELT)


def argument_end(tokens: list[Token], i: int) -> int:
    r"""Return the end of a script's argument, which may be `\mathrm{eff}` without braces."""
    while i < len(tokens) and (tokens[i].text in _FONTS or tokens[i].text in _ACCENTS):
        i += 1
    return group_end(tokens, i)


def read_name(tokens: list[Token], i: int) -> NameSpan:
    """Read the letter at i, with its accent, primes and scripts in any order."""
    end = argument_end(tokens, i)
    base, primes = spelling(tokens[i:end]), 0
    lower = upper = None
    while end < len(tokens):
        mark = tokens[end].text
        if mark == "'":
            primes, end = primes + 1, end + 1
        elif mark == "_" and lower is None:
            lower = slice(end + 1, argument_end(tokens, end + 1))
            end = lower.stop
        elif mark == "^" and upper is None:
            script = slice(end + 1, argument_end(tokens, end + 1))
            count, upper = _after_primes(tokens, script)
            primes, end = primes + count, script.stop
        else:
            break
    below, above = (spelling(tokens[where]) if where else "" for where in (lower, upper))
    return NameSpan(Name(base, primes, below, above), end, lower, upper)


def _after_primes(tokens: list[Token], script: slice) -> tuple[int, slice | None]:
    r"""Count the primes that start a superscript such as {\prime 2}, and find the rest."""
    texts = [token.text for token in tokens[script] if token.text not in "{}"]
    count = next((n for n, text in enumerate(texts) if text != r"\prime"), len(texts))
    if not count:
        return 0, script
    if count == len(texts):
        return count, None
    return count, slice(script.start + 1 + count, script.stop - 1)


def names_in_index(tokens: list[Token]) -> Iterator[Name]:
    r"""Yield the symbols in an index such as {j+1}. An upright word, as in J_{\rm in}, has none."""
    i = 0
    while i < len(tokens) and tokens[i].text != r"\rm":
        if tokens[i].text == r"\mathrm":
            i = argument_end(tokens, i)
            continue
        if starts_name(tokens[i].text):
            yield read_name(tokens, i).name.without_upper
        i += 1


def _name_of(math: str) -> Name | None:
    tokens = cleaned(raw_tokens(math))
    if tokens and tokens[0].text == "{":  # as in {r'}^{a}
        end = group_end(tokens, 0)
        tokens = tokens[1 : end - 1] + tokens[end:]
    if not tokens:
        return None
    reading = read_name(tokens, 0)
    return reading.name if reading.end == len(tokens) else None


def _math_and_meaning(key: object, value: object) -> tuple[str, sp.Expr]:
    if isinstance(key, sp.Symbol) and isinstance(value, str | None):
        return value or names.symbol(key.name), key
    if isinstance(key, str) and value is not None:
        return key if _name_of(key) else names.symbol(key), exact(value)
    raise GibbsymError(f"declare SymPy symbols, or a dict from LaTeX to expressions; got {key!r}")


def declare(symbols: Declarations) -> dict[Name, sp.Expr]:
    """Return what each name means."""
    if isinstance(symbols, Mapping):
        pairs = [_math_and_meaning(key, value) for key, value in symbols.items()]
    else:
        listed = symbols if isinstance(symbols, Iterable) else [symbols]
        pairs = [_math_and_meaning(key, None) for key in listed]
    symbols_of(*(value for _, value in pairs))  # refuses twins, and symbols that are not real
    table: dict[Name, sp.Expr] = {}
    for math, value in pairs:
        if (name := _name_of(math)) is None:
            raise GibbsymError(f"{math} is not a name that can be read; give the symbol another")
        if table.setdefault(name, value) != value:
            raise GibbsymError(f"{table[name]} and {value} are both typeset as {math}")
    return table
