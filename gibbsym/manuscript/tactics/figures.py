"""Printed figures. One is right if it is the rounded value of the other side, in its own units."""

from flint import acb

from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.semantics.instance import NO_VALUE, Bindings
from gibbsym.manuscript.tactics.step import Outcome, Step, StepResult, outcome_of

_ROUND_OFF = 1e-9


def recomputed(step: Step, comparison: SidePair) -> tuple[float, float] | None:
    """Return the value that a printed figure should have, and the error of what it rests on."""
    figure = step.right.figure
    if not figure or any(comparison.lone):
        return None

    def value_at(seed: int, bound: Bindings | None = None) -> acb:
        point = comparison.point(seed, bound)
        return point.number(comparison.left) / point.number(comparison.right) * figure.value

    try:
        value, error = value_at(0), 0.0
        if not (value.imag.contains(0) and abs(value_at(1) - value) <= abs(value) * _ROUND_OFF):
            return None
        for key, definition in comparison.definitions.items():
            if definition.rounding:
                moved = comparison.point(0).number(definition.body) * (1 + definition.rounding)
                error += float(abs(value_at(0, {key: moved}) - value))
    except NO_VALUE:
        return None
    return float(value.real), error


def as_figure(step: Step, comparison: SidePair) -> Outcome | None:
    """Confirm a rounded figure, or say that only its last place is off."""
    figure, found = step.right.figure, recomputed(step, comparison)
    if not figure or not found:
        return None
    value, error = found
    miss, half = abs(value - figure.value), figure.last_place / 2 * (1 + _ROUND_OFF)
    remark = f"recomputed as {value:.6g}"
    if miss <= half:
        return outcome_of(StepResult.SUPPORTED, comparison, remark)
    if miss <= 2 * half + error:
        why = "is within the rounding of its inputs" if miss <= half + error else "is badly rounded"
        return outcome_of(StepResult.LEADING_ORDER, comparison, f"{remark}: the figure {why}")
    return None
