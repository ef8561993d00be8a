"""When a mismatch counts as evidence. Each rule here keeps one kind of false alarm away."""

from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import (
    RANGED,
    THERMAL,
    UNITS,
    Definition,
    is_name,
    key_of,
    keys_in,
    names_among,
    subject,
)
from gibbsym.manuscript.knowledge.edits import Edit, Slip, collected
from gibbsym.manuscript.knowledge.premises import is_special
from gibbsym.manuscript.reading.context import Ambiguity
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.tactics.steps import Step
from gibbsym.symbolic.latex.informal_nodes import Partial, is_differential

_JUST_BEFORE = 6  # displays


class ChainPosition(NamedTuple):
    """Where a step stands in its chain."""

    is_within_chain: bool  # the chain has more than two sides
    is_left_sound: bool  # the left side was confirmed by the step before
    is_right_sound: bool  # the right side is confirmed by the step after


def may_accuse(step: Step, comparison: SidePair) -> bool:
    """Premises that are doubtful, old or merely usual may confirm a step, but not accuse it."""
    if comparison.is_rearranged and len(comparison.definitions) > 2:
        return False
    return all(_is_reliable(step, comparison, d) for d in comparison.definitions.values())


def _is_reliable(step: Step, comparison: SidePair, definition: Definition) -> bool:
    if definition.is_suspect or (definition.is_approximate and not step.is_approximate):
        return False
    if definition.is_model or definition.is_convention:
        return True
    if definition.is_standard:
        return {definition.key, *keys_in(definition.body)} <= THERMAL | UNITS
    if not definition.is_explicit and not definition.is_thermal:
        return is_current(step, definition)
    is_near = step.premises.order - definition.order <= _JUST_BEFORE
    # A condition such as ∫P = 1 may be on another P than that of some pages before.
    if not keys_in(comparison.right) and not step.right.figure and not step.is_approximate:
        return (is_near and is_current(step, definition)) or definition.is_thermal
    # In a new passage, Z = … may be of another system. A rule such as C = ∂U/∂T stays.
    about = subject(comparison.left)
    is_redefined = about is not None and is_name(about) and definition.key == key_of(about)
    if is_current(step, definition) or not is_redefined or definition.body.has(Partial):
        return True
    return is_near and len(comparison.definitions) > 1


def is_current(step: Step, definition: Definition) -> bool:
    """Is it of the step's own passage, or of none?"""
    return definition.is_standard or definition.passage == step.premises.passage


def is_convincing(step: Step, edit: Edit, repaired: SidePair, standing: ChainPosition) -> bool:
    """Is an edit that makes the step hold more likely a misprint than meant?"""
    definitions = list(repaired.definitions.values())
    if not definitions:
        return _convinces_alone(step, edit, repaired, standing)
    sources = {d.source for d in definitions if not d.is_thermal}
    stated = {d.source for d in definitions if d.stated_for is not None and not d.is_thermal}
    if len(stated) > 1 and any(map(is_differential, names_among(keys_in(edit.side)))):
        return False  # the differentials may be of different processes
    if repaired.is_rearranged and (standing.is_within_chain or len(sources) > 1):
        return False
    if any(map(is_special, definitions)) and not keys_in(step.right.value):
        return False  # among numbers, some edit always fits
    is_named = is_name(step.left.value)
    if is_named and _swaps_statistics(edit) and _is_restatement(repaired):
        return False
    if edit.slip is Slip.SYMBOL and is_named and replace(repaired, right=step.right.value).lone[1]:
        return False  # a new symbol on the right makes a more general formula
    if (
        len(sources) == 1
        and _is_restatement(repaired)
        and (is_named or not standing.is_within_chain)
    ):
        is_same_display = any(d.order == step.premises.order for d in definitions)
        return not (standing.is_right_sound or is_same_display or edit.slip is Slip.SYMBOL)
    return True


def _convinces_alone(step: Step, edit: Edit, repaired: SidePair, standing: ChainPosition) -> bool:
    """c₁c₂ = −c₂c₁ and f(x) = −f(x) are conditions, which an edit turns into nothing."""
    sides = step.left.value, step.right.value
    if not standing.is_within_chain:
        is_named = any(is_name(side) and not side.has(sp.Add) for side in sides)
        return not is_named and collected(edit.side) != collected(repaired.left)
    return not (edit.slip is Slip.SIGN and edit.old in sides and repaired.leaves_something_open)


def _is_restatement(comparison: SidePair) -> bool:
    """Does the step only repeat an earlier equation? Then a change may well be meant."""
    definitions = comparison.definitions.values()
    repeats = any(d.stated_for in comparison.sides for d in definitions)
    works = any(x.has(Partial, *RANGED) for x in (comparison.right, *(d.body for d in definitions)))
    return repeats and not works


def _swaps_statistics(edit: Edit) -> bool:
    """Is it the sign that tells fermions from bosons?"""
    is_within = edit.old.func is edit.new.func is not sp.Mul  # the sign of an exponent
    if edit.slip is not Slip.SIGN or edit.old.is_Add or is_within:
        return False
    sums = [x for x in edit.side.atoms(sp.Add) if len(x.args) == 2 and x.has(sp.exp)]
    return bool(sums) and (edit.old in (1, -1) or edit.old.has(sp.exp))


def is_plainly_wrong(step: Step, comparison: SidePair, standing: ChainPosition) -> bool:
    """Is it a calculation with nothing left open, so that no repair is needed as evidence?"""
    is_range_guessed = any(Ambiguity.RANGE in side.others for side in (step.left, step.right))
    if is_range_guessed or comparison.leaves_something_open or any(map(is_name, comparison.sides)):
        return False
    if not comparison.definitions:
        return standing.is_within_chain or comparison.left.has(*RANGED, Partial)
    return standing.is_within_chain and all(
        is_current(step, d) and d.is_explicit and not is_special(d)
        for d in comparison.definitions.values()
    )
