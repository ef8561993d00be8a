"""Sums, integrals and derivatives in a concrete instance, where they are really carried out."""

import itertools
from collections.abc import Iterator

import sympy as sp
from flint import acb, acb_mat
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.hints.kinds import FAMILIES, NameKind
from gibbsym.manuscript.instances.concrete import Concrete
from gibbsym.manuscript.instances.sites import has_running_component
from gibbsym.manuscript.knowledge.definitions import THERMAL, Key, key_of, reaches
from gibbsym.manuscript.notation.nodes import Component, Partial, Total, TotalProduct
from gibbsym.manuscript.notation.spelling import INDEX, UNIVERSAL, named_in_order, stem
from gibbsym.manuscript.semantics import closed_integrals, sums
from gibbsym.manuscript.semantics.ball_matrices import Value, product, total
from gibbsym.manuscript.semantics.instance import AXES, Bindings, Shift, small_step

_NEIGHBOURS = r"\langle"
_COST_OF_A_DERIVATIVE = 20
_OF_A_STATE = (*THERMAL, "V", "P", "p", "N", r"\mu", "B", "h", "H")


def _parts(point: Concrete, expr: sp.Expr) -> Iterator[sp.Expr]:
    """Yield an expression and each definition that it leads to."""
    yield expr
    definitions = point.definitions
    yield from (d.body for key, d in definitions.items() if reaches(expr, key, definitions))


def _named(point: Concrete, expr: sp.Expr) -> tuple[sp.Expr, ...]:
    return named_in_order(tuple(_parts(point, expr)))


def _of_kind(point: Concrete, expr: sp.Expr, *kinds: NameKind) -> list[sp.Expr]:
    declaration = point.layout.setting.declaration
    return [x for x in _named(point, expr) if declaration(x.name).kind in kinds]


def _depends(point: Concrete, expr: sp.Expr, name: str) -> bool:
    has_it = (point.symbols.has_argument(x.name, name) for x in _named(point, expr))
    return reaches(expr, name, point.definitions) or any(has_it)


# Sums and integrals


def _range(point: Concrete, body: sp.Expr, index: sp.Symbol) -> range:
    """Return the values of an index whose range is not printed, from the objects that bear it."""
    layout = point.layout
    if layout.setting.declaration(index.name).kind is NameKind.SPIN:
        return range(-1, 2, 2)
    components = [x for part in _parts(point, body) for x in part.atoms(Component)]
    paulis = [x for x in _of_kind(point, body, NameKind.PAULI) if has_running_component(x.name)]
    if any(len(x.args) == 2 and x.args[1].is_Symbol for x in components) or any(
        x.args[-1] == index for x in paulis
    ):
        return range(1, len(AXES) + 1)
    is_of_levels = components or _of_kind(point, body, *FAMILIES - {NameKind.SPIN})
    count = layout.outcomes if is_of_levels else layout.draw.size
    return range(layout.first, layout.first + count)


def _states(point: Concrete, node: Total | TotalProduct) -> list[Bindings] | None:
    """Return what a sum with no stated range runs over, or None if that is not known."""
    body, label, indices = node.body, node.args[1].name, node.args[2].args
    size, stems = point.layout.draw.size, {stem(x.name) for x in indices}
    spins = {x.name for x in _of_kind(point, body, NameKind.SPIN) if INDEX in x.name}
    summed = sorted(name for name in spins if stem(name) in stems or not stems)
    if summed:
        sites = [f"{name} {site}" for name in summed for site in range(size)]
        choices = itertools.product((acb(1), acb(-1)), repeat=len(sites))
        return [dict(zip(sites, signs, strict=True)) for signs in choices]
    if not indices or not all(_depends(point, body, x.name) for x in indices):
        return None
    if label.startswith(_NEIGHBOURS) and len(indices) == 2:  # on a ring
        i, j = (x.name for x in indices)
        return [{i: acb(k + 1), j: acb((k + 1) % size + 1)} for k in range(size)]
    if label and r"\in" not in label:
        return None
    ranges = itertools.product(*(_range(point, body, x) for x in indices))
    return [{x.name: acb(k) for x, k in zip(indices, ks, strict=True)} for ks in ranges]


def implied_value(point: Concrete, node: Total | TotalProduct) -> Value:
    """Return a sum, a product or an integral with no stated range."""
    label, variables = node.args[1].name, node.args[2].args
    if label.startswith(r"\int"):
        is_everywhere = label.strip() == r"\int" and len(variables) == 1
        if is_everywhere and _of_kind(point, node.body, NameKind.DENSITY):
            low = acb(0) if variables[0] in point.layout.half_lines else None
            return _integral(point, node.body, variables[0], low, None)
    elif (states := _states(point, node)) is not None:
        terms = (point.where(state)(node.body) for state in states)
        return total(terms) if isinstance(node, Total) else product(terms)
    return sums.implied_value(point, node)


