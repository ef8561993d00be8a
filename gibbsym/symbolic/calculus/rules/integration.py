"""Integrals in closed form: from a general family, or from an antiderivative that is checked."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from sympy.integrals.manualintegrate import manualintegrate
from sympy.integrals.rationaltools import ratint

from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.balls.integrand import polynomial_zeros
from gibbsym.symbolic.calculus.attempts import first_that_applies
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.rules.angular import over_angle
from gibbsym.symbolic.calculus.rules.bose_fermi import in_one_exponential
from gibbsym.symbolic.calculus.rules.deltas import with_deltas
from gibbsym.symbolic.calculus.rules.fourier import by_transform
from gibbsym.symbolic.calculus.rules.hermite import by_orthogonality
from gibbsym.symbolic.calculus.rules.mellin import (
    over_finite_range,
    over_half_line,
    over_whole_line,
)
from gibbsym.symbolic.calculus.series.limits import one_sided
from gibbsym.symbolic.calculus.term_shapes import NoRule
from gibbsym.symbolic.core.branches import BRANCHED, guards
from gibbsym.symbolic.core.budget import GiveUp, suggestion
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    OPERATIONS,
    holds,
    is_undefined,
    nodes,
    size,
    substitute,
)
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import below

#: SymPy is asked for an antiderivative of a body up to this size, and by its slower
#: algorithm up to the second.
MAX_SUGGESTED, MAX_SUGGESTED_SLOWLY = 25, 10
#: Partial fractions are tried up to this degree of the denominator.
MAX_DEGREE = 6
#: An oscillating body is split at the multiples of π/2 up to this one.
MAX_QUARTER_TURNS = 8
#: The derivatives of these are algebraic, so that an integration by parts removes them.
_INVERSES = (sp.log, sp.atan, sp.atanh, sp.asin, sp.acos, sp.asinh, sp.acosh)


def closed_integral(
    body: sp.Expr, variable: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return a definite integral in closed form, or raise GiveUp.

    The result is ±∞ if it is proved to be. The body may be complex.
    """
    orientation = _orientation(low, high, work)
    if orientation == 0:
        return sp.S.Zero
    if orientation == -1:
        return -closed_integral(body, variable, high, low, work)
    ends = (low, high) if orientation else _hull(low, high, work)
    is_positive = work.proved_sign(ends[0]).is_not_negative
    x = sp.Dummy(variable.name, real=True, positive=is_positive or None)
    inner = work.within(x, *ends)
    body = inner.unbranched(inner.close(substitute(body, {variable: x})))
    if holds(body, sp.DiracDelta):
        if not orientation:
            raise GiveUp("the order of the limits of an integral with δ is unknown")
        return with_deltas(body, x, low, high, inner)
    if orientation and (kink := _kink(body, x, low, high, work)) is not None:
        pieces = (closed_integral(body, x, *limits, work) for limits in ((low, kink), (kink, high)))
        return _defined(sp.Add(*pieces))
    rules = [over_finite_range, _by_antiderivative]
    if orientation:
        rules = [over_half_line, over_whole_line, by_transform, over_finite_range, over_angle]
        rules += [by_orthogonality, _by_antiderivative]
    total = sp.S.Zero
    for part, unit in zip(inner.parts(body), (1, sp.I), strict=True):
        if part != 0:
            inner.require_real(part)
            total += unit * first_that_applies(rules, inner, part, x, low, high)
    return _defined(total)


def _defined(total: sp.Expr) -> sp.Expr:
    if is_undefined(total) or (total.has(*INFINITIES) and total not in INFINITIES):
        raise GiveUp("the integral diverges")
    return total


def _orientation(low: sp.Expr, high: sp.Expr, work: ProofContext) -> int | None:
    """Return the sign of high − low, or None if it may be either."""
    work.require_real(sp.Tuple(*(end for end in (low, high) if end not in INFINITIES)))
    if low == high:
        return 0
    if low in INFINITIES or high in INFINITIES:
        return 1 if low is -sp.oo or high is sp.oo else -1
    return work.sign(high - low) if work.proved_sign(high - low).is_known else None


def _hull(low: sp.Expr, high: sp.Expr, work: ProofContext) -> tuple[sp.Expr, sp.Expr]:
    """Return a constant range that holds both limits, whichever is the larger."""
    ranges = [
        (end, end)
        if end.is_number
        else work.domain.range(end)
        if end.is_Symbol
        else INFINITIES[::-1]
        for end in (low, high)
    ]
    (a, b), (c, d) = ranges
    if not all(u == v or below(u, v) or below(v, u) for u, v in ((a, c), (b, d))):
        return -sp.oo, sp.oo
    return a if below(a, c) else c, d if below(b, d) else b


