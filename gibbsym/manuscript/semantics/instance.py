"""The value of a formula at one arbitrary point, with some definitions in force.

These values choose premises and find repairs. What is free takes a generic value: a number, a
smooth function or a small matrix.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeAlias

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
)
from gibbsym.manuscript.knowledge.symbol_table import SymbolTable
from gibbsym.manuscript.notation.shapes import has_direction, is_number_valued, is_vector_valued
from gibbsym.manuscript.notation.spelling import INDEX, is_ket, unprimed
from gibbsym.manuscript.semantics import random_values
from gibbsym.manuscript.semantics.ball_matrices import Value, applied, power, product, scalar, total
from gibbsym.symbolic.core.budget import Budget
from gibbsym.symbolic.core.function_table import SPECIAL

#: What is raised for a formula that has no value here.
NO_VALUE = (ArithmeticError, ValueError, TypeError, RecursionError)
AXES = range(3)
_RATE_OF_SIGNS = 9  # a few changes of sign among the random numbers
_DETERMINANTS = (r"\det", r"\mathrm{det}")
# In steps of the budget, of which an addition takes one.
_COST_OF_A_FUNCTION, _COST_OF_A_COLUMN, _COST_OF_A_SPECIAL = 4, 20, 30

Bindings: TypeAlias = dict[Key, Value]
Rule: TypeAlias = Callable[["Instance", sp.Expr], Value]


class Shift(NamedTuple):
    """A small step of one variable, for a derivative."""

    variable: Key
    indices: list[acb] | None  # for a derivative with respect to one m_i
    following: set[str]  # the names that change with the variable in an unknown way
    held: str
    step: acb


@dataclass
class Record:
    """What was met on the way to a value."""

    free: dict[str, acb] = field(default_factory=dict)
    #: Whether a stand-in took the place of an average, an implied range, an operator or a slope.
    is_formal: bool = False
    has_functions: bool = False  # unknown ones
    guessed: set[str] = field(default_factory=set)  # the operators whose kind nothing gives
    roots: dict[str, Value] = field(default_factory=dict)  # the last one of each premise
    error: float = 0  # relative, from quadrature and limits


@dataclass(eq=False)
class Instance:
    """Evaluates expressions. A sum or a derivative makes a changed copy for what it encloses."""

    seed: int
    definitions: Definitions
    symbols: SymbolTable
    budget: Budget
    rules: Mapping[type, Rule]  # the value of each kind of notation
    bound: Bindings
    operators: frozenset[str]  # the names that are operators in any of the formulas at hand
    has_negatives: bool = False
    record: Record = field(default_factory=Record)
    shifts: tuple[Shift, ...] = ()
    states: tuple[tuple[str, int], ...] = ()  # the state that each open average or sum is in
    axis: int | None = None  # the component that vectors stand for, inside a vector product
    known: dict[sp.Basic, Value] = field(default_factory=dict)

    def where(self, bound: Bindings) -> Self:
        """Return a copy in which these quantities have these values."""
        other = object.__new__(type(self))
        other.__dict__ = {**self.__dict__, "bound": {**self.bound, **bound}, "known": {}}
        return other

    def along(self, axis: int | None) -> Self:
        """Return a copy in which each vector stands for one of its components."""
        if axis == self.axis:
            return self
        other = self.where({})
        other.axis = axis
        return other

    def __call__(self, node: sp.Basic) -> Value:
        value = self.known.get(node)
        if value is None:
            self.budget.spend(1)
            value = self.known[node] = self._work_out(node)
        return value

    def side(self, node: sp.Basic) -> Value:
        """Return the value of a whole side, as far as it is to be compared."""
        return self(node)

    def number(self, node: sp.Basic) -> acb:
        """Return the value, which must not be a matrix."""
        return scalar(self(node))

    def _work_out(self, node: sp.Basic) -> Value:
        if node.is_Symbol:
            return self._symbol(node)
        if node.is_Rational:
            return acb(node.p) / node.q
        if node.is_Mul:
            return self._product(node.args)
        if node.is_Add:
            return total(map(self, node.args))
        if node.is_Pow:
            if node.exp.is_even and is_vector_valued(node.base):
                return power(self._length(node.base), self(node.exp))
            return power(self(node.base), self(node.exp))
        if isinstance(node, AppliedUndef):
            return self._call(node)
        if isinstance(node, COMPOUND):
            if node in self.bound:
                return self.bound[node]
            if node in self.definitions:
                return self(self.definitions[node].body)
        if rule := self.rules.get(type(node)):
            return rule(self, node)
        if isinstance(node, sp.Abs) and is_vector_valued(node.args[0]):
            return self._length(node.args[0])
        if isinstance(node, SPECIAL):
            self.budget.spend(_COST_OF_A_SPECIAL)
        return applied(node, [self(argument) for argument in node.args])

    def _in_known_order(self, factors: tuple[sp.Expr, ...]) -> list[Value]:
        """Evaluate factors. An operator that was read as a number has lost its place."""
        values = [self(factor) for factor in factors]
        matrices = [x for x, v in zip(factors, values, strict=True) if isinstance(v, acb_mat)]
        if len(matrices) > 1 and any(x.is_commutative for x in matrices):
            raise ValueError("the order of the operators is lost")
        return values

    def _product(self, factors: tuple[sp.Expr, ...]) -> Value:
        """Multiply, unless an operator would commute only because an equation makes it a number."""
        values = self._in_known_order(factors)
        operators = [x for x in factors if not is_number_valued(x)]
        numbers = (x for x in operators if not isinstance(self(x), acb_mat))
        if len(operators) > 1 and any(map(self._varies, numbers)):
            raise ValueError("an operator is defined by numbers")
        return product(values)

    def _varies(self, node: sp.Expr) -> bool:
        bodies = (d.body if (d := self.definitions.get(key)) else node for key in keys_in(node))
        return any(map(keys_in, bodies))

    def _length(self, vector: sp.Expr) -> Value:
        return power(total(power(self.along(axis)(vector), acb(2)) for axis in AXES), acb(0.5))

    def _defined(self, name: str) -> Value:
        body = self.definitions[name].body
        if self.axis is not None and has_direction(name) and not is_vector_valued(body, True):
            raise ValueError("the components of this vector are not known")
        return self(body)

    def _symbol(self, node: sp.Symbol) -> Value:
        name = node.name
        if name in self.bound:
            if self.axis is not None and has_direction(name):
                return self._component_of_bound(name, self.axis)
            return self.bound[name]
        if name in self.definitions:
            return self._defined(name)
        return self.free(node, [self.along(None).number(x) for x in self.symbols[name].arguments])

    def _component_of_bound(self, name: str, axis: int) -> acb:
        """A vector that is summed over has one number for its value, which fixes its components."""
        if any(shift.variable == name for shift in self.shifts):
            raise ValueError("a gradient has no value here")
        value = self.bound[name]
        return random_values.function([value], "component", axis) if axis else value

    def _call(self, node: AppliedUndef) -> Value:
        if node in self.definitions:
            return self(self.definitions[node].body)
        name, arguments = node.name, [self.along(None)(x) for x in node.args]
        is_primed = "'" in name and len(arguments) == 1 and INDEX not in name
        if is_primed and self.symbols.is_derivative(name, self.definitions):
            x, inner = sp.Symbol("x of f′"), sp.Function(unprimed(name, 1))
            return self._slope(inner(x), x.name, scalar(arguments[0]))
        if definition := self.definitions.get(name):
            # Arguments that are plain symbols may be shown in one place and left out in another.
            parameters, usual = definition.parameters, self.symbols[name].arguments
            if not parameters and self.definitions.keys().isdisjoint(map(key_of, usual)):
                parameters = usual if len(usual) == len(arguments) else ()
            is_short = len(arguments) < len(parameters) and len(arguments) != name.count(INDEX)
            is_long = len(arguments) > len(parameters) > name.count(INDEX)
            if is_short or is_long or not all(x.is_Symbol for x in node.args[len(parameters) :]):
                raise ValueError("the function is defined with other arguments")
            pairs = zip(parameters, node.args, arguments, strict=False)
            bound: Bindings = {x.name: value for x, given, value in pairs if is_other(x, given)}
            return (self.where(bound) if bound else self)._defined(name)
        if name in _DETERMINANTS and isinstance(arguments[0], acb_mat):
            return arguments[0].det()
        usual = self.symbols[name].arguments
        if len(usual) == len(arguments) and not any(map(is_other, usual, node.args)):
            arguments = [self.along(None)(x) for x in usual]
        if name in self.bound and node.args == usual:
            return self.bound[name]
        return self.free(node, [random_values.expectation(x) for x in arguments])

    def _slope(self, body: sp.Expr, name: str, x: acb) -> Value:
        step = small_step(x)
        above, below = (self.where({name: x + h})(body) for h in (step, -step))
        return (above - below) / (2 * step)

    def free(self, node: sp.Expr, arguments: list[acb]) -> Value:
        """Return an arbitrary value for a name, whether or not it is defined."""
        name = node.name
        if name in self.operators:
            return self._operator(name, arguments, self._where_now(name, (name, self.seed)))
        value = self._number(name, arguments, (name, self.seed))
        may_be_negative = self.has_negatives and self.symbols.fluctuates(name)
        if (
            may_be_negative
            and random_values.fraction(self._where_now(name, (name, self.seed))) < 0.5
        ):
            value = -value
        if may_be_negative and arguments:  # nor does a function keep its sign
            value *= (_RATE_OF_SIGNS * sum(arguments, acb(0))).cos()
        if not arguments and not self.axis:
            self.record.free.setdefault(name, value)
        return self._shifted(name, arguments, value) if self.shifts else value

    def _where_now(self, name: str, labels: tuple[object, ...]) -> tuple[object, ...]:
        """Add the state and the component for which a name now stands to its labels."""
        states = self.states if self.symbols.fluctuates(name) else ()
        return *labels, states, *((self.axis,) if self.axis and has_direction(name) else ())

    def _number(self, name: str, arguments: list[acb], labels: tuple[object, ...]) -> acb:
        labels = self._where_now(name, labels)
        if arguments:
            self.record.has_functions = True
            self.budget.spend(_COST_OF_A_FUNCTION)
            return random_values.function(arguments, *labels)
        ends = self.symbols[name].range
        return random_values.within(*ends, labels) if ends else random_values.number(*labels)

    def _operator(self, name: str, arguments: list[acb], labels: tuple[object, ...]) -> acb_mat:
        if not arguments and (pauli := random_values.pauli(name)) is not None:
            return pauli
        self.record.is_formal = True
        columns = 1 if is_ket(name) else random_values.DIMENSION
        self.budget.spend(columns * _COST_OF_A_COLUMN)
        slopes = [shift.step for shift in self.shifts if name in shift.following]
        return random_values.matrix(columns, [*arguments, *slopes], *labels)

    def _shifted(self, name: str, arguments: list[acb], value: acb) -> acb:
        """A quantity that follows a variable does so with arbitrary slopes and curvatures."""
        for shift in self.shifts:
            if shift.variable == name and shift.indices is not None:
                pairs = zip(shift.indices, arguments, strict=False)
                value += shift.step * all(a.overlaps(b) for a, b in pairs)
        steps = [shift for shift in self.shifts if name in shift.following]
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


def small_step(x: acb) -> acb:
    """Return the step of a central difference. Four nested ones leave a fifth of the bits."""
    return (acb(1) if x.contains(0) else x.mid()) / 2 ** (ctx.prec // 5)
