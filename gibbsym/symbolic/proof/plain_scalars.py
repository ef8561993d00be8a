"""Indexed symbols, determinants, traces and bare δ functions, written in simpler terms."""

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.budget import library_errors_as
from gibbsym.symbolic.core.traversal import BINDERS, is_abstract, nodes
from gibbsym.symbolic.domain import Domain

#: A determinant is written out up to this size.
MAX_ROWS = 8


def plain_scalars(sides: sp.Tuple, domain: Domain, is_equation: bool) -> sp.Tuple:
    """Return two sides that stand in the relation exactly if the given ones do."""
    kinds = {type(node) for node in nodes([sides])}
    with library_errors_as(
        lambda reason: GibbsymError(f"a side could not be written out: {reason}")
    ):
        if kinds & {sp.Determinant, sp.Trace, MatrixElement}:
            sides = _with_entries(sides)
        if sp.Indexed in kinds:
            sides = _without_indices(sides)
    return _smeared(sides, domain) if is_equation and sp.DiracDelta in kinds else sides


def _with_entries(sides: sp.Tuple) -> sp.Tuple:
    """Write out determinants and traces of a fixed size. A matrix symbol has real entries."""

    def written(call: sp.Expr) -> sp.Expr:
        rows = sp.S(call.arg.rows)
        if not rows.is_Integer or rows > MAX_ROWS:
            return call
        matrix = sp.Matrix(call.arg.as_explicit() if call.arg.is_MatrixExpr else call.arg).doit()
        return matrix.det("berkowitz") if isinstance(call, sp.Determinant) else matrix.trace()

    sides = sides.replace(lambda x: isinstance(x, sp.Determinant | sp.Trace), written)
    entries = sides.atoms(MatrixElement)
    if not all(x.i.is_Integer and x.j.is_Integer and x.parent.is_symbol for x in entries):
        return sides
    return sides.xreplace({x: _entry(x) for x in entries})


def _entry(x: MatrixElement) -> sp.Symbol:
    rows, columns = x.parent.shape  # a negative index counts from the end
    return sp.Symbol(
        str(x.parent[x.i + rows * int(x.i.p < 0), x.j + columns * int(x.j.p < 0)]), real=True
    )


def _without_indices(sides: sp.Tuple) -> sp.Tuple:
    """Turn e[k] into an unspecified function of k, with the assumptions of its base."""

    def is_by_an_entry(node: sp.Basic) -> bool:
        return isinstance(node, sp.Derivative) and sp.Tuple(*node.variables).has(sp.Indexed)

    def differentiated(node: sp.Derivative) -> sp.Expr:
        sums = node.expr.atoms(sp.Sum, sp.Product)  # their indices must not capture that of e[k]
        apart = {
            x: x.xreplace({k: sp.Dummy(k.name, integer=True) for k in x.variables}) for x in sums
        }
        return sp.Derivative(node.expr.xreplace(apart), *node.variable_count).doit(deep=False)

    def as_call(entry: sp.Indexed) -> sp.Expr:
        facts = entry.base.assumptions0 | {"commutative": entry.base.label.is_commutative}
        return sp.Function(entry.base.name, **facts)(*entry.indices)

    sides = sides.replace(is_by_an_entry, differentiated)
    counters = {x: sp.Symbol(x.name, integer=True) for x in sides.atoms(sp.Idx)}
    for index in counters:
        if index.lower is not None:
            raise GibbsymError(f"give {index} as an integer symbol, with its range in the domain")
    return sides.xreplace(counters).replace(lambda x: isinstance(x, sp.Indexed), as_call)


def _smeared(sides: sp.Tuple, domain: Domain) -> sp.Tuple:
    """Distributions are equal if their integrals with any test function are."""
    bare = [x.args[0] for x in nodes([sides], BINDERS) if isinstance(x, sp.DiracDelta)]
    shared = set.intersection(*(x.free_symbols for x in bare)) if bare else set()
    free = [x for x in shared if not x.is_integer and not sp.Tuple(*domain.moving_gaps).has(x)]
    # The derivative of a kink or a pole would hold a δ, which the usual rules leave out.
    has_slopes = not all(map(is_abstract, sides.atoms(sp.Derivative)))
    if not free or has_slopes:
        return sides
    x = min(free, key=lambda x: (domain.range(x) != (-sp.oo, sp.oo), x.name))
    test = sp.Function("test")(x)
    return sp.Tuple(*(sp.Integral(test * side, (x, *domain.range(x))) for side in sides))
