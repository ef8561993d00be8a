"""Proofs of equations that still hold integrals, sums or roots.

Each of these becomes an unknown, once it is proved to have a real value. Integrals and sums are
related by their bodies, after a change of variable. A root satisfies its equation.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import sympy as sp

from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.algebra.decide import in_each_case, prove_equal
from gibbsym.symbolic.algebra.normal_form import NormalForm
from gibbsym.symbolic.balls.enclosure import constant_sign
from gibbsym.symbolic.calculus.convergence import inside
from gibbsym.symbolic.calculus.expansions.of_roots import require_existence
from gibbsym.symbolic.calculus.minima import as_root, stationary_range
from gibbsym.symbolic.calculus.proof_context import ProofContext, quoted
from gibbsym.symbolic.calculus.term_shapes import polynomial, shifted
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import JUMPS
from gibbsym.symbolic.core.traversal import (
    BINDERS,
    INFINITIES,
    holds,
    nodes,
    substitute,
    symbols_of,
    unnested,
)
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.root import Root
from gibbsym.symbolic.roots.solution import Solution

_SHARE = sp.Dummy("u", positive=True)
_DISTANCE = sp.Dummy("v", positive=True)
_LINE = sp.Dummy("w", real=True)
_COUNT = sp.Dummy("j", integer=True, nonnegative=True)
_WHOLE = sp.Dummy("k", integer=True)


@dataclass(frozen=True)
class _Standard:
    """A sum or an integral after a change of variable to a standard range, such as (0, 1)."""

    body: sp.Expr
    variable: sp.Symbol
    last: sp.Expr = sp.oo  # of a finite sum


def require_real_bodies(expr: sp.Expr, work: ProofContext) -> None:
    """Raise GiveUp unless the body of each integral is real on its range."""
    for node in nodes([expr], BINDERS):
        if isinstance(node, sp.Integral):
            body, _, inner = inside(node, work)
            inner.require_real(body)


def prove_with_unclosed(lhs: sp.Expr, rhs: sp.Expr, work: ProofContext) -> list[str]:
    """Try to prove lhs = rhs where the sides hold unevaluated sums, integrals or roots.

    Return the steps of the proof as sentences, or [] if none is found.
    """
    sides = sp.Tuple(lhs, rhs)
    if holds(sides, JUMPS):
        raise GiveUp("a step function stands beside a sum, an integral or a root that is left")
    found = nodes([sides], (*BINDERS, sp.Derivative))
    operations = [node for node in found if isinstance(node, sp.Sum | sp.Integral)]
    roots = [node for node in found if isinstance(node, Solution)]
    steps, values = [], {}
    forms: dict[sp.Symbol, list[_Standard]] = {}
    for operation in operations:
        work.require_convergent(operation)
        values[operation] = _in_known_terms(operation, forms, work)
    if operations:
        steps.append(
            "The sums and integrals that are left converge, and are compared by their bodies."
        )
    unknowns = {}
    for root in roots:
        low, high = _range_of(root, work)
        (equation,), (x,) = root.equations, root.unknowns
        values[root] = unknown = sp.Dummy(x.name, real=True)
        unknowns[unknown] = root
        work = work.within(unknown, low, high)
        steps.append(f"The root of {quoted(equation)} exists, and satisfies that equation.")
    sides = substitute(sides, values)
    if _holds(sides, unknowns, work) or _cancels_under_the_sign(sides, forms, work):
        return [*steps, "The difference of the sides is then 0 in the normal form."]
    return []


def _range_of(solution: Solution, work: ProofContext) -> sp.Tuple:
    """Return an open interval that holds a solution, which is proved to satisfy its equation."""
    if isinstance(solution, Argmin):
        with suppress(GiveUp):
            if isinstance(as_root(solution, work), Root):
                return solution.brackets[0]
        return stationary_range(solution, work)
    if isinstance(solution, Root):  # a ranked zero is an error wherever it does not exist
        require_existence(solution, work)
    return solution.brackets[0]


def _standard_forms(operation: sp.Expr, work: ProofContext) -> Iterator[_Standard]:
    """Yield a sum or an integral on standard ranges, by shift, scale, reflection or Poisson sum."""
    body, (x, low, high) = unnested(operation)
    if isinstance(operation, sp.Sum):
        if (low, high) == (-sp.oo, sp.oo):
            yield _Standard(substitute(body, {x: _WHOLE}), _WHOLE)
            yield from _poisson(substitute(body, {x: _WHOLE}), work)
        else:
            start, side = (high, -1) if low is -sp.oo else (low, 1)
            yield _Standard(substitute(body, {x: start + side * _COUNT}), _COUNT, high - low)
    elif low not in INFINITIES and high not in INFINITIES:
        for start, stop in ((low, high), (high, low)):
            yield _Standard(
                (high - low) * substitute(body, {x: start + (stop - start) * _SHARE}), _SHARE
            )
    else:
        variable = _LINE if low in INFINITIES and high in INFINITIES else _DISTANCE
        start, side = (0, 1) if variable is _LINE else (high, -1) if low is -sp.oo else (low, 1)
        for scale in (*_scales(body, x, work), sp.S.One):
            yield _Standard(scale * shifted(body, x, start + side * scale * variable), variable)


def _scales(body: sp.Expr, x: sp.Symbol, work: ProofContext) -> Iterator[sp.Expr]:
    """Yield the positive scales that make the highest term of an argument a plain power."""
    for call in (node for node in nodes([body], BINDERS) if node.is_Function and node.has(x)):
        coefficients = polynomial(call.args[-1], x, 4) or []
        for degree, c in list(enumerate(coefficients))[:0:-1]:
            if c != 0:
                sign = work.proved_sign(c)
                if sign.is_strict and not any(map(work.domain.closed_ends, c.free_symbols)):
                    yield (sign.direction * c) ** sp.Rational(-1, degree)
                break


def _poisson(body: sp.Expr, work: ProofContext) -> Iterator[_Standard]:
    """Yield the dual of a Gaussian sum over all integers, by Poisson's summation formula.

    Σ exp(−a(k + s)²) = √(π/a) Σ exp(−π²k²/a) cos 2πks.
    """
    weight, gaussian = sp.powsimp(body).as_independent(_WHOLE, as_Add=False)
    exponent = polynomial(gaussian.args[0], _WHOLE, 2) if isinstance(gaussian, sp.exp) else None
    if exponent and work.proved_sign(-exponent[2]).direction > 0:
        a, shift = -exponent[2], exponent[1] / (2 * exponent[2])
        dual = sp.exp(-(sp.pi**2) * _WHOLE**2 / a) * sp.cos(2 * sp.pi * _WHOLE * shift)
        yield _Standard(
            weight * sp.exp(exponent[0] + a * shift**2) * sp.sqrt(sp.pi / a) * dual, _WHOLE
        )


def _on_range(form: _Standard, work: ProofContext) -> ProofContext:
    return work.within(_SHARE, sp.S.Zero, sp.S.One) if form.variable is _SHARE else work


def _in_known_terms(
    operation: sp.Expr, forms: dict[sp.Symbol, list[_Standard]], work: ProofContext
) -> sp.Expr:
    """Return a symbol to stand for a sum or an integral, and record it in `forms`.

    If its body is proportional to that of an earlier one, return a multiple of that one's symbol.
    """
    own = list(_standard_forms(operation, work))
    for unknown, others in forms.items():
        for form, other in ((form, other) for form in own for other in others):
            if (form.variable, form.last) == (other.variable, other.last):
                sample = sp.Integer(0 if form.variable.is_integer else 1) / 2
                ratio = substitute(form.body / other.body, {form.variable: sample})
                if _on_range(form, work).is_zero(form.body - ratio * other.body):
                    return ratio * unknown
    body, _, inner = inside(operation, work)
    is_positive = isinstance(operation, sp.Integral) or operation.limits[-1].has(*INFINITIES)
    is_positive = (
        is_positive and inner.proved_sign(body).is_strict and inner.proved_sign(body).direction > 0
    )
    is_positive = is_positive and _has_extent(operation, work)
    unknown = sp.Dummy("J", real=True, positive=is_positive or None)
    forms[unknown] = own
    return unknown


def _has_extent(operation: sp.Expr, work: ProofContext) -> bool:
    _, low, high = operation.limits[-1]
    return bool({low, high} & set(INFINITIES)) or work.proved_sign(high - low).is_strict


def _holds(sides: sp.Tuple, roots: dict[sp.Symbol, Solution], work: ProofContext) -> bool:
    """Is the difference of the sides 0, or a multiple of the equation of one of the roots?"""
    box, moved = work.domain.straighten()
    if not roots:
        left, right = substitute(sides, moved)
        return prove_equal(left, right, box, work.budget)
    equations = [substitute(root.equations[0], {root.unknowns[0]: x}) for x, root in roots.items()]
    somewhere = next(work.domain.sample_points(symbols_of(sides, *equations), 1), {})

    def is_multiple(form: NormalForm, parts: sp.Tuple) -> bool:
        left, right, *vanishing = map(form.convert, parts)
        difference = left - right
        if form.is_zero(difference):
            return True
        # The equation's other factors, and the difference's denominator, must not be what vanishes.
        cofactors = (value.num / value.num.gcd(difference.num) for value in vanishing)
        is_factor = any(form.sign_of(cofactor).is_strict for cofactor in cofactors)
        if is_factor and not form.sign_of(difference.den).is_strict:
            # It is analytic along the root, so if it is not 0 at one point, its zeros are thin.
            below = substitute(form.plain(difference.den), roots)
            return (
                form.domain is box
                and not (moved or form.assumed)
                and bool(constant_sign(below, somewhere))
            )
        return is_factor

    parts = substitute(sp.Tuple(*sides, *equations), moved)
    return all(in_each_case(is_multiple, parts, box, work.budget))


def _cancels_under_the_sign(
    sides: sp.Tuple, forms: dict[sp.Symbol, list[_Standard]], work: ProofContext
) -> bool:
    """Try to prove the sides equal by merging their integrals or sums into one for each range.

    This needs their difference to be linear in those.
    """
    difference = sides[0] - sides[1]
    bodies: dict[_Standard, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for unknown, (form, *_) in forms.items():
        if (weight := derivative(difference, unknown)).has(*forms):
            return False
        bodies[_Standard(sp.S.One, form.variable, form.last)] += weight * form.body
    rest = substitute(sides, dict.fromkeys(forms, sp.S.Zero))
    for form, body in bodies.items():
        if not _on_range(form, work).is_zero(body):
            kind = sp.Sum if form.variable.is_integer else sp.Integral
            first = -sp.oo if form.variable in (_LINE, _WHOLE) else 0
            combined = kind(
                tidy(body, _on_range(form, work).domain),
                (form.variable, first, 1 if form.variable is _SHARE else form.last),
            )
            rest = sp.Tuple(rest[0] + work.close(combined), rest[1])
    return bool(forms) and not holds(rest, (*BINDERS, *JUMPS)) and _holds(rest, {}, work)
