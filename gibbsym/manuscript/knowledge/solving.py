"""What the last few equations say of a statement, beyond their definitions.

They may be linear or quadratic in its subject, or share a whole side with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import Definition, key_of, keys_in
from gibbsym.manuscript.notation.nodes import without_brackets

_MAX_OPERATIONS = 40


class RecentEquation(NamedTuple):
    """Two sides that an earlier statement equates, with its source and place."""

    left: sp.Expr
    right: sp.Expr
    origin: Definition


def roots(
    unknown: sp.Expr, recent: Sequence[RecentEquation], has_both_signs: bool
) -> list[Definition]:
    """Solve for a symbol that an equation holds more than once. λ± are the roots for λ.

    A quadratic counts only for a statement with ±, since of one root it may be the wrong one.
    """
    if not unknown.is_Symbol:
        return []
    x = sp.Symbol(unknown.name.removesuffix("_{+}").removesuffix("_{-}"))
    found = []
    for left, right, origin in recent:
        if left.count(x) + right.count(x) > (x == unknown):
            solutions = _solutions(without_brackets(left - right), x)
            if len(solutions) == 1 or has_both_signs:
                solved = replace(origin, key=unknown.name, is_explicit=False, stated_for=left)
                found += [replace(solved, body=body) for body in solutions]
    return found


def _solutions(difference: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    operators = [y for y in difference.free_symbols if not y.is_commutative]
    if len(operators) == 1:  # which has nothing else to commute with
        difference = difference.xreplace({operators[0]: sp.Symbol(operators[0].name)})
    powers = difference.atoms(sp.Pow)
    is_small = sp.count_ops(difference) <= _MAX_OPERATIONS and all(
        abs(p.exp) <= 2 for p in powers if p.exp.is_Number
    )
    is_plain = difference.is_commutative and all(isinstance(k, str) for k in keys_in(difference))
    if not (is_small and is_plain and difference.is_rational_function(x)):
        return []
    numerator = difference.as_numer_denom()[0]
    if not numerator.is_polynomial(x):
        return []
    derivatives = [numerator, numerator.diff(x), numerator.diff(x, 2) / 2, numerator.diff(x, 3)]
    c, b, a, rest = (derivative.xreplace({x: 0}) for derivative in derivatives)
    if sp.expand(derivatives[-1]) != 0 or rest != 0 or (a == 0 and b == 0):
        return []
    if sp.expand(a) == 0:
        return [-c / b]
    return [(-b + sign * sp.sqrt(b**2 - 4 * a * c)) / (2 * a) for sign in (1, -1)]


def with_same_side(
    left: sp.Expr, right: sp.Expr, recent: Sequence[RecentEquation]
) -> Iterator[tuple[sp.Expr, int, Definition]]:
    """Yield the other side of each equation that shares one with ours, and which of ours it is for.

    A shared side that is one quantity needs none of this: the equation is its definition.
    """
    for equation in reversed(recent):
        if key_of(left) is None and left == equation.left and right != equation.right:
            yield equation.right, 1, equation.origin
        elif right == equation.right and right.is_number and key_of(left) is None:
            yield equation.left, 0, equation.origin
