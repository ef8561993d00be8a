"""Free fermions and bosons in floats, by diagonalising their single-particle matrix.

No many-body state is ever listed. `spectrum/quadratic_form.py` defines the notation.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError, PrecisionError, TooLargeError
from gibbsym.gibbs.numeric.family import ROUNDING, Family
from gibbsym.gibbs.numeric.large.blocks import joint_eigenvalues
from gibbsym.gibbs.spectrum.quadratic_form import Field, Fields, QuadraticForm
from gibbsym.gibbs.structure.quadratic_trace import UNSTABLE
from gibbsym.gibbs.structure.wick import by_pairings, pfaffian_factors
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.operator import Operator

MAX_ENTRIES = 2**26  # of all the observables' matrices, at all momenta
SOFT = 1e-7  # an eigenvalue below this share of the largest has fewer than nine digits


def require_room(forms: Sequence[QuadraticForm], momenta: int = 1) -> None:
    """Raise TooLargeError if the forms' matrices at so many momenta have too many entries."""
    if len(forms) * momenta * forms[0].size ** 2 > MAX_ENTRIES:
        raise TooLargeError(
            f"{len(forms)} observables on {forms[0].size // 2} modes are too many; add some up"
        )


class _Solved(NamedTuple):
    """The normal modes at each λ and momentum: energies, eigenvectors as columns, and signs.

    A sign is the mode's symplectic norm, which is −1 only for the negative energies of paired
    bosons.
    """

    energies: Array
    vectors: Array
    signs: Array


