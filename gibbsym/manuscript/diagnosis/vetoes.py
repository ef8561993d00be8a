"""When a mismatch is no evidence. Each veto here keeps one kind of false alarm away."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import (
    BETA,
    TEMPERATURE,
    THERMAL,
    UNITS,
    Definition,
    is_name,
    key_of,
    keys_in,
    names_among,
    subject,
)
from gibbsym.manuscript.knowledge.edits import WIDER, Edit, Slip, collected
from gibbsym.manuscript.knowledge.premises import is_special
from gibbsym.manuscript.notation.chain import Ambiguity
from gibbsym.manuscript.notation.nodes import RANGED, Partial, Tends, Total
from gibbsym.manuscript.notation.spelling import has_unknown, is_differential
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.tactics.step import Step

_JUST_BEFORE, _RIGHT_BEFORE = 6, 2  # displays


class ChainPosition(NamedTuple):
    """Where a step stands in its chain."""

    is_within_chain: bool  # the chain has more than two sides
    is_left_sound: bool  # the left side was confirmed by the step before
    is_right_sound: bool  # the right side is confirmed by the step after


def is_current(step: Step, definition: Definition) -> bool:
    """Is it of the step's own passage, or of none?"""
    return definition.is_standard or definition.passage == step.premises.passage


# Vetoes on the premises of an accusation


def not_understood(step: Step, comparison: SidePair) -> bool:
    """An unknown command may mean anything."""
    return any(map(has_unknown, comparison.expressions))


def doubtful_premise(step: Step, comparison: SidePair) -> bool:
    """What is suspect accuses nothing, and what is approximate accuses no exact equation."""
    definitions = comparison.definitions.values()
    return any(d.is_suspect or (d.is_approximate and not step.is_approximate) for d in definitions)


def unstated_convention(step: Step, comparison: SidePair) -> bool:
    """Of the standard relations, only β = 1/kT and the like are beyond doubt."""
    definitions = comparison.definitions.values()
    usual = (d for d in definitions if d.is_standard and not (d.is_model or d.is_convention))
    return any({d.key, *keys_in(d.body)} - THERMAL - UNITS for d in usual)


def names_a_regime(step: Step, comparison: SidePair) -> bool:
    """T → 0 and β → ∞ name a regime, and claim nothing."""
    return step.relation == r"\to" and key_of(step.left.value) in (BETA, TEMPERATURE)


def stale_premise(step: Step, comparison: SidePair) -> bool:
    """An equation of another passage may be about another system."""
    stated = (d for d in comparison.definitions.values() if not d.is_standard)
    return not all(_is_fresh(step, comparison, definition) for definition in stated)


def _is_fresh(step: Step, comparison: SidePair, definition: Definition) -> bool:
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


PREMISE_VETOES: tuple[Callable[[Step, SidePair], bool], ...] = (
    not_understood,
    doubtful_premise,
    unstated_convention,
    names_a_regime,
    stale_premise,
)


def may_accuse(step: Step, comparison: SidePair) -> bool:
    """Premises that are doubtful, old or merely usual may confirm a step, but not accuse it."""
    return not any(veto(step, comparison) for veto in PREMISE_VETOES)


# Vetoes on a repair


class Repair(NamedTuple):
    """An edit that makes a step hold."""

    step: Step
    edit: Edit
    repaired: SidePair  # with the premises that it needs
    position: ChainPosition

    @property
    def premises(self) -> list[Definition]:
        """What the repaired step rests on."""
        return list(self.repaired.definitions.values())

    @property
    def printed(self) -> sp.Expr:
        """The side that was edited, as it is printed."""
        left, right = self.step.left.value, self.step.right.value
        return left if self.repaired.left == right else right

    @property
    def sources(self) -> set[str]:
        """The equations that it rests on, apart from β = 1/kT."""
        return {d.source for d in self.premises if not d.is_thermal}

    @property
    def is_of_a_name(self) -> bool:
        """Is the step written as "name = formula"?"""
        return is_name(self.step.left.value)

    @property
    def is_restatement(self) -> bool:
        """Does the repaired step only repeat an earlier equation, with nothing to work out?"""
        repeats = any(d.stated_for in self.repaired.sides for d in self.premises)
        bodies = self.repaired.right, *(d.body for d in self.premises)
        return repeats and not any(body.has(Partial, *RANGED) for body in bodies)


def condition_made_trivial(repair: Repair) -> bool:
    """c₁c₂ = −c₂c₁ and f(x) = −f(x) are conditions, which an edit turns into nothing."""
    if repair.premises:
        return False
    step, edit, repaired, position = repair
    sides = step.left.value, step.right.value
    if position.is_within_chain:
        return edit.slip is Slip.SIGN and edit.old in sides and repaired.leaves_something_open
    is_named = any(is_name(side) and not side.has(sp.Add) for side in sides)
    return is_named or collected(edit.side) == collected(repaired.left)


def different_processes(repair: Repair) -> bool:
    """The differentials of two equations may be those of different processes."""
    stated = {d.source for d in repair.premises if d.stated_for is not None and not d.is_thermal}
    return len(stated) > 1 and any(map(is_differential, names_among(keys_in(repair.edit.side))))


def long_way_round(repair: Repair) -> bool:
    """A rearranged premise convinces only if it is the one premise of a single equation."""
    is_long = repair.position.is_within_chain or len(repair.sources) > 1
    return repair.repaired.is_rearranged and is_long


