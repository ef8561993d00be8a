"""The value of a formula in one concrete instance, in which each name is an object of its kind."""

import re
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from flint import acb, acb_mat
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.hints.kinds import FAMILIES, OPERATORS, VECTORS, NameKind
from gibbsym.manuscript.instances import distributions, matrices
from gibbsym.manuscript.instances.known_calls import NORM, known_call
from gibbsym.manuscript.instances.setting import ON_SITES, Draw, InstanceSetting
from gibbsym.manuscript.instances.sites import Sites
from gibbsym.manuscript.instances.spaces import Spaces, kronecker
from gibbsym.manuscript.knowledge.definitions import key_of
from gibbsym.manuscript.knowledge.symbol_table import Declaration
from gibbsym.manuscript.notation.nodes import Eigen, WrittenMatrix
from gibbsym.manuscript.notation.shapes import is_vector_valued
from gibbsym.manuscript.notation.spelling import INDEX, UNIT_VECTORS, is_ket, scripts_of
from gibbsym.manuscript.semantics import random_values
from gibbsym.manuscript.semantics.ball_matrices import Value, product, total, whole
from gibbsym.manuscript.semantics.instance import AXES, Instance

_PICARD_STEPS = 3  # of a differential equation, which are enough for a third derivative
_ZERO_OF_A_FUNCTION = 0.5537  # within the range of the random numbers, and none of them
_COST_OF_AN_ENTRY = 2
_ALONG = {sp.Symbol(name): axis for axis, name in enumerate(UNIT_VECTORS)}


class InstanceLayout:
    """The sizes of one instance."""

    def __init__(self, setting: InstanceSetting, draw: Draw) -> None:
        self.setting, self.draw = setting, draw
        listed = sorted((setting.symbols[x.name].spaces for x in setting.named()), key=len)
        labels = list(dict.fromkeys(label for spaces in listed[::-1] for label in spaces))
        self.spaces, self.sites = Spaces(labels, draw.seed), Sites(setting, draw)

    @cached_property
    def dimension(self) -> int:
        """The size of an operator that is not confined to some factors."""
        tables = sp.Tuple(*self.setting.expressions).atoms(WrittenMatrix)
        if self.spaces.sizes or self.sites.sites:
            return self.spaces.size() if self.spaces.sizes else self.sites.size
        return max((len(table.args) for table in tables), default=self.draw.size)

    @cached_property
    def first(self) -> int:
        """The lowest index of a family: 0 if the formulas use that, and else 1."""
        everything, symbols = sp.Tuple(*self.setting.expressions), self.setting.symbols
        calls = (x for x in self.setting.named() if x.args and symbols[x.name].kind in FAMILIES)
        ends = [x.args[1][1] for x in everything.atoms(sp.Sum)] + [x.args[0] for x in calls]
        return 0 if 0 in ends + [x.args[1] for x in everything.atoms(Eigen)] else 1

    @cached_property
    def outcomes(self) -> int:
        """The number of outcomes of a distribution. Beside operators, one for each level."""
        return self.dimension if self.setting.kinds() & OPERATORS else self.draw.size

    @cached_property
    def has_axes(self) -> bool:
        """Do x̂, ŷ or ẑ occur as unit vectors? Then no one component stands for a whole vector."""
        return sp.Tuple(*self.setting.expressions).has(*_ALONG)

    @cached_property
    def reals(self) -> list[str]:
        """The names that may have either sign."""
        names = dict.fromkeys(x.name for x in self.setting.named())
        return [name for name in names if self.setting.symbols[name].kind is NameKind.REAL]

    @cached_property
    def half_lines(self) -> set[sp.Expr]:
        """The variables that are integrated from 0 to ∞."""
        ranges = (x.args[1] for x in sp.Tuple(*self.setting.expressions).atoms(sp.Integral))
        return {x for x, low, high in ranges if (low, high) == (0, sp.oo)}


