"""The resolvent (z − K)⁻¹ of one block, near an eigenvalue, as a polynomial in K.

If m is the minimal polynomial of the block, the resolvent is q(K)/m(z), where q is the quotient of
m(K) by K − z. So each level's projector holds that level's energy, and no other.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.rational_functions import Frac, Generator, Kind, Poly
from gibbsym.symbolic.operators.coefficients import vanishes

Polynomial = list[Frac]  # the coefficients, lowest first

_UNKNOWN = sp.Dummy("y", real=True)


class Conjugates(NamedTuple):
    """The energies centre + x, for the roots x of a monic polynomial."""

    centre: sp.Expr
    coefficients: list[sp.Expr]  # lowest first, and without the leading 1
    roots: list[sp.Expr]


class EigenBlock(NamedTuple):
    """A diagonal block of K, by the indices of its basis states and its distinct eigenvalues."""

    states: list[int]
    factors: list[Conjugates]

    @property
    def degree(self) -> int:
        """The number of its distinct eigenvalues."""
        return sum(len(factor.roots) for factor in self.factors)


class Eigenvalue(NamedTuple):
    """An energy in the field. The root of a cubic is a generator, which obeys a relation."""

    value: Frac
    root: Generator | None = None
    relation: Poly | None = None

    def reciprocal(self, x: Frac, field: Tidier) -> Frac:
        """Return 1/x, for a polynomial x in this energy, with no root in the denominator."""
        if self.root is None:
            return field.rationalised(1 / x)
        # The resultant c₀ + c₁y + … vanishes at y = x, so 1/x is −(c₁ + c₂x + …)/c₀.
        (y,) = field.used(field.convert(_UNKNOWN).num)
        norm = field.coefficients(
            (y.poly * x.den - x.num).resultant(self.relation, self.root.index), y
        )
        terms = (field.frac(c, norm[0]) * x ** (n - 1) for n, c in norm.items() if n)
        return -field.rationalised(sum(terms, field.lift(0)))


class Resolvent:
    """The projectors and the reduced resolvents of a block, in one field."""

    def __init__(self, block: EigenBlock, field: Tidier) -> None:
        self._field, one = field, field.lift(1)
        self.eigenvalues: dict[sp.Expr, Eigenvalue] = {}
        minimal = np.array([one])
        for centre, coefficients, roots in block.factors:
            shift, monic = field.convert(centre), list(map(field.convert, coefficients))
            shifted = np.array([one])
            for c in reversed(monic):  # Horner's scheme in z − centre
                shifted = np.convolve(shifted, np.array([-shift, one]))
                shifted[0] += c
            minimal = np.convolve(minimal, shifted)
            self.eigenvalues |= {centre + x: self._eigenvalue(shift, x, monic) for x in roots}
        self._minimal: Polynomial = list(minimal)

    def _eigenvalue(self, centre: Frac, root: sp.Expr, monic: Polynomial) -> Eigenvalue:
        field = self._field
        if not root.has(sp.acos) or not all(c.den.is_one() for c in monic):
            return Eigenvalue(centre + field.convert(root))
        x = field.generator(Kind.OPAQUE, root)
        relation = sum((c.num * x.poly**n for n, c in enumerate(monic)), x.poly ** len(monic))
        field.relate(x, relation)
        return Eigenvalue(centre + x, x, relation)

    @cached_property
    def projectors(self) -> dict[sp.Expr, Polynomial]:
        """The projector on each energy, which is the residue q(K)/m′(E)."""
        found = {}
        for energy, level in self.eigenvalues.items():
            quotient, _ = _divided(self._minimal, level.value)
            scale = level.reciprocal(_divided(quotient, level.value)[1], self._field)
            found[energy] = [c * scale for c in quotient]
        return found

    def near(self, level: Eigenvalue) -> tuple[Polynomial, Polynomial]:
        """Return P and R in (z − K)⁻¹ = P/(z − E) + R + …. P is 0 if the block lacks the energy."""
        field, energy = self._field, level.value
        quotient, value = _divided(self._minimal, energy)
        if not vanishes(field.plain(value.num)):
            scale = level.reciprocal(value, field)
            return [c * 0 for c in quotient], [c * scale for c in quotient]
        second, slope = _divided(quotient, energy)
        second.append(field.lift(0))
        scale, curvature = level.reciprocal(slope, field), _divided(second, energy)[1]
        pole = [c * scale for c in quotient]
        return pole, [(a - p * curvature) * scale for a, p in zip(second, pole, strict=True)]


def _divided(polynomial: Polynomial, x: Frac) -> tuple[Polynomial, Frac]:
    """Return the quotient by z − x, and the remainder, which is the value at x."""
    partial = [polynomial[-1]]
    for c in reversed(polynomial[:-1]):
        partial.append(partial[-1] * x + c)
    return partial[-2::-1] if len(partial) > 1 else [], partial[-1]
