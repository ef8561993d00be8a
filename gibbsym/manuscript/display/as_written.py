"""A statement as the author wrote it, in plain LaTeX, with the macros expanded."""

from gibbsym.manuscript.display.words import PROSE
from gibbsym.manuscript.notation.units import as_typed
from gibbsym.symbolic.latex.read.packages.siunitx import UNIT
from gibbsym.symbolic.latex.read.tokens import Token, spaced


def as_latex(tokens: list[Token]) -> str:
    """Return the LaTeX of a statement's tokens."""
    return "".join(map(_spelt, tokens)).strip()


def _spelt(token: Token) -> str:
    if token.text in (UNIT, PROSE):
        return rf"\text{{ {(as_typed if token.text == UNIT else spaced)(token.note)} }}"
    return token.text + " " * token.text[1:].isalpha()
