"""A manuscript's sums, products, integrals and averages, as numbers and for the prover.

One with a stated range and a known term is carried out. Of any other only linearity is known, so
an arbitrary weighted sum over three states stands in for it.
"""

import itertools
from collections.abc import Callable

import sympy as sp
from flint import acb
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.knowledge.definitions import keys_in, names_among, reaches, undefined_in
from gibbsym.manuscript.notation.nodes import Mean, RootOfPremise, Total, TotalProduct, over
from gibbsym.manuscript.notation.spelling import INDEX
from gibbsym.manuscript.semantics import closed_integrals, random_values
from gibbsym.manuscript.semantics.ball_matrices import Value, power, product, total, whole
from gibbsym.manuscript.semantics.instance import Bindings, Instance
from gibbsym.manuscript.semantics.sympy_form import Bound, ToSympy

DIRAC = r"\delta"
_WEIGHTS = (0.25, 0.3125, 0.4375)  # of the three states
_FOR_INFINITY = 7  # any number can stand for an infinite end of a range that is not run over


def _in_states(
    point: Instance, label: str, bound: Callable[[int], Bindings], vary: bool
) -> list[Instance]:
    point.record.is_formal = True
    points = [point.where(bound(state)) for state in range(len(_WEIGHTS))]
    for state, there in enumerate(points if vary else []):
        others = [pair for pair in point.states if pair[0] != label]
        there.states = tuple(sorted([*others, (label, state)]))
    return points


def mean_value(point: Instance, node: Mean) -> Value:
    """Return an average over the three states."""
    points = _in_states(point, "mean " + node.args[1].name, lambda _: {}, vary=True)
    values = [random_values.expectation(there(node.body)) for there in points]
    return total(value * weight for value, weight in zip(values, _WEIGHTS, strict=True))


def implied_value(point: Instance, node: Total | TotalProduct) -> Value:
    """Return a sum or a product with no stated range. A bare index runs from 1 to N."""
    label, names = node.args[1].name, [x.name for x in node.args[2]]
    is_sum = isinstance(node, Total)
    is_explicit = any(reaches(node.body, name, point.definitions) for name in names)
    if label or not is_explicit:
        return formal_value(point, node.body, label, names, is_sum, acb(1))
    point.record.is_formal = True
    count = range(1, whole(point.number(sp.Symbol("N"))) + 1)
    choices = itertools.product(map(acb, count), repeat=len(names))
    terms = (point.where(dict(zip(names, xs, strict=True)))(node.body) for xs in choices)
    return total(terms) if is_sum else product(terms)


def formal_value(
    point: Instance, body: sp.Expr, label: str, names: list[str], is_sum: bool, scale: acb
) -> Value:
    """Return an arbitrary linear functional of the body, which is the same for the same label."""
    is_explicit = any(reaches(body, name, point.definitions) for name in names)
    points = _in_states(
        point,
        label + "".join(names),
        lambda state: {x: random_values.number(state, i, label) for i, x in enumerate(names)},
        vary=not is_explicit or not label.startswith(r"\int"),
    )
    weights = [scale * random_values.number(label, i, point.seed) for i in range(len(points))]
    pairs = zip(points, weights, strict=True)
    if is_sum:
        return total(there(body) * weight for there, weight in pairs)
    return product(power(there(body), weight) for there, weight in pairs)


def ranged_value(point: Instance, node: sp.Sum | sp.Product | sp.Integral) -> Value:
    """Return a sum, a product or an integral between stated ends."""
    body, (x, *ends) = node.args
    low, high = (None if end in (sp.oo, -sp.oo) else point.number(end) for end in ends)
    is_integral = isinstance(node, sp.Integral)
    if not is_integral and low is not None and high is not None:
        indices = map(acb, range(whole(low), whole(high) + 1))
        terms = (point.where({x.name: k})(body) for k in indices)
        return total(terms) if isinstance(node, sp.Sum) else product(terms)
    if is_integral and (sifted := _sifted(point, node)) is not None:
        return sifted
    is_endless = low is None or high is None
    is_hidden = is_endless and not reaches(body, x.name, point.definitions)
    if is_hidden or _is_unknown_in(point, body, x):
        if is_integral:
            return _formal_integral(point, node)
        finite = [acb(_FOR_INFINITY) if end is None else end for end in (low, high)]
        scale = random_values.function(finite, "ends")  # the functional is another for other ends
        label = str(ends[0].is_infinite)
        return formal_value(point, body, label, [x.name], isinstance(node, sp.Sum), scale)
    if (form := closed_integrals.closed(_written_out(point, node, x))) is not None:
        return point(form)
    point.record.error = closed_integrals.TOLERANCE

    def term(value: acb) -> acb:
        return point.where({x.name: value}).number(body)

    if is_integral and not body.has(sp.Integral):
        return closed_integrals.quadrature(term, low, high)
    if isinstance(node, sp.Sum) and low is not None:
        return closed_integrals.series(term, low)
    raise ValueError("there is no rule for this range")


