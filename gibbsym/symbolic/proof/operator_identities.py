"""Proving or refuting equations between operators.

Operators on spins, fermions and bosons are sums of words that form a basis, so their coefficients
are compared. Non-commuting symbols are proved equal in the free algebra, and refuted by explicit
matrices.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import sympy as sp
from flint import acb, arb

from gibbsym.aliases import Foreign
from gibbsym.errors import GibbsymError, Mismatch
from gibbsym.symbolic.core.budget import Budget, GiveUp, library_errors_as
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import is_abstract, nodes, substitute, symbols_of
from gibbsym.symbolic.domain import Domain, Point
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.noncommuting import free_algebra
from gibbsym.symbolic.operators.noncommuting.commutators import holds_operators
from gibbsym.symbolic.operators.operator import Operator, Vector
from gibbsym.symbolic.operators.space import SiteKind
from gibbsym.symbolic.operators.subsystems import local_matrix
from gibbsym.symbolic.operators.words import Word
from gibbsym.symbolic.proof.matrix_counterexamples import MatrixEnclosure, samples
from gibbsym.symbolic.proof.scalar import MIN_DIGITS
from gibbsym.symbolic.proof.sides import Order
from gibbsym.symbolic.proof.verdict import Status, Verdict, located, worst

MAX_SHOWN_STATES = 9  # rows of the matrices in a refutation
MAX_EXTRA_ORDERS = 8  # that a series is carried further, to make up for divisions by ε
SAMPLE_BITS = 320
#: The sizes of the complex matrices on which a proof is tried, and a series at ε = 2^−NEAR.
RECHECKED, NEAR = [(2, True), (2, True), (3, True), (3, True)], 45
MAX_DIGITS = 60  # claimed for an agreement, which may be exact

Side: TypeAlias = Operator | sp.Expr
#: The verdict on two scalars, perhaps to an order.
Judge: TypeAlias = Callable[[sp.Expr, sp.Expr, Order | None], Verdict]

_RULES = {
    SiteKind.SPIN: "the multiplication table of each spin",
    SiteKind.FERMION: "the anticommutation rules of the fermions",
    SiteKind.BOSON: "the commutation rules of the bosons",
}


def operator_pairs(lhs: Foreign, rhs: Foreign) -> list[tuple[Side, Side]] | None:
    """Pair the components of two sides, or return None if they are to be compared as matrices."""
    left, right = (list(x) if isinstance(x, Vector | list | tuple) else [x] for x in (lhs, rhs))
    given = [*left, *right]
    if not any(isinstance(x, Operator) or holds_operators(x) for x in given):
        return None
    if any(isinstance(x, Explicit | list | tuple) or getattr(x, "shape", ()) for x in given):
        return None
    is_listed = [isinstance(x, list | tuple) for x in (lhs, rhs)]
    if any(is_listed) and isinstance(lhs if is_listed[1] else rhs, Operator):
        return None
    left, right = (
        [x if isinstance(x, Operator) else exact(x) for x in side] for side in (left, right)
    )
    for node in nodes(x for x in (*left, *right) if isinstance(x, sp.Expr)):
        if node.is_Function and is_abstract(node) and node.is_commutative is False:
            _require_an_operator_argument(node)
    if len(right) == 1 and right[0] == 0:
        right *= len(left)
    if len(left) != len(right):
        raise GibbsymError(f"the sides have {len(left)} and {len(right)} components")
    return list(zip(left, right, strict=True))


def _require_an_operator_argument(call: sp.Expr) -> None:
    """The free algebra takes any function of numbers for a number, which A(t) may not be."""
    if all(x.is_commutative for x in call.args):
        raise GibbsymError(
            f"{call} is a function that does not commute; "
            "use sympy.Symbol(name, commutative=False) for each of its values"
        )


def judge_operators(
    lhs: Side, rhs: Side, domain: Domain, order: Order | None, steps: int, judge: Judge
) -> Verdict:
    """Return the verdict on lhs = rhs for operators. `judge` compares their coefficients."""
    if isinstance(lhs, Operator):
        return _by_words(*lhs._with(rhs), order, judge)
    if isinstance(rhs, Operator):
        right, left = rhs._with(lhs)
        return _by_words(left, right, order, judge)
    if not (holds_operators(lhs) or holds_operators(rhs)):
        return judge(lhs, rhs, order)
    sides = free_algebra.spelt_out(lhs), free_algebra.spelt_out(rhs)
    _symbols(sides)  # refuses scalars that are not real
    try:
        with library_errors_as(GiveUp):
            if order is None:
                verdict = _exactly(sides, domain, steps, judge)
            else:
                verdict = _to_order(sides, domain, order, steps, judge)
            if verdict:
                _recheck(sides, domain, order)
            return verdict
    except (GiveUp, Mismatch) as reason:
        return Verdict(Status.UNDECIDED, str(reason))


# Spins, fermions and bosons


def _by_words(lhs: Operator, rhs: Operator, order: Order | None, judge: Judge) -> Verdict:
    verdicts: dict[tuple[sp.Expr, sp.Expr], Verdict] = {}
    words = sorted(lhs.terms | rhs.terms, key=lambda word: (len(word.sites), word))
    kinds = {site.kind for site in lhs.space.sites}
    rules = [rule for kind, rule in _RULES.items() if kind in kinds] or ["the products of matrices"]
    ordered = f"By {' and '.join(rules)}, each side is a sum of linearly independent products."
    for word in words:
        pair = lhs.terms.get(word, sp.S.Zero), rhs.terms.get(word, sp.S.Zero)
        if pair in verdicts or (pair[0] == pair[1] and pair[0].is_Rational):
            continue
        name = word.spelt(lhs.space)
        verdict = verdicts[pair] = located(judge(*pair, order), f"in the coefficient of {name}")
        if verdict.status is Status.REFUTED:
            shown = _shown(lhs, rhs, word, {} if order else verdict.counterexample or {})
            return replace(verdict, argument=[ordered, *verdict.argument, *shown])
    verdict = worst(list(verdicts.values()))
    return replace(verdict, argument=[ordered, "The coefficients agree."]) if verdict else verdict


def _shown(lhs: Operator, rhs: Operator, word: Word, point: Point) -> list[str]:
    """Return a sentence that shows both sides as matrices, for a refutation, or [] if too large.

    If the whole matrices are large, only the terms within the word's sites are shown.
    """
    used = {site for op in (lhs, rhs) for term in op.terms for site in term.sites}
    quanta = max([2, *(max(i, j) for _, i, j in word.units)])
    for sites in (sorted(used) or [0], sorted(word.sites) or [0]):
        sizes = [lhs.space.dims[site] or quanta + 1 for site in sites]
        if math.prod(sizes) <= MAX_SHOWN_STATES:
            matrices = (local_matrix(op, tuple(sites), quanta) for op in (lhs, rhs))
            left, right = (m.applyfunc(lambda x: substitute(x, point)).tolist() for m in matrices)
            what = "the sides" if used <= set(sites) else "the terms that act nowhere else"
            limit = f", up to {quanta} quanta" if lhs.space.is_unbounded else ""
            return [f"On the sites {sites}{limit}, {what} are {left} and {right}."]
    return []


# Non-commuting symbols


def _symbols(sides: Iterable[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Symbol]]:
    """Return the non-commuting symbols of the sides, and the ordinary ones."""
    atoms, scalars, pending = set(), set(), list(sides)
    while pending:
        if free_algebra.is_atom(node := pending.pop()):
            atoms.add(node)
        elif isinstance(node, sp.Expr) and not holds_operators(node):
            scalars.add(node)
        else:
            pending += node.args
    return sorted(atoms, key=str), symbols_of(*scalars)


def _compared(
    left: dict[free_algebra.Word, sp.Expr], right: dict[free_algebra.Word, sp.Expr], judge: Judge
) -> Verdict:
    """The verdict on the coefficients of two normal forms, with the traces as unknowns."""
    pairs = ((left.get(word, sp.S.Zero), right.get(word, sp.S.Zero)) for word in left | right)
    for a, b in dict.fromkeys(pairs):
        is_evident = a == b and all(x.is_Atom or x.is_Add or x.is_Mul for x in nodes([a]))
        if not is_evident and not (verdict := judge(a, b, None)):
            return verdict
    return Verdict(Status.PROVED)


def _proof(algebra: free_algebra.FreeAlgebra, first: str) -> Verdict:
    steps = [
        first,
        *["A trace is linear, and the same for all rotations of a word."] * bool(algebra.meanings),
    ]
    last = "The coefficients of all words agree, so this holds for matrices of every size."
    return Verdict(Status.PROVED, argument=[*steps, last])


def _exactly(sides: tuple[sp.Expr, sp.Expr], domain: Domain, steps: int, judge: Judge) -> Verdict:
    algebra = free_algebra.FreeAlgebra(Budget(steps))
    try:
        left, right = (algebra.convert(side).at(0) for side in sides)
    except GiveUp as reason:
        return _by_samples(sides, domain, {}, str(reason))
    if verdict := _compared(left, right, judge):
        return _proof(algebra, "Both sides are multiplied out, with the factors kept in order.")
    return _by_samples(sides, domain, verdict.counterexample or {}, "no exact argument was found")


def _to_order(
    sides: tuple[sp.Expr, sp.Expr], domain: Domain, order: Order, steps: int, judge: Judge
) -> Verdict:
    eps, power = order
    budget, needed = Budget(steps), max(int(sp.ceiling(power)), 1)
    for length in range(needed, needed + MAX_EXTRA_ORDERS + 1):
        algebra = free_algebra.FreeAlgebra(budget, eps, length)
        try:
            left, right = map(algebra.convert, sides)
        except free_algebra.SeriesExhausted:
            continue
        if min(left.known, right.known) >= power:
            break
    else:
        raise GiveUp("the series lose too many orders")
    verdicts = [
        _proof(
            algebra,
            f"Both sides are expanded up to O({eps**power}), with the factors kept in order.",
        )
    ]
    for degree in sorted({k for k, _ in left.terms | right.terms if k < power}):
        if not (verdict := _compared(left.at(degree), right.at(degree), judge)):
            terms = algebra.written(left.at(degree)), algebra.written(right.at(degree))
            found = _by_samples(
                terms, domain, verdict.counterexample or {}, "no exact argument was found"
            )
            verdicts.append(located(found, f"at order {eps}^{degree}"))
            if found.status is Status.REFUTED:
                break
    return worst(verdicts)


def _recheck(sides: tuple[sp.Expr, sp.Expr], domain: Domain, order: Order | None) -> None:
    """Raise Mismatch if an identity that has been proved fails on complex matrices."""
    atoms, scalars = _symbols(sides)
    places = domain.sample_points(scalars, len(RECHECKED))
    for (size, matrices), point in zip(samples(atoms, RECHECKED), places, strict=False):

        def gaps(values: Point, size: int = size, matrices: Point = matrices) -> list[acb]:
            left, right = map(MatrixEnclosure(size, matrices, values), sides)
            return (left - right).entries()

        with suppress(GiveUp), working_precision(SAMPLE_BITS + 2 * NEAR * _whole_order(order)):
            if order is None:
                fails = any(gap.is_finite() and not gap.contains(0) for gap in gaps(point))
            else:  # the remainder over its order must not grow as ε is squared
                small, power = order
                far, near = (gaps(point | {small: sp.S.Half**n}) for n in (NEAR, 2 * NEAR))
                least, most = sum(map(abs, near)), sum(map(abs, far))
                bound = (most + arb(2) ** -float(NEAR * power)) * arb(2) ** -float(NEAR * power)
                fails = least > 2 ** (NEAR // 3) * bound
            if fails:
                raise Mismatch(f"a proof was found, but the sides disagree for {matrices}")


def _whole_order(order: Order | None) -> int:
    return abs(int(sp.ceiling(order[1]))) if order else 0


def _by_samples(
    sides: tuple[sp.Expr, sp.Expr], domain: Domain, hint: Point, obstacle: str
) -> Verdict:
    """Refute an identity on sample matrices, or else report how well it is supported.

    `hint` gives values of scalars at which coefficients differ. `obstacle` says why the proof
    failed.
    """
    atoms, scalars = _symbols(sides)
    cases = list(samples(atoms))
    points = domain.sample_points(scalars, len(cases))
    agreements = []
    for i, ((size, matrices), generic) in enumerate(zip(cases, points, strict=False)):
        hinted = generic | {x: value for x, value in hint.items() if x in generic or not x.is_Dummy}
        point = hinted if i % 2 == 0 and domain.contains(hinted) else generic
        with working_precision(SAMPLE_BITS):
            left, right = map(MatrixEnclosure(size, matrices, point), sides)
            gaps = (left - right).entries()
            if not all(gap.is_finite() for gap in gaps):
                continue
            if (
                wrong := next((n for n, gap in enumerate(gaps) if not gap.contains(0)), None)
            ) is not None:
                values = (_legible(side.entries()[wrong]) for side in (left, right))
                are_scalars = all(side.is_commutative for side in sides)
                entry = (
                    ""
                    if are_scalars
                    else f"in row {wrong // size + 1} and column {wrong % size + 1}, "
                )
                reason = f"{entry}the sides are {' and '.join(values)}"
                listed = (
                    ", ".join(f"{x} = {m.tolist()}" for x, m in matrices.items())
                    or f"the size {size}"
                )
                steps = [f"Take {listed}.", f"Ball arithmetic shows that {reason}."]
                return Verdict(Status.REFUTED, reason, matrices | point, argument=steps)
            agreements.append(_digits(gaps, left.entries()))
    good = [digits for digits in agreements if digits >= MIN_DIGITS]
    if len(good) < len(cases) / 2:
        return Verdict(
            Status.UNDECIDED, f"{obstacle}, and the sides could not be compared on matrices"
        )
    reason = f"it holds to {min(good)} digits on {len(good)} sets of small matrices, but {obstacle}"
    return Verdict(Status.SUPPORTED, reason, points=len(good), digits=min(good))


def _digits(gaps: list[acb], values: list[acb]) -> int:
    """To how many digits of the largest entry, or of 1, the gaps are known to vanish."""
    error = max(gap.abs_upper() for gap in gaps) / max(arb(1), *(x.abs_lower() for x in values))
    return (
        MAX_DIGITS
        if error < arb(10) ** -MAX_DIGITS
        else int(-float(error.upper().log() / arb(10).log()))
    )


def _legible(value: acb) -> str:
    real, imaginary = (
        0.0 if part.contains(0) else float(part) for part in (value.real, value.imag)
    )
    return f"{real:.12g}" + (f"{imaginary:+.12g}i" if imaginary else "")
