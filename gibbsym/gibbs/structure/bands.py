"""Exact single-particle energies of free fermions and bosons, as bands or as finite spectra."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sympy as sp
from flint import fmpq_poly, fmpz_poly

from gibbsym.gibbs.spectrum import pencil, polynomial_roots
from gibbsym.gibbs.spectrum.charpoly import too_large
from gibbsym.gibbs.spectrum.factors import blocks
from gibbsym.gibbs.spectrum.quadratic_form import QuadraticForm
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.numbers import from_fmpq
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.operators.words import multiply

MAX_BANDS = 8  # that are coupled, for a characteristic polynomial in symbols
_NO_RADICALS = "normal modes whose energies have no form in radicals"
_COSINE_SEARCH = 16  # the n of cos(2π/n) is below this multiple of its degree, for n < 10⁹


def dynamical(form: QuadraticForm, is_halved: bool) -> QuadraticForm:
    """Return the form whose matrix has the mode energies as its eigenvalues.

    For bosons that is the dynamical matrix σM, with σ = diag(1, −1, 1, −1, …). A fermionic form, or
    one that `is_halved` to a†ha, is returned as it is.
    """
    if is_halved or not form.is_bosonic:
        return form
    matrix = {(r, i, j): -c if i % 2 else c for (r, i, j), c in form.matrix.items()}
    return QuadraticForm(form.size, form.axes, matrix, form.linear, form.constant, True)


def _root_up_to_sign(value: sp.Expr) -> sp.Expr:
    """Return ±√value with square factors taken out, for a formula in which both signs occur."""
    powers = [x.as_base_exp() for x in sp.Mul.make_args(sp.factor_terms(value))]
    even = [(x, n) for x, n in powers if n.is_even]
    rest = sp.Mul(*(x**n for x, n in powers if not n.is_even))
    return sp.Mul(*(x ** (n / 2) for x, n in even)) * sp.sqrt(rest)


def _without_content(energy: sp.Expr) -> sp.Expr:
    """Take common integer factors out of square roots, as after a value for k was substituted."""
    radicals = (x for x in energy.atoms(sp.Pow) if x.exp is sp.S.Half and x.base.is_Add)
    parts = {x: x.base.primitive() for x in radicals if x.free_symbols}
    return energy.xreplace(
        {x: sp.sqrt(n) * sp.sqrt(rest) for x, (n, rest) in parts.items() if n.q == 1}
    )


class Bands:
    """The Bloch matrix M(k) of a quadratic form, and its exact eigenvalues as functions of k.

    M is held as a polynomial in z = exp(ik) and 1/z along each axis. `corner` fixes each z at 1 or
    −1 instead (k = 0 or π), where the characteristic polynomial may factor further.
    """

    def __init__(
        self, form: QuadraticForm, momentum: Sequence[sp.Symbol], corner: int | None = None
    ) -> None:
        self.momentum, self._phases = momentum, [sp.Dummy("z") for _ in momentum]
        self._matrix = sp.zeros(form.size)
        for (offset, i, j), c in form.matrix.items():
            steps = zip(self._phases, offset, strict=True)
            self._matrix[i, j] += c * sp.Mul(*(sp.S(corner or z) ** n for z, n in steps))
        _, rows, columns = zip(*form.matrix, strict=True) if form.matrix else ((), (), ())
        self.groups = [
            x.tolist() for x in blocks(form.size, np.array(rows, int), np.array(columns, int))
        ]

    def _in_momentum(self, expr: sp.Expr) -> sp.Expr:
        terms = []
        for term in sp.Add.make_args(sp.expand(expr, power_exp=False, log=False)):
            c, phases = term.as_independent(*self._phases, as_Add=False)
            # Expanding multiplies a denominator out too, so 1/(z (1 + g)) arrives as 1/(z + gz).
            scale, phases = sp.factor_terms(phases).as_independent(*self._phases, as_Add=False)
            c, powers = c * scale, phases.as_powers_dict()
            angle = sp.Add(
                *(powers[z] * k for z, k in zip(self._phases, self.momentum, strict=True))
            )
            terms += [c * sp.cos(angle), sp.I * c * sp.sin(angle)]
        return sp.Add(*terms)

    def block(self, group: list[int]) -> sp.Matrix:
        """Return the submatrix of M(k) on these rows and columns, in cosines and sines of k."""
        return self._matrix.extract(group, group).applyfunc(self._in_momentum)

    def _factors(self, group: list[int]) -> list[tuple[list[sp.Expr], int]]:
        """The monic factors of a block's characteristic polynomial, with their multiplicities."""
        if len(group) > MAX_BANDS:
            raise too_large(f"{len(group)} coupled bands, past the limit of {MAX_BANDS}")
        x = sp.Dummy("x")
        whole = sp.expand(
            (x * sp.eye(len(group)) - self._matrix.extract(group, group)).det("berkowitz")
        )
        top, _ = sp.fraction(sp.together(whole))
        found = []
        for factor, count in sp.factor_list(top)[1]:
            if factor.has(x):
                leading, *lower = sp.Poly(factor, x).all_coeffs()
                monic = [real_and_imaginary(self._in_momentum(c / leading))[0] for c in lower]
                found.append((monic[::-1], count))
        return found

    @cached_property
    def by_group(self) -> list[Counter[sp.Expr]]:
        """For each diagonal block of M(k), its eigenvalues, assumed real, with multiplicities."""
        found = []
        for group in self.groups:
            energies: Counter[sp.Expr] = Counter()
            for monic, count in self._factors(group):
                if (own := polynomial_roots.by_formula(monic, _root_up_to_sign)) is None:
                    raise too_large(_NO_RADICALS)
                energies.update(own * count)
            found.append(energies)
        return found

    def energies(self, *momentum: sp.Expr) -> Counter[sp.Expr]:
        """Return the band energies with multiplicities, in symbols k or at a given momentum."""
        point, found = dict(zip(self.momentum, momentum, strict=False)), Counter[sp.Expr]()
        for energies in self.by_group:
            for energy, count in energies.items():
                found[_without_content(substitute(energy, point))] += count
        return found


