"""What a statement demands of the dimensions of its names, as linear equations in their powers.

The terms of a sum and the sides of an equation agree, and an exponent or an angle has no dimension.
Whatever may hide a unit, as a decimal does, gets an unknown dimension, and so fits anything.
"""

import itertools
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.hyperbolic import HyperbolicFunction
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from gibbsym.manuscript.notation import nodes
from gibbsym.manuscript.notation.chain import EQUAL, Chain
from gibbsym.manuscript.notation.spelling import INDEX, OMITTED, SLOT, UNKNOWN, is_ket, is_vector
from gibbsym.manuscript.proofreading.usual_dimensions import underlying

#: The dimension of a formula, as the power of the dimension of each name.
Powers: TypeAlias = dict[str, Fraction]

#: The name under which the time that a dot stands for is listed.
DOT = "·"
_LARGEST_PURE_NUMBER = 16  # a larger one may be a value in some unit
_AS_THEIR_BODY = (nodes.Bracket, nodes.Mean, nodes.At, nodes.Tends, sp.Abs, sp.Sum)


class Demand(NamedTuple):
    """Some powers of names must multiply to a pure number."""

    powers: Powers
    parts: tuple[sp.Expr, ...]  # the two that must agree, or the function whose argument it is


def combined(parts: Iterable[tuple[Powers, Fraction | int]]) -> Powers:
    """Return the product of some dimensions, each to a power."""
    total: Powers = {}
    for powers, exponent in parts:
        for name, power in powers.items():
            total[name] = total.get(name, Fraction(0)) + power * exponent
    return {name: power for name, power in total.items() if power}


class Demands:
    """Collects the demands of one chain."""

    def __init__(self, chain: Chain, is_remarked: bool) -> None:
        self.found: list[Demand] = []
        self._wild = itertools.count()
        sides = [self._of(side) if side.free_symbols else self._anything() for side in chain.values]
        if is_remarked or chain.sides[-1].figure:  # the words after it may be a unit
            sides[-1] = self._anything()
        for i, relation in enumerate(chain.relations):
            if relation in (*EQUAL, r"\approx"):
                self._agree(sides[i], sides[i + 1], *chain.values[i : i + 2])

    def _anything(self) -> Powers:
        return {f"{UNKNOWN}{next(self._wild)}": Fraction(1)}

    def _agree(self, a: Powers, b: Powers, *parts: sp.Expr) -> None:
        self.found.append(Demand(combined([(a, 1), (b, -1)]), parts))

    def _of(self, node: sp.Expr) -> Powers:
        if node.is_Rational:
            return self._of_number(node)
        if isinstance(node, sp.Symbol | AppliedUndef):
            # In a(x − x₀) the bracket may be a factor, and f′(x) may be a derivative.
            arguments = node.args[node.name.count(INDEX) :]
            is_plain = all(x.is_Symbol for x in arguments) and not (arguments and "'" in node.name)
            return self._of_name(node.name) if is_plain else self._anything()
        if node.is_Add:
            terms = list(map(self._of, node.args))
            for term, other in zip(terms[1:], node.args[1:], strict=True):
                self._agree(terms[0], term, node.args[0], other)
            return terms[0]
        if node.is_Mul or isinstance(node, nodes.Dot | nodes.Cross):
            return combined((self._of(factor), 1) for factor in node.args)
        if node.is_Pow and node.exp.is_Rational:
            return combined([(self._of(node.base), Fraction(node.exp.p, node.exp.q))])
        if isinstance(node, sp.exp | TrigonometricFunction | HyperbolicFunction | sp.erf):
            is_named = node.args[0].is_Symbol  # a lone letter there is simply dimensionless
            self.found += [] if is_named else [Demand(self._of(node.args[0]), (node,))]
            return {}
        if isinstance(node, sp.log):
            self._of(node.args[0])
        return {} if node.is_number or isinstance(node, sp.log) else self._of_operation(node)

    def _of_number(self, number: sp.Rational) -> Powers:
        """A decimal or a large number may hide a unit, which is the same wherever it stands."""
        if not number:
            return self._anything()
        is_pure = max(abs(number.p), number.q) <= _LARGEST_PURE_NUMBER and number.q % 5
        return {} if is_pure else {f"{UNKNOWN}={abs(number)}": Fraction(1)}

    def _of_name(self, name: str) -> Powers:
        plain, rates = underlying(name)
        is_opaque = SLOT in name or name.startswith((UNKNOWN, OMITTED, r"\mathrm{", r"\hat"))
        if is_ket(name) or (is_opaque and plain == name) or plain.startswith(r"\delta"):
            return self._anything()
        return combined([({plain: Fraction(1)}, 1), ({DOT: Fraction(1)}, -rates)])

    def _of_operation(self, node: sp.Expr) -> Powers:
        if isinstance(node, _AS_THEIR_BODY):
            return self._of(node.args[0])
        if isinstance(node, nodes.Partial):
            return combined([(self._of(node.body), 1), (self._of(node.args[1]), -1)])
        if isinstance(node, sp.Integral):
            x = node.args[1][0]
            measure = self._anything() if is_vector(x.name) else self._of(x)
            return combined([(self._of(node.args[0]), 1), (measure, 1)])
        if isinstance(node, nodes.Total):
            body, label, variables = self._of(node.body), node.args[1].name, node.args[2]
            if not label.startswith(r"\int"):
                return body
            if len(variables) == 1 and "^" not in label and not is_vector(variables[0].name):
                return combined([(body, 1), (self._of(variables[0]), 1)])
        return self._anything()


def eliminated(demands: list[Demand], kept: set[str]) -> list[Demand]:
    """Return what the demands say of some names, whatever the dimensions of all the others are."""
    pivots: dict[str, Powers] = {}
    left = []
    for powers, parts in demands:
        for name, row in pivots.items():
            powers = combined([(powers, 1), (row, -powers.get(name, Fraction(0)) / row[name])])
        if (free := next((name for name in powers if name not in kept), None)) is not None:
            pivots[free] = powers
        elif powers:
            left.append(Demand(powers, parts))
    return left
