"""A finding that a step is wrong, in words: the point at which it fails, and the repair."""

import sympy as sp
from flint import acb

from gibbsym.manuscript.knowledge.definitions import names_among, undefined_in
from gibbsym.manuscript.knowledge.edits import Edit, Slip, collected
from gibbsym.manuscript.notation.reading_printer import name_math, reading
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.semantics.instance import Instance
from gibbsym.manuscript.tactics.step import Outcome, StepResult


def accusation(comparison: SidePair, edit: Edit | None, point: Instance | None = None) -> Outcome:
    """Return the outcome for sides that differ at a point, by default the first."""
    point = point or comparison.point(0)
    sides = [x for x in comparison.sides if x not in (sp.oo, -sp.oo)]
    values = [point(side) for side in sides]
    known = point.record.free | point.bound
    present = (x for side in sides for x in names_among(undefined_in(side, comparison.definitions)))
    place = {name: float(known[name].real) for name in present if name in known}
    remark = "the sides differ"
    if all(isinstance(value, acb) for value in values):
        remark = "the sides are " if sides[1:] else "the left side is "
        remark += " and ".join(map(_decimal, values))
    if place:
        remark += " at " + ", ".join(f"${name_math(name)} = {x:.4g}$" for name, x in place.items())
    if point.record.is_formal or point.record.has_functions:
        remark += ", for one choice of what is left open"
    repair = ""
    if edit and edit.slip is Slip.EXCHANGE:
        repair = f"{edit.slip}: " + " and ".join(f"${reading(x)}$" for x in edit.old.args)
    elif edit:
        repair = f"{edit.slip}: ${reading(collected(edit.new))}$ for ${reading(edit.old)}$"
    return Outcome(
        StepResult.WRONG, list(comparison.definitions.values()), [remark], repair, edit, place
    )


def _decimal(value: acb) -> str:
    number = complex(value)
    return f"{number.real:.6g}" if value.imag.contains(0) else f"{number:.6g}"
