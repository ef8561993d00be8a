"""Proving or refuting one equation or inequality between real scalars."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.symbolic.algebra.decide import prove_equal, prove_real
from gibbsym.symbolic.algebra.real import NegativeArgument
from gibbsym.symbolic.algebra.rewriting_check import with_concrete_functions
from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.balls.enclosure import constant_sign
from gibbsym.symbolic.calculus.calculation import Calculation
from gibbsym.symbolic.calculus.proof_context import ProofContext, quoted
from gibbsym.symbolic.core.budget import Budget, GiveUp, OverBudget, library_errors_as
from gibbsym.symbolic.core.function_table import JUMPS
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    OPERATIONS,
    holds,
    is_abstract,
    is_undefined,
    nodes,
    substitute,
    symbols_of,
)
from gibbsym.symbolic.domain import Domain, Point
from gibbsym.symbolic.latex.names import spelt_out
from gibbsym.symbolic.proof.by_steps import by_equal_slopes, by_induction
from gibbsym.symbolic.proof.elimination import by_functional_equations
from gibbsym.symbolic.proof.inequality import lower_sign
from gibbsym.symbolic.proof.integrals_and_sums import prove_with_unclosed, require_real_bodies
from gibbsym.symbolic.proof.refute import Refuter, Relation
from gibbsym.symbolic.proof.verdict import Status, Verdict, place_of
from gibbsym.symbolic.roots.solution import Solution

#: A point supports a statement only if the sides agree there to this many digits.
MIN_DIGITS = 15
_UNCLOSED = (sp.Sum, sp.Product, sp.Integral, Solution)


@dataclass(frozen=True)
class ScalarStatement:
    """A statement to be judged, lhs = rhs, lhs ≥ rhs or lhs > rhs, with its domain and budget."""

    lhs: sp.Expr
    rhs: sp.Expr
    relation: Relation
    domain: Domain
    steps: int
    #: The sides as the user wrote them. A counterexample must be a point where they have a value.
    written: sp.Tuple
    #: The sides stand for what was written only where these do not vanish.
    nonzero: tuple[sp.Expr, ...] = ()
    #: The variable, if the sides are coefficients of a series.
    small: sp.Symbol | None = None
    #: Why an operation in the sides is left.
    obstacle: str = ""
    #: For a special case: the values that define it, and the domain of the whole statement.
    case: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    whole_domain: Domain | None = None

    def given(self, x: sp.Symbol, value: sp.Expr, domain: Domain) -> "ScalarStatement":
        """Return the statement marked as the special case x = value of one on `domain`."""
        return replace(
            self, case=((x, value), *self.case), whole_domain=self.whole_domain or domain
        )

    @property
    def symbols(self) -> list[sp.Symbol]:
        """The symbols that a counterexample must assign, except those that the case fixes."""
        domain = self.whole_domain or self.domain
        tied = [
            sp.Tuple(x, *ends)
            for x, ends in domain.intervals.items()
            if sp.Tuple(*ends).free_symbols
        ]
        tied += [value for _, value in self.case]
        free = set(symbols_of(self.lhs, self.rhs, *self.nonzero, *self._counts, *tied))
        if holds(self.written, OPERATIONS):
            free |= self.written.free_symbols
        return sorted(free - {self.small, *(x for x, _ in self.case)}, key=sp.default_sort_key)

    @cached_property
    def _counts(self) -> list[sp.Expr]:
        """The differences of the limits of sums, which must be whole numbers."""
        sums = (node for node in nodes([self.written]) if isinstance(node, sp.Sum | sp.Product))
        counts = [high - low for node in sums for _, low, high in node.limits]
        free = self.written.free_symbols - {self.small} if counts else set()
        return [n for n in counts if n.free_symbols <= free and not n.has(*INFINITIES)]

    def completed(self, point: Point) -> Point:
        """Add the values that define the special case to a point."""
        for x, value in self.case:
            point = point | {x: substitute(value, point)}
        return point

    def admits(self, point: Point) -> bool:
        """Is it a point of the domain at which the statement, as written, has a meaning?"""
        point = self.completed(point)
        return (
            (self.whole_domain or self.domain).contains(point)
            and all(substitute(count, point).is_Integer for count in self._counts)
            and all(constant_sign(c, point) for c in self.nonzero if not holds_abstract(c))
        )

    def has_value(self, point: Point) -> bool:
        """Is the statement, as the user wrote it, defined at the point?

        Closing a sum or an integral, or splitting off a real part, may have cancelled a pole.
        """
        if self.written == sp.Tuple(self.lhs, self.rhs):
            return True
        # Each operation is tried alone, since SymPy may multiply what is undefined by 0.
        parts = [self.written, *(n for n in nodes([self.written]) if isinstance(n, OPERATIONS))]
        return not is_undefined(substitute(sp.Tuple(*parts), self.completed(point)))


def holds_abstract(expr: sp.Expr) -> bool:
    """Does the expression hold an unspecified function f(x), which has no value at a point?"""
    return any(map(is_abstract, nodes([expr])))


def against_infinity(statement: ScalarStatement) -> Verdict:
    """Judge a statement with a side that is ±∞. Of the other side, only finiteness matters."""
    sides = statement.lhs, statement.rhs
    for side in sides:
        is_finite = side in INFINITIES or judge(
            replace(statement, lhs=side, rhs=side, relation=Relation.EQUAL)
        )
        if not is_finite:
            return Verdict(Status.UNDECIDED, "the other side could not be shown to be finite")
    ranks = [sp.sign(side) if side in INFINITIES else sp.S.Zero for side in sides]
    reason = spelt_out(f"the sides are {sides[0]} and {sides[1]}")
    argument = [f"T{reason[1:]}."]
    if sp.Rel(*ranks, statement.relation.value):
        return Verdict(Status.PROVED, argument=argument)
    middle = {x: statement.domain.at(x, sp.S.Half) for x in statement.symbols}
    points = filter(
        statement.admits, (middle, *statement.domain.sample_points(statement.symbols, 8))
    )
    for point in filter(statement.has_value, points):
        return Verdict(Status.REFUTED, reason, point, argument=argument)
    return Verdict(Status.UNDECIDED, f"{reason}, but no point of the domain was found")


def judge(statement: ScalarStatement) -> Verdict:
    """Return the verdict on a statement about real scalars.

    It searches briefly for a counterexample, then tries a proof, and then searches thoroughly.
    """
    box, moved = statement.domain.straighten()
    lhs, rhs = substitute(statement.lhs, moved), substitute(statement.rhs, moved)
    own = {x: moved.get(x, x) for x in statement.symbols}

    def unboxed(point: Point) -> Point:
        return {x: substitute(value, point) for x, value in own.items()}

    refuter = Refuter(
        (lhs, rhs),
        statement.relation,
        box,
        Budget(statement.steps // 2),
        symbols_of(*own.values()),
        admits=lambda point: statement.admits(unboxed(point)),
        has_value=lambda point: statement.has_value(unboxed(point)),
    )
    point, obstacle, is_unreal = None, statement.obstacle or "no exact argument was found", False
    with suppress(OverBudget):
        point = refuter.quick()
    if point is None:
        try:
            with library_errors_as(GiveUp):
                if refuter.not_real is None and (steps := _prove(statement, lhs, rhs, box)):
                    refuter.recheck()
                    return Verdict(Status.PROVED, argument=steps)
        except GiveUp as error:
            obstacle, is_unreal = (
                statement.obstacle or str(error),
                isinstance(error, NegativeArgument),
            )
        with suppress(OverBudget):
            point = refuter.thorough()
    if point is not None:
        return _refuted(refuter, statement.completed(unboxed(point)))
    if holds_abstract(sp.Tuple(lhs, rhs)) and (found := _by_example(statement)) is not None:
        return found
    if (point := refuter.simplest_not_real()) is not None:
        return Verdict(Status.UNDECIDED, f"a side is not real{place_of(unboxed(point))}")
    if is_unreal:
        return Verdict(Status.UNDECIDED, obstacle)
    return _supported(refuter, obstacle)


def _by_example(statement: ScalarStatement) -> Verdict | None:
    """A statement about unspecified functions is one about all, so one example can refute it."""
    calls = [x for x in nodes([statement.lhs, statement.rhs]) if isinstance(x, AppliedUndef)]
    shown = list({call.func: call for call in calls}.values())
    lhs, rhs, written, *examples = with_concrete_functions(
        sp.Tuple(statement.lhs, statement.rhs, statement.written, *shown)
    )
    # The traces of an abstract state have a meaning, which ties them to each other.
    is_particular = any(hasattr(call, "meaning") for call in calls)
    if (
        is_particular
        or is_undefined(sp.Tuple(*examples))
        or any(map(holds_abstract, statement.nonzero))
    ):
        return None
    verdict = judge(replace(statement, lhs=lhs, rhs=rhs, written=written))
    listed = " and ".join(
        f"{quoted(f)} = {quoted(x)}" for f, x in zip(shown, examples, strict=True)
    )
    steps = [f"Take {listed}.", *verdict.argument]
    refuted = replace(verdict, reason=f"for {listed}, {verdict.reason}", argument=steps)
    return refuted if verdict.status is Status.REFUTED else None


def _refuted(refuter: Refuter, point: Point) -> Verdict:
    # A ball around 0 would print as "0e-57".
    left, right = ("0" if v.contains(0) else v.str(12, radius=False) for v in refuter.values)
    gap = (refuter.values[0] - refuter.values[1]).str(3, radius=False)
    reason = (
        f"the sides are {left} and {right}"
        if left != right or gap == "0"
        else f"the sides differ by {gap}"
    )
    step = f"Ball arithmetic certifies that{place_of(point)} {reason}."
    return Verdict(Status.REFUTED, reason, point, argument=[step])


def _supported(refuter: Refuter, obstacle: str) -> Verdict:
    good = [digits for digits in refuter.agreements if digits >= MIN_DIGITS]
    if not good or len(good) < len(refuter.agreements) / 2 or refuter.no_value:
        why = refuter.no_value or "the sides could not be compared numerically"
        return Verdict(Status.UNDECIDED, f"{obstacle}, and {why}")
    places = f" at {len(good)} points" if refuter.symbols else ""
    reason = f"it holds to {min(good)} digits{places}, but {obstacle}"
    return Verdict(Status.SUPPORTED, reason, points=len(good), digits=min(good))


def _prove(statement: ScalarStatement, lhs: sp.Expr, rhs: sp.Expr, box: Domain) -> list[str]:
    """Return the steps of a proof as sentences, or [] if none is found."""
    if statement.relation is not Relation.EQUAL:
        return _prove_closed(lhs, rhs, statement.relation, box, Budget(statement.steps))
    if any(isinstance(n, _UNCLOSED) for n in nodes([lhs, rhs], (sp.Derivative, sp.Subs))):
        sides, work = (statement.lhs, statement.rhs), Calculation(statement.domain, statement.steps)
        with suppress(GiveUp):
            if steps := by_induction(*sides, work.aside(), _are_equal):
                return steps
        return prove_with_unclosed(*sides, work)
    work = Calculation(box, statement.steps)
    if steps := _prove_closed(lhs, rhs, Relation.EQUAL, box, work.budget):
        return steps
    return by_functional_equations(lhs, rhs, work) or by_equal_slopes(lhs, rhs, work, _are_equal)


def _are_equal(lhs: sp.Expr, rhs: sp.Expr, work: ProofContext) -> bool:
    """Is it proved on a box, in the normal form or with functional equations?"""
    is_proved = prove_equal(lhs, rhs, work.domain, work.budget)
    return is_proved or bool(by_functional_equations(lhs, rhs, work))


def _prove_closed(
    lhs: sp.Expr, rhs: sp.Expr, relation: Relation, box: Domain, budget: Budget
) -> list[str]:
    if relation is Relation.EQUAL:
        is_proved = prove_equal(lhs, rhs, box, budget)
        step = "Both sides are real, and their difference is 0 in the normal form."
    else:
        for side in (lhs, rhs):
            _require_real(side, box, budget)
        sign, step = lower_sign(lhs - rhs, box, budget)
        is_proved = sign is Sign.POSITIVE or (
            relation is Relation.AT_LEAST and sign.is_not_negative
        )
    # Continuity carries neither a strict inequality nor a step function to a closed end.
    if is_proved and (relation is Relation.GREATER or holds(sp.Tuple(lhs, rhs), JUMPS)):
        for x in symbols_of(lhs, rhs):
            for end in box.closed_ends(x):
                left, right = substitute(sp.Tuple(lhs, rhs), {x: end})
                is_proved = is_proved and bool(_prove_closed(left, right, relation, box, budget))
    return [step] * is_proved


def _require_real(side: sp.Expr, box: Domain, budget: Budget) -> None:
    if not side.free_symbols and constant_sign(side) is not None:
        require_real_bodies(side, Calculation(box))  # a ball may hide a tiny imaginary part
    else:
        prove_real(side, box, budget)
