"""Testing a step on concrete instances of its premises. That can support it, but proves nothing."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.instances.imposing import Imposer
from gibbsym.manuscript.instances.pair import ConcretePair, pair_in
from gibbsym.manuscript.knowledge.assumptions import Assumptions, Premise
from gibbsym.manuscript.knowledge.definitions import (
    THERMAL,
    Definition,
    Key,
    key_of,
    keys_in,
    names_among,
    subject,
    undefined_in,
)
from gibbsym.manuscript.notation.chain import EQUAL, GREATER, LESS, Chain, Side
from gibbsym.manuscript.notation.nodes import At, Mean, Partial
from gibbsym.manuscript.tactics import instance_tests
from gibbsym.manuscript.tactics.confirmation import readings
from gibbsym.manuscript.tactics.step import Outcome, Step, StepResult
from gibbsym.symbolic.core.budget import Budget, OverBudget

#: Steps for a statement with hints, for one that the text calls a result, and for any other.
_HINTED_BUDGET, _RESULT_BUDGET, _CUED_BUDGET = 600_000, 45_000, 12_000
_CUED_ROOT = 2_000  # for a premise that must be solved numerically, as few useful cues must
_AFTER_A_FAILURE = 80_000  # for the attempts with further definitions, which seldom succeed
TOO_LONG = "its instances take too long to work out"
_MAX_ROUNDS = 4  # of definitions that lead to further ones


@dataclass
class Brief:
    """What a statement is to be tested under."""

    #: Each is tried in turn. There is only one if hints name the premises.
    alternatives: list[Assumptions]
    #: Gives the latest definition of a quantity that those leave free.
    latest: Callable[[Key], list[Definition]]
    is_derived: bool  # a hint says so, and then a failure is evidence
    is_result: bool  # a hint says so, or the text does with a word such as "thus"
    has_hints: bool
    stated: list[Premise]  # what hints give or name, for the other tactics to use as well


def on_instances(step: Step, brief: Brief) -> Outcome:
    """Return the first outcome that holds. Of those that fail, return the one that fits best."""
    failures, steps = [], _RESULT_BUDGET if brief.is_result else _CUED_BUDGET
    steps = _HINTED_BUDGET if brief.has_hints else steps
    budget = Budget(steps)
    try:
        for left, right, remark in itertools.islice(readings(step), None if brief.has_hints else 1):
            # The alternatives take turns, so that none uses up the budget on far-fetched attempts.
            each = [_attempts(step, left, right, x, brief, budget) for x in brief.alternatives]
            for outcome in filter(None, itertools.chain.from_iterable(zip(*each, strict=True))):
                outcome.sides = left, right
                if outcome.holds or outcome.result is StepResult.INHERITED:
                    outcome.remarks += [remark] * bool(remark)
                    return outcome
                failures += [] if remark else [outcome]
                budget.left = min(budget.left, steps, _AFTER_A_FAILURE if outcome.failed else steps)
    except OverBudget:
        best = min(failures, key=_misfit, default=Outcome())
        # While a name on one side alone has a definition, that might still have confirmed it.
        if not best.failed or any(brief.latest(x) for names in best.failed.lone for x in names):
            return replace(best, remarks=[TOO_LONG])
    return min(failures, key=_misfit, default=Outcome())


def _misfit(outcome: Outcome) -> tuple[bool, bool, int, bool]:
    lone = sum(map(len, outcome.failed.lone)) if outcome.failed else 0
    is_partial = outcome.result is StepResult.LEADING_ORDER
    return not is_partial, outcome.failed is None, lone, not outcome.limit


def _attempts(
    step: Step,
    left: sp.Expr,
    right: sp.Expr,
    assumptions: Assumptions,
    brief: Brief,
    budget: Budget,
) -> Iterator[Outcome | None]:
    """Test under the assumptions alone, and then with more and more of the latest definitions.

    An attempt that is not worth making yields None.
    """
    count, imposed = -1, {x.origin.statement for x in assumptions.premises} - {-1}
    for wanted in (_nothing, _on_one_side, _all_free):
        imposer = Imposer(assumptions, [left, right], budget)
        imposer.steps_for_a_root = _HINTED_BUDGET if brief.has_hints else _CUED_ROOT
        for _ in range(_MAX_ROUNDS):
            keys = (x for x in wanted(imposer) if isinstance(x, str | Mean | AppliedUndef))
            found = (d for key in keys for d in brief.latest(key)[:1] if d.statement not in imposed)
            added = [d for d in found if not d.is_suspect and imposer.define(d)]
            imposer.complete()
            if not added:
                break
        if wanted is not _nothing:
            _relate_beta_and_temperature(imposer, brief)
        is_repeated = count == (count := len(imposer.setting.definitions))
        if is_repeated or (not brief.has_hints and _is_hopeless(imposer)):
            yield None
        elif _is_solved_for(imposer, left, right):
            yield _as_solution(imposer, assumptions, left, right)
        else:
            yield _tested(step, imposer)


def _nothing(imposer: Imposer) -> list[Key]:
    return []


def _all_free(imposer: Imposer) -> list[Key]:
    sides = [*imposer.sides, *(x for equation in imposer.pending for x in equation[:2])]
    return [
        x for x in undefined_in(sp.Tuple(*sides), imposer.setting.definitions) if x not in THERMAL
    ]


def _on_one_side(imposer: Imposer) -> list[Key]:
    left, right = (undefined_in(side, imposer.setting.definitions) for side in imposer.sides)
    constrained = {key for x in imposer.pending for key in keys_in(sp.Tuple(x.left, x.right))}
    return [x for x in _all_free(imposer) if (x in left) + (x in right) + (x in constrained) == 1]


def _relate_beta_and_temperature(imposer: Imposer, brief: Brief) -> None:
    """If both are free, β = 1/kT. A k that stands nowhere else is 1."""
    everything = sp.Tuple(*imposer.setting.expressions)
    free = undefined_in(everything, imposer.setting.definitions)
    for thermal in [d for x in sorted(THERMAL) for d in brief.latest(x) if d.is_thermal][:1]:
        if free.keys() >= THERMAL and imposer.define(thermal):
            for key in set(keys_in(thermal.body)) - THERMAL - free.keys():
                value = next((sp.Symbol(k) for k in ("k_{B}", "k_{b}", "k") if k in free), sp.S.One)
                imposer.define(replace(thermal, key=key, body=value))


def _is_hopeless(imposer: Imposer) -> bool:
    """Is there a name on one side alone that neither a premise nor a kind says anything of?"""
    setting = imposer.setting
    lone = [x for x in _on_one_side(imposer) if isinstance(x, str) and x not in THERMAL]
    lone = [name for name in lone if name not in imposer.variables]
    right = undefined_in(imposer.sides[1], setting.definitions)
    is_subject = key_of(imposer.sides[0]) in lone
    return is_subject or any(x in right and not setting.declaration(x).kind for x in lone)


def _tested(step: Step, imposer: Imposer) -> Outcome:
    limit = imposer.limit()
    setting = imposer.finished()
    left, right = imposer.sides
    _keep_dependences(step, imposer)
    pair = pair_in(setting, left, right, imposer.budget)
    if step.relation in LESS + GREATER:
        outcome = instance_tests.as_inequality(pair, step.relation in LESS)
    elif limit and step.relation not in EQUAL:
        outcome = instance_tests.as_limit(pair, limit, imposer.assumptions.limits)
    else:
        outcome = instance_tests.as_equation(pair, is_proportional=step.relation == r"\propto")
        if limit and not outcome.holds:  # the limit may be for another step of the chain
            outcome = instance_tests.as_limit(pair, limit, imposer.assumptions.limits)
    return _resting_on(outcome, pair)


def _keep_dependences(step: Step, imposer: Imposer) -> None:
    """Where the text has written T(r), T varies under d/dr, unless a premise or a kind fixes it."""
    setting = imposer.setting
    fixed = {*setting.definitions, *setting.flows}
    fixed |= {key for x in imposer.pending for key in keys_in(sp.Tuple(x.left, x.right))}
    for derivative in sorted(sp.Tuple(*imposer.sides).atoms(Partial), key=str):
        body, x, held = derivative.args
        for name in names_among(keys_in(body)) if x.is_Symbol and not held else ():
            known = setting.symbols[name]
            is_free = not (name in fixed or known.kind or known.arguments)
            if is_free and step.symbols.has_argument(name, x.name):
                known.arguments = (x,)


def _resting_on(outcome: Outcome, pair: ConcretePair) -> Outcome:
    outcome.uses = list(pair.setting.uses)
    if outcome.holds and any(definition.is_suspect for definition in outcome.uses):
        outcome.result = StepResult.INHERITED
    return outcome


# Differential equations


def _sought(left: sp.Expr) -> Key | None:
    """Return f for the left side f or ln f."""
    about = subject(left)
    return None if about is None else key_of(about)


def _is_solved_for(imposer: Imposer, left: sp.Expr, right: sp.Expr) -> bool:
    """Does the step give a formula for a function of which a premise is a differential equation?"""
    name = _sought(left)
    slopes = (x for equation in imposer.pending for x in sp.Tuple(*equation[:2]).atoms(Partial))
    is_free = isinstance(name, str) and name not in imposer.setting.definitions
    is_formula = not right.has(Partial) and name not in keys_in(right)
    shown = keys_in(sp.Tuple(left, right))
    return (
        is_free
        and is_formula
        and any(name in keys_in(x.body) and key_of(x.args[1]) in shown for x in slopes)
    )


def _as_solution(
    first: Imposer, assumptions: Assumptions, left: sp.Expr, right: sp.Expr
) -> Outcome:
    """Put the formula into the equation and its conditions. With enough of those, it is unique."""
    blank = Definition("", (), sp.S.Zero, "")
    claim = Premise(Chain([Side(left, {}), Side(right, {})], ["="], [[]]), blank)
    imposer = Imposer(
        replace(assumptions, premises=[claim, *assumptions.premises]), [left, right], first.budget
    )
    for definition in first.setting.definitions.values():
        imposer.define(definition)
    own = [x for x in imposer.pending if _sought(left) in keys_in(sp.Tuple(x.left, x.right))]
    imposer.pending = [equation for equation in imposer.pending if equation not in own]
    setting = imposer.finished()
    for equation in own:
        pair = pair_in(setting, equation.left, equation.right, first.budget)
        outcome = instance_tests.as_equation(pair, must_matter=False)
        if not outcome.holds:
            outcome.remarks.insert(0, f"it does not solve {equation.premise.origin.source}")
            return _resting_on(outcome, pair)
    conditions = [x for x in own if x.left.has(At) or not sp.Tuple(*x[:2]).has(Partial)]
    known = {key for x in assumptions.premises for side in x.chain.values for key in keys_in(side)}
    constants = [x for x in keys_in(right) if isinstance(x, str) and x not in known]
    order = max(_order(side) for equation in own for side in equation[:2])
    if len(conditions) + len(constants) < order:
        remark = "it is one solution, but the premises have too few initial conditions to fix it"
        return _resting_on(Outcome(StepResult.LEADING_ORDER, remarks=[remark]), pair)
    return _resting_on(Outcome(StepResult.SUPPORTED, remarks=["it solves the equation"]), pair)


def _order(expr: sp.Basic) -> int:
    return isinstance(expr, Partial) + max(map(_order, expr.args), default=0)