def among_numbers(repair: Repair) -> bool:
    """With special values put in, some edit of a number always fits."""
    return any(map(is_special, repair.premises)) and not keys_in(repair.step.right.value)


def other_statistics(repair: Repair) -> bool:
    """The sign beside an exponential tells fermions from bosons."""
    edit = repair.edit
    is_in_exponent = edit.old.func is edit.new.func is not sp.Mul
    if edit.slip is not Slip.SIGN or edit.old.is_Add or is_in_exponent:
        return False
    has_sum = any(len(x.args) == 2 and x.has(sp.exp) for x in edit.side.atoms(sp.Add))
    is_swap = has_sum and (edit.old in (1, -1) or edit.old.has(sp.exp))
    return is_swap and repair.is_of_a_name and repair.is_restatement


def generalisation(repair: Repair) -> bool:
    """A new symbol on the right makes a more general formula."""
    as_printed = replace(repair.repaired, right=repair.step.right.value)
    slip, is_alone = repair.edit.slip, not repair.position.is_within_chain
    is_symbol = slip is Slip.SYMBOL or (slip is Slip.LOST_FACTOR and is_alone)
    return is_symbol and repair.is_of_a_name and bool(repair.premises and as_printed.lone[1])


def deliberate_variant(repair: Repair) -> bool:
    """An equation that is restated with a change may mean it.

    It does if it has another symbol, stands in the same display, or is borne out by the next step.
    """
    is_whole = repair.is_of_a_name or not repair.position.is_within_chain
    if not (len(repair.sources) == 1 and repair.is_restatement and is_whole):
        return False
    is_beside = any(d.order == repair.step.premises.order for d in repair.premises)
    return repair.position.is_right_sound or is_beside or repair.edit.slip is Slip.SYMBOL


def fits_by_chance(repair: Repair) -> bool:
    """A wider edit counts only in a calculation, or in a step from the displays just before.

    It must change a formula, and not into a copy of the other side or of a premise.
    """
    step, edit, repaired, position = repair
    if edit.slip not in WIDER:
        return False
    stated = [d for d in repair.premises if not d.is_thermal]
    ages = (step.premises.order - d.order if is_current(step, d) else math.inf for d in stated)
    is_copy = repair.is_restatement or collected(edit.side) == collected(repaired.left)
    is_worked_out = any(side.has(Partial, Total, *RANGED) for side in repaired.sides)
    is_step = bool(stated) or position.is_within_chain or is_worked_out
    is_formula = keys_in(edit.side) and keys_in(repair.printed) and not repair.printed.is_Symbol
    return is_copy or max(ages, default=0) > _RIGHT_BEFORE or not (is_step and is_formula)


def too_little_to_match(repair: Repair) -> bool:
    """Some wider edit turns almost any formula into a number, or into the value of one name."""
    other, slip = repair.repaired.left, repair.edit.slip
    is_named = any(is_name(side) for side in (other, repair.printed)) and slip is not Slip.EXCHANGE
    return slip in WIDER and (is_named or not keys_in(other))


def letter_in_use(repair: Repair) -> bool:
    """A wrong letter is mostly one that the rest of the step does not have."""
    old = repair.edit.old
    if repair.edit.slip is not Slip.LETTER or isinstance(old, Partial):
        return False
    wrong = old.atoms(sp.Symbol) - repair.edit.new.atoms(sp.Symbol)
    return not wrong or not wrong.isdisjoint(repair.repaired.left.atoms(sp.Symbol))


REPAIR_VETOES: tuple[Callable[[Repair], bool], ...] = (
    condition_made_trivial,
    different_processes,
    long_way_round,
    among_numbers,
    other_statistics,
    generalisation,
    deliberate_variant,
    fits_by_chance,
    too_little_to_match,
    letter_in_use,
)


def is_convincing(repair: Repair) -> bool:
    """Is an edit that makes the step hold more likely a misprint than meant?"""
    return not any(veto(repair) for veto in REPAIR_VETOES)


def is_plainly_wrong(step: Step, comparison: SidePair, position: ChainPosition) -> bool:
    """Is it a calculation with nothing left open, so that no repair is needed as evidence?"""
    is_range_guessed = any(Ambiguity.RANGE in side.others for side in (step.left, step.right))
    if is_range_guessed or comparison.leaves_something_open or any(map(is_name, comparison.sides)):
        return False
    if not comparison.definitions:
        return position.is_within_chain or comparison.left.has(*RANGED, Partial)
    return position.is_within_chain and all(
        is_current(step, d) and d.is_explicit and not is_special(d)
        for d in comparison.definitions.values()
    )


def is_miscalculated(step: Step, comparison: SidePair) -> bool:
    """Is the left side an integral, a sum or a limit of known terms, with another value?"""
    is_range_guessed = any(Ambiguity.RANGE in side.others for side in (step.left, step.right))
    if is_range_guessed or any(comparison.lone) or comparison.leaves_something_open:
        return False
    premises = comparison.definitions.values()
    are_firm = all(is_current(step, d) and d.is_explicit and not is_special(d) for d in premises)
    is_closed = not comparison.right.has(*RANGED, Tends) and bool(keys_in(comparison.right))
    return (
        are_firm
        and is_closed
        and comparison.left.has(*RANGED, Tends)
        and not is_name(comparison.right)
    )
