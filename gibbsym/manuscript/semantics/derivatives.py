"""A manuscript's derivatives, f|ₓ₌ₐ and limits: numerical values, and forms for the prover."""

import sympy as sp
from flint import acb
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.knowledge.definitions import Key, key_of, reaches
from gibbsym.manuscript.notation.nodes import At, Partial, Tends
from gibbsym.manuscript.semantics.ball_matrices import Value
from gibbsym.manuscript.semantics.closed_integrals import TOLERANCE
from gibbsym.manuscript.semantics.instance import Instance, Shift, small_step
from gibbsym.manuscript.semantics.sympy_form import Bound, ToSympy, as_unknown
from gibbsym.symbolic.core.budget import GiveUp

_COST = 20  # of a derivative, in steps of the budget
_FAR = (2**50, 2**60)  # a limit is taken at these distances, and must be the same at both


def partial_value(point: Instance, node: Partial) -> Value:
    """Return a derivative as a central difference."""
    point.budget.spend(_COST)
    body, x, held = node.args
    variable, following = point.symbols.variation(node, point.definitions)
    is_component = isinstance(x, AppliedUndef) and variable == x.name
    origin = point.number(x if variable == key_of(x) else sp.Symbol(str(variable)))
    indices = [point.number(index) for index in x.args] if is_component else None
    ends = []
    for step in (small_step(origin), -small_step(origin)):
        there = point.where({} if is_component else {variable: origin + step})
        there.shifts += (Shift(variable, indices, following, str(held), step),)
        ends.append(there)
    for y in held:
        if y.name in point.definitions and not ends[0].number(y).overlaps(ends[1].number(y)):
            raise ValueError("what is held fixed would change")
    return (ends[0](body) - ends[1](body)) / (ends[0].number(x) - ends[1].number(x))


def partial_form(write: ToSympy, node: Partial, bound: Bound) -> sp.Expr:
    """Carry out a derivative. If x is itself defined, ∂f/∂x is the ratio of two derivatives."""
    variable, _ = write.symbols.variation(node, write.definitions)
    body, x = write(node.body, bound), write(node.args[1], bound)
    if write.unknowns or not isinstance(variable, str) or x.atoms(AppliedUndef):
        raise GiveUp("an unknown would hide what it depends on")
    return body.diff(sp.Symbol(variable)) / x.diff(sp.Symbol(variable))


def at_value(point: Instance, node: At) -> Value:
    """Return the value of f|ₓ₌ₐ."""
    return point.where({_variable(node): point.number(node.args[2])})(node.body)


def at_form(write: ToSympy, node: At, bound: Bound) -> sp.Expr:
    """Substitute a for x in f|ₓ₌ₐ."""
    body, x, value = node.args
    if not x.is_Symbol:
        return as_unknown(write, node, bound)
    return write(body, bound | {x}).subs(x, write(value, bound))


def limit_value(point: Instance, node: Tends) -> Value:
    """Return a limit, from two values that are very close to it."""
    body, _, target = node.args
    x = _variable(node)
    if not reaches(body, x, point.definitions):
        raise ValueError("the limit is of something unknown")
    far, close = (point.where({x: near(point, target, far)}).number(body) for far in _FAR)
    if abs(close) < abs(far) / 10:
        return acb(0)
    if not abs(far - close) < abs(close) * TOLERANCE:
        raise ArithmeticError("the limit is not reached")
    point.record.error = TOLERANCE
    return close


def near(point: Instance, target: sp.Expr, far: int) -> acb:
    """Return a value close to the target of a limit, on the positive side."""
    if target in (sp.oo, -sp.oo):
        return acb(far if target == sp.oo else -far)
    return point.number(target) + acb(1) / far


def _variable(node: At | Tends) -> Key:
    key = key_of(node.args[1])
    if key is None:
        raise ValueError("a variable is expected")
    return key
