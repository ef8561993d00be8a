"""The words that define a starred symbol in a report."""

from collections.abc import Mapping

import sympy as sp

from gibbsym.app.report.markup import listed
from gibbsym.symbolic.latex.write.printer import Printer
from gibbsym.symbolic.latex.write.starred import defining_lines
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.solution import Solution
from gibbsym.symbolic.roots.zeros import RankedZero


def definition(
    root: Solution, stars: Mapping[Solution, sp.Symbol]
) -> tuple[str, list[tuple[str, sp.Expr]]]:
    """Return the words and the lines, given the starred name of every root."""
    lines, bounds = defining_lines(root, stars, Printer())
    ranges = listed([f"${math}$" for math in bounds])
    if isinstance(root, Argmin):
        return f"A star marks the minimum, for {ranges}, of", lines
    which = "the only solution"
    if isinstance(root, RankedZero):
        which = f"solution {root.details[0] + 1} of {root.details[1]} from below"
    return f"A star marks {which}, with {ranges}, of", lines
