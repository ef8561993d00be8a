"""Verdicts on formulas."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from gibbsym.algebra.decide import prove_equal
from gibbsym.algebra.normal import JUMPS
from gibbsym.algebra.real import NegativeArgument
from gibbsym.aliases import Intervals
from gibbsym.calculus.operations import OPERATIONS, close
from gibbsym.calculus.series import coefficients
from gibbsym.calculus.special import special_values
from gibbsym.errors import GibbsymError
from gibbsym.exact.balls import constant_sign
from gibbsym.exact.budget import Budget, GiveUp, OverBudget
from gibbsym.exact.domain import Domain, Point, below
from gibbsym.exact.numbers import exact
from gibbsym.exact.parts import real_and_imaginary
from gibbsym.exact.trees import entries_of, is_undefined, nodes, substitute, symbols_of
from gibbsym.operators.operator import Operator
from gibbsym.proof.inequality import lower_sign
from gibbsym.proof.refute import Refuter
from gibbsym.proof.verdict import Verdict
from gibbsym.tex.names import spelt_out

STEPS = 2_000_000
MAX_NODES = 20_000
MIN_DIGITS = 15
RELATIONS = ("==", ">=", ">", "<=", "<")
_WORST_FIRST = ("refuted", "undecided", "supported", "proved")


def verify(
    lhs: Any,
    rhs: Any = None,
    domain: Intervals | None = None,
    *,
    relation: str = "==",
    order: Any = None,
    steps: int = STEPS,
) -> Verdict:
    """Check that lhs = rhs on the domain, entry by entry for matrices.

    `domain` maps symbols to open intervals, on top of their own assumptions. The sides may hold
    derivatives, sums, integrals and limits. For an inequality, pass it whole or give `relation`.
    With `order=(ε, n)` the sides need agree only up to O(εⁿ), as ε → 0 from above. `steps` is
    the budget for each entry.

    >>> x = sp.Symbol("x")
    >>> verify(sp.sqrt(sp.cosh(x) ** 2 - 1), sp.sinh(x), {x: (0, sp.oo)})
    proved
    >>> verify(sp.sqrt(sp.cosh(x) ** 2 - 1), sp.sinh(x)).counterexample
    {x: -1}
    """
    if isinstance(lhs, sp.core.relational.Relational):
        lhs, rhs, relation, domain = lhs.lhs, lhs.rhs, lhs.rel_op, domain or rhs
    if isinstance(lhs, bool | sp.logic.boolalg.BooleanAtom):
        raise GibbsymError(
            f"the relation arrived already evaluated, as {lhs}; "
            'pass its two sides, as in verify(a, b, relation=">=")'
        )
    if rhs is None or relation not in RELATIONS:
        raise GibbsymError(f"verify needs two sides and one of the relations {RELATIONS}")
    if relation in ("<=", "<"):
        lhs, rhs, relation = rhs, lhs, relation.replace("<", ">")
    whole, sides = Domain(domain), (as_side(lhs), as_side(rhs))
    left, right = _aligned(sides)
    symbols_of(*left, *right, *whole.intervals)
    if order is not None and relation != "==":
        raise GibbsymError("an order applies to equations only")
    if order := as_order(order):
        _require_small(order[0], whole)
    if relation != "==" and any(min(getattr(side, "shape", (1,))) > 1 for side in sides):
        raise GibbsymError(
            "an inequality of matrices may mean their entries or their eigenvalues; "
            "pass a list of the one or the other"
        )
    verdicts = []
    for i, (a, b) in enumerate(zip(left, right, strict=True)):
        for verdict in _entry(a, b, relation, whole, order, steps):
            if len(left) > 1 and verdict.status != "proved":
                verdict = replace(
                    verdict, reason=f"in entry {i + 1} of {len(left)}, {verdict.reason}"
                )
            if verdict.status == "refuted":
                return verdict
            verdicts.append(verdict)
    return min(verdicts, key=lambda v: _WORST_FIRST.index(v.status), default=Verdict("proved"))


def _require_small(eps: sp.Symbol, domain: Domain) -> None:
    low, high = domain.range(eps)
    bounds = domain.intervals.get(eps, (low, high))
    if below(sp.S.Zero, low) or not below(sp.S.Zero, high) or not bounds[0].is_number:
        raise GibbsymError(f"an order is for {eps} → 0 from above, which its domain does not allow")
    if tied := [x for x, ends in domain.intervals.items() if sp.Tuple(*ends).has(eps)]:
        raise GibbsymError(
            f"the range of {tied[0]} shrinks with {eps}; write it as t·{eps} instead"
        )


def as_order(order: Any) -> tuple[sp.Symbol, int] | None:
    if isinstance(order, sp.Order) and order.point == (0,):
        order = order.variables[0], order.expr.as_coeff_exponent(order.variables[0])[1]
    if order is None:
        return None
    if (
        isinstance(order, tuple)
        and len(order) == 2
        and isinstance(order[0], sp.Symbol)
        and exact(order[1]).is_Integer
    ):
        return order[0], int(order[1])
    raise GibbsymError(f"an order is (ε, n) or sympy.O(ε**n), got {order!r}")


def as_side(value: Any) -> Any:
    """Return a SymPy expression or matrix without floats."""
    if isinstance(value, Operator) or (hasattr(value, "matrix") and hasattr(value, "observables")):
        return value.matrix()
    if isinstance(value, sp.MatrixExpr) and not isinstance(value, sp.MatrixBase):
        return exact(value.doit(deep=False).as_explicit())
    if isinstance(value, list | tuple) or (
        hasattr(value, "tolist") and getattr(value, "ndim", False)
    ):
        rows = value if isinstance(value, list | tuple) else value.tolist()
        return sp.ImmutableMatrix(
            [
                [exact(x) for x in row] if isinstance(row, list | tuple) else exact(row)
                for row in rows
            ]
        )
    return exact(value)


def _aligned(sides: tuple[Any, Any]) -> tuple[list[sp.Expr], list[sp.Expr]]:
    left, right = map(entries_of, sides)
    shapes = [tuple(n for n in getattr(side, "shape", ()) if n != 1) for side in sides]
    if shapes[0] != shapes[1]:
        if right != [0]:
            raise GibbsymError(
                "the sides have different shapes, "
                f"{shapes[0] or 'scalar'} and {shapes[1] or 'scalar'}"
            )
        right *= len(left)
    return left, right


def _entry(
    lhs: sp.Expr,
    rhs: sp.Expr,
    relation: str,
    domain: Domain,
    order: tuple[sp.Symbol, int] | None,
    steps: int,
) -> Iterator[Verdict]:
    if len(nodes([lhs, rhs])) > MAX_NODES:
        yield Verdict("undecided", f"the formula has more than {MAX_NODES} distinct parts")
        return
    lhs, rhs = close(lhs, domain), close(rhs, domain)
    if lhs in (sp.oo, -sp.oo) or rhs in (sp.oo, -sp.oo):
        yield _infinite(lhs, rhs, relation, domain, steps)
        return
    (a, c), (b, d) = real_and_imaginary(lhs), real_and_imaginary(rhs)
    if (c, d) != (0, 0) and relation != "==":
        yield Verdict("undecided", "a side of the inequality is not real")
        return
    for pair in [(a, b)] if c == d == 0 else [(a, b), (c, d)]:
        if order is None:
            yield _scalar(*pair, relation, domain, steps)
        else:
            yield from _to_order(*pair, domain, *order, steps)


def _infinite(lhs: sp.Expr, rhs: sp.Expr, relation: str, domain: Domain, steps: int) -> Verdict:
    """Against an infinite limit, only finite or infinite matters."""
    ranks = [sp.sign(side) if side.is_infinite else sp.S.Zero for side in (lhs, rhs)]
    finite = [side for side in (lhs, rhs) if not side.is_infinite]
    if finite and not _scalar(finite[0], finite[0], "==", domain, steps):
        return Verdict("undecided", "the other side could not be shown to be finite")
    if sp.Rel(*ranks, relation):
        return Verdict("proved")
    point = next(domain.generic_points(symbols_of(*finite), 1))
    return Verdict("refuted", spelt_out(f"the sides are {lhs} and {rhs}"), point)


def _to_order(
    lhs: sp.Expr, rhs: sp.Expr, domain: Domain, eps: sp.Symbol, order: int, steps: int
) -> Iterator[Verdict]:
    nonzero: list[sp.Expr] = []
    try:
        left, right = (dict(coefficients(side, eps, order, domain, nonzero)) for side in (lhs, rhs))
    except GiveUp as reason:
        yield Verdict("undecided", str(reason))
        return
    for power in sorted(left | right):
        verdict = _scalar(
            left.get(power, sp.S.Zero), right.get(power, sp.S.Zero), "==", domain, steps
        )
        yield (
            verdict
            if verdict
            else replace(verdict, reason=f"at order {eps}^{power}, {verdict.reason}")
        )
    try:
        special = special_values(nonzero, domain)
    except GiveUp as reason:
        yield Verdict("undecided", str(reason))
        return
    for x, value in special:
        a, b = (substitute(side, {x: value}) for side in (lhs, rhs))
        if not is_undefined(sp.Tuple(a, b)):
            for verdict in _to_order(a, b, domain, eps, order, steps):
                yield (
                    verdict
                    if verdict
                    else replace(verdict, reason=f"where {x} = {value}, {verdict.reason}")
                )


def _scalar(lhs: sp.Expr, rhs: sp.Expr, relation: str, domain: Domain, steps: int) -> Verdict:
    box, moved = domain.straighten()
    lhs, rhs = substitute(lhs, moved), substitute(rhs, moved)
    refuter = Refuter(lhs, rhs, relation, box, Budget(steps // 2))

    def located(point: Point) -> Point:
        place = next(box.generic_points(symbols_of(*moved.values()), 1)) | point
        own = {
            x: value
            for x, value in place.items()
            if not x.is_Dummy or x in domain.intervals or not moved
        }
        return own | {x: substitute(value, place) for x, value in moved.items()}

    point, obstacle, unreal = refuter.quick(), "no exact argument was found", False
    if point is None:
        try:
            if refuter.not_real is None and _prove(lhs, rhs, relation, box, Budget(steps)):
                return Verdict("proved")
        except GiveUp as error:
            obstacle, unreal = str(error), isinstance(error, NegativeArgument)
        with suppress(OverBudget):
            point = refuter.thorough()
    if point is not None:
        left, right = (value.str(12, radius=False) for value in refuter.values)
        gap = (refuter.values[0] - refuter.values[1]).str(3, radius=False)
        return Verdict(
            "refuted",
            f"the sides are {left} and {right}"
            if left != right or gap == "0"
            else f"the sides differ by {gap}",
            located(point),
        )
    if (point := refuter.simplest_not_real()) is not None:
        place = ", ".join(f"{x} = {value}" for x, value in located(point).items())
        return Verdict("undecided", "a side is not real" + (f" at {place}" if place else ""))
    if unreal:
        return Verdict("undecided", obstacle)
    good = [digits for digits in refuter.agreements if digits >= MIN_DIGITS]
    if not good or len(good) < len(refuter.agreements) / 2:
        unresolved = any(isinstance(node, OPERATIONS) for node in refuter.nodes)
        reason = "a sum, integral or limit could not be carried out" if unresolved else obstacle
        return Verdict("undecided", f"{reason}, and the sides could not be compared numerically")
    places = f" at {len(good)} points" if refuter.symbols else ""
    reason = f"it holds to {min(good)} digits{places}, but {obstacle}"
    return Verdict("supported", reason, points=len(good), digits=min(good))


def _is_real(expr: sp.Expr, box: Domain, budget: Budget) -> bool:
    enclosed = not symbols_of(expr) and constant_sign(expr) is not None
    return enclosed or prove_equal(expr, expr, box, budget)


def _prove(lhs: sp.Expr, rhs: sp.Expr, relation: str, box: Domain, budget: Budget) -> bool:
    if relation == "==":
        holds = prove_equal(lhs, rhs, box, budget)
    else:
        real = all(_is_real(side, box, budget) for side in (lhs, rhs))
        sign = lower_sign(lhs - rhs, box, budget) if real else None
        holds = sign is not None and (relation == ">=" or sign == 2)
    if holds and (relation == ">" or any(isinstance(node, JUMPS) for node in nodes([lhs, rhs]))):
        # Continuity does not carry these to the closed end of a symbol that is only not negative.
        for x in symbols_of(lhs, rhs):
            if 0 in box.range(x) and box.allows(x, zero := sp.S.Zero):
                holds = holds and _prove(
                    substitute(lhs, {x: zero}), substitute(rhs, {x: zero}), relation, box, budget
                )
    return holds
