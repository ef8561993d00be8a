"""The words and equations that define a starred symbol, which stands for a root or a minimum."""

from collections.abc import Mapping

import sympy as sp

from gibbsym.app.report.markup import listed
from gibbsym.symbolic.core.traversal import INFINITIES
from gibbsym.symbolic.latex.write.layout import latex
from gibbsym.symbolic.latex.write.printer import inline
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.solution import Solution
from gibbsym.symbolic.roots.zeros import RankedZero


def _between(x: sp.Symbol, ends: sp.Tuple, is_closed: bool) -> str:
    low, high = (r"\le" if is_closed and end not in INFINITIES else "<" for end in ends)
    return f"${inline(ends[0])} {low} {latex(x)} {high} {inline(ends[1])}$"


def definition(
    root: Solution, stars: Mapping[Solution, sp.Symbol]
) -> tuple[str, list[tuple[str, sp.Expr]]]:
    """Return the words and the lines, given the starred name of every root."""
    own, is_minimum = (
        {x: stars[part] for x, part in root.components.items()},
        isinstance(root, Argmin),
    )
    shown = root.unknowns if is_minimum else list(own.values())
    pairs = zip(shown, root.brackets.xreplace(stars), strict=True)
    ranges = listed([_between(x, ends, is_minimum) for x, ends in pairs])
    if isinstance(root, Argmin):
        words = f"A star marks the minimum, for {ranges}, of"
        return words, [(rf"\Phi({', '.join(map(latex, shown))})", root.function.xreplace(stars))]
    which = "the only solution"
    if isinstance(root, RankedZero):
        which = f"solution {root.details[0] + 1} of {root.details[1]} from below"
    lines = [("0", equation.xreplace(stars).xreplace(own)) for equation in root.equations]
    return f"A star marks {which}, with {ranges}, of", lines
