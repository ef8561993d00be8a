"""What a reader puts into the premises by hand, before any of them is solved."""

from collections.abc import Callable, Mapping

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.knowledge.assumptions import Premise, Rule
from gibbsym.manuscript.knowledge.definitions import key_of, keys_in
from gibbsym.manuscript.knowledge.edits import rebuilt
from gibbsym.manuscript.notation.chain import ABOUT, EQUAL
from gibbsym.manuscript.notation.nodes import Mean, Partial
from gibbsym.manuscript.notation.reading_printer import reading
from gibbsym.manuscript.notation.spelling import INDEX


def replaced(premise: Premise, values: Mapping[sp.Expr, sp.Expr]) -> Premise:
    """Return a premise with other formulas for some of its parts."""
    return changed(premise, lambda side: side.xreplace(values))


def changed(premise: Premise, change: Callable[[sp.Expr], sp.Expr]) -> Premise:
    """Return a premise with a change made to each of its sides."""
    sides = [side._replace(value=change(side.value)) for side in premise.chain.sides]
    return premise._replace(chain=premise.chain._replace(sides=sides))


def with_expansions(premises: list[Premise]) -> list[Premise]:
    """Put each expansion, such as eˣ ≈ 1 + x, into the other premises that show its left side.

    As an equation for x it would have no solution but the trivial one.
    """
    for premise in premises:
        left, *_, right = premise.chain.values * 2
        relations = set(premise.chain.relations)
        is_expansion = relations & {*ABOUT} and relations <= {*ABOUT, *EQUAL} and keys_in(left)
        others = [x for x in premises if x is not premise]
        is_shown = any(side.has(left) for x in others for side in x.chain.values)
        if is_expansion and is_shown and not isinstance(key_of(left), str | Mean):
            return with_expansions([replaced(x, {left: right}) for x in others])
    return premises


def special_values(premises: list[Premise]) -> dict[sp.Expr, sp.Expr]:
    """Return a number of its own for each value such as f(0), unless a premise determines f.

    Then f(x) = f(0) e⁻ˣ defines f, and a further premise can be solved for f(0).
    """
    chains = [premise.chain.values for premise in premises]
    everything = sp.Tuple(*(side for sides in chains for side in sides))
    determined = {key for slope in everything.atoms(Partial) for key in keys_in(slope.body)}
    determined |= {key_of(x[0]) for x in chains if key_of(x[0]) not in keys_in(x[-1])}
    calls = sorted(everything.atoms(AppliedUndef), key=str)
    return {
        call: sp.Symbol(reading(call))
        for call in calls
        if all(x.is_number for x in call.args) and call.is_commutative
        if INDEX not in call.name and call.name not in determined
    }


def with_superoperators(expr: sp.Expr, rules: list[Rule]) -> sp.Expr:
    """Write out each D[A]ρ for which a rule says what D[A] makes of the operator after it."""
    if not expr.args or not any(rule.left.is_Mul for rule in rules):
        return expr
    parts = [with_superoperators(part, rules) for part in expr.args]
    for rule in (rule for rule in rules if expr.is_Mul and len(rule.left.args) == 2):
        for i in reversed(range(len(parts) - 1)):
            if (values := _match(rule, parts[i : i + 2])) is not None:
                parts[i : i + 2] = [rule.right.xreplace(values)]
    return expr if tuple(parts) == expr.args else rebuilt(expr, parts)


def _match(rule: Rule, factors: list[sp.Expr]) -> dict[sp.Expr, sp.Expr] | None:
    """Return what stands for the wild names, if two factors are the left side of the rule."""
    (call, operand), first = rule.left.args, factors[0]
    if not isinstance(call, AppliedUndef) or getattr(first, "name", "") != call.name:
        return None
    if len(first.args) != len(call.args) or len(factors) < 2:
        return None
    pairs = dict(zip((*call.args, operand), (*first.args, factors[1]), strict=True))
    return pairs if all(x == y or key_of(x) in rule.wild for x, y in pairs.items()) else None
