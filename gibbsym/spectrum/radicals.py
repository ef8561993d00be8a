"""Roots of the irreducible factors in radicals, where a person would write them so."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq_mpoly, fmpq_poly

from gibbsym.algebra.decide import is_zero
from gibbsym.algebra.relations import integer_relation
from gibbsym.exact.balls import Enclosure
from gibbsym.exact.precision import working_precision
from gibbsym.exact.trees import shortest
from gibbsym.operators.words import multiply
from gibbsym.spectrum.pencil import Cluster, coefficients

MAX_SPLIT_DEGREE = 32
BITS = 320


def roots(cluster: Cluster) -> list[sp.Expr] | None:
    """Return the roots, or None if they are better left as roots."""
    degree = int(cluster.polynomial.degrees()[0])
    if degree == 1:
        return [sp.S.Zero]
    if len(cluster.forms) == 1:
        unit = Cluster(cluster.centre, cluster.polynomial, [sp.S.One], 1)
        numbers = _by_formula(coefficients(unit), lambda y: sp.sqrtdenest(sp.sqrt(y)))
        return numbers and [multiply(x, cluster.forms[0]) for x in numbers]
    if 2 < degree <= MAX_SPLIT_DEGREE and (found := _sums_of_radicals(cluster)):
        return found
    return _by_formula(coefficients(cluster), quadratic_root)


def _by_formula(monic: list[sp.Expr], sqrt: Any) -> list[sp.Expr] | None:
    """Degree 2, degree 3 in Viète's form, and polynomials in x² of those. All roots are real."""
    degree = len(monic)
    if degree == 1:
        return [-monic[0]]
    if degree % 2 == 0 and not any(monic[1::2]):
        squares = _by_formula(monic[::2], sqrt)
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


@dataclass
class Squares:
    """A quadratic form as Σ weight × (linear form)²."""

    weights: list[sp.Expr]
    forms: list[sp.Expr]


def as_squares(form: sp.Expr, variables: Sequence[sp.Expr]) -> Squares | None:
    """Complete the squares in this order. The last square holds what is free of the variables."""
    squares, rest = Squares([], []), sp.expand(form)
    for variable in variables:
        weight, slope = rest.coeff(variable, 2), rest.coeff(variable, 1)
        if not weight.is_number or rest.has(variable**3) or not rest.is_polynomial(variable):
            return None
        if not is_zero(weight):
            linear = sp.expand(variable + slope * sp.radsimp(1 / (2 * weight)))
            squares.weights.append(weight)
            squares.forms.append(linear)
            rest = sp.expand(rest - weight * linear**2)
    if not is_zero(rest):
        if not rest.is_number:
            return None
        squares.weights.append(rest)
        squares.forms.append(sp.S.One)
    return squares


@lru_cache(maxsize=1024)
def quadratic_root(radicand: sp.Expr) -> sp.Expr:
    """Return ± the root of a quadratic form, written in the same way for all its multiples."""
    radicand = sp.expand(radicand, log=False)
    content, primitive = radicand.as_content_primitive()
    if content != 1:
        return multiply(sp.sqrt(content), quadratic_root(primitive))
    symbols = sorted(radicand.free_symbols, key=sp.default_sort_key)
    if not radicand.is_number and (squares_out := _without_squares(radicand)) is not None:
        return squares_out
    forms = [radicand]
    diagonal = len(sp.Add.make_args(radicand)) == len(symbols) > 1
    for order in () if diagonal else (symbols, symbols[::-1]):
        squares = as_squares(radicand, order)
        if squares and len(squares.forms) == 1:
            return multiply(sp.sqrtdenest(sp.sqrt(squares.weights[0])), squares.forms[0])
        if squares:
            parts = [f.as_content_primitive() for f in squares.forms]
            forms.append(
                sp.Add(*(w * c**2 * f**2 for w, (c, f) in zip(squares.weights, parts, strict=True)))
            )
    return sp.sqrt(shortest(*forms))