class Modes(Family):
    """The family of quadratic observables, evaluated by normal modes and averaged over `momenta`.

    With pairing, or if `doubled` asks for the Nambu matrix, each mode occurs as ε and as −ε, at
    half weight. `commute` says that the observables commute, so that one diagonalisation serves all
    λ.
    """

    is_diagonalised = True

    def __init__(
        self,
        forms: Sequence[QuadraticForm],
        momenta: Array,
        commute: bool = False,
        doubled: bool = False,
    ) -> None:
        require_room(forms, len(momenta))
        self.size, self._is_bosonic, self.momenta = len(forms), forms[0].is_bosonic, momenta
        self._is_doubled = doubled or not all(form.conserves_number for form in forms)
        forms = forms if self._is_doubled else [form.halved() for form in forms]
        self._weight = (0.5 if self._is_doubled else 1) / len(momenta)
        self._matrices = np.array([form.floats(momenta) for form in forms])
        self._constants = np.array([machine_number(form.constant).real for form in forms])
        rows = range(forms[0].size)
        self._linear = self._at_rest = None
        if any(form.linear for form in forms):
            self._linear = np.array(
                [[complex(form.linear.get(i, 0)) for i in rows] for form in forms]
            )
            self._at_rest = np.array([x.floats(np.zeros((1, x.axes)))[0] for x in forms])
        # A multiple of the identity, as for the particle number, commutes with everything.
        self._varying = sum((m != m[0, 0, 0] * np.eye(len(rows))).any() for m in self._matrices)
        #: For bosons with pairing, the energies are not the eigenvalues of the matrix M.
        self.has_squeezing = self._is_bosonic and self._is_doubled
        self._commute = not self.has_squeezing and (commute or self._varying <= 1 or len(rows) == 1)
        self.free_order = 2 if self._commute else 0
        self.width = len(momenta) * len(rows) * self.size * (1 if self._commute else len(rows))

    @cached_property
    def norms(self) -> Array:  # type: ignore[override]
        """A bound on the norm of each single-particle matrix, which sets the scale of rounding."""
        return abs(self._matrices).sum(3).max((1, 2))

    @cached_property
    def _joint(self) -> Array:
        """The eigenvalue of each observable in every mode, if the observables commute."""
        if self._varying > 1 and self._matrices.shape[-1] > 1:
            return joint_eigenvalues(list(self._matrices[:, 0]), self.norms)
        return np.linalg.eigvalsh(self._matrices).reshape(self.size, -1)

    def _occupation(self, energies: Array) -> Array:
        if not self._is_bosonic:
            return scipy.special.expit(-energies)
        with np.errstate(over="ignore"):
            return 1 / np.expm1(energies)

    def _vacancy(self, energies: Array) -> Array:
        """1 − n for fermions, and 1 + n for bosons."""
        return self._occupation(-energies) * (-1 if self._is_bosonic else 1)

    def _log_traces(self, energies: Array) -> Array:
        """Return each mode's ln Z, with its energy measured from its ground state."""
        tail = self._occupation(abs(energies)) if self._is_bosonic else np.exp(-abs(energies))
        return np.log1p(tail)

    def _solved(self, lam: Array) -> _Solved:
        matrices = np.tensordot(lam.T, self._matrices, 1)
        if not self.has_squeezing:
            energies, vectors = np.linalg.eigh(matrices)
            return _Solved(self._allowed(energies, lam), vectors, np.ones_like(energies))
        try:  # Colpa's method: with M = LL†, the energies are the eigenvalues of L†σL
            lower = np.linalg.cholesky(matrices)
        except np.linalg.LinAlgError:
            raise GibbsymError(UNSTABLE) from None
        self._require_firm(self.least_eigenvalue(lam), lam)
        upper, sigma = lower.conj().mT, 1 - 2 * (np.arange(matrices.shape[-1]) % 2)
        energies, vectors = np.linalg.eigh(upper * sigma @ lower)
        vectors = np.linalg.solve(upper, vectors) * np.sqrt(abs(energies))[..., None, :]
        return _Solved(energies, vectors, np.sign(energies))

    def _allowed(self, energies: Array, lam: Array) -> Array:
        """Set the energies within rounding of 0 to 0, and refuse unstable or too soft bosons."""
        noise = ROUNDING * (self.norms @ abs(lam))
        energies[(noise > abs(energies).T).T] = 0
        if self._is_bosonic and (energies <= 0).any():
            raise GibbsymError(UNSTABLE)
        if self._is_bosonic:
            self._require_firm(energies.reshape(lam.shape[1], -1).min(1), lam)
        return energies

    def least_eigenvalue(self, lam: Array) -> Array:
        """Return the least eigenvalue of M at any momentum. No boson has a lower energy."""
        return np.linalg.eigvalsh(np.tensordot(lam.T, self._matrices, 1)).min((1, 2))

    def _require_firm(self, least: Array, lam: Array) -> None:
        """Raise PrecisionError if the lowest boson energy ε is too small to have nine good digits.

        Such a soft mode holds about T/ε quanta, so the results need ε to that relative accuracy.
        """
        is_diagonal = not np.triu(self._matrices, 1).any()
        if not is_diagonal and (least < SOFT * self.norms @ abs(lam)).any():
            raise PrecisionError(
                "a boson is too soft beside the other energies for floats; "
                "pass the closed form to gs.lambdify instead"
            )

    def _energies(self, lam: Array) -> Array:
        if self._commute:
            return self._allowed(lam.T @ self._joint, lam)
        return self._solved(lam).energies.reshape(lam.shape[1], -1)

    def _log_partition(self, energies: Array, lam: Array) -> Array:
        terms = self._log_traces(energies) + np.minimum(energies, 0) * (
            1 if self._is_bosonic else -1
        )
        return self._weight * terms.reshape(lam.shape[1], -1).sum(1) - self._constants @ lam

    def displacement(self, lam: Array) -> tuple[Array, list[Array]]:
        """Return the bosons' shift ⟨Ψ⟩ = −M⁻¹v at each λ, and what it adds to ln Z, g and C."""
        if self._linear is None or self._at_rest is None:
            return np.zeros((lam.shape[1], self._matrices.shape[-1])), [np.zeros(())] * 3
        matrices, linear = np.tensordot(lam.T, self._at_rest, 1), lam.T @ self._linear
        if (np.linalg.eigvalsh(matrices) <= 0).any():
            raise GibbsymError(UNSTABLE)
        shift = -np.linalg.solve(matrices, linear[..., None])[..., 0]
        forces = self._linear.T + np.einsum("aij,nj->nia", self._at_rest, shift)
        means = np.einsum("ni,nia->an", shift.conj(), self._linear.T + forces).real / 2
        response = (forces.conj().mT @ np.linalg.solve(matrices, forces)).real
        return shift, [
            -(linear.conj() * shift).sum(1).real / 2,
            means,
            np.moveaxis(response, 0, -1),
        ]

    def _commuting_moments(self, lam: Array) -> list[Array]:
        energies = self._energies(lam)
        occupations = self._weight * self._occupation(energies)
        spread = occupations * self._vacancy(energies)
        return [
            self._log_partition(energies, lam),
            self._joint @ occupations.T + self._constants[:, None],
            np.moveaxis((self._joint * spread[:, None]) @ self._joint.T, 0, -1),
        ]

    def moments(self, lam: Array, order: int) -> list[Array]:
        if self._commute:
            return self._commuting_moments(lam)[: order + 1]
        energies, vectors, signs = self._solved(lam)
        found = [self._log_partition(energies, lam)]
        if order >= 1:
            images = self._matrices[:, None] @ vectors
            diagonals = (vectors.conj() * images).sum(-2).real
            means = (diagonals * signs * self._occupation(energies)).sum((2, 3))
            found.append(self._weight * means + self._constants[:, None])
        if order == 2:  # each transition has the weight (n − n′)/(ε′ − ε)
            rows, columns = energies[..., :, None], energies[..., None, :]
            low, high = np.minimum(rows, columns), np.maximum(rows, columns)
            pairs = abs(self._occupation(low) * self._vacancy(high))
            weights = pairs * scipy.special.exprel(low - high)
            scaled = (vectors.conj().mT @ images) * np.sqrt(self._weight * weights)
            flat = scaled.reshape(self.size, lam.shape[1], -1).swapaxes(0, 1)
            found.append(np.moveaxis((flat @ flat.conj().mT).real, 0, -1))
        return [x + extra for x, extra in zip(found, self.displacement(lam)[1], strict=False)]

    def entropy(self, lam: Array) -> Array:
        return self.entropy_and_gap(lam)[0]

    def entropy_and_gap(self, lam: Array) -> Array:
        """Return the entropy, and the least |βε| of any mode, as two rows."""
        energies = abs(self._energies(lam))
        terms = self._log_traces(energies) + energies * self._occupation(energies)
        return np.array([self._weight * terms.sum(1), energies.min(1)])

    def variance(self, lam: Array) -> Array:
        energies = abs(self._energies(lam))
        spreads = self._occupation(energies) * self._vacancy(energies)
        return self._weight * (spreads * energies * energies).sum(1)

    def expect(self, probe: Operator, fields: Fields, lam: Array) -> Array:
        """Return the mean of any operator by Wick's theorem. The family must be `doubled`."""
        found = []
        for point in lam.T[:, :, None]:
            energies, vectors, signs = (x[0] for x in self._solved(point))
            weighted = vectors * (signs * self._vacancy(energies))[:, None]
            pairs, shift = weighted @ vectors.conj().mT, self.displacement(point)[0][0]
            found.append(_ModeState(fields, self.momenta, pairs, shift).expect(probe))
        return np.array(found)


