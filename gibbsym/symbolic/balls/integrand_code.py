"""Compilation of an expression to straight-line Python on balls, for quadrature and for sweeps."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import sympy as sp
from flint import acb, arb

from gibbsym.symbolic.balls.arithmetic import Step, holomorphic_step, step
from gibbsym.symbolic.core.function_table import Ball, lookup
from gibbsym.symbolic.core.traversal import BINDERS, dependents, nodes

#: Takes the variables and then the constants.
Code = Callable[..., Ball]


class CompiledIntegrand:
    """Two generated functions of (*variables, *constants) that evaluate a body on balls.

    `pointwise` gives plain values. `analytic` gives NaN unless the body is analytic on the ball.
    """

    def __init__(
        self, body: sp.Expr, variables: Sequence[sp.Symbol], varying: list[sp.Expr]
    ) -> None:
        inputs = (part for node in varying for part in node.args)
        moving = {*variables, *varying}
        self.constants = [p for p in dict.fromkeys([*inputs, body]) if p not in moving]
        self._arguments = [*variables, *self.constants]
        self._names = {node: f"v{i}" for i, node in enumerate([*self._arguments, *varying])}
        self._varying, self._body = varying, body
        self.pointwise, self.analytic = self._compile(_pointwise), self._compile(holomorphic_step)

    def _compile(self, rule: Callable[[sp.Expr], Step]) -> Code:
        names, steps = self._names, {}
        lines = [f"def run({', '.join(names[x] for x in self._arguments)}):"]
        for node in self._varying:
            inputs, result = [names[part] for part in node.args], names[node]
            if node.is_Add or node.is_Mul:
                lines.append(f"{result} = {(' + ' if node.is_Add else ' * ').join(inputs)}")
                continue
            steps[f"step_{result}"] = rule(node)
            # Arb would bound the sine even of what is undefined.
            lines += [
                f"if not {names[part]}.is_finite(): return nan"
                for part in node.args
                if part in self._varying
            ]
            lines.append(f"{result} = step_{result}({', '.join(inputs)})")
            if (exponential := self._large_exponential(node)) is not None:
                others = [names[term] for term in node.args[0].args if term != exponential]
                steps[f"rescue_{result}"] = partial(_without_overflow, node)
                rescue = f"rescue_{result}({names[exponential.args[0]]}, {' + '.join(others)})"
                lines.append(f"if not {result}.is_finite(): {result} = {rescue}")
        scope: dict[str, Code] = {**steps, "nan": arb.nan()}
        exec("\n    ".join([*lines, f"return {names[self._body]}"]), scope)  # no user text is in it
        return scope["run"]

    def _large_exponential(self, node: sp.Expr) -> sp.Expr | None:
        """Return the exp u in a power (exp u + c)⁻ⁿ, as in a Bose or Fermi function."""
        if not (node.is_Pow and node.exp.is_Integer and node.exp < 0 and node.base.is_Add):
            return None
        terms = (term for term in node.base.args if term in self._varying)
        return next((term for term in terms if isinstance(term, sp.exp)), None)


def _without_overflow(node: sp.Pow, u: Ball, c: Ball) -> Ball:
    """Evaluate the power (exp u + c)⁻ⁿ as (e⁻ᵘ/(1 + c e⁻ᵘ))ⁿ, which stays finite for large u.

    A wide ball around exp u holds 0, so the direct form would divide by zero.
    """
    small = (-u).exp()
    return math.prod([small / (1 + c * small)] * -int(node.exp))


@lru_cache(maxsize=256)
def program_for(body: sp.Expr, *variables: sp.Symbol) -> CompiledIntegrand | None:
    """Compile a body in these variables, or return None if it cannot be straight-line code.

    That is so if one occurs in a Piecewise, an inner sum or integral, or a function that the table
    lacks or has only as an alias.
    """
    moving = dependents(body, variables)
    varying = [node for node in nodes([body], BINDERS) if node in moving and node not in variables]
    return CompiledIntegrand(body, variables, varying) if all(map(_is_straight, varying)) else None


def _is_straight(node: sp.Basic) -> bool:
    entry = lookup(node)
    return node.is_Add or node.is_Mul or node.is_Pow or bool(entry and not entry.is_alias)


def _pointwise(node: sp.Expr) -> Step:
    """Return `step(node)`, except that a root of a ball around 0 is a finite complex ball."""
    usual = step(node)
    if not (node.is_Pow and node.exp.is_Rational and node.exp.q > 1 and node.exp > 0):
        return usual

    def root(base: Ball, exponent: arb) -> Ball:
        if not base.contains(0):
            return usual(base, exponent)
        top = base.abs_upper() ** exponent
        return acb(arb(0, top), arb(0, top))

    return root
