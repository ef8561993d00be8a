"""The normal form behind every proof: a rational function in real generators.

Each rewriting step is an identity on the domain. A root or a logarithm is split only under signs
that are proved, and a relation that was guessed from digits is verified exactly before use.
Generators are otherwise taken as independent, which can miss a proof but cannot forge one.
"""

import sympy as sp

from gibbsym.symbolic.algebra.rational_functions import Frac, Kind
from gibbsym.symbolic.algebra.real import HALF
from gibbsym.symbolic.algebra.recurrences import SpecialField
from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.balls.enclosure import Enclosed
from gibbsym.symbolic.core.branches import BRANCHED, branch
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.complex_parts import PROJECTIONS
from gibbsym.symbolic.core.function_table import CONSTANTS, SPECIAL, lookup
from gibbsym.symbolic.core.numbers import to_fmpq
from gibbsym.symbolic.core.traversal import is_abstract
from gibbsym.symbolic.domain import whole_part
from gibbsym.symbolic.root_sum import RootSumExp


class NormalForm(SpecialField):
    """Converts a real expression to a rational function in generators, for proofs on a domain.

    It completes the chain of field classes, and accepts the functions of `core/function_table.py`.
    """

    def power(self, base: sp.Expr, exponent: sp.Expr) -> Frac:
        value = self.convert(base)
        if exponent.is_Rational:
            return self.root(value, to_fmpq(exponent), base)
        parity = self.lift(1)
        if exponent.is_integer and self.sign(value) < 0:
            value, base, parity = -value, -base, self._parity(exponent)
        return parity * self.exp(self.convert(exponent) * self.log(value, base))

    def _parity(self, exponent: sp.Expr) -> Frac:
        """Return (−1)ⁿ, with a generator whose square is 1 for each term of n."""
        result = self.lift(1)
        for term in sp.Add.make_args(sp.expand(exponent)):
            multiple, rest = term.as_coeff_Mul()
            if not (multiple.is_Integer and rest.is_integer):
                raise GiveUp(f"the parity of {exponent} is unknown")
            flip = -1 if rest == 1 else self.generator(Kind.PARITY, (-1) ** rest, self.one, 2)
            result *= self.lift(flip) ** (int(multiple) % 2)
        return result

    def function(self, expr: sp.Expr) -> Frac:
        if expr is sp.GoldenRatio:
            return self.convert(expr.rewrite(sp.sqrt))
        if isinstance(expr, RootSumExp):
            top, bottom = ([self.canonical(c) for c in part] for part in expr.args[:2])
            return self.opaque(RootSumExp(top, bottom, expr.args[2]))
        if isinstance(expr, sp.CRootOf) and expr.is_real:
            return self.algebraic(expr)
        if expr in CONSTANTS or (isinstance(expr, Enclosed) and _is_constant(expr)):
            return self.opaque(expr)
        if is_abstract(expr):
            return self._abstract(expr)
        if isinstance(expr, PROJECTIONS[:3]):
            real = self.convert(expr.args[0])
            return real * 0 if isinstance(expr, sp.im) else real
        if isinstance(expr, BRANCHED):
            return self._branched(expr)
        entry = lookup(expr)
        if entry is None:
            raise GiveUp(f"there is no exact rule for {type(expr).__name__}")
        if isinstance(expr, sp.binomial):
            if self._may_vanish(*expr.args):
                return self.opaque(sp.binomial(*map(self.canonical, expr.args), evaluate=False))
            # It has a value at a pole of the upper Γ, but jumps there.
            upper = self.convert(expr.args[0] + 1)
            if self.sign(upper) > 0 and not self.sign_of(upper).is_strict:
                self.refuse_jump(upper)
        if entry.definition:
            return self.convert(entry.definition(*expr.args))
        if isinstance(expr, SPECIAL):
            return self.special(expr, entry)
        x = self.convert(expr.args[0])
        if isinstance(expr, sp.log):
            return self.log(x, expr.args[0])
        if isinstance(expr, sp.atan):
            return self.atan(x)
        if isinstance(expr, sp.asin | sp.acos):
            angle = 2 * self.atan(x / (1 + self.root(1 - x * x, HALF)))
            return angle if isinstance(expr, sp.asin) else self.convert(sp.pi) / 2 - angle
        return self._floor(x) if isinstance(expr, sp.floor) else -self._floor(-x)

    def _may_vanish(self, n: sp.Expr, k: sp.Expr) -> bool:
        """Is it open whether k exceeds n, for whole numbers that no split of one range can part?"""
        is_counting = n.is_integer and k.is_integer and n.is_nonnegative and k.is_nonnegative
        is_tied = is_counting and len((n - k).free_symbols) > 1
        return bool(is_tied and not self.sign_of(self.convert(n - k + 1)).is_known)

    def _abstract(self, expr: sp.Expr) -> Frac:
        """Return an independent generator for a call of an unspecified function, or its derivative.

        The arguments must be real.
        """
        if isinstance(expr, sp.Function):
            call = expr.func(*map(self.canonical, expr.args))
            return self.opaque(call, sign=int(bool(expr.is_positive)))
        self._abstract(expr.expr)
        for value in expr.point if isinstance(expr, sp.Subs) else ():
            self.convert(value)
        return self.opaque(expr)

    def _branched(self, expr: sp.Expr) -> Frac:
        if isinstance(expr, sp.atan2):
            y, x = map(self.convert, expr.args)
            gap = x + self.root(x * x + y * y, HALF)
            if not (self.sign_of(gap).is_strict or self.sign_of(y).is_strict):
                raise GiveUp("atan2 may jump, on the negative axis")
            return 2 * self.atan(y / gap)
        is_continuous = isinstance(expr, sp.Abs | sp.Max | sp.Min)

        def direction(argument: sp.Expr) -> int:
            value = self.convert(argument)
            found = self.sign(value)
            if found and not is_continuous and not self.sign_of(value).is_strict:
                self.refuse_jump(value)
            return found

        return self.convert(branch(expr, direction))

    def _floor(self, x: Frac) -> Frac:
        """Return floor(x) if it is provably constant on the box, or else raise GiveUp."""
        there = self.plain(x).xreplace(self.point)
        if not there.is_number:
            raise GiveUp("there is no exact rule for this floor")
        whole = int(whole_part(there))
        rest = x - whole
        if not (self.sign_of(rest).is_not_negative and self.sign_of(1 - rest) is Sign.POSITIVE):
            raise GiveUp("a floor may jump")
        return self.lift(whole)


def _is_constant(expr: sp.Expr) -> bool:
    return bool(expr.is_real and not expr.free_symbols)
