"""Exact eigenvalues, projectors and logarithms of small Hermitian operators."""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.errors import NoClosedFormError
from gibbsym.gibbs.closed.energies import Spectrum
from gibbsym.gibbs.spectrum import pencil
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator

MAX_EXACT_STATES = 16
MAX_FACTORED = 10**12  # a larger integer may take long to split into primes
SEPARATION_BITS = 512  # eigenvalues that agree this far are taken to need a proof of equality


def eigenvalues(op: Operator) -> Counter[sp.Expr]:
    """Return the eigenvalues and their multiplicities. One value may be listed in two forms."""
    size = op.space.dimension
    if op.is_diagonal:
        entries = op.entries()
        return Counter(entries.get((i, i), sp.S.Zero) for i in range(size))
    if size > MAX_EXACT_STATES:
        raise NoClosedFormError(
            f"the exact logarithm of a matrix is limited to {MAX_EXACT_STATES} states; "
            "give the state as a Gibbs state, m.at(...), which needs none"
        )
    spectrum = Spectrum()
    for group, block in pencil.block_matrices(pencil.assemble([sp.S.One], [op]), size):
        spectrum.add(pencil.clusters(block, len(group)))
    found = Counter(spectrum.energies)
    for (centre, monic), count in spectrum.unsolved.items():
        if not all(c.is_Rational for c in monic):
            raise NoClosedFormError("the eigenvalues of the state have no closed form")
        polynomial = sp.Poly([1, *reversed(monic)], sp.Dummy())
        found.update({centre + root: count for root in polynomial.real_roots()})
    return found


def distinct_eigenvalues(op: Operator, domain: Domain) -> Counter[sp.Expr]:
    """Return the eigenvalues and multiplicities, with equal values merged into one expression.

    It is then safe to divide by their differences. Two expressions differ if their balls at a
    generic point are disjoint, and they are merged only if they are proved equal. Those that are
    not real at that point stay apart unless there is such a proof.
    """
    listed = eigenvalues(op)
    if all(value.is_Rational for value in listed):
        return listed
    balls = _at_a_generic_point(list(listed), domain)
    merged: Counter[sp.Expr] = Counter()
    for value, count in listed.items():
        close = [other for other in merged if balls[value].overlaps(balls[other])]
        same = next((other for other in close if is_zero(value - other, domain)), value)
        if same == value and balls[value].is_finite():
            _require_rational_gaps(value, [x for x in close if balls[x].is_finite()])
        merged[same] += count
    return merged


def _at_a_generic_point(values: list[sp.Expr], domain: Domain) -> dict[sp.Expr, arb]:
    """Evaluate each expression as a ball at one generic point of the domain.

    One that is not real there gets a NaN ball, which overlaps all others.
    """
    point = next(domain.generic_points(symbols_of(*values), 1))
    balls = dict.fromkeys(values, arb.nan())
    with working_precision(SEPARATION_BITS):
        enclose = Enclosure({symbol: Enclosure()(x) for symbol, x in point.items()})
        for value in values:
            with suppress(NotReal):
                balls[value] = enclose(value)
    return balls


def _require_rational_gaps(value: sp.Expr, others: list[sp.Expr]) -> None:
    """Raise NoClosedFormError unless `value` differs from each of `others` by a rational.

    They are too close to tell apart numerically, so nothing else shows that they are distinct.
    """
    for other in others:
        if not (value - other).is_Rational:
            raise NoClosedFormError(
                f"it is undecided whether the eigenvalues {value} and {other} are equal; "
                "write them alike, or give the state in floats"
            )


def trace(op: Operator) -> sp.Expr:
    """Return the operator's exact trace, simplified."""
    total = sp.Add(*(value for (i, j), value in op.entries().items() if i == j))
    return total if total.is_Rational else tidy(total)


def populations(state: Operator) -> list[tuple[sp.Expr, int]]:
    """Return the eigenvalues of a state, normalised to sum to 1, and their multiplicities."""
    total = trace(state)
    return [(value / total, count) for value, count in eigenvalues(state).items()]


def projectors(op: Operator, domain: Domain) -> dict[sp.Expr, sp.Matrix]:
    """Return the projector for each eigenvalue p, which is Π (op − q)/(p − q) over the others."""
    values, matrix = distinct_eigenvalues(op, domain), op.matrix()
    one = sp.eye(matrix.rows)
    found = {}
    for p in values:
        product = math.prod(((matrix - q * one) / (p - q) for q in values if q != p), start=one)
        found[p] = product.applyfunc(lambda entry: tidy(entry, domain))
    return found


def null_projector(op: Operator, others: Iterable[sp.Expr]) -> sp.Matrix:
    """Return the projector Π (1 − op/q) on the null space, given the `others`: each q ≠ 0."""
    matrix, one = op.matrix(), sp.eye(op.space.dimension)
    return math.prod((one - matrix / q for q in others), start=one)


def _log(value: sp.Expr) -> sp.Expr:
    """Return ln(value), split over primes if rational, so that ln(3/4) − ln(1/4) becomes ln 3."""
    if value.is_Rational and value.p > 0 and max(value.p, value.q) < MAX_FACTORED:
        return sp.Add(*(n * sp.log(p) for p, n in sp.factorrat(value).items()))
    return sp.log(value)


def mean_logarithm(state: Operator) -> sp.Expr:
    """Return tr σ ln σ, for σ the normalised state."""
    return sp.Add(*(count * p * _log(p) for p, count in populations(state)))


def exact_logarithm(state: Operator) -> Operator:
    """Return ln σ, for σ the normalised state, which must have full rank."""
    total = trace(state)
    if state.is_diagonal:
        entries = {place: _log(value / total) for place, value in state.entries().items()}
    else:
        values = [value / total for value in distinct_eigenvalues(state, Domain())]
        entries = _interpolated_logarithm(state.matrix() / total, values)
    rows, columns = np.array(list(entries), int).reshape(-1, 2).T
    return Explicit(state.space, rows, columns, np.array(list(entries.values()), object))


def _interpolated_logarithm(
    matrix: sp.Matrix, values: list[sp.Expr]
) -> dict[tuple[int, int], sp.Expr]:
    """Return the entries of ln(matrix), by Lagrange interpolation at its distinct eigenvalues."""
    x = sp.Dummy()
    stand_ins = sp.symbols(f"p:{len(values)}", cls=sp.Dummy)
    value_of = dict(zip(stand_ins, values, strict=True))
    entries: dict[tuple[int, int], sp.Expr] = {}
    power = sp.eye(matrix.rows)
    for degree in range(len(values)):
        for p in stand_ins:
            others = [q for q in stand_ins if q != p]
            top = sp.Poly(math.prod(x - q for q in others), x).nth(degree).xreplace(value_of)
            bottom = math.prod(value_of[p] - value_of[q] for q in others)
            weight = _log(value_of[p]) * top / bottom
            for place, entry in power.todok().items():
                terms = (weight * term for term in sp.Add.make_args(entry))
                entries[place] = entries.get(place, 0) + sp.Add(*terms)
        power = (power * matrix).expand()
    return entries