def finite_energies(form: QuadraticForm) -> Counter[sp.Expr]:
    """Return the exact eigenvalues of a finite form's matrix, without translation symmetry."""
    matrix: pencil.Sparse = defaultdict(dict)
    for (_, i, j), c in form.matrix.items():
        for theta, surd, rational in pencil.decompose(c):
            matrix[i, j][theta, surd] = matrix[i, j].get((theta, surd), 0) + rational
    found: Counter[sp.Expr] = Counter()
    for states, block in sorted(pencil.block_matrices(matrix, form.size), key=lambda x: -len(x[0])):
        for cluster in pencil.clusters(block, len(states)):
            for root in _cluster_roots(cluster):
                found[cluster.centre + root] += cluster.multiplicity
    return found


def _cluster_roots(cluster: pencil.Cluster) -> list[sp.Expr]:
    if cluster.degree > 2 and len(cluster.forms) == 1:
        terms = {int(powers[0]): c for powers, c in cluster.polynomial.terms()}
        if constants := _cosines(fmpq_poly([terms.get(n, 0) for n in range(cluster.degree + 1)])):
            return [multiply(x, cluster.forms[0]) for x in constants]
    if (found := polynomial_roots.in_radicals(cluster)) is None:
        raise too_large(_NO_RADICALS)
    return found


def _cosines(polynomial: fmpq_poly) -> list[sp.Expr] | None:
    """Return the roots as a + b cos(2πj/n), as for a hopping chain, or None if they are not so.

    The polynomial must be monic, with roots that sum to zero.
    """
    degree, x = polynomial.degree(), fmpq_poly([0, 1])
    for n in range(3, _COSINE_SEARCH * degree):
        if sp.totient(n) != 2 * degree:
            continue
        minimal = fmpq_poly(fmpz_poly.cos_minpoly(n))  # of 2 cos(2π/n)
        mean = -minimal[degree - 1] / degree
        centred = minimal(x + mean)
        scale = sp.sqrt(from_fmpq(polynomial[degree - 2] / centred[degree - 2]))
        for b in (scale, -scale):
            if all(
                from_fmpq(polynomial[m]) == from_fmpq(centred[m]) * b ** (degree - m)
                for m in range(degree)
            ):
                angles = (2 * sp.pi * j / n for j in range(1, n // 2 + 1) if sp.igcd(j, n) == 1)
                return [2 * b * sp.cos(angle) - b * from_fmpq(mean) for angle in angles]
    return None