def _kink(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr | None:
    """Return a point, proved to lie inside the range, at which the body changes its formula."""
    calls = (node for node in nodes([body]) if isinstance(node, BRANCHED))
    for guard in (guard for call in calls for guard in guards(call) if guard.has(x)):
        places = [sp.S.Zero, sp.S.One]
        if guard.is_polynomial(x):
            places = polynomial_zeros(guard, x)
        elif guard.has(sp.sin, sp.cos):
            places = [n * sp.pi / 2 for n in range(-MAX_QUARTER_TURNS, MAX_QUARTER_TURNS + 1)]
        for place in places:
            gaps = (place - low, high - place)
            is_inside = all(work.proved_sign(gap).direction > 0 for gap in gaps)
            if is_inside and work.is_zero(substitute(guard, {x: place})):
                return place
    return None


def _by_antiderivative(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Integrate a continuous body by an antiderivative that SymPy suggests and we verify."""
    work.require_continuous(body)
    constant, varying = body.as_independent(x, as_Add=False)
    if constant.free_symbols and varying != 1:
        if (total := _by_antiderivative(varying, x, low, high, work)) not in INFINITIES:
            return constant * total
        return total * work.sign(constant)
    for primitive in _antiderivatives(body, x, work):
        with suppress(GiveUp):
            return first_that_applies([_difference], work, body, primitive, x, low, high)
        work.budget.spend(0)  # stops here if it was the budget that ran out
    raise GiveUp("no antiderivative was found")


def _difference(
    body: sp.Expr, primitive: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    factors = [factor for term in sp.Add.make_args(primitive) for factor in sp.Mul.make_args(term)]
    work.require_continuous(*(factor for factor in factors if factor.has(x)))
    # A pole of a constant factor is no break along x, but there the integral has another form.
    work.nonzero += [guard for factor in factors if not factor.has(x) for guard in guards(factor)]
    if not work.is_zero(derivative(primitive, x) - body):
        raise NoRule
    start = work.domain.intervals[x][0]
    upper, lower = (
        one_sided(primitive, x, end, 1 if end == start else -1, work) for end in (high, low)
    )
    work.rules.append("an antiderivative, checked by differentiation and proved continuous")
    return _defined(upper - lower)


def _antiderivatives(body: sp.Expr, x: sp.Symbol, work: ProofContext) -> Iterator[sp.Expr]:
    """Yield unverified antiderivatives from SymPy, if the body is small enough to try."""
    body = tidy(body, work.domain)
    if size(body) > MAX_SUGGESTED or holds(body, OPERATIONS):
        return
    u = sp.Dummy("u", positive=True)

    def is_simple_fraction(expr: sp.Expr, y: sp.Symbol) -> bool:
        is_rational = expr.is_rational_function(y)
        return is_rational and sp.degree(sp.denom(sp.cancel(expr)), y) <= MAX_DEGREE

    def by_fractions() -> sp.Expr:
        if is_simple_fraction(body, x):
            return ratint(body, x, real=True)
        rate, in_u = in_one_exponential(body, x, u, work.aside())
        if not is_simple_fraction(in_u / u, u):
            raise NoRule
        return ratint(sp.cancel(in_u / u), u, real=True).subs(u, sp.exp(-rate * x)) / -rate

    def by_hand() -> sp.Expr:
        return manualintegrate(sp.apart(body, x) if is_simple_fraction(body, x) else body, x)

    def by_parts() -> sp.Expr:
        calls = [f for f in sp.Mul.make_args(body) if isinstance(f, _INVERSES) and f.has(x)]
        if len(calls) != 1:
            raise NoRule
        inner = manualintegrate(body / calls[0], x)
        rest = tidy(inner * derivative(calls[0], x), work.domain)
        return calls[0] * inner - manualintegrate(rest, x)

    def by_algorithm() -> sp.Expr:
        if size(body) > MAX_SUGGESTED_SLOWLY or body.is_rational_function(x):
            raise NoRule
        return sp.integrate(body, x, meijerg=False, manual=False, conds="none")

    for search in (by_fractions, by_parts, by_hand, by_algorithm):
        try:
            found = sp.piecewise_fold(
                suggestion(search, min(work.budget.left // 6, work.guess_calls))
            )
        except GiveUp:
            continue
        for primitive in (pair.expr for pair in found.args) if found.is_Piecewise else [found]:
            if not primitive.has(sp.Integral, sp.RootSum):
                logs = primitive.atoms(sp.log)
                flipped = [n for n in logs if work.proved_sign(n.args[0]).direction < 0]
                yield primitive.xreplace({n: sp.log(-n.args[0]) for n in flipped})
