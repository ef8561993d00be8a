"""Closed forms of the partition function and correlations of free fermions and bosons.

The trace is a product over normal modes, or for a lattice ln Z is an integral over the Brillouin
zone. Expectation values follow from Wick's theorem. `spectrum/quadratic_form.py` defines the
notation ½ Ψ†MΨ + v†Ψ + c.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.gibbs.spectrum.charpoly import too_large
from gibbsym.gibbs.spectrum.quadratic_form import (
    Field,
    Fields,
    Quadratic,
    QuadraticForm,
    folded,
    in_majoranas,
)
from gibbsym.gibbs.structure.bands import MAX_BANDS, Bands, dynamical, finite_energies
from gibbsym.gibbs.structure.wick import by_pairings, pfaffian_factors
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.traversal import substitute, symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.coefficients import conjugate, machine_number
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import multiply

UNSTABLE = (
    "this bosonic form is unstable: it is not positive, so Z diverges; "
    "weaken the couplings, or give the bosons a cutoff"
)
STABILITY_GRID = 12  # momenta along each axis, at which a form without symbols is tried
SOFT = 1e-13  # an eigenvalue of M below this share of the largest is 0 to rounding
MAX_MINOR = 4  # rows of a determinant whose sign is worth trying to prove
MAX_DISPLACED = 32  # rows of an M that is inverted in symbols


class TraceFactors(NamedTuple):
    """A partition function kept as a product, exp(exponent) × Π base^power, with positive bases."""

    exponent: sp.Expr
    powers: Counter[sp.Expr]

    @property
    def value(self) -> sp.Expr:
        """The product as one expression."""
        return sp.Mul(sp.exp(self.exponent), *(x**n for x, n in self.powers.items()))

    @property
    def log(self) -> sp.Expr:
        """The logarithm of the product, as exponent + Σ power × ln(base)."""
        return sp.Add(self.exponent, *(n * sp.log(x) for x, n in self.powers.items()))


def _magnitude(energy: sp.Expr) -> sp.Expr:
    """Return |ε|, taking square roots as non-negative, which they are where the form is stable."""
    factors = sp.Mul.make_args(energy)
    radicals = [x for x in factors if x.is_Pow and x.exp is sp.S.Half]
    return sp.Abs(sp.Mul(*(x for x in factors if x not in radicals))) * sp.Mul(*radicals)


def _of_modes(energies: Counter[sp.Expr], form: QuadraticForm, beta: sp.Expr) -> Counter[sp.Expr]:
    """Return the modes' factors of the partition function, as a map from base to power.

    With pairing, every mode is listed twice, as ε and as −ε, and so each has half the power.
    """
    powers: Counter[sp.Expr] = Counter()
    sign = -1 if form.is_bosonic else 1
    for energy, count in energies.items():
        if form.conserves_number:
            powers[1 + sign * sp.exp(-beta * energy)] += sign * count
        elif form.is_bosonic:
            powers[2 * sp.sinh(beta * _magnitude(energy) / 2)] -= sp.Rational(count, 2)
        else:
            powers[2 * sp.cosh(beta * energy / 2)] += sp.Rational(count, 2)
    return powers


def _reduced(form: QuadraticForm) -> QuadraticForm:
    """Return the form whose eigenvalues are the mode energies, halved if it has no pairing."""
    return dynamical(form.halved() if form.conserves_number else form, form.conserves_number)


def displacement(form: QuadraticForm) -> sp.Matrix:
    """Return the displacement ⟨Ψ⟩ = −M⁻¹v that linear terms give bosons, with M at k = 0."""
    if not form.linear:
        return sp.zeros(form.size, 1)
    if form.size > MAX_DISPLACED:
        raise too_large(f"the displacements of over {MAX_DISPLACED // 2} bosons")
    matrix = Bands(form, _momentum(form), corner=1).block(list(range(form.size)))
    column = sp.Matrix([form.linear.get(i, 0) for i in range(form.size)])
    return -matrix.LUsolve(column).applyfunc(sp.cancel)


def _ground(form: QuadraticForm) -> sp.Expr:
    """Return the constant term of the energy, including the shift from displacing the bosons."""
    shift = displacement(form)
    gain = sp.factor(sp.Add(*(conjugate(v) * shift[i] for i, v in form.linear.items())) / 2)
    return _reduced(form).constant + gain


def _momentum(form: QuadraticForm) -> list[sp.Symbol]:
    """Return a symbol for each component of the momentum, with names that no coupling has."""
    taken = {x.name for x in symbols_of(*form.matrix.values(), form.constant)}
    for letter in ("k", "q", "p", "kappa"):
        names = [letter] if form.axes == 1 else [f"{letter}_{n + 1}" for n in range(form.axes)]
        if taken.isdisjoint(names):
            return [sp.Symbol(name, real=True) for name in names]
    return [sp.Dummy(name, real=True) for name in names]


def _by_momentum(form: QuadraticForm, halve: bool) -> dict[sp.Expr, Bands] | None:
    """Map each allowed momentum of a finite ring to its `Bands`, or return None if aperiodic."""
    if (found := folded(form, MAX_BANDS)) is None:
        return None
    cell, momenta = found
    cell = dynamical(cell.halved() if halve else cell, halve)
    symbols = [sp.Dummy("k", real=True)]
    general = Bands(cell, symbols)
    return {k: Bands(cell, symbols, sp.cos(k)) if k in (0, sp.pi) else general for k in momenta}


def finite_trace(form: QuadraticForm, beta: sp.Expr) -> TraceFactors:
    """Return tr exp(−βH) as a product over normal modes, for a quadratic H on finitely many."""
    energies: Counter[sp.Expr] = Counter()
    if by_momentum := _by_momentum(form, form.conserves_number):
        for k, bands in by_momentum.items():
            energies.update(bands.energies(k))
    elif form.size <= MAX_BANDS:
        energies = Bands(_reduced(form), []).energies()
    else:
        energies = finite_energies(_reduced(form))
    return TraceFactors(multiply(-beta, _ground(form)), _of_modes(energies, form, beta))


def exponent_trace(exponent: Operator, quadratic: Quadratic) -> TraceFactors:
    """Return tr exp(−K) for a K that is quadratic in fermions, or in Jordan-Wigner fermions.

    For a ring of spins it is the sum of ½ tr (1 ± P) exp(−K±) over both values of the parity P.
    """
    if not quadratic.is_ring:
        return finite_trace(quadratic.fields.form(exponent), sp.S.One)
    terms = []
    for parity in (1, -1):
        form = quadratic.fields.form(exponent, parity)
        if (by_momentum := _by_momentum(form, halve=False)) is None:
            raise too_large("the modes of a ring of spins whose couplings do not repeat")
        energies = sum((bands.energies(k) for k, bands in by_momentum.items()), Counter[sp.Expr]())
        powers = Counter[sp.Expr]()
        for energy, count in energies.items():
            powers[2 * sp.cosh(energy / 2)] += sp.Rational(count, 2)
        weight = sp.exp(-form.constant) / 2
        terms.append(weight * TraceFactors(sp.S.Zero, powers).value)
        terms.append(weight * parity * _trace_with_parity(form, by_momentum))
    return TraceFactors(sp.S.Zero, Counter({sp.Add(*terms): 1}))


def _trace_with_parity(form: QuadraticForm, by_momentum: dict[sp.Expr, Bands]) -> sp.Expr:
    """Return tr P exp(−K), for the fermion parity P and a quadratic K on a ring.

    It is Pf(A) Π 2 sinh(ε/2)/ε, over one of each pair ±ε, where A is K's Majorana matrix. The
    momenta k and −k share their pairs, and contribute ±Πε to the Pfaffian, while 0 and π each
    contribute a square root of a determinant. That leaves one constant sign, which is found
    numerically at a generic point.
    """
    energies: list[sp.Expr] = []
    ratio = sp.S.One
    for k, bands in by_momentum.items():
        if k in (0, sp.pi):
            half = _one_of_each_pair(bands.energies(k))
            if 0 in half:
                return sp.S.Zero
            ratio *= _pfaffian_over(half)
            energies += half
        elif k > 0:
            energies += bands.energies(k).elements()
    symbols = symbols_of(*form.matrix.values())
    point = next(Domain().generic_points(symbols, 1))
    values = [machine_number(substitute(x, point)).real for x in (ratio, *energies)]
    there = {hop: substitute(c, point) for hop, c in form.matrix.items()}
    matrix = QuadraticForm(form.size, 0, there, {}, sp.S.Zero, False).floats(np.zeros((1, 0)))[0]
    sign = np.sign(values).prod() * np.sign(pfaffian_factors(in_majoranas(matrix))).prod()
    return int(sign) * ratio * sp.Mul(*(2 * sp.sinh(energy / 2) for energy in energies))


def _one_of_each_pair(energies: Counter[sp.Expr]) -> list[sp.Expr]:
    left, chosen = list(energies.elements()), []
    while left:
        chosen.append(left.pop())
        partners = [x for x in left if sp.expand(x + chosen[-1]) == 0]
        if not partners:
            raise too_large("modes of a ring whose energies have no form in square roots")
        left.remove(partners[0])
    return chosen


def _pfaffian_over(half: list[sp.Expr]) -> sp.Expr:
    """Return Pf(A)/Πε at k = 0 or π, up to a constant sign. `half` has one ε of each pair ±ε."""
    radicals = (x for energy in half for x in energy.atoms(sp.Pow) if not x.exp.is_Integer)
    if not any(x.free_symbols for x in radicals):
        return sp.S.One
    constant, factors = _factors(sp.Mul(*(x**2 for x in half)))
    if any(count % 2 for x, count in factors if x.free_symbols):
        raise too_large("the Pfaffian of a ring, which was not found")
    root = sp.sqrt(constant * sp.Mul(*(x**n for x, n in factors if not x.free_symbols)))
    return root * sp.Mul(*(x ** (n // 2) for x, n in factors if x.free_symbols)) / sp.Mul(*half)


def _factors(expr: sp.Expr) -> tuple[sp.Expr, list[tuple[sp.Expr, int]]]:
    """Split a quotient into a constant and square-free factors, with negative powers below."""
    top, bottom = sp.fraction(sp.together(sp.expand(expr)))
    (above, upper), (below, lower) = map(_over_surds, (top, bottom))
    return above / below, [*upper, *((x, -n) for x, n in lower)]


def _over_surds(polynomial: sp.Expr) -> tuple[sp.Expr, list[tuple[sp.Expr, int]]]:
    # A square shows only if √2 counts as a number whose square is 2, and not as a symbol.
    if not polynomial.free_symbols:
        return polynomial, []
    constant, factors = sp.Poly(polynomial, extension=True).sqf_list()
    return constant, [(x.as_expr(), n) for x, n in factors]


def require_stable(form: QuadraticForm, domain: Domain) -> None:
    """Raise an error if the bosonic matrix M is found not to be positive, so that Z diverges.

    On a lattice, M(k) may have a zero eigenvalue at some momenta.
    """
    if not symbols_of(*form.matrix.values()):
        grid = np.indices((STABILITY_GRID,) * form.axes).reshape(
            form.axes, STABILITY_GRID**form.axes
        )
        values = np.linalg.eigvalsh(form.floats(2 * np.pi * grid.T / STABILITY_GRID))
        soft = SOFT * abs(values).max()
        if values.min() < -soft or values.min(1).max() <= soft:
            raise GibbsymError(UNSTABLE)
        return
    diagonal = {c for (offset, i, j), c in form.matrix.items() if i == j and not any(offset)}
    if any(sign_on(c, domain) == -1 for c in diagonal):
        raise GibbsymError(UNSTABLE)
    for corner in (1, -1) if form.axes else (1,):
        bands = Bands(form, _momentum(form), corner)
        for group in bands.groups:
            block = bands.block(group[:MAX_MINOR])
            for size in range(1, block.rows + 1):
                minor = real_and_imaginary(sp.expand(block[:size, :size].det("berkowitz")))[0]
                if sign_on(minor, domain) in ((-1,) if form.axes else (-1, 0)):
                    raise GibbsymError(UNSTABLE)


def _zone_mean(value: sp.Expr, momentum: Sequence[sp.Symbol]) -> sp.Expr:
    """Return the Brillouin-zone average as an integral, whose range is reduced by symmetry."""
    if not (used := [k for k in momentum if value.has(k)]):
        return value
    value = (value + substitute(value, {k: -k for k in used})) / 2
    is_even = [k == used[0] or substitute(value, {k: -k}) == value for k in used]
    limits = [(k, 0 if even else -sp.pi, sp.pi) for k, even in zip(used, is_even, strict=True)]
    constant, rest = value.as_independent(*used, as_Add=True)
    factor, rest = sp.factor_terms(rest).as_independent(*used, as_Add=False)
    volume = sp.Mul(*(high - low for _, low, high in limits))
    return constant + (factor * sp.Integral(rest, *limits) / volume if factor != 0 else 0)


class QuadraticState:
    """The Gaussian state exp(−βH)/Z of a quadratic H, with ln Z and means in closed form.

    H is a finite system, or the unit cell of an infinite lattice.
    """

    def __init__(self, form: QuadraticForm, fields: Fields, beta: sp.Expr) -> None:
        self._form, self._fields, self._beta = form, fields, beta
        self._momentum = _momentum(form)

    def log_partition(self) -> sp.Expr:
        """Return ln Z. For a lattice it is per cell, as an integral over the Brillouin zone."""
        form = self._form
        if not form.axes:
            return finite_trace(form, self._beta).log
        energies = Bands(_reduced(form), self._momentum).energies()
        modes = TraceFactors(sp.S.Zero, _of_modes(energies, form, self._beta)).log
        return multiply(-self._beta, _ground(form)) + _zone_mean(modes, self._momentum)

    @cached_property
    def _pairs(self) -> dict[tuple[int, int], sp.Expr]:
        """The two-point matrix ⟨ΨΨ†⟩ as a function of the momentum, by row and column.

        It is (1 + t(σM))σ/2. Fermions have t(x) = tanh(βx/2) and σ = 1, and bosons have
        t(x) = coth(βx/2) and σ = diag(1, −1, …).
        """
        bands, found = Bands(dynamical(self._form, False), self._momentum), {}
        function = sp.coth if self._form.is_bosonic else sp.tanh
        for group, energies in zip(bands.groups, bands.by_group, strict=True):
            block, one = bands.block(group), sp.eye(len(group))
            total = one / 2
            for energy in energies:
                projector = one  # Lagrange's polynomial
                for other in (x for x in energies if x != energy):
                    projector = projector * (block - other * one) / (energy - other)
                total += function(self._beta * energy / 2) * projector.expand() / 2
            for (i, j), value in total.todok().items():
                is_negated = self._form.is_bosonic and group[j] % 2
                found[group[i], group[j]] = -value if is_negated else value
        return found

    def mean(self, field: Field) -> sp.Expr:
        """Return ⟨φ⟩, for a linear combination φ of creation and annihilation operators."""
        shift = displacement(self._form)
        return sp.Add(*(c * shift[self._fields.hop(n, n)[1]] for n, c in field.items()))

    def pair(self, first: Field, second: Field) -> sp.Expr:
        """Return the contraction ⟨φχ⟩ − ⟨φ⟩⟨χ⟩ of two linear combinations of ladder operators."""
        terms = []
        for a, u in first.items():
            for b, v in second.items():
                offset, i, j = self._fields.hop(a, b ^ 1)
                angle = sp.Add(*(n * k for n, k in zip(offset, self._momentum, strict=True)))
                terms.append(
                    u * v * self._pairs.get((i, j), 0) * (sp.cos(angle) - sp.I * sp.sin(angle))
                )
        whole = sp.Add(*terms)
        real, imaginary = (whole + conjugate(whole)) / 2, (whole - conjugate(whole)) / (2 * sp.I)
        parts = (_zone_mean(_multiplied_out(x), self._momentum) for x in (real, imaginary))
        return next(parts) + sp.I * next(parts)

    def expect(self, probe: Operator) -> sp.Expr:
        """Return the mean of any operator, by Wick's theorem."""
        terms = []
        for word, c in probe.terms.items():
            if self._form.is_bosonic or self._fields.degree(word) % 2 == 0:
                phase, factors = self._fields.factors(word)
                terms.append(c * phase * by_pairings(self, factors, self._form.is_bosonic))
        return _multiplied_out(sp.Add(*terms))


def _multiplied_out(expr: sp.Expr) -> sp.Expr:
    """Multiply out the sums and products at the top, and leave functions and roots as they are."""
    if expr.is_Add:
        return sp.Add(*map(_multiplied_out, expr.args))
    if expr.is_Mul:
        product = sp.S.One
        for factor in expr.args:
            product = multiply(product, _multiplied_out(factor))
        return product
    return expr
