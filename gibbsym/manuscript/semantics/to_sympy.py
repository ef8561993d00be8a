"""The proof of a step whose premises the arbitrary points have chosen."""

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.knowledge.definitions import RANGED, definition_of, is_other
from gibbsym.manuscript.semantics.closed_integrals import typed
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.latex.informal_nodes import (
    Adjoint,
    At,
    Bracket,
    Notation,
    Partial,
    Remainder,
    Tends,
    WrittenMatrix,
    WrittenTrace,
    is_ket,
    over,
)
from gibbsym.symbolic.operators.noncommuting.commutators import trace
from gibbsym.symbolic.proof.verdict import Status, Verdict
from gibbsym.symbolic.proof.verify import verify

PROOF_STEPS = 30_000
MAX_OPERATIONS = 400
_UNIT = (sp.S.Zero, sp.S.One)


class ToSympy:
    """Puts the definitions in. What SymPy has no class for becomes an unknown."""

    def __init__(self, comparison: SidePair) -> None:
        self.definitions, self.facts = comparison.definitions, comparison.facts
        self.variables: dict[str, set[str]] = {}  # of what follows a variable in an unknown way
        self.unknowns: dict[sp.Expr, sp.Symbol] = {}
        for expr in (
            comparison.left,
            comparison.right,
            *(d.body for d in self.definitions.values()),
        ):
            for derivative in expr.atoms(Partial) - self.definitions.keys():
                variable, following = self.facts.variation(derivative, self.definitions)
                if following and derivative.args[2]:
                    raise GiveUp("it is not known how the state changes")
                for name in following:
                    self.variables.setdefault(name, set()).add(str(variable))

    def __call__(self, node: sp.Expr, bound: frozenset[sp.Expr] = frozenset()) -> sp.Expr:
        if node in bound:
            return node
        if definition := definition_of(node, self.definitions):
            pairs = list(zip(definition.parameters, node.args, strict=False))
            pairs = [(x, given) for x, given in pairs if is_other(x, given)]
            body = self(definition.body, bound | {x for x, _ in pairs})
            return (
                body.subs({x: self(given, bound) for x, given in pairs}, simultaneous=True)
                if pairs
                else body
            )
        if node.is_Symbol or isinstance(node, AppliedUndef):
            return self._free(node, bound)
        if isinstance(node, Bracket):
            return self(node.body, bound)
        if isinstance(node, RANGED):
            x, *ends = node.args[1]
            limits = sp.Tuple(x, *(self(end, bound) for end in ends))
            return over(node.func, self(node.args[0], bound | {x}), limits)
        if isinstance(node, Partial):
            return self._derivative(node, bound)
        if isinstance(node, At) and node.args[1].is_Symbol:
            return self(node.body, bound | {node.args[1]}).subs(
                node.args[1], self(node.args[2], bound)
            )
        if isinstance(node, Adjoint | WrittenTrace) and not node.body.is_commutative:
            return (sp.adjoint if isinstance(node, Adjoint) else trace)(self(node.body, bound))
        if isinstance(node, Tends | WrittenMatrix | Remainder):
            raise GiveUp("this is left to the numbers")
        if isinstance(node, Notation):
            if (
                bound
                or self.variables
                or node.has(*(x for x in node.atoms(sp.Symbol) if x.name in self.definitions))
            ):
                raise GiveUp("an unknown would hide what it depends on")
            name = f"unknown {len(self.unknowns)}"
            return self.unknowns.setdefault(node, sp.Symbol(name, commutative=node.is_commutative))
        return node.func(*(self(part, bound) for part in node.args)) if node.args else node

    def _free(self, node: sp.Expr, bound: frozenset[sp.Expr]) -> sp.Expr:
        if self.facts.is_derivative(node.name, self.definitions):
            raise GiveUp("this is left to the numbers")
        usual = self.facts.arguments.get(node.name, ())
        is_usual = len(usual) == len(node.args) and not any(map(is_other, usual, node.args))
        arguments = [self(x, bound) for x in (usual if is_usual or not node.args else node.args)]
        arguments += map(sp.Symbol, sorted(self.variables.get(node.name, ())))
        if is_ket(node.name) or (arguments and not node.is_commutative):
            raise GiveUp("this is left to the numbers")
        return sp.Function(node.name)(*arguments) if arguments else node

    def _derivative(self, node: Partial, bound: frozenset[sp.Expr]) -> sp.Expr:
        variable, _ = self.facts.variation(node, self.definitions)
        body, x = self(node.body, bound), self(node.args[1], bound)
        if self.unknowns or not isinstance(variable, str) or x.atoms(AppliedUndef):
            raise GiveUp("an unknown would hide what it depends on")
        return body.diff(sp.Symbol(variable)) / x.diff(sp.Symbol(variable))


def prove(comparison: SidePair) -> tuple[Status, str]:
    """Return the verdict on sides that agree at the arbitrary points, and what it assumes."""
    try:
        with library_errors_as(GiveUp):
            written_out = ToSympy(comparison)
            left, right = written_out(comparison.left), written_out(comparison.right)
            if left == right:
                return Status.PROVED, ""
            if sp.count_ops(left) + sp.count_ops(right) > MAX_OPERATIONS:
                raise GiveUp("the sides are too long")
            verdict, assumption = _verified(left, right, comparison)
    except (GiveUp, GibbsymError):
        return Status.SUPPORTED, ""
    is_incomplete = bool(written_out.unknowns) or not (left.is_commutative and right.is_commutative)
    if verdict or (verdict.status is Status.REFUTED and not is_incomplete):
        return verdict.status, assumption
    return Status.SUPPORTED, assumption


def _verified(left: sp.Expr, right: sp.Expr, comparison: SidePair) -> tuple[Verdict, str]:
    """Try positive symbols, and then the unit interval, in which the arbitrary points lie."""
    both, ranges = sp.Tuple(left, right), comparison.facts.ranges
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
