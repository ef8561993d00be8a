"""Closed forms for the roots of an irreducible factor of a characteristic polynomial.

Quadratics, cubics and polynomials in x² of those are solved by formula. Roots of the free-fermion
form linear ± √q₁ ± √q₂ … are recognised from high-precision numbers. Any others are left unsolved.
"""

import itertools
import random
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb, fmpq_mpoly, fmpq_poly

from gibbsym.aliases import Array
from gibbsym.gibbs.spectrum.pencil import Cluster, coefficients
from gibbsym.gibbs.spectrum.radicals import denested_root, quadratic_root
from gibbsym.symbolic.algebra.integer_relations import integer_relation
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.operators.words import multiply

MAX_SPLIT_DEGREE = 32  # five radicals

_BITS = 320  # numbers that agree this far are taken as equal; the work is done at twice as many
_GENERIC_RANGE = (10**5, 10**6)  # for integer points that are special in no way
# The largest integers in a relation. Together they have far fewer digits than `_BITS` give.
_RATIONAL_HEIGHT = 10**12
_QUADRATIC_HEIGHT = 10**15
_COSINE_HEIGHT = 10**9
_COSINE_ORDERS = range(7, 25)  # the n of cos(kπ/n); below 7 it is a square root


def in_radicals(cluster: Cluster) -> list[sp.Expr] | None:
    """Return the roots x of a cluster's polynomial in closed form, or None if none is found.

    The eigenvalues are these roots plus the cluster's centre.
    """
    if cluster.degree == 1:
        return [sp.S.Zero]
    if len(cluster.forms) == 1:  # by homogeneity, the roots are constants times the form
        unit = Cluster(cluster.centre, cluster.polynomial, [sp.S.One], 1)
        constants = by_formula(coefficients(unit), denested_root)
        return constants and [multiply(x, cluster.forms[0]) for x in constants]
    if 2 < cluster.degree <= MAX_SPLIT_DEGREE and (found := _sums_of_radicals(cluster)):
        return found
    return by_formula(coefficients(cluster), quadratic_root)


def by_formula(monic: list[sp.Expr], sqrt: Callable[[sp.Expr], sp.Expr]) -> list[sp.Expr] | None:
    """Solve a monic polynomial whose roots are all real, or return None if no formula applies.

    `monic` lists the coefficients, lowest first and without the leading 1, and `sqrt` takes the
    square roots. It solves degrees 1 and 2, degree 3 in Viète's trigonometric form, and polynomials
    in x² of those.
    """
    degree = len(monic)
    if degree == 1:
        return [-monic[0]]
    if degree % 2 == 0 and not any(monic[1::2]):
        squares = by_formula(monic[::2], sqrt)
        return squares and [multiply(sp.Integer(s), sqrt(y)) for y in squares for s in (1, -1)]
    if degree > 3:
        return None
    mean = -monic[-1] / degree
    if degree == 2:
        spread = sqrt(sp.expand(mean**2 - monic[0]))
        return [mean + spread, mean - spread]
    radius = sqrt(sp.expand(mean**2 - monic[1] / 3))
    angle = sp.acos(sp.expand(mean**3 - (monic[1] * mean + monic[0]) / 2) / radius**3)
    return [mean + 2 * radius * sp.cos((angle + 2 * sp.pi * k) / 3) for k in range(3)]


class _LocalSlopes(NamedTuple):
    """The value, gradient and Hessian of a root, or a difference of roots, at one point.

    They are balls, and the derivatives are by the polynomial's parameters.
    """

    value: arb
    gradient: Array
    hessian: Array

    def minus(self, other: "_LocalSlopes") -> "_LocalSlopes":
        return _LocalSlopes(*(a - b for a, b in zip(self, other, strict=True)))

    def square(self) -> Array:
        """Return half the Hessian of f², which is the matrix of f² if that is a quadratic form."""
        return np.outer(self.gradient, self.gradient) + self.hessian * self.value


