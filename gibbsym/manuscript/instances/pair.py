"""Two sides in the concrete instances of a setting."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp
from flint import acb, acb_mat

from gibbsym.manuscript.hints.kinds import OPERATORS, NameKind
from gibbsym.manuscript.instances import calculus, solutions
from gibbsym.manuscript.instances.concrete import Concrete, InstanceLayout
from gibbsym.manuscript.instances.setting import SIZES, Draw, InstanceSetting
from gibbsym.manuscript.knowledge.definitions import counting_symbols, names_among
from gibbsym.manuscript.notation import nodes
from gibbsym.manuscript.semantics.ball_matrices import Value, adjoint, distance
from gibbsym.manuscript.semantics.comparison import SidePair, is_real
from gibbsym.manuscript.semantics.instance import NO_VALUE, Bindings
from gibbsym.manuscript.semantics.meanings import RULES
from gibbsym.manuscript.semantics.sums import formal_value
from gibbsym.symbolic.core.budget import Budget

_MAX_DRAWS = 24
_WIDER = 4  # the spread of the later draws, for premises that have no solution in the first
_ERROR_OF_A_CUT = 1e-7
_DEEP = 4  # so many sums inside one another are too slow with more than three terms in each
_NUMBERS = {NameKind.REAL, NameKind.POSITIVE, NameKind.COMPLEX, NameKind.CONSTANT}


@lru_cache(maxsize=2_000)
def _depth(expr: sp.Basic) -> int:
    return isinstance(expr, sp.Sum) + max(map(_depth, expr.args), default=0)


def _trace(point: Concrete, node: nodes.WrittenTrace) -> Value:
    """A number stands for that multiple of the identity, if there are operators at all."""
    value = point(node.body)
    if isinstance(value, acb_mat):
        return value.trace()
    if point.layout.setting.kinds() & OPERATORS:
        return value * point.layout.dimension
    return formal_value(point, node.body, "trace", [], True, acb(1))


def _adjoint(point: Concrete, node: nodes.Adjoint) -> Value:
    """A number whose kind is not stated may be complex, and ours are real."""
    value, kinds = point(node.body), point.layout.setting.kinds()
    if not isinstance(value, acb_mat) and not kinds & {*OPERATORS, NameKind.COMPLEX}:
        raise ValueError("it is not known what is complex")
    return adjoint(value)


#: The meanings that differ from those of `semantics/meanings.py`.
_RULES: Mapping[type, Callable[..., Value]] = RULES | {
    nodes.Partial: calculus.partial_value,
    nodes.Total: calculus.implied_value,
    nodes.TotalProduct: calculus.implied_value,
    **dict.fromkeys(nodes.RANGED, calculus.ranged_value),
    nodes.WrittenTrace: _trace,
    nodes.Adjoint: _adjoint,
    nodes.RootOfPremise: solutions.root_value,
    nodes.Eigen: solutions.eigen_value,
    nodes.Component: solutions.component_value,
}


@dataclass(frozen=True)
class ConcretePair(SidePair):
    """Two sides, with the draws in which they are compared."""

    setting: InstanceSetting
    draws: tuple[Draw, ...] = (Draw(0),)

    def point(self, seed: int, bound: Bindings | None = None) -> Concrete:
        return self.instance(self.draws[seed % len(self.draws)], bound)

    def instance(self, draw: Draw, bound: Bindings | None = None) -> Concrete:
        """Return the instance of one draw. A condition such as h = 0 fixes the point of a slope."""
        layout = InstanceLayout(self.setting, draw)
        values = self._whole_numbers(layout) | (bound or {})
        known = self.definitions, self.symbols, self.budget, _RULES, values, self.operators
        point = Concrete(draw.seed, *known, layout=layout)
        point.record.error = _ERROR_OF_A_CUT * layout.sites.is_cut
        for key, definition in self.definitions.items():
            if definition.is_condition and key not in values:
                point = point.where({key: point(definition.body)})
        return point

    def _whole_numbers(self, layout: InstanceLayout) -> Bindings:
        """The end of a sum is the size of the instance, and a free index one of its members."""
        found = [counting_symbols(expr) for expr in (*self.setting.expressions, *self.sides)]
        ends, indices = (set().union(*(pair[k] for pair in found)) for k in range(2))
        for named in self.setting.named():
            known = self.setting.declaration(named.name)
            ends |= {named.name} if known.kind is NameKind.INTEGER else set()
            if known.kind is NameKind.PROBABILITY:
                letters = named.args if len(known.arguments) == known.outcomes else ()
                indices |= {
                    x.name for x in (*letters, *known.arguments[: known.outcomes]) if x.is_Symbol
                }
        size, whole = layout.outcomes if not layout.sites.sites else layout.draw.size, {}
        for rank, name in enumerate(sorted(indices - ends - self.definitions.keys())):
            # Equal and unequal indices both occur.
            whole[name] = acb(layout.first + (rank * layout.draw.seed + layout.draw.seed // 2) % 2)
        counts = sorted(names_among(ends - self.definitions.keys()), key=lambda x: (x != "N", x))
        if not self.setting.kinds() - _NUMBERS and max(map(_depth, self.expressions)) >= _DEEP:
            return whole | {x: acb(2 + (size + rank) % 2) for rank, x in enumerate(counts)}
        return whole | {name: acb(size + rank) for rank, name in enumerate(counts)}

    def agrees(self) -> bool:
        return all(self.agrees_at(self.instance(draw)) for draw in self.draws)

    def is_admissible(self, point: Concrete) -> bool:
        """Does an instance meet the inequalities, and give real sides where it should?"""
        gaps = (point.number(larger - smaller) for smaller, larger in self.setting.bounds)
        if not all(gap.real >= 0 for gap in gaps):
            return False
        values = [point.side(side) for side in self.sides if not side.is_infinite]
        if point.layout.sites.is_cut:  # a longer ladder must give the same
            longer = self.instance(replace(point.layout.draw, cut=1))
            pairs = zip(values, self.sides, strict=False)
            return all(distance(x, longer.side(side))[0] < _ERROR_OF_A_CUT for x, side in pairs)
        may_be_complex = (
            self.has(sp.I) or self.operators or NameKind.COMPLEX in self.setting.kinds()
        )
        return bool(may_be_complex) or all(map(is_real, values))

    def admissible_draws(self, patience: int = _MAX_DRAWS // 2) -> Iterator[tuple[Draw, Concrete]]:
        """Yield draws in which the premises have a solution and the sides have values."""
        failures, has_bosons = 0, NameKind.BOSON in self.setting.kinds()
        for seed in range(_MAX_DRAWS):
            draw = Draw(seed, _WIDER if seed >= len(SIZES) or has_bosons else 1)
            try:
                if self.is_admissible(point := self.instance(draw)):
                    yield draw, point
            except (TypeError, RecursionError):  # the formulas make no sense, whatever the values
                return
            except NO_VALUE:
                if (failures := failures + 1) > patience:
                    return


def pair_in(
    setting: InstanceSetting, left: sp.Expr, right: sp.Expr, budget: Budget
) -> ConcretePair:
    """Return two sides in a setting."""
    return ConcretePair(left, right, setting.definitions, setting.symbols, budget, setting)
