"""Proofs that a sum or an integral converges, by comparison with a power."""

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import approach, is_bounded
from gibbsym.symbolic.calculus.special_cases import special_values
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import INFINITIES, substitute, symbols_of, unnested

#: The body must fall faster than 1/x, or rise more slowly than it, by at least this power.
MARGIN = sp.Rational(1, 16)


def inside(operation: sp.Expr, work: ProofContext) -> tuple[sp.Expr, sp.Symbol, ProofContext]:
    """Return a sum's or integral's body in a fresh variable, that variable, and a context.

    In the context, the variable ranges between the limits, which are proved to be in order.
    """
    if not isinstance(operation, sp.Sum | sp.Integral) or len(operation.limits[-1]) != 3:
        raise GiveUp(f"the {type(operation).__name__.lower()} could not be carried out")
    body, (variable, low, high) = unnested(operation)
    work.require_real(sp.Tuple(*(end for end in (low, high) if end not in INFINITIES)))
    is_sum = int(isinstance(operation, sp.Sum))
    is_whole = is_sum and (low.is_integer or (low is -sp.oo and (high is sp.oo or high.is_integer)))
    x = sp.Dummy(variable.name, real=True, integer=bool(is_whole) or None)
    if low is not -sp.oo and high is not sp.oo:
        work.require_not_negative(high - low + is_sum)
    inner = work.within(x, low - is_sum, high + is_sum)
    return substitute(body, {variable: x}), x, inner


def require_convergent(operation: sp.Expr, work: ProofContext) -> None:
    """Raise GiveUp unless a sum or an integral is proved real and absolutely convergent.

    The proof holds wherever the conditions recorded in `work` do.
    """
    body, x, inner = inside(operation, work)
    inner.require_real(body)
    if isinstance(operation, sp.Integral):
        inner.require_continuous(body)
    t = sp.Dummy("t", positive=True)
    for end, side in zip(operation.limits[-1][1:], (1, -1), strict=True):
        if end in INFINITIES or isinstance(operation, sp.Integral):
            weight = t ** (-1 - MARGIN) if end in INFINITIES else t ** (1 - MARGIN)
            if not is_bounded(approach(body, x, end, side, t) * weight, t, work):
                raise GiveUp("convergence could not be proved")


def require_uniform(operation: sp.Expr, work: ProofContext) -> None:
    """Raise GiveUp unless a sum or an integral converges locally uniformly in its parameters.

    The bounds of an expansion are continuous in the parameters wherever its conditions hold. So it
    is enough that none of the conditions fails in the domain.
    """
    attempt = work.aside()
    require_convergent(operation, attempt)
    if isinstance(operation, sp.Sum):
        body, _, inner = inside(operation, work)
        inner.require_continuous(body)
    if special_values(attempt, symbols_of(operation)):
        raise GiveUp("uniform convergence could not be proved")