class _ModeState(NamedTuple):
    """A Gaussian state in floats, for Wick's theorem: ⟨ΨΨ†⟩ at each momentum, and the shift ⟨Ψ⟩."""

    fields: Fields
    momenta: Array
    pairs: Array
    shift: Array

    def mean(self, field: Field) -> Array:
        return np.sum(
            [machine_number(c) * self.shift[self.fields.hop(n, n)[1]] for n, c in field.items()]
        )

    def pair(self, first: Field, second: Field) -> Array:
        terms = []
        for a, u in first.items():
            for b, v in second.items():
                offset, i, j = self.fields.hop(a, b ^ 1)
                value = np.exp(-1j * self.momenta @ np.array(offset)) @ self.pairs[:, i, j]
                terms.append(machine_number(u) * machine_number(v) * value)
        return np.sum(terms) / len(self.momenta)

    def expect(self, probe: Operator) -> float:
        total = 0j
        for word, c in probe.terms.items():
            if self.fields.is_bosonic:
                total += machine_number(c) * by_pairings(self, self.fields.factors(word)[1], True)
            elif self.fields.degree(word) % 2 == 0:
                phase, factors = self.fields.factors(word)
                upper = np.zeros((len(factors),) * 2, complex)
                for i, j in zip(*np.triu_indices(len(factors), 1), strict=True):
                    upper[i, j] = self.pair(factors[i], factors[j])
                total += machine_number(c * phase) * pfaffian_factors(upper - upper.T).prod()
        return total.real
