"""The public `verify`, which reduces a statement to comparisons of real scalars and judges them."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from gibbsym.aliases import ExprLike, Foreign, Intervals
from gibbsym.errors import GibbsymError, Mismatch
from gibbsym.symbolic.calculus.api import require_small
from gibbsym.symbolic.calculus.calculation import Calculation
from gibbsym.symbolic.calculus.proof_context import STEPS, quoted
from gibbsym.symbolic.calculus.special_cases import special_values
from gibbsym.symbolic.calculus.term_shapes import polynomial
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.complex_parts import is_complex
from gibbsym.symbolic.core.traversal import INFINITIES, is_undefined, nodes, substitute, symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.proof.operator_identities import judge_operators, operator_pairs
from gibbsym.symbolic.proof.plain_scalars import plain_scalars
from gibbsym.symbolic.proof.refute import Relation
from gibbsym.symbolic.proof.scalar import ScalarStatement, against_infinity, judge
from gibbsym.symbolic.proof.sides import Order, as_order, as_side, entry_pairs, shape_of
from gibbsym.symbolic.proof.verdict import Status, Verdict, located, worst

#: A formula with more distinct parts is not looked at.
MAX_NODES = 20_000
#: Powers of ln ε in one coefficient of a series, at most.
MAX_LOGS = 12
RELATIONS = ("==", ">=", ">", "<=", "<")


def verify(
    lhs: Foreign,
    rhs: Foreign = None,
    domain: Intervals | None = None,
    *,
    relation: str = "==",
    order: tuple[sp.Symbol, ExprLike] | sp.Order | None = None,
    steps: int = STEPS,
) -> Verdict:
    """Check that lhs = rhs on the domain, entry by entry for matrices.

    Parameters
    ----------
    lhs, rhs : expression, matrix, list, operator or level
        The sides. They may hold derivatives, sums, products, integrals, limits and roots. An
        inequality may be passed whole, as `lhs` alone. Operators go by their commutation rules,
        and SymPy's non-commuting symbols stand for matrices of every size.
    domain : dict, optional
        An open interval for each of some symbols, on top of their own assumptions.
    relation : {"==", ">=", ">", "<=", "<"}
    order : (Symbol, number), optional
        With (ε, n), the sides need agree only up to O(εⁿ), as ε → 0 from above.
    steps : int
        The budget for each entry. It counts work, not time.

    Returns
    -------
    Verdict
        It is true only if the statement is proved.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> x = sp.Symbol("x")
    >>> gs.verify(sp.sqrt(sp.cosh(x) ** 2 - 1), sp.sinh(x), {x: (0, sp.oo)})
    proved
    >>> gs.verify(sp.sqrt(sp.cosh(x) ** 2 - 1), sp.sinh(x)).counterexample
    {x: -1}
    """
    if isinstance(lhs, Relational):
        lhs, rhs, relation, domain = lhs.lhs, lhs.rhs, lhs.rel_op, domain or rhs
    if isinstance(lhs, bool | BooleanAtom):
        raise GibbsymError(
            f"the relation arrived already evaluated, as {lhs}; "
            'pass its two sides, as in verify(a, b, relation=">=")'
        )
    if rhs is None or relation not in RELATIONS:
        raise GibbsymError(f"verify needs two sides and one of the relations {RELATIONS}")
    if isinstance(steps, bool) or not isinstance(steps, int | float) or not steps > 0:
        raise GibbsymError(f"steps must be a positive number, got {steps!r}")
    if relation in ("<=", "<"):
        lhs, rhs, relation = rhs, lhs, relation.replace("<", ">")
    ranges, small = Domain(domain), as_order(order)
    if small and relation != "==":
        raise GibbsymError("an order applies to equations only")
    if small:
        require_small(small[0], ranges)

    def judge_scalars(a: sp.Expr, b: sp.Expr, order: Order | None) -> Verdict:
        return _entry(
            ScalarStatement(a, b, Relation(relation), ranges, steps, sp.Tuple(a, b)), order
        )

    if (operators := operator_pairs(lhs, rhs)) is None:
        pairs = _scalar_pairs(lhs, rhs, relation, ranges, [*(small or ())[:1]])
        return _all_of((judge_scalars(a, b, small) for a, b in pairs), len(pairs))
    if relation != "==":
        raise GibbsymError(
            "only equations of operators are decided; for an inequality, pass a list of "
            "their eigenvalues or of their entries"
        )
    verdicts = (judge_operators(*pair, ranges, small, steps, judge_scalars) for pair in operators)
    return _all_of(verdicts, len(operators))


def _scalar_pairs(
    lhs: Foreign, rhs: Foreign, relation: str, domain: Domain, small: list[sp.Symbol]
) -> list[sp.Tuple]:
    """Pair the entries of the sides. `small` has the variable of an order, if there is one."""
    sides = as_side(lhs), as_side(rhs)
    pairs = [
        plain_scalars(sp.Tuple(*pair), domain, relation == "==") for pair in entry_pairs(*sides)
    ]
    symbols_of(*pairs, *domain.intervals, *small)
    if relation != "==" and any(len(shape_of(side)) > 1 for side in sides):
        raise GibbsymError(
            "an inequality of matrices may mean their entries or their eigenvalues; "
            "pass a list of the one or the other"
        )
    return pairs


def _all_of(verdicts: Iterator[Verdict], count: int) -> Verdict:
    """Combine the verdicts on `count` entries into the worst, stopping at the first refutation."""
    found = []
    for i, verdict in enumerate(verdicts):
        found.append(located(verdict, f"in entry {i + 1} of {count}") if count > 1 else verdict)
        if verdict.status is Status.REFUTED:
            break
    return worst(found)


def _entry(statement: ScalarStatement, order: Order | None) -> Verdict:
    """Judge one pair of scalars, and put the steps of the calculation before those of the proof."""
    work, verdicts = Calculation(statement.domain, statement.steps), []
    try:
        with library_errors_as(GiveUp):
            if len(nodes([statement.lhs, statement.rhs])) > MAX_NODES:
                raise GiveUp(f"the formula has more than {MAX_NODES} distinct parts")
            for verdict in (
                _to_order(statement, work, *order) if order else _exactly(statement, work)
            ):
                verdicts.append(verdict)
                if verdict.status is Status.REFUTED:
                    break
    except (GiveUp, Mismatch) as reason:
        return Verdict(Status.UNDECIDED, str(reason))
    verdict = worst(verdicts)
    if not verdict.argument:
        return verdict
    return replace(verdict, argument=[*dict.fromkeys(work.sentences), *verdict.argument])


def _exactly(statement: ScalarStatement, work: Calculation) -> Iterator[Verdict]:
    closed = replace(statement, lhs=work.close(statement.lhs), rhs=work.close(statement.rhs))
    if closed.lhs in INFINITIES or closed.rhs in INFINITIES:
        yield against_infinity(closed)
    else:
        yield from _by_parts(replace(closed, obstacle=next(iter(work.obstacles), "")), work)


def _by_parts(statement: ScalarStatement, work: Calculation) -> Iterator[Verdict]:
    """Yield the verdicts on the real parts of the sides, and on any imaginary parts."""
    sides = statement.lhs, statement.rhs
    try:
        (a, c), (b, d) = map(work.parts, sides)
        for side in sides if (c, d) != (0, 0) else ():
            if not is_complex(side):  # its imaginary part was taken to be 0
                work.require_real(side)
    except GiveUp as reason:
        raise GiveUp(
            f"the sides could not be split into real and imaginary parts: {reason}"
        ) from None
    if c == 0 and d == 0:
        yield judge(replace(statement, lhs=a, rhs=b))
        return
    if statement.relation is not Relation.EQUAL:
        raise GiveUp("a side of the inequality is not real")
    yield located(judge(replace(statement, lhs=a, rhs=b)), "in the real part")
    yield located(judge(replace(statement, lhs=c, rhs=d)), "in the imaginary part")


def _to_order(
    statement: ScalarStatement, work: Calculation, eps: sp.Symbol, order: sp.Rational
) -> Iterator[Verdict]:
    """Yield verdicts on the coefficients of both sides' series in ε, up to the order.

    This is repeated at each special value of a parameter, where the series may have another form.
    """
    sides = statement.lhs, statement.rhs
    try:
        attempt = work.aside()
        left, right = (_coefficients(side, eps, order, attempt) for side in sides)
    except GiveUp:  # each side may grow exponentially, though their difference does not
        attempt = work.aside()
        left, right = _coefficients(sides[0] - sides[1], eps, order, attempt), {}
    rules = "".join(f"; {rule}" for rule in dict.fromkeys(attempt.rules))
    work.sentences.append(
        f"Both sides are expanded up to O({eps**order}){rules and ', by' + rules[1:]}."
    )
    yield Verdict(Status.PROVED, argument=["The coefficients agree."])
    for power, logs in left | right:
        pair = (terms.get((power, logs), sp.S.Zero) for terms in (left, right))
        scale = (
            f"{eps}^{power if power.is_Integer else f'({power})'}"
            + f" ln({eps})^{logs}" * bool(logs)
        )
        comparison = replace(
            statement, lhs=next(pair), rhs=next(pair), nonzero=tuple(attempt.nonzero), small=eps
        )
        yield from (
            located(verdict, f"at order {scale}") for verdict in _by_parts(comparison, work)
        )
    others = [x for x in symbols_of(*sides) if x != eps]
    for x, value in special_values(attempt, others):
        there = substitute(sp.Tuple(*sides), {x: value})
        if not is_undefined(there):
            domain = statement.domain.pinned(x, value)
            pinned = replace(statement, lhs=there[0], rhs=there[1], domain=domain).given(
                x, value, statement.domain
            )
            work.sentences.append(f"The case {quoted(x)} = {quoted(value)} is expanded apart.")
            for verdict in _to_order(pinned, work.on(domain), eps, order):
                yield located(verdict, f"where {x} = {value}")


def _coefficients(
    side: sp.Expr, eps: sp.Symbol, order: sp.Rational, work: Calculation
) -> dict[tuple[sp.Expr, int], sp.Expr]:
    """Return the coefficient of each εᵖ lnᵠε."""
    found: dict[tuple[sp.Expr, int], sp.Expr] = {}
    log = sp.Dummy()
    for power, coefficient in work.expansion(side, eps, order):
        if not power.is_Rational:
            raise GiveUp("the powers of the series are not fractions")
        by_logs = [coefficient]
        if eps in coefficient.free_symbols:
            by_logs = polynomial(substitute(coefficient, {sp.log(eps): log}), log, MAX_LOGS) or [
                eps
            ]
        if any(eps in c.free_symbols for c in by_logs):
            raise GiveUp(f"the series is not one in powers of {eps} and its logarithm")
        found |= {(power, n): c for n, c in reversed(list(enumerate(by_logs))) if c != 0}
    return found
