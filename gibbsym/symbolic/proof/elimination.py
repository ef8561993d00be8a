"""Proofs by functional equations: each one eliminates a special function from the difference."""

from contextlib import suppress

import sympy as sp

from gibbsym.symbolic.algebra.decide import in_each_case
from gibbsym.symbolic.algebra.normal_form import NormalForm
from gibbsym.symbolic.algebra.rational_functions import Frac, Generator, Kind, Poly
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.core.budget import GiveUp, OverBudget
from gibbsym.symbolic.core.function_table import JUMPS, SPECIAL
from gibbsym.symbolic.core.traversal import holds, is_undefined
from gibbsym.symbolic.proof.functional_equations import identities

#: With more special functions than this, their pairs are not searched.
MAX_CALLS = 16


def by_functional_equations(lhs: sp.Expr, rhs: sp.Expr, work: ProofContext) -> list[str]:
    """Try to prove lhs = rhs on a box. Return the step as a sentence, or [] if there is none.

    An identity may fail where one of its parts has a pole. The statement follows there by
    continuity, so it must hold no step function.
    """
    sides, names = sp.Tuple(lhs, rhs), []

    def vanishes(form: NormalForm, parts: sp.Tuple) -> bool:
        left, right = map(form.convert, parts)
        difference = (left - right).num
        calls = [_call(generator) for generator in _special(form, difference)]
        relations = []
        for name, zero in (
            identities(calls, work.on(form.domain)) if len(calls) <= MAX_CALLS else ()
        ):
            if (relation := _converted(form, zero)) is not None:
                relations.append((name, relation))
        while relations and not form.is_zero(form.lift(difference)):
            name, relation = relations.pop(0)
            if solved := _solved(form, relation, difference):
                difference = _put(form, difference, *solved)
                relations = [(other, _put(form, x, *solved)) for other, x in relations]
                names.append(name)
        return form.is_zero(form.lift(difference))

    if holds(sides, JUMPS) or not holds(sides, SPECIAL):
        return []
    if not all(in_each_case(vanishes, sides, work.domain, work.budget)):
        return []
    used = ", ".join(dict.fromkeys(names))
    return [f"Both sides are real, and their difference is 0 in the normal form, by {used}."]


def _call(generator: Generator) -> sp.Expr:
    """The generator for a negative function is minus that function."""
    return generator.expr.as_coeff_Mul()[1]


def _special(form: NormalForm, poly: Poly) -> list[Generator]:
    """Return the special functions that are variables of a polynomial."""
    return [x for x in form.used(poly) if x.kind is Kind.OPAQUE and isinstance(_call(x), SPECIAL)]


def _converted(form: NormalForm, zero: sp.Expr) -> Poly | None:
    """Return an identity's numerator, or None unless its calls are proved real and finite."""
    try:
        return None if is_undefined(zero) else form.convert(zero).num
    except OverBudget:
        raise
    except GiveUp:
        return None


def _solved(form: NormalForm, relation: Poly, goal: Poly) -> tuple[Generator, Frac] | None:
    """Solve a relation for a special function in which it is linear, and best one of the goal."""
    wanted = form.used(goal)
    for generator in sorted(_special(form, relation), key=lambda x: x not in wanted):
        parts = form.coefficients(relation, generator)
        if max(parts) == 1 and _is_seldom_zero(form, parts[1]):
            with suppress(GiveUp):
                return generator, -form.lift(parts.get(0, 0)) / form.lift(parts[1])
    return None


def _is_seldom_zero(form: NormalForm, poly: Poly) -> bool:
    """Continuity fills the zeros of a divisor only if they are not whole values of an integer."""
    for factor, _ in form.factors(poly)[1]:
        symbols = form.plain(factor).free_symbols
        is_one_function = len(factor) == 1 and not all(x.is_integer for x in symbols)
        is_continuous = is_one_function or not any(x.is_integer for x in symbols)
        if not (is_continuous or form.sign_of(factor).is_strict):
            return False
    return True


def _put(form: NormalForm, poly: Poly, generator: Generator, value: Frac) -> Poly:
    """Return the numerator of a polynomial, with a value in place of one generator."""
    parts = form.coefficients(poly, generator).items()
    return sum((form.lift(part) * value**n for n, part in parts), form.lift(0)).num
