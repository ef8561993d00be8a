"""The table of notation: what each node is worth at a point, and how the prover is to see it."""

from typing import NamedTuple

import sympy as sp
from flint import acb

from gibbsym.manuscript.notation import nodes
from gibbsym.manuscript.notation.units import in_base_units
from gibbsym.manuscript.semantics import derivatives, linear_algebra, sums
from gibbsym.manuscript.semantics.instance import Instance, Rule
from gibbsym.manuscript.semantics.sympy_form import Form, as_unknown, left_to_numbers


class Meaning(NamedTuple):
    """How one kind of node is evaluated, and how it is written for a proof."""

    value: Rule
    form: Form


def _none(point: Instance, node: sp.Expr) -> acb:
    raise ValueError("this needs a concrete instance")


MEANINGS: dict[type[sp.Basic], Meaning] = {
    nodes.Bracket: Meaning(
        lambda point, node: point(node.body), lambda write, node, bound: write(node.body, bound)
    ),
    nodes.Unit: Meaning(
        lambda point, node: point(in_base_units(node.args[0].name)),
        lambda write, node, bound: in_base_units(node.args[0].name),
    ),
    nodes.Remainder: Meaning(lambda point, node: acb(0), left_to_numbers),
    nodes.Partial: Meaning(derivatives.partial_value, derivatives.partial_form),
    nodes.At: Meaning(derivatives.at_value, derivatives.at_form),
    nodes.Tends: Meaning(derivatives.limit_value, left_to_numbers),
    nodes.Mean: Meaning(sums.mean_value, as_unknown),
    nodes.Total: Meaning(sums.implied_value, as_unknown),
    nodes.TotalProduct: Meaning(sums.implied_value, as_unknown),
    **dict.fromkeys(nodes.RANGED, Meaning(sums.ranged_value, sums.ranged_form)),
    nodes.WrittenTrace: Meaning(linear_algebra.trace_value, linear_algebra.operator_form),
    nodes.Adjoint: Meaning(linear_algebra.adjoint_value, linear_algebra.operator_form),
    nodes.WrittenMatrix: Meaning(linear_algebra.table_value, left_to_numbers),
    nodes.Dot: Meaning(linear_algebra.dot_value, as_unknown),
    nodes.Cross: Meaning(linear_algebra.cross_value, as_unknown),
    # Only a concrete instance has these, and `instances/pair.py` gives their values.
    **dict.fromkeys(
        [nodes.RootOfPremise, nodes.Eigen, nodes.Component], Meaning(_none, left_to_numbers)
    ),
}
RULES: dict[type, Rule] = {kind: meaning.value for kind, meaning in MEANINGS.items()}
FORMS: dict[type, Form] = {kind: meaning.form for kind, meaning in MEANINGS.items()}
