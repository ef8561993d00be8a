"""A manuscript's traces, adjoints, matrices and vector products, as numbers and for the prover."""

import sympy as sp
from flint import acb, acb_mat

from gibbsym.manuscript.knowledge.definitions import keys_in
from gibbsym.manuscript.notation.nodes import Adjoint, Cross, Dot, WrittenMatrix, WrittenTrace
from gibbsym.manuscript.semantics.ball_matrices import Value, adjoint, product, total
from gibbsym.manuscript.semantics.instance import AXES, Instance
from gibbsym.manuscript.semantics.sums import formal_value
from gibbsym.manuscript.semantics.sympy_form import Bound, ToSympy, as_unknown
from gibbsym.symbolic.operators.noncommuting.commutators import trace


def trace_value(point: Instance, node: WrittenTrace) -> Value:
    """Return the trace of a matrix. That of a number is a sum over states that are not named."""
    value = point(node.body)
    if isinstance(value, acb_mat):
        return value.trace()
    return formal_value(point, node.body, "trace", [], True, acb(1))


def adjoint_value(point: Instance, node: Adjoint) -> Value:
    """Return the adjoint of a matrix, or the conjugate of a constant."""
    value = point(node.body)
    if keys_in(node.body) and not isinstance(value, acb_mat):
        raise ValueError("our numbers are real, and the author's need not be")
    return adjoint(value)


def operator_form(write: ToSympy, node: Adjoint | WrittenTrace, bound: Bound) -> sp.Expr:
    """Write the adjoint or the trace of an operator."""
    if node.body.is_commutative:
        return as_unknown(write, node, bound)
    return (sp.adjoint if isinstance(node, Adjoint) else trace)(write(node.body, bound))


def table_value(point: Instance, node: WrittenMatrix) -> Value:
    """Return a matrix that is written out."""
    return acb_mat([[point.number(entry) for entry in row] for row in node.args])


def dot_value(point: Instance, node: Dot) -> Value:
    """Return a · b, in three dimensions."""
    return total(product(map(point.along(axis), node.args)) for axis in AXES)


def cross_value(point: Instance, node: Cross) -> Value:
    """Return one component of a × b. An equation between vectors is tested on the first."""
    (a, b), axis = node.args, point.axis or 0
    following, last = (point.along((axis + k) % len(AXES)) for k in (1, 2))
    return total([product([following(a), last(b)]), -product([last(a), following(b)])])
