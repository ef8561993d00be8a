"""The judgement on a whole chain a = b = c, from those on its steps."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sympy as sp

from gibbsym.manuscript.against_model import against_model
from gibbsym.manuscript.diagnosis.advice import what_is_missing
from gibbsym.manuscript.diagnosis.evidence import look_for_error
from gibbsym.manuscript.diagnosis.failed_instances import slip_under_cues, verdict_on_failure
from gibbsym.manuscript.diagnosis.vetoes import ChainPosition
from gibbsym.manuscript.diagnosis.wrong_index import stray_variable
from gibbsym.manuscript.findings import FindingStatus
from gibbsym.manuscript.instances.pair import ConcretePair
from gibbsym.manuscript.knowledge.definitions import (
    Definition,
    Key,
    is_name,
    key_of,
    keys_in,
    subject,
)
from gibbsym.manuscript.knowledge.edits import Slip
from gibbsym.manuscript.knowledge.limits import Limit, limit_in
from gibbsym.manuscript.knowledge.premises import Premises
from gibbsym.manuscript.knowledge.rearranging import definitions_of
from gibbsym.manuscript.knowledge.solving import with_same_side
from gibbsym.manuscript.knowledge.symbol_table import SymbolTable
from gibbsym.manuscript.notation.chain import ABOUT, EQUAL, GREATER, LESS, Chain, Side
from gibbsym.manuscript.notation.nodes import Adjoint
from gibbsym.manuscript.notation.spelling import named_in
from gibbsym.manuscript.tactics.confirmation import confirm
from gibbsym.manuscript.tactics.inequalities import inequality
from gibbsym.manuscript.tactics.limit_search import in_a_limit
from gibbsym.manuscript.tactics.on_instances import Brief, on_instances
from gibbsym.manuscript.tactics.step import Outcome, Step, StepResult

_CHECKED = (*EQUAL, *ABOUT, r"\to")
_ON_INSTANCES = (*_CHECKED, *LESS, *GREATER, r"\propto")
_SETS_FOR_A_LIMIT = 8  # of premises, under which an equation is tried as an approximation


@dataclass
class Judgement:
    """The status of a chain, with the outcomes that bear on it."""

    status: FindingStatus
    outcomes: list[Outcome] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    sides: list[sp.Expr] = field(default_factory=list)  # in the readings that hold
    hint: str = ""
    sound: int = 0  # of a suspect chain, how many of its first sides the error cannot lie in


class Standpoint(NamedTuple):
    """All that a chain is judged with."""

    premises: Premises
    symbols: SymbolTable
    own_limit: Limit  # named in the statement, or just after it
    nearby_limit: Limit  # named in the text before it
    brief: Brief
    likely_premises: dict[str, set[str]]  # the names at each place that `from` might name

    def view(self, keys: list[Key]) -> object:
        """Return all that earlier judgements can change for one that looks up these quantities."""
        origins = [[x.origin for x in option.premises] for option in self.brief.alternatives]
        cued = [[(x.statement, x.is_suspect) for x in option] for option in origins]
        limits, names = (self.own_limit, self.nearby_limit), self.symbols.ingredients
        return self.premises.view(keys), names, cued, limits, self.likely_premises


class ChainJudge:
    """Judges one chain with what is in force where it stands."""

    def __init__(self, chain: Chain, standpoint: Standpoint) -> None:
        self.chain, self.standpoint = chain, standpoint
        self.premises, self.brief = standpoint.premises, standpoint.brief
        self.sides = chain.values
        self.steps: dict[int, Step] = {}  # each by the index of its right side
        self.outcomes: dict[int, Outcome] = {}
        #: For a side that agrees with an earlier one than its neighbour, or with the model.
        self.shortcuts: dict[int, Outcome] = {}
        self._doubts: dict[int, Outcome] = {}  # why its hints did not settle a step
        self._slips: dict[int, Outcome] = {}  # a repair under its cues, which is the last resort
        self.group = list(range(len(self.sides)))  # sides that are known to agree share a number

    def judge(self, may_accuse: bool) -> Judgement:
        """Confirm what can be confirmed, and look for errors in the rest."""
        if len(self.sides) == 2 and _is_one_name(*self.sides):
            return Judgement(
                FindingStatus.GIVEN, [], ["it says what a name depends on"], self.sides
            )
        if may_accuse and (stray := stray_variable(self.sides)):
            return Judgement(FindingStatus.SUSPECT, [stray], [], self.sides)
        for i in range(1, len(self.sides)):
            self._confirm(i)
        if len(self.sides) == 2 and self.outcomes[1].result is StepResult.UNKNOWN:
            self._compare_with_recent(may_accuse)
        for i in range(1, len(self.sides)) if not self.brief.is_derived else ():
            if self.outcomes[i].result is StepResult.UNKNOWN and not self._agree(i - 1, i):
                self._try_cues(i)
        if may_accuse and self.premises.model:
            self._compare_with_model()
        for i, step in self.steps.items():
            is_unsettled = self.outcomes[i].result in (StepResult.UNKNOWN, StepResult.LEADING_ORDER)
            if is_unsettled and not self._agree(i - 1, i):
                self._examine(i, step, may_accuse)
        return self._judgement()

    def _compare_with_recent(self, may_accuse: bool) -> None:
        """After a = b, the statement a = c says that b = c. After a = 0, so may 2a = 0."""
        if self.chain.relations[0] not in EQUAL:
            return
        left, right = self.sides
        for earlier, ours, origin in with_same_side(left, right, self.premises.recent):
            step = replace(self.steps[1], left=Side(earlier, {}), tried=[])
            step.right = self.chain.sides[ours]
            outcome = confirm(step)
            if outcome.result is StepResult.UNKNOWN and may_accuse and not origin.is_suspect:
                outcome = look_for_error(step, ChainPosition(False, True, False))
                edit = outcome.edit
                if not edit or edit.slip is Slip.SYMBOL or (edit.old == left and right == 0):
                    continue
            if outcome.holds or outcome.result is StepResult.WRONG:
                outcome.uses.append(origin)
                outcome.sides = None
                outcome.result = StepResult.INHERITED if origin.is_suspect else outcome.result
                self.outcomes[1] = outcome
                if outcome.holds:
                    self._join(0, 1)
                return

    def _compare_with_model(self) -> None:
        """The last side must agree with the model, even if it follows from earlier equations."""
        last = len(self.sides) - 1
        if not last or not all(relation in EQUAL + ABOUT for relation in self.chain.relations):
            return
        if any(outcome.result is StepResult.INHERITED for outcome in self.outcomes.values()):
            return
        outcome = against_model(self._step(0, last))
        if outcome and not (outcome.holds and self._agree(0, last)):
            self.shortcuts[0] = outcome
            if outcome.holds:
                self._join(0, last)

    def _agree(self, i: int, j: int) -> bool:
        return j < len(self.sides) and i >= 0 and self.group[i] == self.group[j]

    def _step(self, first: int, last: int) -> Step:
        relations = self.chain.relations[first:last]
        loosest = next((r for r in reversed(relations) if r not in EQUAL), "=")
        limit = dict(self.standpoint.own_limit)
        for note in (note for notes in self.chain.notes[:last] for note in notes):
            limit |= limit_in(note)
        if any(limit_in(note) for note in self.chain.notes[last - 1]) and loosest == "=":
            loosest = r"\approx"
        sides, known = self.chain.sides, (self.premises, self.standpoint.symbols)
        return Step(sides[first], sides[last], loosest, *known, limit, self.standpoint.nearby_limit)

    def _confirm(self, i: int) -> None:
        """Compare a side with the one before it or, failing that, with the first."""
        relation = self.chain.relations[i - 1]
        if self.brief.is_derived and self._follows_hints(i):
            return
        if relation not in _CHECKED:
            self.outcomes[i] = inequality(self.sides[i - 1], self.sides[i], relation)
            if self.outcomes[i].holds:
                self._join(i - 1, i)
            return
        outer = self.premises.local  # what stands over the sign holds for this step alone
        template = Definition("", (), sp.S.Zero, "", self.premises.order, self.premises.passage)
        noted = [d for note in self.chain.notes[i - 1] for d in definitions_of(note, template)]
        self.premises.local = outer + noted
        self.steps[i] = self._step(i - 1, i)
        self.outcomes[i] = confirm(self.steps[i])
        partner = i - 1
        if not self.outcomes[i].holds and self.outcomes[i].result is not StepResult.INHERITED:
            partner = self._find_shortcut(i)
        self.premises.local = outer
        found = self.shortcuts.get(i, self.outcomes[i])
        if found.holds and found.sides:
            self.sides[partner], self.sides[i] = found.sides
            self._join(partner, i)

    def _on_instances(self, i: int) -> Outcome:
        step = self._step(i - 1, i)
        if step.left.problem or step.right.problem or step.relation not in _ON_INSTANCES:
            return Outcome()
        outcome = on_instances(step, self.brief)
        if outcome.holds and outcome.sides:
            self.sides[i - 1], self.sides[i] = outcome.sides
            self._join(i - 1, i)
        return outcome

    def _follows_hints(self, i: int) -> bool:
        """Test a step under the premises that its hints name. Return whether that settles it."""
        outcome, step = self._on_instances(i), self._step(i - 1, i)
        is_named = i == len(self.sides) - 1 > 1 and self._is_definition(i)
        if isinstance(outcome.failed, ConcretePair) and not (is_named or step.right.figure):
            outcome = verdict_on_failure(step, outcome, outcome.failed)
        is_settled = outcome.result not in (StepResult.UNKNOWN, StepResult.CONFLICT)
        self.outcomes[i] = outcome
        if not is_settled:
            self._doubts[i] = outcome
        return is_settled or outcome.is_mixed

    def _try_cues(self, i: int) -> None:
        """Cues are weaker than hints, so a failure under them counts only if there is a repair."""
        is_bound = self.chain.relations[i - 1] not in _CHECKED
        if is_bound and not self.brief.has_hints:  # most inequalities are conditions
            return
        if len(self.sides) == 2 and _may_state_a_kind(*self.sides):
            return
        outcome = self._on_instances(i)
        if outcome.holds:
            self.outcomes[i] = outcome
        elif i in self.steps and outcome.failed:
            if self.brief.is_result and (slip := slip_under_cues(self.steps[i], outcome)):
                self._slips[i] = slip
            self.steps[i].tried += [] if outcome.limit else [outcome.failed]

    def _find_shortcut(self, i: int) -> int:
        """Return an earlier side with which this one agrees, or else its neighbour."""
        is_equated = all(relation in _CHECKED for relation in self.chain.relations[:i])
        for earlier in dict.fromkeys([i - 2, 0] if i > 1 and is_equated else []):
            outcome = confirm(self._step(earlier, i))
            if outcome.holds and not (self._agree(earlier, i - 1) and self._contradicts(i)):
                self.shortcuts[i] = outcome
                return earlier
        return i - 1

    def _contradicts(self, i: int) -> bool:
        """Two premises may each confirm a side, although the sides are plainly unequal."""
        position = ChainPosition(True, True, False)
        return look_for_error(self.steps[i], position).result is StepResult.WRONG

    def _join(self, i: int, j: int) -> None:
        self.group = [self.group[i] if g == self.group[j] else g for g in self.group]

    def _examine(self, i: int, step: Step, may_accuse: bool) -> None:
        is_defined = self.chain.relations[i - 1] == r"\equiv" and self._is_definition(i)
        is_rounded = step.right.figure and self.outcomes[i].result is StepResult.LEADING_ORDER
        if may_accuse and not is_defined and not is_rounded:
            is_left_sound = self.group.count(self.group[i - 1]) > 1
            is_right_sound = self._agree(i, i + 1) or i in self.shortcuts
            found = look_for_error(
                step, ChainPosition(len(self.sides) > 2, is_left_sound, is_right_sound)
            )
            if found.result is StepResult.WRONG or self.outcomes[i].result is StepResult.UNKNOWN:
                self.outcomes[i] = found
        if self.outcomes[i].result is not StepResult.LEADING_ORDER and not self.outcomes[i].repair:
            self._try_leading_order(i, step)
        is_open = self.outcomes[i].result in (StepResult.UNKNOWN, StepResult.CONFLICT)
        if may_accuse and is_open and not self._agree(i, i + 1):
            self.outcomes[i] = self._slips.get(i, self.outcomes[i])

    def _try_leading_order(self, i: int, step: Step) -> None:
        """An equation may leave out small terms without saying so, as Stirling's formula does."""
        if step.is_approximate:
            return
        if "N" not in step.nearby_limit and any(c.has(sp.factorial) for c in step.tried):
            step.nearby_limit = step.nearby_limit | {"N": sp.oo}
        found = in_a_limit(step, step.tried[:_SETS_FOR_A_LIMIT])
        if found.result is StepResult.SUPPORTED:
            found.result = StepResult.LEADING_ORDER
            found.remarks = [f"it is written with =, and holds only {found.remarks[0]}"]
            self.outcomes[i] = found

    def _is_definition(self, i: int) -> bool:
        """Does the step only give a name: the first side, or a new one at the end?"""
        if self.chain.relations[i - 1] not in _CHECKED:
            return False
        if i == 1 and is_name(self.sides[0]):
            return True
        key = key_of(self.sides[i])
        is_new = self.chain.relations[i - 1] == r"\equiv" or not self.premises.has_seen(key)
        return i == len(self.sides) - 1 and isinstance(key, str) and is_new

    def _judgement(self) -> Judgement:
        outcomes = [*self.outcomes.values(), *self.shortcuts.values()]
        results = {outcome.result for outcome in outcomes}
        if wrong := [outcome for outcome in outcomes if outcome.result is StepResult.WRONG]:
            clearest = max(wrong, key=lambda outcome: bool(outcome.repair))
            return Judgement(FindingStatus.SUSPECT, [clearest], [], self.sides, sound=self._sound())
        useful = [
            o
            for o in outcomes
            if o.holds or o.result in (StepResult.LEADING_ORDER, StepResult.INHERITED)
        ]
        failed = [i for i in range(1, len(self.sides)) if not self._agree(i - 1, i)]
        # A name is no less a name because a suspect equation has been written for it before.
        untold = (StepResult.UNKNOWN, StepResult.INHERITED)
        names = [i for i in failed if self._is_definition(i) and self.outcomes[i].result in untold]
        remarks = []
        if len(failed) == len(names) and any(outcome.holds for outcome in outcomes):
            is_numerical = StepResult.SUPPORTED in results
            status = FindingStatus.SUPPORTED if is_numerical else FindingStatus.PROVED
            remarks = [f"side {1 if i == 1 else i + 1} is taken as a definition" for i in names]
        elif any(outcome.result is not StepResult.INHERITED for outcome in useful):
            status = FindingStatus.PARTLY
            unknown = [i for i in failed if i not in names and self.outcomes[i] not in useful]
            remarks = [f"step {i} is not confirmed" for i in unknown]
        elif useful:
            status, remarks = FindingStatus.OPEN, ["it follows from a suspect equation"]
        else:
            is_claim = self.brief.is_derived or self.chain.relations[:1] in (["="], [r"\approx"])
            is_given = self._is_given(names) and not (is_claim and self.brief.is_result)
            status = FindingStatus.GIVEN if is_given else FindingStatus.OPEN
        hint, unsettled = "", [i for i in failed if self.outcomes[i] not in useful]
        if status in (FindingStatus.OPEN, FindingStatus.PARTLY) and unsettled:
            reason, hint = self._missing(
                next((i for i in unsettled if i not in names), unsettled[0])
            )
            remarks.append(reason)
        elif status is FindingStatus.OPEN and not remarks:
            remarks = ["it is a formula with no relation"]
        return Judgement(status, useful, remarks, self.sides, hint)

    def _sound(self) -> int:
        """Count the sides before the first faulty step, if the last two of them agree."""
        faulty = (StepResult.WRONG, StepResult.INHERITED)
        first = next((i for i, outcome in self.outcomes.items() if outcome.result in faulty), 0)
        return first if self._agree(first - 2, first - 1) else 0

    def _missing(self, i: int) -> tuple[str, str]:
        """Return why a step is not confirmed, and a hint that may help."""
        if i in self._doubts and self._doubts[i].remarks:
            return self._doubts[i].remarks[-1], self._doubts[i].hint
        step = self.steps.get(i) or self._step(i - 1, i)
        return what_is_missing(step, self.standpoint.likely_premises)

    def _is_given(self, names: list[int]) -> bool:
        """Does it define a name that this passage has not, or state a condition?"""
        relations = self.chain.relations
        if not relations or (len(relations) > 1 and any(r in EQUAL for r in relations)):
            return bool(relations) and len(names) == len(relations)
        if relations[0] not in _CHECKED or relations[0] == r"\equiv" or not keys_in(self.sides[1]):
            return True
        about = subject(self.sides[0])
        is_new = about is None or not self.premises.is_defined_here(key_of(about))
        return bool(names) and is_new and relations[0] in EQUAL


def _is_one_name(left: sp.Expr, right: sp.Expr) -> bool:
    """Are the sides one name, with and without its arguments, as in P = P(ρ, s)?"""
    is_general = isinstance(key_of(left), str) and key_of(left) == key_of(right)
    return is_general and (left.is_Symbol or right.is_Symbol)


def _may_state_a_kind(left: sp.Expr, right: sp.Expr) -> bool:
    """A = A†, tr ρ = 1 and Σp = 1 say what a kind means, so the kind cannot confirm them."""
    names = {x.name for x in named_in(sp.Tuple(left, right)) if x.args or not x.is_commutative}
    return len(names) == 1 and (right == 1 or left == Adjoint(right) or right == Adjoint(left))