@dataclass(eq=False, kw_only=True)
class Concrete(Instance):
    """An instance in which nothing is a stand-in, as far as the kinds of the names are known."""

    layout: InstanceLayout
    picard_steps: int = 0

    def side(self, node: sp.Basic) -> Value:
        if self.layout.has_axes and is_vector_valued(node, with_hats=True):
            return acb_mat([[self.along(axis).number(node)] for axis in AXES])
        value = self(node)
        return self.layout.sites.lowest_levels(value) if isinstance(value, acb_mat) else value

    def _work_out(self, node: sp.Basic) -> Value:
        if node in _ALONG and node.name not in self.definitions:
            return acb(_ALONG[node] == (self.axis or 0))
        if isinstance(node, AppliedUndef) and node.name == NORM and is_vector_valued(node.args[0]):
            return self._length(node.args[0])
        if node.is_Add:
            return total(self.layout.spaces.on_common_factors([self(x) for x in node.args]))
        is_open = isinstance(node, AppliedUndef) and self.definitions.keys().isdisjoint(
            [node, node.name]
        )
        if is_open and (call := known_call(node.name, self.layout.spaces)):
            return call(*map(self, node.args))
        return super()._work_out(node)

    def _product(self, factors: tuple[sp.Expr, ...]) -> Value:
        values: list[Value] = []
        for value in self._in_known_order(factors):
            if values and _is_same_vector_kind(values[-1], value):  # as in |a⟩|b⟩
                value = kronecker(values.pop(), value)
            values.append(value)
        self.budget.spend(sum(len(x.entries()) for x in values if isinstance(x, acb_mat)) // 16)
        return product(self.layout.spaces.on_common_factors(values))

    def free(self, node: sp.Expr, arguments: list[acb]) -> Value:
        name, setting = node.name, self.layout.setting
        known = setting.declaration(name)
        count = name.count(INDEX)
        if count and len(arguments) == count:  # p_i stands for p_i(θ)
            arguments = arguments + [self.number(x) for x in known.arguments]
        if name in setting.flows:
            return self._along_flows(node, known, arguments[:count])
        if known.kind in (NameKind.PROBABILITY, NameKind.DENSITY):
            value = self._distribution(node, known, arguments)
        else:
            value = self._object(node, known, arguments)
        is_shifted = self.shifts and not isinstance(value, acb_mat)
        return self._shifted(name, arguments, value) if is_shifted else value

    def _scale(self, name: str) -> acb:
        draw = self.layout.draw
        return acb(round(draw.spread ** (2 * random_values.fraction(*draw.labels(name), 0) - 1), 2))

    def _object(self, node: sp.Expr, known: Declaration, arguments: list[acb]) -> Value:
        name, kind, layout = node.name, known.kind, self.layout
        labels, count = layout.draw.labels(name), name.count(INDEX)
        if kind in ON_SITES and kind:
            indices = [whole(x) for x in arguments[:count]]
            return layout.sites.operator(name, kind, indices, self.axis or 0)
        if kind in OPERATORS or (name in self.operators and not kind):
            return self._matrix(name, known, arguments)
        if kind is NameKind.SPIN:
            site = (whole(arguments[0]) - 1) % layout.draw.size if count else 0
            drawn = acb(1 if random_values.fraction(site, *labels) < 0.5 else -1)
            return self.bound.get(f"{name} {site}", drawn)
        if kind in VECTORS:
            parts = [_signed(arguments, (axis, *labels)) for axis in AXES]
            length = sum((x**2 for x in parts), acb(0)).sqrt() if kind is NameKind.UNIT else 1
            return parts[self.axis or 0] / length
        if kind is NameKind.COMPLEX:
            return _signed(arguments, labels) + acb(0, 1) * _signed(arguments, ("i", *labels))
        if kind is NameKind.REAL:
            value = _real(
                arguments, [*layout.reals, name].index(name), labels, layout.draw.seed
            ) * self._scale(name)
        else:
            value = self._number(name, arguments, labels) * self._scale(name)
        self.record.free |= (
            {} if arguments or self.axis or name in self.record.free else {name: value}
        )
        return value

    def _matrix(self, name: str, known: Declaration, arguments: list[acb]) -> acb_mat:
        layout, kind = self.layout, known.kind or (NameKind.KET if is_ket(name) else None)
        named = tuple(label for label in [scripts_of(name)[1]] if label in layout.spaces.sizes)
        spaces = known.spaces or named
        size = layout.spaces.size(spaces) if spaces else layout.dimension
        labels = (self.axis or 0, *layout.draw.labels(name))
        self.budget.spend(_COST_OF_AN_ENTRY * size**2)
        if kind in FAMILIES and kind and arguments:
            return matrices.member(
                kind, size, self.place(arguments[0], size), arguments[1:], labels
            )
        matrix = matrices.operator(kind, size, arguments, labels)
        if not known.kind:  # nothing says that such a ket is normalised
            self.record.guessed.add(name)
            return matrix * (1 + random_values.number(*labels))
        is_normalised = kind in (NameKind.STATE, NameKind.KET, NameKind.UNITARY)
        return matrix if is_normalised else matrix * self._scale(name)

    def place(self, index: acb, size: int) -> int:
        """Return where an index stands in a family of some size, counted from 0."""
        if not 0 <= (place := whole(index) - self.layout.first) < size:
            raise ValueError("the index is outside its family")
        return place

    def _distribution(self, node: sp.Expr, known: Declaration, arguments: list[acb]) -> acb:
        """The letters select the marginal p(x) or the conditional p(x|y) of a declared p(x, y)."""
        name, layout = re.sub(r"¦\d+$", "", node.name), self.layout
        count, letters = name.count(INDEX), [x.name for x in known.arguments]
        outcomes, before_bar = count or known.outcomes, node.name.partition("¦")[2]
        written = [str(key_of(x)).rstrip("'") for x in node.args or known.arguments]
        places = [letters.index(x) for x in written if x in letters]
        if count or len(set(places)) != len(arguments):
            places = list(range(len(arguments)))
            if len(arguments) not in (outcomes, count + len(letters)):
                raise ValueError("it is not known which marginal this is")
        given = dict(zip(places, arguments, strict=True))
        usual = enumerate(known.arguments, count)
        parameters = [given[k] if k in given else self.number(x) for k, x in usual if k >= outcomes]
        labels = layout.draw.labels(name)

        def marginal(chosen: list[int]) -> acb:
            values = {k: given[k] for k in chosen if k < outcomes}
            if known.kind is NameKind.DENSITY:
                half = {k for k, x in enumerate(known.arguments) if x in layout.half_lines}
                self.budget.spend(8 * len(values))
                return distributions.density(values, half, parameters, labels)
            size = layout.outcomes
            self.budget.spend(size**outcomes)
            state = {k: self.place(x, size) for k, x in values.items()}
            skew = layout.draw.spread
            return distributions.probability(state, [size] * outcomes, parameters, labels, skew)

        return marginal(places) / (marginal(places[int(before_bar) :]) if before_bar else 1)

    def _along_flows(self, node: sp.Expr, known: Declaration, indices: list[acb]) -> Value:
        """Solve ∂f/∂x = rate over the tiny steps of the open derivatives, from a random start.

        This is Picard's iteration, with the rate taken at the middle of the step.
        """
        if node.args[len(indices) :] not in ((), known.arguments):
            raise ValueError("the solution is known only near one point")
        value = self._object(node, known, indices)
        flows = self.layout.setting.flows[node.name]
        steps = [x for x in self.shifts if any(x.variable == flow.variable for flow in flows)]
        if not steps or self.picard_steps == _PICARD_STEPS:
            return value
        moved = {x.variable: sum(y.step for y in steps if y.variable == x.variable) for x in steps}
        middle = self.where({x: self.bound[x] - step / 2 for x, step in moved.items()})
        middle.shifts = tuple(x._replace(step=x.step / 2) if x in steps else x for x in self.shifts)
        middle.picard_steps += 1
        changes = (middle(x.rate) * moved[x.variable] for x in flows if x.variable in moved)
        return total([value, *changes])


def _real(arguments: list[acb], rank: int, labels: tuple[object, ...], seed: int) -> acb:
    """Return a function that changes its sign, or a number that has both within four seeds."""
    if arguments:
        at_zero = random_values.function([acb(_ZERO_OF_A_FUNCTION)] * len(arguments), *labels)
        return 4 * (random_values.function(arguments, *labels) - at_zero)
    bits = 1 + rank % 3  # those of the seed that decide the sign, so two signs are independent
    return (-1) ** (seed & bits).bit_count() * random_values.number(*labels)


def _signed(arguments: list[acb], labels: tuple[object, ...]) -> acb:
    size = (
        random_values.function(arguments, *labels) if arguments else random_values.number(*labels)
    )
    return size if random_values.fraction("sign", *labels) < 0.5 else -size


def _is_same_vector_kind(a: Value, b: Value) -> bool:
    """Are they both kets, or both bras?"""
    if not (isinstance(a, acb_mat) and isinstance(b, acb_mat)):
        return False
    return a.ncols() == b.ncols() == 1 or a.nrows() == b.nrows() == 1