def ranged_value(point: Concrete, node: sp.Sum | sp.Product | sp.Integral) -> Value:
    """Return a sum, a product or an integral between stated ends."""
    body, (x, *ends) = node.args
    low, high = (None if end.is_infinite else point.number(end) for end in ends)
    is_finite = low is not None and high is not None
    if isinstance(node, sp.Integral):
        has_functions = any(point.symbols[y.name].arguments or y.args for y in _named(point, body))
        if (is_finite and has_functions) or _of_kind(point, body, NameKind.DENSITY):
            return _integral(point, body, x, low, high)
    elif high is None and _of_kind(point, body, *FAMILIES):  # it is not trusted for convergence
        terms = (
            point.where({x.name: acb(k)})(body) for k in _range(point, body, x) if k >= ends[0]
        )
        return total(terms) if isinstance(node, sp.Sum) else product(terms)
    return sums.ranged_value(point, node)


def _integral(
    point: Concrete, body: sp.Expr, x: sp.Symbol, low: acb | None, high: acb | None
) -> acb:
    point.record.error = closed_integrals.TOLERANCE
    return closed_integrals.quadrature(lambda t: point.where({x.name: t}).number(body), low, high)


# Derivatives


def partial_value(point: Concrete, node: Partial) -> Value:
    """Return (∂f/∂x) with y, … held fixed, from the Jacobian of (x, y, …) by the free variables."""
    body, x, held = node.args
    if any(y.name.startswith(("{", r"\mathrm")) for y in held):
        raise ValueError("it is not known what the subscript of a derivative holds fixed")
    given = [x, *held]
    variables = _variables(point, node)
    slopes = [[_slope(point, quantity, v) for v in variables] for quantity in given]
    steps = acb_mat(slopes).solve(acb_mat([[1]] + [[0]] * len(held)))
    return total(_slope(point, body, v) * steps[i, 0] for i, v in enumerate(variables))


def _slope(point: Concrete, expr: sp.Expr, variable: sp.Expr) -> Value:
    point.budget.spend(_COST_OF_A_DERIVATIVE)
    origin, key = point.number(variable), _key(variable)
    is_member = isinstance(variable, AppliedUndef) and INDEX in variable.name
    indices = [point.number(index) for index in variable.args] if is_member else None
    ends = []
    for step in (small_step(origin), -small_step(origin)):
        there = point.where({} if is_member else {key: origin + step})
        there.shifts += (Shift(key, indices, set(), "", step),)
        ends.append(there(expr))
    return total([ends[0], -ends[1]]) / (2 * small_step(origin))


def _key(variable: sp.Expr) -> Key:
    key = key_of(variable)
    if key is None:
        raise ValueError("a variable is expected")
    return key


def _variables(point: Concrete, node: Partial) -> list[sp.Expr]:
    """Choose one free variable for x and for each quantity that is held fixed."""
    body, x, held = node.args
    key = key_of(x)
    if not held and key and key not in THERMAL and reaches(body, key, point.definitions):
        return [x]
    chosen = [quantity for quantity in (x, *held) if _is_free(point, quantity)]
    for quantity in (x, *held):
        if not _is_free(point, quantity):
            under = [y for y in _underlying(point, quantity) if y not in chosen]
            if not under:
                raise ValueError("what is held fixed leaves nothing to vary")
            moving = (y for y in under if not held and _depends(point, body, y.name))
            chosen.append(next(moving, under[0]))
    return chosen


def _is_free(point: Concrete, quantity: sp.Expr) -> bool:
    key = key_of(quantity)
    if not isinstance(key, str):
        return False
    definition = point.definitions.get(key)
    is_defined = definition is not None and not definition.is_condition
    return not is_defined and not point.symbols[key].arguments


def _underlying(point: Concrete, quantity: sp.Expr) -> list[sp.Expr]:
    """Return the free variables of a quantity: first its arguments, then those of a state."""
    named = _named(point, quantity)
    arguments = [x for y in named for x in point.symbols[y.name].arguments]
    plain = [y for y in named if y.is_Symbol and y.name not in UNIVERSAL | {"k"}]
    is_thermal = key_of(quantity) in THERMAL
    plain.sort(key=lambda y: (y.name not in _OF_A_STATE, (y.name in THERMAL) != is_thermal))
    return [y for y in dict.fromkeys(arguments + plain) if _is_free(point, y)]