def _formal_integral(point: Instance, node: sp.Integral) -> Value:
    """Return an arbitrary linear functional of the body, which adds up over adjacent ranges."""
    body, (x, *ends) = node.args

    def measure(state: int, end: sp.Expr) -> acb:
        """The weight of a state grows with the end, and has no symmetry about 0."""
        size, centre = (random_values.number(part, state, point.seed) for part in range(2))
        if end.is_infinite:
            return size * acb.pi() / (2 if end == sp.oo else -2)
        return size * ((point.number(end) - centre) * (1 + state)).atan()

    is_hidden = not reaches(body, x.name, point.definitions)
    points = _in_states(
        point,
        rf"\int {x.name}",
        lambda k: {x.name: random_values.number(k, "node", point.seed)},
        is_hidden,
    )
    weights = (measure(k, ends[1]) - measure(k, ends[0]) for k in range(len(points)))
    return total(there(body) * weight for there, weight in zip(points, weights, strict=True))


def _sifted(point: Instance, node: sp.Integral) -> Value | None:
    """Return ∫ g(x) δ(x − a) dx, or None if it is of another form.

    The peak must be inside for all values. Else there is a step, which a few points might all miss.
    """
    x, *ends = node.args[1]
    bodies = [node.args[0], *(d.body for d in point.definitions.values())]
    if DIRAC in point.definitions or not any(DIRAC in keys_in(body) for body in bodies):
        return None
    factors = sp.Mul.make_args(_written_out(point, node, x).args[0])
    peaks = [y for y in factors if isinstance(y, AppliedUndef) and y.name == DIRAC and y.has(x)]
    if len(peaks) != 1 or len(peaks[0].args) != 1 or ends[1] != sp.oo:
        return None
    (peak,), (argument,) = peaks, peaks[0].args
    place = sp.Add(x, *(-term for term in sp.Add.make_args(argument)))
    is_inside = ends[0] == -sp.oo or (ends[0] == 0 and place.is_Symbol)
    if place.has(x) or not is_inside:
        return None
    return product(point.where({x.name: point(place)})(y) for y in factors if y is not peak)


def ranged_form(write: ToSympy, node: sp.Expr, bound: Bound) -> sp.Expr:
    """Write out the term and the ends of a sum, a product or an integral."""
    x, *ends = node.args[1]
    limits = sp.Tuple(x, *(write(end, bound) for end in ends))
    return over(node.func, write(node.args[0], bound | {x}), limits)


def _is_unknown_in(point: Instance, body: sp.Expr, x: sp.Symbol) -> bool:
    """Does the body hold an unknown function of x?"""
    left = names_among(undefined_in(body, point.definitions))
    calls = body.atoms(AppliedUndef)
    hidden = set(left) - {call.name for call in calls}  # in a definition, or with no arguments
    if any(INDEX in name or point.symbols.has_argument(name, x.name) for name in hidden):
        return True
    return any(call.name in left and call.has(x) for call in calls)


def _written_out(point: Instance, node: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Put in the definitions that depend on the variable of a sum or an integral."""
    bodies = {}
    for part in node.args[0].atoms(sp.Symbol, AppliedUndef) - {x}:
        definition = point.definitions.get(part.name)
        if definition and isinstance(definition.body, RootOfPremise):  # it holds its own name
            continue
        if definition and (part.has(x) or reaches(definition.body, x.name, point.definitions)):
            arguments = dict(zip(definition.parameters, part.args, strict=False))
            bodies[part] = definition.body.xreplace(arguments)
    if not bodies:
        return node
    point.budget.spend(sum(1 for _ in sp.preorder_traversal(node)))
    return _written_out(point, over(node.func, node.args[0].xreplace(bodies), node.args[1]), x)
