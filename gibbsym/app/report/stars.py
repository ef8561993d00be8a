"""The words and equations that define a starred symbol, which stands for a root or a minimum."""

from collections.abc import Mapping

import sympy as sp

from gibbsym.app.report.markup import listed
from gibbsym.symbolic.latex.write.layout import latex
from gibbsym.symbolic.latex.write.printer import inline
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.solution import Solution
from gibbsym.symbolic.roots.zeros import RankedZero


def definition(
    root: Solution, own: Mapping[sp.Symbol, sp.Symbol], inner: Mapping[Solution, sp.Symbol]
) -> tuple[str, list[tuple[str, sp.Expr]]]:
    """Return the words and the lines, given the stars of its unknowns and of the roots within."""
    is_minimum = isinstance(root, Argmin)
    shown = root.unknowns if is_minimum else list(own.values())
    sign = r"\le" if is_minimum else "<"
    ranges = listed([
        f"${inline(low)} {sign} {latex(x)} {sign} {inline(high)}$"
        for x, (low, high) in zip(shown, root.brackets.xreplace(inner), strict=True)
    ])  # fmt: skip
    if isinstance(root, Argmin):
        words = f"A star marks the minimum, for {ranges}, of"
        return words, [(rf"\Phi({', '.join(map(latex, shown))})", root.function.xreplace(inner))]
    which = "the only solution"
    if isinstance(root, RankedZero):
        which = f"solution {root.details[0] + 1} of {root.details[1]} from below"
    lines = [("0", equation.xreplace(inner).xreplace(own)) for equation in root.equations]
    return f"A star marks {which}, with {ranges}, of", lines
