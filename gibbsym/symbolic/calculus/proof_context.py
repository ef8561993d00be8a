"""The context that every rule of calculus receives as `work`, to prove the conditions it needs."""

import copy
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Self

import sympy as sp

from gibbsym.symbolic.algebra.decide import is_zero, prove_continuous, proved_sign
from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.balls.enclosure import Enclosed
from gibbsym.symbolic.core.branches import BRANCHED, branch
from gibbsym.symbolic.core.budget import SUGGESTION_CALLS, Budget, GiveUp
from gibbsym.symbolic.core.complex_parts import PROJECTIONS, real_and_imaginary, real_pieces
from gibbsym.symbolic.core.function_table import JUMPS, lookup
from gibbsym.symbolic.core.traversal import (
    BINDERS,
    INFINITIES,
    OPERATIONS,
    bit_size,
    holds,
    is_abstract,
    nodes,
    size,
    substitute,
)
from gibbsym.symbolic.domain import Domain

#: The budget of a calculation, unless the caller gives another.
STEPS = 2_000_000
#: The cost in steps of one question to the prover, and the budget for a proof of continuity.
QUESTION_STEPS, CONTINUITY_STEPS = 500, 200_000
#: A formula with more operations is not quoted in the steps.
MAX_QUOTED = 60


class DependsOnSign(GiveUp):
    """Raised when a result depends on the sign of an expression, which could not be proved."""

    def __init__(self, expr: sp.Expr) -> None:
        plain = expr.as_content_primitive()[1]
        plain = -plain if plain.could_extract_minus_sign() else plain
        super().__init__(f"the result depends on the sign of {quoted(plain)}")


def quoted(expr: sp.Basic) -> str:
    """Return a formula as text for a message, or "a long formula" if it is too long to quote."""
    if size(expr) > MAX_QUOTED or bit_size(expr) > 4 * MAX_QUOTED:
        return "a long formula"
    named = {x: sp.Symbol(x.name) for x in expr.atoms(sp.Dummy)}
    # To order the terms of a sum, SymPy would evaluate any integral among them.
    return sp.sstr(expr.xreplace(named), order="none" if holds(expr, OPERATIONS) else None)


