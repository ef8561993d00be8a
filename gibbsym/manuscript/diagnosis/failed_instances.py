"""A step that a hint calls derived, and that fails on an instance. That is evidence by itself."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from gibbsym.manuscript.diagnosis.advice import kind_hint, listed
from gibbsym.manuscript.diagnosis.counterexamples import accusation
from gibbsym.manuscript.diagnosis.evidence import symbol_edits
from gibbsym.manuscript.diagnosis.vetoes import is_current
from gibbsym.manuscript.instances.pair import ConcretePair
from gibbsym.manuscript.knowledge import edits
from gibbsym.manuscript.knowledge.definitions import UNITS, is_name, keys_in, subject
from gibbsym.manuscript.knowledge.edits import Edit, Slip
from gibbsym.manuscript.notation.chain import EQUAL, GREATER, LESS
from gibbsym.manuscript.notation.nodes import RootOfPremise, Unit
from gibbsym.manuscript.notation.reading_printer import name_math
from gibbsym.manuscript.notation.spelling import OMITTED, has_unknown, named_in
from gibbsym.manuscript.semantics.instance import NO_VALUE
from gibbsym.manuscript.tactics.approximation import Approach, Fit
from gibbsym.manuscript.tactics.instance_tests import as_equation
from gibbsym.manuscript.tactics.on_instances import TOO_LONG
from gibbsym.manuscript.tactics.step import Outcome, Step
from gibbsym.symbolic.core.budget import Budget, OverBudget

_BUDGET, _CUED_BUDGET = 300_000, 15_000
_MOST_LONE = 2  # names on one side alone. More are the sign of a missing premise, and of no slip.


def verdict_on_failure(step: Step, failure: Outcome, pair: ConcretePair) -> Outcome:
    """Accuse the step, unless the instance lacks something that the author has in mind."""
    pair = replace(pair, budget=Budget(_BUDGET))
    about = getattr(subject(pair.left), "name", "")
    if is_name(pair.left) and about in pair.lone[0] - set(failure.limit or ()):
        name = name_math(about)
        return Outcome(remarks=[f"no premise says what ${name}$ is"], hint=f"assume {name} = ...")
    edit = None
    with suppress(OverBudget, *NO_VALUE):
        edit = next(_repairs(step, failure, pair), None)
    pair = replace(pair, budget=Budget(_BUDGET))
    if (doubt := _doubt(step, failure, pair)) and (edit is None or has_unknown(pair.right)):
        return doubt
    point = Approach(pair, failure.limit).close_point() if failure.limit else None
    outcome = accusation(pair, edit, point)
    remarks = [remark for remark in failure.remarks if remark != TOO_LONG]
    outcome.uses, outcome.remarks = failure.uses, remarks + outcome.remarks
    return outcome


def slip_under_cues(step: Step, failure: Outcome) -> Outcome | None:
    """Accuse a result that follows from the displays before it, but for a sign or a factor.

    Cues are weaker than hints, so the repair must be of the plainest kind, and the premises fresh.
    """
    pair, stated = failure.failed, [d for d in failure.uses if d.statement >= 0]
    is_fresh = all(is_current(step, d) and not d.is_suspect for d in stated)
    if not (isinstance(pair, ConcretePair) and stated and is_fresh and keys_in(pair.right)):
        return None
    # The other branch of a root differs by a sign, and an unknown command may mean anything.
    if pair.has(RootOfPremise) or any(map(has_unknown, pair.expressions)):
        return None
    with suppress(OverBudget, *NO_VALUE):
        pair = replace(pair, budget=Budget(_CUED_BUDGET))
        for edit in _repairs(step, failure, pair, only=(Slip.SIGN, Slip.FACTOR)):
            pair = replace(pair, budget=Budget(_BUDGET))
            point = Approach(pair, failure.limit).close_point() if failure.limit else None
            outcome = accusation(pair, edit, point)
            return replace(outcome, uses=failure.uses, remarks=failure.remarks + outcome.remarks)
    return None


def _doubt(step: Step, failure: Outcome, pair: ConcretePair) -> Outcome | None:
    """Return why the failure may be ours, with a hint that would settle that."""
    point = pair.point(0)
    pair.agrees_at(point)
    if any(map(has_unknown, pair.expressions)):
        return Outcome(remarks=["it holds a command or a set that is not understood"])
    if any(x.name.startswith(OMITTED) for side in pair.expressions for x in named_in(side)):
        return Outcome(remarks=["the terms that the dots stand for are not known"])
    if any(definition.is_suspect for definition in failure.uses):
        return Outcome(remarks=["it rests on a suspect equation"])
    if TOO_LONG in failure.remarks:
        return Outcome(remarks=[TOO_LONG])
    if pair.setting.left_out:
        places = ", ".join(dict.fromkeys(d.source for d in pair.setting.left_out))
        return Outcome(remarks=[f"no instance was found that meets {places}"])
    if pair.has(Unit):
        return Outcome(remarks=["it has units, and the values of its constants are not known"])
    if point.record.guessed:
        guessed = sorted(point.record.guessed)
        remark = f"it fails for arbitrary ${listed(guessed)}$, whose kind no hint gives"
        return Outcome(remarks=[remark], hint=kind_hint(guessed))
    if point.record.is_formal:
        remark = "it is not known what an average, a sum or an integral in it runs over"
        return Outcome(remarks=[remark], hint=r"let \langle X \rangle = ... for any X")
    if len(lone := max(map(set.difference, pair.lone, [UNITS] * 2), key=len)) > _MOST_LONE:
        names = ", ".join(map(name_math, sorted(lone)))
        return Outcome(remarks=[f"no premise ties ${names}$ to the other side"])
    is_bound = step.relation in LESS + GREATER
    if is_bound and 0 in pair.sides and not (pair.setting.bounds or pair.setting.kinds()):
        return Outcome(remarks=["no hint gives the signs of its symbols"], hint="assume ... < 0")
    if step.is_approximate and not failure.limit and not is_bound:
        return Outcome(
            remarks=["it is approximate, and no hint names its limit"], hint=r"as ... \to 0"
        )
    return None


def _repairs(
    step: Step, failure: Outcome, pair: ConcretePair, only: tuple[Slip, ...] = tuple(Slip)
) -> Iterator[Edit]:
    """Yield the edits that make it hold. For an inequality, too many would."""
    if failure.limit:
        ways = [Approach(pair, failure.limit, seed, is_ordered=True) for seed in range(2)]
        candidates = itertools.chain(edits.value_edits(pair.right), edits.edits(pair.right))
        for edit in (edit for edit in candidates if edit.slip in only):
            if all(way.fit(edit.side) is Fit.ALL_TERMS for way in ways):
                yield edit
    elif step.relation in EQUAL and pair.sides == failure.sides:
        mirrored = replace(pair, left=pair.right, right=pair.left)
        point = pair.point(0)
        for oriented in (pair, mirrored)[: 2 - is_name(pair.left)]:
            other, own = map(oriented.matters, oriented.sides)
            values = (edit for edit in edits.value_edits(oriented.right) if edit.side.is_finite)
            plain = edits.edits(oriented.right)
            for edit in itertools.chain(values, plain, symbol_edits(oriented, own, other)):
                is_likely = edit.slip in only and oriented.agrees_at(point, edit.side)
                if is_likely and as_equation(replace(oriented, right=edit.side)).holds:
                    yield edit