def _without_squares(radicand: sp.Expr) -> sp.Expr | None:
    """Take out a square factor such as β², which only a radicand of higher degree can have."""
    degrees = (
        sum(n for b, n in t.as_powers_dict().items() if b.free_symbols)
        for t in sp.Add.make_args(radicand)
    )
    if all(degree.is_Integer and degree <= 2 for degree in map(sp.sympify, degrees)):
        return None
    radicand = (
        sp.trigsimp(radicand) if radicand.has(sp.sin) and not radicand.has(sp.acos) else radicand
    )
    powers = sp.factor_terms(radicand).as_powers_dict()
    outside = sp.Mul(
        *(b ** (n // 2) for b, n in powers.items() if sp.sympify(n).is_Integer and b.free_symbols)
    )
    if outside == 1:
        return None
    return outside * quadratic_root(sp.factor_terms(radicand) / outside**2)


def _sums_of_radicals(cluster: Cluster) -> list[sp.Expr] | None:
    """Find roots of the form linear ± √q₁ ± √q₂ …, as free fermions have.

    Two roots that differ in one sign have a squared difference that is a quadratic form. Its
    coefficients are read from derivatives at one point, recognised from their digits, and the
    result is checked against the roots at another point.
    """
    rng, count = random.Random(0), len(cluster.forms)
    here, there = ([rng.randrange(10**5, 10**6) for _ in range(count)] for _ in range(2))
    with working_precision(2 * BITS):
        jets = _jets(cluster.polynomial, here)
        elsewhere = _roots_at(cluster.polynomial, there)
        gaps = [(a - b) ** 2 for a, b in itertools.combinations(elsewhere, 2)]
        results, away = [], np.array([arb(n) for n in there])
        for x, slope, bend in jets:
            radicals = []
            for y, other_slope, other_bend in jets:
                form = np.outer(slope - other_slope, slope - other_slope) + (bend - other_bend) * (
                    x - y
                )
                predicted = away @ form @ away
                if not _small((bend - other_bend).flat) and any(
                    _small([predicted - g]) for g in gaps
                ):
                    radicals.append(
                        (1 if x > y else -1, form / 4, slope - other_slope, bend - other_bend)
                    )
            if not _small((bend - sum(r[3] for r in radicals) / 2).flat):
                return None
            results.append((slope - sum(r[2] for r in radicals) / 2, [r[:2] for r in radicals]))
        variables = sp.symbols(f"v:{count}", cls=sp.Dummy)
        exact: list[Any] = [
            _recognised(linear, radicals, variables) for linear, radicals in results
        ]
        if None in exact:
            return None
        value = Enclosure(dict(zip(variables, map(sp.Integer, there), strict=True)))
        check = [value(c + sum(s * sp.sqrt(q) for s, q in parts)) for c, parts in exact]
        if not _small(a - b for a, b in zip(sorted(check, key=arb.mid), elsewhere, strict=True)):
            return None
    forms = dict(zip(variables, cluster.forms, strict=True))
    return [
        sp.expand(c.xreplace(forms)) + sum(s * quadratic_root(q.xreplace(forms)) for s, q in parts)
        for c, parts in exact
    ]


def _small(values: Any) -> bool:
    return all(abs(value) < arb(2) ** -BITS for value in values)


def _in_x(polynomial: fmpq_mpoly, point: list[int]) -> fmpq_poly:
    terms = dict(polynomial.subs(dict(enumerate(point, 1))).terms())
    by_power = {int(powers[0]): c for powers, c in terms.items()}
    return fmpq_poly([by_power.get(k, 0) for k in range(max(by_power, default=0) + 1)])


def _roots_at(polynomial: fmpq_mpoly, point: list[int]) -> list[arb]:
    return sorted((z.real for z, _ in _in_x(polynomial, point).complex_roots()), key=arb.mid)


def _jets(polynomial: fmpq_mpoly, point: list[int]) -> list[tuple[arb, Any, Any]]:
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
        jets.append((x, slope, -(tangents.T @ hessian @ tangents) / gradient[0]))
    return jets


def _recognised(
    linear: Any, radicals: list[tuple[int, Any]], variables: Sequence[sp.Symbol]
) -> tuple[sp.Expr, list[tuple[int, sp.Expr]]] | None:
    def combine(values: Any, monomials: Sequence[sp.Expr]) -> sp.Expr:
        return sp.Add(*(_algebraic(v) * m for v, m in zip(values, monomials, strict=True)))

    products = [a * b for a in variables for b in variables]
    centre = combine(linear, variables)
    parts = [(sign, combine(form.flat, products)) for sign, form in radicals]
    return None if sp.Tuple(centre, *(q for _, q in parts)).has(sp.nan) else (centre, parts)


def _algebraic(value: arb) -> sp.Expr:
    """Recognise a + b√n or a + b cos(kπ/n). NaN means neither."""
    if relation := integer_relation([value, arb(1)], BITS, 10**12):
        return sp.Rational(-relation[1], relation[0])
    if relation := integer_relation([value * value, value, arb(1)], BITS, 10**15):
        mean = sp.Rational(-relation[1], 2 * relation[0])
        spread = sp.sqrt(mean**2 - sp.Rational(relation[2], relation[0]))
        return mean + spread if value > Enclosure()(mean) else mean - spread
    for n in range(7, 25):
        for k in range(1, (n + 1) // 2):
            wave = (arb.pi() * k / n).cos()
            if relation := integer_relation([value, wave, arb(1)], BITS, 10**9):
                return -(relation[1] * sp.cos(sp.pi * k / n) + relation[2]) / relation[0]
    return sp.nan
