"""The value of a formula at one arbitrary point, with some definitions in force.

These values choose premises and find repairs. What is free takes a generic value: a number, a
smooth function or a small matrix. An average, or a sum over unnamed states, has three states.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import sympy as sp
from flint import acb, acb_mat, ctx
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.knowledge.definitions import (
    COMPOUND,
    Definitions,
    Key,
    is_other,
    key_of,
    keys_in,
    names_among,
    reaches,
    undefined_in,
)
from gibbsym.manuscript.knowledge.facts import Facts
from gibbsym.manuscript.semantics import closed_integrals, random_values
from gibbsym.manuscript.semantics.ball_matrices import Value, applied, power, product, scalar, total
from gibbsym.symbolic.core.budget import Budget
from gibbsym.symbolic.core.function_table import SPECIAL
from gibbsym.symbolic.latex import informal_nodes
from gibbsym.symbolic.latex.informal_nodes import INDEX, is_ket

#: What is raised for a formula that has no value here.
NO_VALUE = (ArithmeticError, ValueError, TypeError, RecursionError)
_WEIGHTS = (0.25, 0.3125, 0.4375)  # of the three states
_DETERMINANTS = (r"\det", r"\mathrm{det}")
# In steps of the budget, of which an addition takes one.
_COST_OF_A_FUNCTION, _COST_OF_A_COLUMN, _COST_OF_A_DERIVATIVE, _COST_OF_A_SPECIAL = 4, 20, 20, 30
_MAX_TERMS = 200
_FAR = (2**50, 2**60)  # a limit is taken at these distances, and must be the same at both

Bindings: TypeAlias = dict[Key, acb]


class _Shift(NamedTuple):
    """A small step of one variable, for a derivative."""

    variable: Key
    indices: list[acb] | None  # for a derivative with respect to one m_i
    following: set[str]
    held: str
    step: acb


@dataclass
class Record:
    """What was met on the way to a value."""

    free: dict[str, acb] = field(default_factory=dict)
    #: Whether a stand-in took the place of an average, an implied range, an operator or a slope.
    is_formal: bool = False
    has_functions: bool = False  # unknown ones
    error: float = 0  # relative, from quadrature and limits


class Instance:
    """Evaluates expressions. A sum or a derivative makes a changed copy for what it encloses."""

    def __init__(
        self, seed: int, definitions: Definitions, facts: Facts, budget: Budget, bound: Bindings
    ) -> None:
        self.seed, self.definitions, self.facts, self.budget = seed, definitions, facts, budget
        self.bound = bound
        self.record = Record()
        self.has_negatives = False
        self._shifts: tuple[_Shift, ...] = ()
        self._states: tuple[tuple[str, int], ...] = ()
        self._known: dict[sp.Basic, Value] = {}

    def _with(self, bound: Bindings) -> "Instance":
        other = object.__new__(Instance)
        other.__dict__ = {**self.__dict__, "bound": {**self.bound, **bound}, "_known": {}}
        return other

    def __call__(self, node: sp.Basic) -> Value:
        value = self._known.get(node)
        if value is None:
            self.budget.spend(1)
            value = self._known[node] = self._work_out(node)
        return value

    def number(self, node: sp.Basic) -> acb:
        """Return the value, which must not be a matrix."""
        return scalar(self(node))

    def _work_out(self, node: sp.Basic) -> Value:
        if node.is_Symbol:
            return self._symbol(node)
        if node.is_Rational:
            return acb(node.p) / node.q
        if node.is_Mul:
            return product(map(self, node.args))
        if node.is_Add:
            return total(map(self, node.args))
        if node.is_Pow:
            return power(self(node.base), self(node.exp))
        if isinstance(node, AppliedUndef):
            return self._call(node)
        if isinstance(node, COMPOUND):
            if node in self.bound:
                return self.bound[node]
            if node in self.definitions:
                return self(self.definitions[node].body)
        if rule := _RULES.get(type(node)):
            return rule(self, node)
        if isinstance(node, SPECIAL):
            self.budget.spend(_COST_OF_A_SPECIAL)
        return applied(node, [self(argument) for argument in node.args])

    # Symbols and unknown functions

    def _symbol(self, node: sp.Symbol) -> Value:
        name = node.name
        if name in self.bound:
            return self.bound[name]
        if name in self.definitions:
            return self(self.definitions[name].body)
        return self._free(node, [self.number(x) for x in self.facts.arguments.get(name, ())])

    def _call(self, node: AppliedUndef) -> Value:
        if node in self.definitions:
            return self(self.definitions[node].body)
        name, arguments = node.name, [self(x) for x in node.args]
        is_primed = name.endswith("'") and len(arguments) == 1
        if is_primed and self.facts.is_derivative(name, self.definitions):
            x, inner = sp.Symbol("x of f′"), sp.Function(name[:-1])
            return self._slope(inner(x), x.name, scalar(arguments[0]))
        if definition := self.definitions.get(name):
            if len(definition.parameters) == len(arguments):
                pairs = zip(definition.parameters, node.args, arguments, strict=True)
                bound = {x.name: scalar(value) for x, given, value in pairs if is_other(x, given)}
                return (self._with(bound) if bound else self)(definition.body)
            if not definition.parameters and all(x.is_Symbol for x in node.args):
                return self(definition.body)
            raise ValueError("the function is defined with other arguments")
        if name in _DETERMINANTS and isinstance(arguments[0], acb_mat):
            return arguments[0].det()
        usual = self.facts.arguments.get(name, ())
        if len(usual) == len(arguments) and not any(map(is_other, usual, node.args)):
            arguments = [self(x) for x in usual]
        if name in self.bound and node.args == self.facts.arguments.get(name):
            return self.bound[name]
        return self._free(node, [_as_argument(x) for x in arguments])

    def _free(self, node: sp.Expr, arguments: list[acb]) -> Value:
        name = node.name
        states = self._states if self.facts.fluctuates(name) else ()
        labels = (name, self.seed, states)
        if not node.is_commutative:
            if not arguments and (pauli := random_values.pauli(name)) is not None:
                return pauli
            self.record.is_formal = True
            columns = 1 if is_ket(name) else random_values.DIMENSION
            self.budget.spend(columns * _COST_OF_A_COLUMN)
            slopes = [s.step for s in self._shifts if name in s.following]
            return random_values.matrix(columns, [*arguments, *slopes], *labels)
        if arguments:
            self.record.has_functions = True
            self.budget.spend(_COST_OF_A_FUNCTION)
            value = random_values.function(arguments, *labels)
        elif name in self.facts.ranges:
            value = _within(*self.facts.ranges[name], labels)
        else:
            value = random_values.number(*labels)
        if (
            self.has_negatives
            and self.facts.fluctuates(name)
            and random_values.fraction(labels) < 0.5
        ):
            value = -value
        if not arguments:
            self.record.free.setdefault(name, value)
        return self._shifted(name, arguments, value) if self._shifts else value

    def _shifted(self, name: str, arguments: list[acb], value: acb) -> acb:
        """A quantity that follows a variable does so with arbitrary slopes and curvatures."""
        for shift in self._shifts:
            if shift.variable == name and shift.indices is not None:
                pairs = zip(shift.indices, arguments, strict=False)
                value += shift.step * all(a.overlaps(b) for a, b in pairs)
        steps = [shift for shift in self._shifts if name in shift.following]
        if not steps:
            return value
        self.record.is_formal = True
        self.budget.spend(_COST_OF_A_FUNCTION)
        growth = acb(0)
        for mode in range(3):
            # With the value in it, the rate is another for each index and each state.
            rates = (
                random_values.fraction(mode, name, self.seed, s.variable, s.held) for s in steps
            )
            exponent = sum(s.step * rate for rate, s in zip(rates, steps, strict=True))
            growth += acb.exp(exponent * (1 + value.mid() * mode))
        return value * growth / 3

    # Derivatives and limits

    def _slope(self, body: sp.Expr, name: str, x: acb) -> Value:
        step = _step(x)
        return (self._with({name: x + step})(body) - self._with({name: x - step})(body)) / (
            2 * step
        )

    def _partial(self, node: informal_nodes.Partial) -> Value:
        self.budget.spend(_COST_OF_A_DERIVATIVE)
        body, x, held = node.args
        variable, following = self.facts.variation(node, self.definitions)
        is_component = isinstance(x, AppliedUndef) and variable == x.name
        origin = self.number(x if variable == key_of(x) else sp.Symbol(str(variable)))
        indices = [self.number(index) for index in x.args] if is_component else None
        ends = []
        for step in (_step(origin), -_step(origin)):
            there = self._with({} if is_component else {variable: origin + step})
            there._shifts += (_Shift(variable, indices, following, str(held), step),)
            ends.append(there)
        for y in held:
            if y.name in self.definitions and not ends[0].number(y).overlaps(ends[1].number(y)):
                raise ValueError("what is held fixed would change")
        return (ends[0](body) - ends[1](body)) / (ends[0].number(x) - ends[1].number(x))

    def _at(self, node: informal_nodes.At) -> Value:
        return self._with({_key(node.args[1]): self.number(node.args[2])})(node.body)

    def _tends(self, node: informal_nodes.Tends) -> Value:
        body, x, target = node.args
        if not reaches(body, _key(x), self.definitions):
            raise ValueError("the limit is of something unknown")
        near, nearer = (self._with({_key(x): self.near(target, far)}).number(body) for far in _FAR)
        if abs(nearer) < abs(near) / 10:
            return acb(0)
        if not abs(near - nearer) < abs(nearer) * closed_integrals.TOLERANCE:
            raise ArithmeticError("the limit is not reached")
        self.record.error = closed_integrals.TOLERANCE
        return nearer

    def near(self, target: sp.Expr, far: int) -> acb:
        """Return a value close to the target of a limit, on the positive side."""
        if target in (sp.oo, -sp.oo):
            return acb(far if target == sp.oo else -far)
        return self.number(target) + acb(1) / far

    # Sums, integrals and averages

    def _in_states(
        self, label: str, bound: Callable[[int], Bindings], vary: bool
    ) -> list["Instance"]:
        self.record.is_formal = True
        points = [self._with(bound(state)) for state in range(len(_WEIGHTS))]
        for state, point in enumerate(points if vary else []):
            others = [pair for pair in self._states if pair[0] != label]
            point._states = tuple(sorted([*others, (label, state)]))
        return points

    def _mean(self, node: informal_nodes.Mean) -> Value:
        points = self._in_states("mean " + node.args[1].name, lambda _: {}, vary=True)
        values = [_as_argument(point(node.body)) for point in points]
        return total(value * weight for value, weight in zip(values, _WEIGHTS, strict=True))

    def _implied(self, node: informal_nodes.Total | informal_nodes.TotalProduct) -> Value:
        label, names = node.args[1].name, [x.name for x in node.args[2]]
        is_sum = isinstance(node, informal_nodes.Total)
        is_explicit = any(reaches(node.body, name, self.definitions) for name in names)
        if label or not is_explicit:
            return self._formal(node.body, label, names, is_sum, acb(1))
        self.record.is_formal = True
        count = range(1, _whole(self.number(sp.Symbol("N"))) + 1)
        choices = itertools.product(map(acb, count), repeat=len(names))
        terms = (self._with(dict(zip(names, xs, strict=True)))(node.body) for xs in choices)
        return total(terms) if is_sum else product(terms)

    def _formal(
        self, body: sp.Expr, label: str, names: list[str], is_sum: bool, scale: acb
    ) -> Value:
        """Any linear functional will do for a sum of which only linearity is known."""
        is_explicit = any(reaches(body, name, self.definitions) for name in names)
        points = self._in_states(
            label + "".join(names),
            lambda state: {x: random_values.number(state, i, label) for i, x in enumerate(names)},
            vary=not is_explicit or not label.startswith(r"\int"),
        )
        weights = [
            scale * random_values.number(label, state, self.seed) for state in range(len(points))
        ]
        pairs = zip(points, weights, strict=True)
        if is_sum:
            return total(point(body) * weight for point, weight in pairs)
        return product(power(point(body), weight) for point, weight in pairs)

    def _ranged(self, node: sp.Sum | sp.Product | sp.Integral) -> Value:
        body, (x, *ends) = node.args
        low, high = (None if end in (sp.oo, -sp.oo) else self.number(end) for end in ends)
        is_integral = isinstance(node, sp.Integral)
        if not is_integral and low is not None and high is not None:
            indices = map(acb, range(_whole(low), _whole(high) + 1))
            terms = (self._with({x.name: k})(body) for k in indices)
            return total(terms) if isinstance(node, sp.Sum) else product(terms)
        is_endless = low is None or high is None
        if self._is_unknown_in(body, x) or (
            is_endless and not reaches(body, x.name, self.definitions)
        ):
            # The functional is another for other ends. Any number can stand for an infinite one.
            scale = random_values.function(
                [acb(7) if end is None else end for end in (low, high)], "ends"
            )
            label = r"\int" * is_integral + str(ends[0].is_infinite)
            return self._formal(body, label, [x.name], not isinstance(node, sp.Product), scale)
        if (form := closed_integrals.closed(self._written_out(node, x))) is not None:
            return self(form)
        self.record.error = closed_integrals.TOLERANCE

        def term(value: acb) -> acb:
            return self._with({x.name: value}).number(body)

        if is_integral and not body.has(sp.Integral):
            return closed_integrals.quadrature(term, low, high)
        if isinstance(node, sp.Sum) and low is not None:
            return closed_integrals.series(term, low)
        raise ValueError("there is no rule for this range")

    def _is_unknown_in(self, body: sp.Expr, x: sp.Symbol) -> bool:
        """Does the body hold an unknown function of x?"""
        left = names_among(undefined_in(body, self.definitions))
        calls = body.atoms(AppliedUndef)
        hidden = set(left) - {call.name for call in calls}  # in a definition, or with no arguments
        if any(INDEX in name or x in self.facts.arguments.get(name, ()) for name in hidden):
            return True
        return any(call.name in left and call.has(x) for call in calls)

    def _written_out(self, node: sp.Expr, x: sp.Symbol) -> sp.Expr:
        """Put in the definitions that depend on the variable of a sum or an integral."""
        bodies = {}
        for part in node.args[0].atoms(sp.Symbol, AppliedUndef) - {x}:
            definition = self.definitions.get(part.name)
            if definition and (part.has(x) or reaches(definition.body, x.name, self.definitions)):
                arguments = dict(zip(definition.parameters, part.args, strict=False))
                bodies[part] = definition.body.xreplace(arguments)
        if not bodies:
            return node
        return self._written_out(
            informal_nodes.over(node.func, node.args[0].xreplace(bodies), node.args[1]), x
        )

    # Operators

    def _trace(self, node: informal_nodes.WrittenTrace) -> Value:
        value = self(node.body)
        if isinstance(value, acb_mat):
            return value.trace()
        return self._formal(node.body, "trace", [], True, acb(1))

    def _adjoint(self, node: informal_nodes.Adjoint) -> Value:
        value = self(node.body)
        if isinstance(value, acb_mat):
            return value.conjugate().transpose()
        if keys_in(node.body):  # our numbers are real, and the author's need not be
            raise ValueError("it is not known what is complex")
        return value.conjugate()

    def _table(self, node: informal_nodes.WrittenMatrix) -> Value:
        return acb_mat([[self.number(entry) for entry in row] for row in node.args])


_RULES: dict[type, Callable[[Instance, sp.Expr], Value]] = {
    informal_nodes.Partial: Instance._partial,
    informal_nodes.Bracket: lambda point, node: point(node.args[0]),
    informal_nodes.At: Instance._at,
    informal_nodes.Tends: Instance._tends,
    informal_nodes.Mean: Instance._mean,
    informal_nodes.Total: Instance._implied,
    informal_nodes.TotalProduct: Instance._implied,
    informal_nodes.WrittenTrace: Instance._trace,
    informal_nodes.Adjoint: Instance._adjoint,
    informal_nodes.WrittenMatrix: Instance._table,
    informal_nodes.Remainder: lambda point, node: acb(0),
    **dict.fromkeys([sp.Sum, sp.Product, sp.Integral], Instance._ranged),
}


def _key(x: sp.Expr) -> Key:
    key = key_of(x)
    if key is None:
        raise ValueError("a variable is expected")
    return key


def _step(x: acb) -> acb:
    """Four nested central differences leave a fifth of the bits."""
    return (acb(1) if x.contains(0) else x.mid()) / 2 ** (ctx.prec // 5)


def _whole(x: acb) -> int:
    count = x.unique_fmpz()
    if count is None or abs(count) > _MAX_TERMS:
        raise ValueError("the end of a sum is no small whole number")
    return int(count)


def _as_argument(value: Value) -> acb:
    """Return one number that is linear in a matrix, and depends on all of it."""
    if isinstance(value, acb_mat):
        return sum(entry * random_values.fraction(i) for i, entry in enumerate(value.entries())) / 4
    return value


def _within(low: sp.Expr, high: sp.Expr, labels: object) -> acb:
    """Return a number in a declared range. An open end is taken to be one or two units away."""
    start = float(low) if low.is_finite else min(float(high), 1) - 2
    end = float(high) if high.is_finite else max(start, 0) + 1
    return acb(start) + (end - start) * random_values.number(labels, low=0.1)