class ProofContext(ABC):
    """The domain of a calculation, its budget of steps, and what is assumed not to vanish.

    Rules query it for signs, zeros, reality and continuity. A query succeeds only if it is proved.
    It also records the names of the rules used.
    """

    def __init__(self, domain: Domain | None = None, steps: int = STEPS) -> None:
        self.domain, self.budget = domain or Domain(), Budget(steps)
        #: The "conditions": the result may be wrong where one of these vanishes.
        self.nonzero: list[sp.Expr] = []
        #: The rules that were used, as phrases.
        self.rules: list[str] = []
        #: The function calls that SymPy may spend on guessing one antiderivative.
        self.guess_calls = SUGGESTION_CALLS
        self._signs: dict[sp.Expr, Sign] = {}
        self._real: set[sp.Basic] = set()

    @abstractmethod
    def close(self, expr: sp.Expr) -> sp.Expr:
        """Replace each sum, product, integral, limit and derivative by its closed form, if any."""

    @abstractmethod
    def approximate(self, node: sp.Expr, t: sp.Symbol, length: int) -> sp.Expr:
        """Return the first terms of a sum, an integral or a root as t → 0, with a remainder."""

    @abstractmethod
    def require_convergent(self, operation: sp.Expr) -> None:
        """Raise GiveUp unless a sum or an integral has a real, finite value."""

    def on(self, domain: Domain) -> Self:
        """Return a context on another domain, sharing this one's budget, conditions and rules."""
        other = copy.copy(self)
        other.domain, other._signs, other._real = domain, {}, set()
        return other

    def within(self, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Self:
        """Return a context in which also low < x < high, sharing this one's budget and records."""
        return self.on(self.domain.narrowed(x, low, high))

    def aside(self) -> Self:
        """Return a copy with no recorded conditions or rules, for an attempt that may fail.

        `adopt` merges them back if it succeeds. The budget is shared.
        """
        other = copy.copy(self)
        other.nonzero, other.rules = [], []
        return other

    def adopt(self, attempt: "ProofContext") -> None:
        """Take over the conditions and the rules of an attempt that has succeeded."""
        self.nonzero += attempt.nonzero
        self.rules += attempt.rules

    def is_zero(self, expr: sp.Expr) -> bool:
        """Return True only if the expression is proved to vanish on the domain."""
        if not expr.is_Number:
            self.budget.spend(QUESTION_STEPS)
        return is_zero(expr, self.domain)

    def proved_sign(self, expr: sp.Expr) -> Sign:
        """Return what can be proved of the sign. This records no condition."""
        if expr.is_Rational or expr in INFINITIES:
            return Sign.of(int(sp.sign(expr)))
        if expr not in self._signs:
            self.budget.spend(QUESTION_STEPS)
            sign = proved_sign(expr, self.domain)
            self._signs[expr] = sign if sign.is_known else self._sign_by_a_gap(expr)
        return self._signs[expr]

    def _sign_by_a_gap(self, expr: sp.Expr) -> Sign:
        """Compare with the positive gaps of a range such as 0 < k < N, which no box can express."""
        for gap in self.domain.moving_gaps:
            if gap.is_integer and gap.free_symbols <= expr.free_symbols:
                self.budget.spend(QUESTION_STEPS)
                if (sign := proved_sign(expr / gap, self.domain)).is_known:
                    return sign
                for side in (1, -1):
                    if proved_sign(side * expr - gap, self.domain).is_not_negative:
                        return Sign.of(side)
        return Sign.UNKNOWN

    def sign(self, expr: sp.Expr) -> int:
        """Return the proved sign as 1, 0 or −1, or raise DependsOnSign.

        If the sign is only weak (≥ 0 or ≤ 0), the expression is recorded in `nonzero`.
        """
        sign = self.proved_sign(expr)
        if not sign.is_known:
            raise DependsOnSign(expr)
        if sign.direction and not sign.is_strict:
            self.nonzero.append(expr)
        return sign.direction

    def require_positive(self, *exprs: sp.Expr) -> None:
        """Raise GiveUp unless each is positive. One that is only ≥ 0 is recorded in `nonzero`."""
        for expr in exprs:
            if self.sign(expr) <= 0:
                raise GiveUp(f"the rule needs {quoted(expr)} > 0")

    def require_not_negative(self, expr: sp.Expr) -> None:
        """Raise GiveUp unless the expression is proved to be ≥ 0."""
        if not self.proved_sign(expr).is_not_negative:
            raise GiveUp(f"{quoted(expr)} may be negative")

    def removable(self, divisor: sp.Expr) -> None:
        """Note a divisor at whose zeros the result is 0/0, but continuous.

        That needs no case of its own, unless the divisor moves in steps. SymPy takes
        sin(πm)/m for 0 if m is an integer, or a floor.
        """
        varying = (node for node in nodes([divisor]) if node.free_symbols)
        if any(node.is_integer or isinstance(node, JUMPS) for node in varying):
            self.nonzero.append(divisor)

    def require_real(self, expr: sp.Expr) -> None:
        """Raise GiveUp unless every function is known, and its argument lies where it is real."""
        for node in nodes([expr], (*BINDERS, sp.Derivative, sp.Piecewise)):
            if node not in self._real:
                self._require_real_node(node)
                self._real.add(node)

    def _require_real_node(self, node: sp.Basic) -> None:
        if node in (sp.I, sp.nan, sp.zoo, *INFINITIES):
            raise GiveUp("a part is not real and finite")
        if node.is_Pow and not node.exp.is_integer:
            self.require_not_negative(node.base)
        elif isinstance(node, sp.Piecewise):
            for value, condition in node.args:
                self.require_real(sp.Tuple(value, condition))
        elif is_abstract(node) or isinstance(node, (Enclosed, *PROJECTIONS[:3])):
            return
        elif isinstance(node, OPERATIONS):
            self.require_convergent(node)
        elif isinstance(node, sp.CRootOf) and not node.is_real:
            raise GiveUp("a root is not real")
        elif isinstance(node, sp.Expr) and node.args and not isinstance(node, _ARITHMETIC):
            self._require_real_call(node)

    def _require_real_call(self, call: sp.Expr) -> None:
        entry = lookup(call)
        if entry is None:
            raise GiveUp(f"nothing is known of {type(call).__name__}")
        if entry.is_alias and entry.definition:
            self.require_real(entry.definition(*call.args))
        for end, side in zip(entry.interval(call), (1, -1), strict=True):
            if end.is_finite:
                self.require_not_negative(side * (entry.argument(call) - end))

    def parts(self, expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Return the real and the imaginary part. An expression without an i is taken as real."""
        parts = real_and_imaginary(expr)
        if parts != (expr, 0):
            self.require_real(sp.Tuple(*real_pieces(expr)))
        return parts

    def require_continuous(self, *exprs: sp.Expr) -> None:
        """Raise GiveUp unless each is real and continuous on the open domain, with no kink."""
        box, moved = self.domain.straighten()
        self.budget.spend(QUESTION_STEPS)
        if not prove_continuous(substitute(sp.Tuple(*exprs), moved), box, Budget(CONTINUITY_STEPS)):
            raise GiveUp("continuity could not be proved")

    def unbranched(self, expr: sp.Expr) -> sp.Expr:
        """Replace each piecewise function that keeps to one branch on the domain by that branch."""
        for node in nodes([expr], BINDERS):
            if isinstance(node, BRANCHED):
                strictly = isinstance(node, JUMPS)
                with suppress(GiveUp):
                    smooth = branch(node, self._strict_sign if strictly else self._weak_sign)
                    return self.unbranched(substitute(expr, {node: smooth}))
        return expr

    def _weak_sign(self, expr: sp.Expr) -> int:
        if not (sign := self.proved_sign(expr)).is_known:
            raise DependsOnSign(expr)
        return sign.direction

    def _strict_sign(self, expr: sp.Expr) -> int:
        direction = self._weak_sign(expr)
        if direction and not self.proved_sign(expr).is_strict:
            raise DependsOnSign(expr)
        return direction


_ARITHMETIC = (sp.Add, sp.Mul, sp.Pow, sp.CRootOf)
