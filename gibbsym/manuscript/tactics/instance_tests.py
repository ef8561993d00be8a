"""What it takes for an equation, a limit or an inequality to pass on concrete instances."""

import itertools
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from flint import acb_mat

from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.instances.pair import ConcretePair
from gibbsym.manuscript.instances.setting import SIZES, Draw
from gibbsym.manuscript.knowledge.assumptions import Tending
from gibbsym.manuscript.knowledge.definitions import key_of, names_among, undefined_in
from gibbsym.manuscript.knowledge.limits import Limit
from gibbsym.manuscript.notation.nodes import Partial, Remainder, RootOfPremise
from gibbsym.manuscript.notation.reading_printer import reading
from gibbsym.manuscript.semantics.ball_matrices import eigensystem, total
from gibbsym.manuscript.semantics.instance import NO_VALUE
from gibbsym.manuscript.semantics.proofs import prove
from gibbsym.manuscript.tactics.approximation import Approach, Fit
from gibbsym.manuscript.tactics.step import Outcome, StepResult
from gibbsym.manuscript.tactics.untested_terms import remarks_on_terms
from gibbsym.symbolic.proof.verdict import Status

_ON_INSTANCES = "on random instances"
_FACTOR = sp.Symbol("the factor of proportion")
_MOVED = 0.8125  # what each variable is multiplied by, once a constant is fitted
_SPREADS = (1, 3, 8, 30, 99)  # of the draws from which the search for a violation starts
_STARTS, _IMPROVEMENTS = 24, 60
_OTHER_STARTS = (0.125, 8)
_ONCE_PROMISING = 200_000  # steps of the budget
_CLEARLY = 1e-6


def _no_instance(pair: ConcretePair) -> Outcome:
    try:
        pair.is_admissible(pair.point(0))
    except NO_VALUE as error:
        return Outcome(remarks=[f"it has no value in an instance, since {error}"])
    return Outcome(remarks=["no instance was found that meets the premises and gives real sides"])


def _failure(pair: ConcretePair, draws: list[Draw]) -> Outcome:
    return Outcome(StepResult.CONFLICT, failed=replace(pair, draws=tuple(draws)))


def as_equation(
    pair: ConcretePair, is_proportional: bool = False, must_matter: bool = True
) -> Outcome:
    """It must hold in an instance of each size, and each of its terms must matter."""
    kinds = ((x, pair.symbols[x.name].kind) for x in pair.right.free_symbols)
    # One that the left side depends on too is a parameter, and must not be fitted.
    constants = [x for x, kind in kinds if kind is NameKind.CONSTANT and x.name in pair.lone[1]]
    if is_proportional:
        return _up_to(replace(pair, right=_FACTOR * pair.right), _FACTOR)
    if len(constants) == 1:
        return _up_to(pair, constants[0])
    passed: list[Draw] = []
    failed: list[Draw] = []
    for draw, point in itertools.islice(pair.admissible_draws(), len(SIZES)):
        agrees = pair.agrees_at(point)
        (passed if agrees else failed).extend([draw] * (agrees is not None))
        if passed == [draw] and not failed:  # few attempts get this far, so these may cost more
            pair.budget.left = max(pair.budget.left, _ONCE_PROMISING)
        if len(failed) > 1 and not passed:
            break
    if passed and pair.has(RootOfPremise):
        failed += _with_other_roots(pair, passed[:2])
    # A root, a modulus or a radical may have another branch for other values.
    has_branches = pair.has(RootOfPremise, sp.Abs) or any(
        not x.exp.is_Integer
        for expr in pair.expressions
        for x in expr.atoms(sp.Pow)
        if x.exp.is_Number
    )
    if failed and passed and has_branches:
        return Outcome(
            remarks=["it holds for some values or solutions of the premises, and not for all"],
            is_mixed=True,
        )
    if failed:
        return _failure(pair, failed)
    if len(passed) < len(SIZES):
        return _no_instance(pair)
    pair = replace(pair, draws=tuple(passed))
    if (remarks := remarks_on_terms(pair) if must_matter else []) is None:
        return Outcome(remarks=["a term of it vanishes in every instance, and so is not tested"])
    is_held = any(x.args[2] for x in sp.Tuple(*pair.expressions).atoms(Partial))
    if not (pair.setting.flows or is_held) and (proof := prove(pair))[0] is Status.PROVED:
        return Outcome(StepResult.PROVED, remarks=[*filter(None, [proof[1]]), *remarks])
    return Outcome(StepResult.SUPPORTED, remarks=[_ON_INSTANCES, *remarks])


def _with_other_roots(pair: ConcretePair, draws: list[Draw]) -> list[Draw]:
    """Return the draws that fail if the search for a root starts elsewhere."""
    failed = []
    for draw in (replace(x, start=start) for x in draws for start in _OTHER_STARTS):
        with suppress(*NO_VALUE):
            point = pair.instance(draw)
            failed += [draw] * (pair.is_admissible(point) and pair.agrees_at(point) is False)
    return failed


def _variables(pair: ConcretePair, constant: sp.Symbol) -> list[str]:
    """Return what a constant is free of: the arguments and the variables of derivatives.

    If there are none, that is every name on the right.
    """
    slopes = sp.Tuple(*pair.setting.expressions).atoms(Partial)
    variables = {key_of(x.args[1]) for x in slopes}
    variables |= {y.name for x in pair.setting.named() for y in pair.symbols[x.name].arguments}
    free = [
        x for x in names_among(undefined_in(pair.right, pair.definitions)) if x != constant.name
    ]
    return [x for x in free if x in variables] or free


