"""A sum or an integral over one variable, of a term that is written in another."""

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import counting_symbols, keys_in
from gibbsym.manuscript.notation.nodes import RANGED, Total, TotalProduct, bound_by
from gibbsym.manuscript.notation.reading_printer import name_math
from gibbsym.manuscript.notation.spelling import has_unknown
from gibbsym.manuscript.tactics.step import Outcome, StepResult


def stray_variable(sides: list[sp.Expr]) -> Outcome | None:
    """Return the evidence, if the term lacks the variable and has its like, which nothing binds.

    That symbol must be missing from another side, or else it is simply free.
    """
    for side in sides:
        for node in sp.preorder_traversal(side):
            is_ranged = isinstance(node, (*RANGED, Total, TotalProduct))
            if not is_ranged or len(bound_by(node)) != 1 or has_unknown(node):
                continue
            name, body = bound_by(node)[0].name, node.args[0]
            if name in keys_in(body):
                continue
            strays = [
                other
                for other in _alike(name, node)
                if other in keys_in(side) and sum(other in keys_in(x) for x in sides) == 1
            ]
            if len(strays) == 1 and len(sides) > 1:
                old, new = name_math(name), name_math(strays[0])
                remark = f"it runs over ${old}$, but its term has only ${new}$, which is free"
                return Outcome(
                    StepResult.WRONG, remarks=[remark], repair=f"a symbol: ${new}$ for ${old}$"
                )
    return None


def _alike(name: str, node: sp.Expr) -> list[str]:
    """For an index, the other indices. For x₂, the other symbols with the subscript 2."""
    if isinstance(node, sp.Integral) or getattr(node.args[1], "name", "").startswith(r"\int"):
        _, _, subscript = name.partition("_")
        keys = [key for key in keys_in(node.args[0]) if isinstance(key, str)]
        return [
            key
            for key in keys
            if subscript.strip("{}").isdigit() and key.partition("_")[2] == subscript
        ]
    return sorted(counting_symbols(node.args[0])[1]) if len(name) == 1 and name in "ijkl" else []
