"""The equations that define a starred symbol, which stands for a root or a minimum."""

import itertools
from collections.abc import Iterable, Mapping

import sympy as sp

from gibbsym.symbolic.core.traversal import INFINITIES, nodes
from gibbsym.symbolic.latex.write.printer import Printer
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.solution import Solution
from gibbsym.symbolic.roots.zeros import RankedZero


def stars_in(results: Iterable[sp.Expr]) -> dict[Solution, sp.Symbol]:
    """Return the starred name of each root in some formulas. Inner roots come first."""
    stars: dict[Solution, sp.Symbol] = {}
    for root in (x for x in nodes(results) if isinstance(x, Solution) and x not in stars):
        for component in root.components.values():
            names = (sp.Symbol(component.starred.name + "'" * n) for n in itertools.count())
            stars[component] = next(name for name in names if name not in stars.values())
    return stars


def defining_lines(
    root: Solution, stars: Mapping[Solution, sp.Symbol], printer: Printer
) -> tuple[list[tuple[str, sp.Expr]], list[str]]:
    """Return the equations, or the function Φ to minimise, and each unknown's range in LaTeX."""
    own = {x: stars[part] for x, part in root.components.items()}
    is_minimum = isinstance(root, Argmin)
    shown = list(map(printer.doprint, root.unknowns if is_minimum else own.values()))
    ranges = []
    for name, ends in zip(shown, root.brackets.xreplace(stars), strict=True):
        low, high = (r"\le" if is_minimum and end not in INFINITIES else "<" for end in ends)
        ranges.append(f"{printer.inline(ends[0])} {low} {name} {high} {printer.inline(ends[1])}")
    if isinstance(root, Argmin):
        return [(rf"\Phi({', '.join(shown)})", root.function.xreplace(stars))], ranges
    return [("0", equation.xreplace(stars).xreplace(own)) for equation in root.equations], ranges


def conditions(root: Solution, stars: Mapping[Solution, sp.Symbol], printer: Printer) -> list[str]:
    """Return short rows that say, below its lines, which solution or minimum a star marks."""
    ranges = [rf"&\quad\text{{for }} {math}" for math in defining_lines(root, stars, printer)[1]]
    if isinstance(root, Argmin):
        names = ", ".join(printer.doprint(stars[part]) for part in root.components.values())
        return [rf"&\quad\text{{is least at }} {names}", *ranges]
    if isinstance(root, RankedZero):
        return [*ranges, rf"&\quad\text{{(zero {root.details[0] + 1} of {root.details[1]})}}"]
    return ranges
