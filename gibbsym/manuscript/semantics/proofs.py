"""The proof of a step whose premises the arbitrary points have chosen."""

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.notation.nodes import RANGED
from gibbsym.manuscript.semantics.closed_integrals import typed
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.proof.scalar import holds_abstract
from gibbsym.symbolic.proof.verdict import Status, Verdict
from gibbsym.symbolic.proof.verify import verify

PROOF_STEPS = 30_000
MAX_OPERATIONS = 400
_UNIT = (sp.S.Zero, sp.S.One)


def prove(comparison: SidePair) -> tuple[Status, str]:
    """Return the verdict on sides that agree at the arbitrary points, and what it assumes."""
    try:
        with library_errors_as(GiveUp):
            written_out = comparison.in_sympy()
            left, right = written_out(comparison.left), written_out(comparison.right)
            if left == right:
                return Status.PROVED, ""
            if sp.count_ops(left) + sp.count_ops(right) > MAX_OPERATIONS:
                raise GiveUp("the sides are too long")
            verdict, assumption = _verified(left, right, comparison)
    except (GiveUp, GibbsymError):
        return Status.SUPPORTED, ""
    # An unspecified function in a text is a particular one, which an example need not resemble.
    is_incomplete = bool(written_out.unknowns) or holds_abstract(left - right)
    is_incomplete |= not (left.is_commutative and right.is_commutative)
    if verdict or (verdict.status is Status.REFUTED and not is_incomplete):
        return verdict.status, assumption
    return Status.SUPPORTED, assumption


def _verified(left: sp.Expr, right: sp.Expr, comparison: SidePair) -> tuple[Verdict, str]:
    """Try positive symbols, and then the unit interval, in which the arbitrary points lie."""
    both = sp.Tuple(left, right)
    ranges = {x.name: ends for x in both.free_symbols if (ends := comparison.symbols[x.name].range)}
    kinds = {x: sp.Symbol(x.name, real=True) for x in both.free_symbols if x.name in ranges}
    declared = {kind: ranges[x.name] for x, kind in kinds.items()}
    counts = {
        x for s in both.atoms(sp.Sum, sp.Product) for x in s.args[1][1:] for x in x.free_symbols
    }
    kinds |= {x: sp.Symbol(x.name, integer=True, positive=True) for x in counts}
    sides = typed(left, kinds), typed(right, kinds)
    needs_signs = both.has(sp.log, sp.Abs, *RANGED) or any(
        not p.exp.is_Integer for p in both.atoms(sp.Pow)
    )
    needs_signs &= bool(both.free_symbols - {x for x in both.free_symbols if x.name in ranges})
    verdict = verify(*sides, declared, steps=PROOF_STEPS)
    if verdict or verdict.status is Status.SUPPORTED:
        return verdict, "for positive symbols" if needs_signs else ""
    small = {x: _UNIT for x in sp.Tuple(*sides).free_symbols if x.is_positive and not x.is_integer}
    verdict = verify(*sides, small | declared, steps=PROOF_STEPS)
    if verdict:
        return verdict, "for symbols between 0 and 1"
    return verdict, "for positive symbols" if needs_signs else ""