def _up_to(pair: ConcretePair, constant: sp.Symbol) -> Outcome:
    """Fit a constant at one point of each instance, and test the sides at another."""
    fit = RootOfPremise(sp.Add(pair.left, -pair.right, evaluate=False), constant)
    pair.symbols[constant.name].kind = NameKind.COMPLEX  # so that the root may have any sign
    results = []
    for draw, point in itertools.islice(pair.admissible_draws(), len(SIZES)):
        try:
            values = {x: point.number(sp.Symbol(x)) for x in _variables(pair, constant)}
            moved = {x: value * _MOVED ** (k + 1) for k, (x, value) in enumerate(values.items())}
            there = pair.instance(draw, {**moved, constant.name: point(fit)})
            # If the right side does not change with the variables, the constant absorbs any error.
            unmoved = pair.instance(draw, {constant.name: point(fit)})
            has_changed = not there.number(pair.right).overlaps(unmoved.number(pair.right))
            results.append(pair.agrees_at(there) if has_changed else None)
        except NO_VALUE:
            results.append(None)
    if results == [True] * len(SIZES):
        fitted = (
            "a constant factor" if constant == _FACTOR else f"the constant ${reading(constant)}$"
        )
        return Outcome(StepResult.SUPPORTED, remarks=[f"{_ON_INSTANCES}, with {fitted} fitted"])
    if results.count(False) > 1 and constant != _FACTOR:
        outcome = _failure(pair, [Draw(0)])
        outcome.remarks = [f"no constant ${reading(constant)}$ fits"]
        return outcome
    return Outcome(remarks=["no constant was found that makes the sides equal and leaves a test"])


def as_limit(pair: ConcretePair, limit: Limit, stated: list[Tending]) -> Outcome:
    """The error must shrink beside the smallest term that is shown, in two instances."""
    draws = [draw for draw, _ in itertools.islice(pair.admissible_draws(), 2)]
    pair = replace(pair, draws=tuple(draws or map(Draw, range(2))))
    where = "as " + ", and then ".join(
        rf"${reading(x.formula)} \to {reading(x.target)}$" for x in stated
    )
    approaches = [Approach(pair, limit, seed, is_ordered=True) for seed in range(2)]
    fit = min(approach.fit() for approach in approaches)
    if fit is Fit.ALL_TERMS:
        return Outcome(StepResult.SUPPORTED, remarks=[where])
    shown = sp.Add(*(x for x in sp.Add.make_args(pair.right) if not isinstance(x, Remainder)))
    if fit and pair.right.has(Remainder) and all(x.fit(shown) is Fit.ALL_TERMS for x in approaches):
        remark = f"its terms hold {where}, but the error falls more slowly than it says"
        return Outcome(StepResult.LEADING_ORDER, remarks=[remark])
    if not all(approach.has_values() for approach in approaches):
        return Outcome(remarks=[f"it has no value {where}"])
    where = f"it holds only to leading order {where}" if fit else where
    return Outcome(StepResult.CONFLICT, remarks=[where], failed=pair, limit=limit)


def as_inequality(pair: ConcretePair, is_less: bool) -> Outcome:
    """Search for the worst case: from the best of many draws, draw one name afresh at a time."""
    smaller, larger = pair.sides if is_less else pair.sides[::-1]

    def margin(draw: Draw) -> float:
        """By how much it holds, beside its sides. For operators, the least eigenvalue."""
        try:
            point = pair.instance(draw)
            gap = total([point.side(larger), -point.side(smaller)])
            gaps = eigensystem(gap)[0] if isinstance(gap, acb_mat) else [gap]
            if not pair.is_admissible(point) or any(abs(x.imag) > _CLEARLY for x in gaps):
                return float("inf")
            scale = (
                1
                if isinstance(gap, acb_mat)
                else abs(point.number(larger)) + abs(point.number(smaller))
            )
            return min(float((x.real / (scale + _CLEARLY)).upper()) for x in gaps)
        except NO_VALUE:
            return float("inf")

    # Small sizes come first, since a violation is rarer among many outcomes.
    starts = [Draw(4 * (k // 2) + k % 2, _SPREADS[k % len(_SPREADS)]) for k in range(_STARTS)]
    starts += [Draw(2), Draw(3)]
    if pair.setting.kinds() == {NameKind.PROBABILITY}:
        starts.append(Draw(0, is_large=True))
    margins = {draw: margin(draw) for draw in starts}
    if sum(x < float("inf") for x in margins.values()) < len(SIZES):
        return _no_instance(pair)
    worst = min(margins, key=margins.__getitem__)
    names = names_among(undefined_in(sp.Tuple(*pair.sides), pair.definitions))
    for seed, name in zip(range(_STARTS * 4, _STARTS * 4 + _IMPROVEMENTS), itertools.cycle(names)):
        if margins[worst] >= -_CLEARLY:
            draw = replace(worst, reseeded=(*worst.reseeded, (name, seed)))
            margins[draw] = margin(draw)
            worst = min(worst, draw, key=margins.__getitem__)
    if margins[worst] < -_CLEARLY:
        return _failure(pair, [worst])
    point = pair.instance(worst)
    pair.agrees_at(point)
    if point.record.is_formal or point.record.has_functions:
        return Outcome(remarks=["an inequality needs the kind of each function and average in it"])
    return Outcome(StepResult.SUPPORTED, remarks=[f"a search {_ON_INSTANCES} finds no violation"])
