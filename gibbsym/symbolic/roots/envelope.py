"""The envelope theorem: where a function is stationary, the motion of that point does not count."""

from functools import lru_cache

import sympy as sp

from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.core.traversal import BINDERS, nodes, substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.roots.argmin import OWN_SLOPE, Argmin
from gibbsym.symbolic.roots.solution import Solution

#: The budget for the proof that an expression is stationary.
STEPS = 40_000


@lru_cache(maxsize=256)
def frozen(expr: sp.Expr) -> tuple[sp.Expr, dict[sp.Symbol, Solution]]:
    """Put a constant for each solution at which the expression is proved to be stationary.

    The result has the same first derivatives, once the solutions of the dict are put back.
    """
    back: dict[sp.Symbol, Solution] = {}
    found = (node for node in nodes([expr], BINDERS) if isinstance(node, Solution))
    for solution in dict.fromkeys(node.component(0) for node in found):
        if solution.free_symbols and _has_fixed_ends(solution):
            stand_ins = {x: sp.Dummy(x.name, real=True) for x in solution.unknowns}
            parts = {part: stand_ins[x] for x, part in solution.components.items()}
            without = expr.xreplace(parts)
            if _is_stationary(without, solution, stand_ins):
                expr, back = without, back | {x: part for part, x in parts.items()}
    return expr, back


def _has_fixed_ends(solution: Solution) -> bool:
    """A minimum that rests on an end need not be stationary, but then it does not move."""
    faces = solution.faces if isinstance(solution, Argmin) else []
    own = (solution.fixed_on(face) for face in faces if face.role == OWN_SLOPE)
    return not any(end.free_symbols for fixed in own for end in fixed.values())


def _is_stationary(
    expr: sp.Expr, solution: Solution, stand_ins: dict[sp.Symbol, sp.Symbol]
) -> bool:
    """Is each slope of the expression its equation, times a factor that is free of the unknowns?"""
    unknowns, equations = list(stand_ins.values()), solution.equations
    if isinstance(solution, Argmin):  # its own gradient has been tidied for its bracket
        equations = sp.Tuple(*(derivative(solution.function, x) for x in solution.unknowns))
    equations, inside = substitute(equations, stand_ins), Domain()
    for x, (low, high) in zip(unknowns, solution.brackets, strict=True):
        inside = inside.narrowed(x, low, high)
    ratios = (derivative(expr, x) / e for x, e in zip(unknowns, equations, strict=True))
    # Other solutions are only factors here, so any symbol may stand for them.
    others = {n: sp.Dummy(real=True) for n in nodes([expr], BINDERS) if isinstance(n, Solution)}
    if any(node.free_symbols & set(unknowns) for node in nodes([expr], BINDERS) if node in others):
        return False
    slopes = (derivative(ratio.xreplace(others), x) for ratio in ratios for x in unknowns)
    return all(is_zero(slope, inside, STEPS) for slope in slopes)


def envelope_derivative(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Differentiate, with no terms for the motion of a solution where those vanish."""
    held, back = frozen(expr)
    return substitute(derivative(held, x), back)
