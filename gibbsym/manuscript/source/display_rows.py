"""The rows of a display, joined into equations and chains, with their labels."""

import itertools
from collections.abc import Iterator

from gibbsym.manuscript.source.project import Math
from gibbsym.symbolic.latex.read.cleaning import cleaned
from gibbsym.symbolic.latex.read.tokens import NEW_ROW, Token, group_end, joined, outermost

#: The relations that `verify` knows, as it spells them.
EXACT = {"=": "==", r"\equiv": "==", r"\le": "<=", r"\ge": ">=", "<": "<", ">": ">"}
LOOSE = (r"\approx", r"\sim", r"\propto")
OPERATORS = ("+", "-", r"\times", r"\cdot", r"\pm", r"\mp")
_ONE_EQUATION = ("equation", "multline", "displaymath", "dmath")


def relations(tokens: list[Token]) -> list[int]:
    """Return the indices of the signs that part the sides of a chain."""
    return [i for i in outermost(tokens) if tokens[i].text in EXACT or tokens[i].text in LOOSE]


def labelled(math: Math) -> Iterator[tuple[str, list[Token]]]:
    r"""Yield each label of a display, with the tokens of its equation or chain.

    A label on a `\nonumber` row goes to the next row that has a number, as `\ref` does.
    """
    if math.environment in _ONE_EQUATION:
        yield from ((label, math.tokens) for label in _labels(math.tokens))
        return
    tokens = math.tokens
    ends = [i for i in outermost(tokens) if tokens[i].text == NEW_ROW]
    chain: list[Token] = []
    waiting: list[str] = []
    found: list[tuple[str, list[Token]]] = []
    # Each row keeps the \\ before it, since a skip such as [2pt] belongs to that.
    for start, end in itertools.pairwise([0, *ends, len(tokens)]):
        row = tokens[start:end]
        if _starts_statement(cleaned(row), chain):
            chain = []
        chain += row
        waiting += _labels(row)
        is_numbered = not any(token.text in (r"\nonumber", r"\notag") for token in row)
        if is_numbered or end == len(tokens):
            found += [(label, chain) for label in waiting]
            waiting = []
    yield from found  # only now is each chain complete


def label_spans(math: Math) -> list[tuple[str, int, int]]:
    """Return each label of a display, with the first and the last offset of its equation."""
    if not _labels(math.tokens):
        return []
    offsets = (
        (label, [token.start for token in cleaned(tokens)]) for label, tokens in labelled(math)
    )
    return [(label, min(starts), max(starts)) for label, starts in offsets if starts]


def _labels(tokens: list[Token]) -> list[str]:
    places = (i + 1 for i, token in enumerate(tokens) if token.text == r"\label")
    return [joined(tokens[i + 1 : group_end(tokens, i) - 1]) for i in places]


def _starts_statement(row: list[Token], before: list[Token]) -> bool:
    """A row continues the statement before it, unless it has a left-hand side."""
    signs = relations(row)
    if not signs or signs[0] == 0:
        return False
    if row[0].is_aligned and row[0].text in OPERATORS:
        return False
    is_dangling = any(last.text in ("=", *OPERATORS) for last in cleaned(before)[-1:])
    return not is_dangling