class _Sum(NamedTuple):
    """A root of the form linear + Σ sign √radicand, with `radicals` as (sign, radicand) pairs."""

    linear: sp.Expr
    radicals: list[tuple[int, sp.Expr]]

    def plain(self) -> sp.Expr:
        return self.linear + sum(sign * sp.sqrt(q) for sign, q in self.radicals)

    def in_forms(self, forms: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
        roots = (sign * quadratic_root(q.xreplace(forms)) for sign, q in self.radicals)
        return sp.expand(self.linear.xreplace(forms)) + sum(roots)


def _sums_of_radicals(cluster: Cluster) -> list[sp.Expr] | None:
    """Find roots of the form linear ± √q₁ ± √q₂ …, as free fermions have.

    Two roots that differ in one sign have a squared difference that is a quadratic form. Its
    coefficients are read from derivatives at one point, recognised from their digits, and the
    result is checked against the roots at another point.
    """
    rng = random.Random(0)
    here = [rng.randrange(*_GENERIC_RANGE) for _ in cluster.forms]
    there = [rng.randrange(*_GENERIC_RANGE) for _ in cluster.forms]
    variables = sp.symbols(f"v:{len(cluster.forms)}", cls=sp.Dummy)
    with working_precision(2 * _BITS):
        jets = _jets(cluster.polynomial, here)
        roots_there = _roots_at(cluster.polynomial, there)
        squared_gaps = [(a - b) ** 2 for a, b in itertools.combinations(roots_there, 2)]
        point = np.array([arb(n) for n in there])
        flips = []
        for jet in jets:
            gaps = (jet.minus(other) for other in jets)
            flips.append([gap for gap in gaps if _is_radical(gap, point, squared_gaps)])
            # Each gap is twice a radical. Without them all, the root must be linear.
            if not _vanish((jet.hessian - sum(gap.hessian for gap in flips[-1]) / 2).flat):
                return None
        sums = []
        for jet, own in zip(jets, flips, strict=True):
            if (found := _recognised(jet, own, variables)) is None:
                return None
            sums.append(found)
        enclose = Enclosure(dict(zip(variables, map(sp.Integer, there), strict=True)))
        predicted = sorted((enclose(root.plain()) for root in sums), key=arb.mid)
        if not _vanish(a - b for a, b in zip(predicted, roots_there, strict=True)):
            return None
    forms = dict(zip(variables, cluster.forms, strict=True))
    return [root.in_forms(forms) for root in sums]


def _is_radical(gap: _LocalSlopes, point: Array, squared_gaps: list[arb]) -> bool:
    """Is this difference of two roots the square root of a quadratic form, and not linear?

    The form is read from its derivatives, and must predict one of the `squared_gaps` between the
    roots at another `point`.
    """
    if _vanish(gap.hessian.flat):
        return False
    predicted = point @ gap.square() @ point
    return any(_vanish([predicted - squared]) for squared in squared_gaps)


def _vanish(values: Iterable[arb]) -> bool:
    return all(abs(value) < arb(2) ** -_BITS for value in values)


def _in_x(polynomial: fmpq_mpoly, point: list[int]) -> fmpq_poly:
    """Substitute `point` for all variables but the first, x, and return the polynomial in x."""
    terms = polynomial.subs(dict(enumerate(point, 1))).terms()
    by_power = {int(powers[0]): c for powers, c in terms}
    return fmpq_poly([by_power.get(k, 0) for k in range(max(by_power, default=0) + 1)])


def _roots_at(polynomial: fmpq_mpoly, point: list[int]) -> list[arb]:
    return sorted((z.real for z, _ in _in_x(polynomial, point).complex_roots()), key=arb.mid)


def _jets(polynomial: fmpq_mpoly, point: list[int]) -> list[_LocalSlopes]:
    """Each root with its gradient and Hessian, by implicit differentiation."""
    axes = range(len(point) + 1)
    first = [_in_x(polynomial.derivative(i), point) for i in axes]
    second = [[_in_x(polynomial.derivative(i).derivative(j), point) for j in axes] for i in axes]

    def at(line: fmpq_poly, x: arb) -> arb:
        return sum((c * x**k for k, c in enumerate(line.coeffs())), arb(0))

    jets = []
    for x in _roots_at(polynomial, point):
        gradient = np.array([at(line, x) for line in first])
        slope = -gradient[1:] / gradient[0]
        tangents = np.vstack([slope, np.eye(len(point), dtype=int).astype(object)])
        hessian = np.array([[at(line, x) for line in row] for row in second])
        jets.append(_LocalSlopes(x, slope, -(tangents.T @ hessian @ tangents) / gradient[0]))
    return jets


def _recognised(
    root: _LocalSlopes, gaps: list[_LocalSlopes], variables: Sequence[sp.Symbol]
) -> _Sum | None:
    """Write a root exactly as linear + Σ ±√q, or return None if a coefficient is not recognised.

    `gaps` are its differences from the roots in which one of those signs is reversed.
    """

    def combine(values: Iterable[arb], monomials: Sequence[sp.Expr]) -> sp.Expr:
        return sp.Add(*(_algebraic(v) * m for v, m in zip(values, monomials, strict=True)))

    products = [a * b for a in variables for b in variables]
    linear = combine(root.gradient - sum(gap.gradient for gap in gaps) / 2, variables)
    radicals = [
        (1 if gap.value > 0 else -1, combine((gap.square() / 4).flat, products)) for gap in gaps
    ]
    if linear.has(sp.nan) or any(q.has(sp.nan) for _, q in radicals):
        return None
    return _Sum(linear, radicals)


def _algebraic(value: arb) -> sp.Expr:
    """Identify a number as a + b√n or a + b cos(kπ/n) by integer relations, or return NaN."""
    if relation := integer_relation([value, arb(1)], _BITS, _RATIONAL_HEIGHT):
        return sp.Rational(-relation[1], relation[0])
    if relation := integer_relation([value * value, value, arb(1)], _BITS, _QUADRATIC_HEIGHT):
        mean = sp.Rational(-relation[1], 2 * relation[0])
        spread = sp.sqrt(mean**2 - sp.Rational(relation[2], relation[0]))
        return mean + spread if value > Enclosure()(mean) else mean - spread
    for n in _COSINE_ORDERS:
        for k in range(1, (n + 1) // 2):
            cosine = (arb.pi() * k / n).cos()
            if relation := integer_relation([value, cosine, arb(1)], _BITS, _COSINE_HEIGHT):
                return -(relation[1] * sp.cos(sp.pi * k / n) + relation[2]) / relation[0]
    return sp.nan
