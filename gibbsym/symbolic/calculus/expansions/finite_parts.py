"""Hadamard's finite part of an integral over a half line, from its Mellin transform.

It is the constant that is left when the powers and logarithms of a cutoff are dropped. It is also
the constant term at s = 0 of ∫ yˢ g(y) dy, continued from those s for which that converges.
"""

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import terms_below
from gibbsym.symbolic.calculus.term_shapes import NoRule
from gibbsym.symbolic.core.traversal import INFINITIES, OPERATIONS, holds, substitute

#: The width of the strip of s on which the transform is worked out.
STRIP = sp.Rational(1, 100)


def finite_part(g: sp.Expr, y: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Return the finite part of ∫ g dy over y > 0, where g falls quickly but may grow at 0."""
    poles = terms_below(g, y, sp.S.Zero, work)
    start = max([sp.S.Zero, *(-1 - power for power, _ in poles)])
    excess, s = sp.Dummy("excess", positive=True), sp.Dummy("s", positive=True)
    transform = sp.Integral(y ** (start + excess) * g, (y, 0, sp.oo))
    closed = work.within(excess, sp.S.Zero, STRIP).close(transform)
    if holds(closed, (*OPERATIONS, sp.Piecewise)) or closed in INFINITIES:
        raise NoRule
    # Fermi's integrals hold Li_s(−1), whose series in s is that of (2¹⁻ˢ − 1) ζ(s).
    calls = (x for x in closed.atoms(sp.polylog) if x.args[1] == -1)
    closed = substitute(closed, {x: (2 ** (1 - x.args[0]) - 1) * sp.zeta(x.args[0]) for x in calls})
    laurent = dict(terms_below(substitute(closed, {excess: s - start}), s, sp.S.Half, work))
    if sp.Tuple(*laurent.values()).has(s):
        raise NoRule
    work.rules.append("the finite part of an integral, from its Mellin transform")
    return sp.expand(laurent.get(sp.S.Zero, sp.S.Zero), log=False)
