"""Periodic spin chains in floats, as Jordan-Wigner fermions in two sectors of parity.

Each sector has its own modes, and allows only even or only odd numbers of fermions. The sums over
those are built up from positive terms. Half the sum or difference of two products would be shorter,
but cancels at low temperature.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.family import Family
from gibbsym.gibbs.numeric.large.modes import require_room
from gibbsym.gibbs.numeric.mixture import SectorMixture, Share
from gibbsym.gibbs.spectrum.majorana import factorised
from gibbsym.gibbs.spectrum.quadratic_form import Fields, in_majoranas
from gibbsym.gibbs.structure.wick import pfaffian_factors
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import PHASES, Word, pauli_product

NEGLIGIBLE = 1e-17  # a probability that is below the rounding of a mean
_NO_MODES = np.array([0, -np.inf])  # ln of the sums over even and odd numbers of them


def _joined(a: Array, b: Array) -> Array:
    """Combine the (ln Z_even, ln Z_odd) of two sets of modes into that of their union."""
    return np.logaddexp(a[..., :1] + b, a[..., 1:] + b[..., ::-1])


def _cumulants(energies: Array, odd: int) -> Array:
    """Return ln Z and the mean and variance of ε·n, for each row of modes, with Σ n of one parity.

    Each further mode mixes two earlier cases, so that all that is added up is positive.
    """
    log_z, mean, variance = np.zeros((3, 2, len(energies)))
    log_z[1] = -np.inf
    for energy in energies.T:
        total = np.logaddexp(log_z, log_z[::-1] - energy)
        empty, filled = np.exp(log_z - total), np.exp(log_z[::-1] - energy - total)
        raised = mean[::-1] + energy
        spread = empty * filled * (raised - mean) ** 2
        variance = empty * variance + filled * variance[::-1] + spread
        log_z, mean = total, empty * mean + filled * raised
    return np.array([log_z[odd], mean[odd], variance[odd]])


class _Occupations:
    """The distribution p(n) ∝ exp(−ε·n) of fermion occupations, with Σ n of one parity only."""

    def __init__(self, energies: Array, odd: int) -> None:
        self.energies, self.odd, count = energies, odd, len(energies)
        self.each = np.c_[np.zeros(count), -energies]
        self.before, self.after = np.tile(_NO_MODES, (2, count + 1, 1))
        for a in range(count):
            self.before[a + 1] = _joined(self.before[a], self.each[a])
            self.after[count - 1 - a] = _joined(self.after[count - a], self.each[count - 1 - a])
        self.log_z = self.before[-1, odd]

    def singles(self) -> Array:
        """Return the log probability that each mode a is empty or occupied, indexed [a, nₐ]."""
        others = _joined(self.before[:-1], self.after[1:])
        return self.each + others[:, [self.odd, 1 - self.odd]] - self.log_z

    def pairs(self) -> Array:
        """Return the joint log probabilities of two modes' occupations, indexed [a, b, nₐ, nᵦ]."""
        count = len(self.energies)
        others, running = np.full((count, count, 2), -np.inf), self.before[:-1].copy()
        for b in range(1, count):  # `running` has the modes before b, without a
            others[:b, b] = others[b, :b] = _joined(running[:b], self.after[b + 1])
            running[:b] = _joined(running[:b], self.each[b])
        rest = others[..., (self.odd + np.add.outer([0, 1], [0, 1])) % 2]
        found = rest + self.each[:, None, :, None] + self.each[None, :, None, :] - self.log_z
        found[range(count), range(count), 0, 0], found[range(count), range(count), 1, 1] = (
            self.singles().T
        )
        return found


class _Parity(Family):
    """The family of one parity sector of a spin ring, whose observables are (i/4) γᵀAγ + c."""

    def __init__(self, operators: Sequence[Operator], fields: Fields, parity: int) -> None:
        forms = [fields.form(op, parity) for op in operators]
        require_room(forms)
        self.size, self.parity = len(forms), parity
        self._matrices = np.array([in_majoranas(x.floats(np.zeros((1, 0)))[0]) for x in forms])
        self._constants = np.array([machine_number(form.constant).real for form in forms])
        self.norms = abs(self._matrices).sum(2).max(1)

    def modes(self, point: Array) -> tuple[_Occupations, Array, Array]:
        """Diagonalise at one λ; return the occupations, and each mode's two Majoranas as columns.

        As a tridiagonal matrix, A joins only even rows to odd ones. The singular vectors of that
        half are the modes, rightly paired even where an energy is 0.
        """
        chain, basis = scipy.linalg.hessenberg(np.tensordot(point, self._matrices, 1), calc_q=True)
        left, energies, right = np.linalg.svd(chain[::2, 1::2])
        turn = np.linalg.det(basis) * np.linalg.det(left) * np.linalg.det(right)
        occupations = _Occupations(energies[::-1], int(turn * self.parity < 0))
        return occupations, (basis[:, ::2] @ left)[:, ::-1], (basis[:, 1::2] @ right.T)[:, ::-1]

    def _at(self, point: Array, order: int) -> list[Array]:
        state, first, second = self.modes(point)
        found = [state.log_z + state.energies.sum() / 2 - self._constants @ point]
        if order == 0:
            return found
        mixed = first.T @ self._matrices @ second
        levels, singles = mixed.diagonal(0, 1, 2), np.exp(state.singles())
        found.append(self._constants + levels @ (singles[:, 1] - singles[:, 0]) / 2)
        if order == 1:
            return found
        logs = state.pairs()
        total = levels @ _covariance(logs) @ levels.T
        firsts, seconds = first.T @ self._matrices @ first, second.T @ self._matrices @ second
        hops = mixed + mixed.mT + 1j * (firsts + seconds), logs[..., 0, 1], logs[..., 1, 0]
        creations = mixed - mixed.mT + 1j * (firsts - seconds), logs[..., 0, 0], logs[..., 1, 1]
        rows, columns = np.triu_indices(len(logs), 1)
        for amplitudes, before, after in (hops, creations):
            before, after, own = (
                before[rows, columns],
                after[rows, columns],
                amplitudes[:, rows, columns],
            )
            weights = np.exp(np.maximum(before, after)) * scipy.special.exprel(-abs(before - after))
            total += ((own * weights) @ own.conj().T).real / 2
        return [*found, total]

    @cached_property
    def _unit_modes(self) -> _Occupations:
        return self.modes(np.ones(1))[0]

    def _is_thermal(self, lam: Array) -> bool:
        """With one observable and λ > 0, the modes are the same at each point."""
        return self.size == 1 and bool((lam > 0).all())

    def _of_the_exponent(self, lam: Array) -> Array:
        """Return ln Z, the mean and the variance of λ·G, measured from its vacuum."""
        if self._is_thermal(lam):
            return _cumulants(np.outer(lam, self._unit_modes.energies), self._unit_modes.odd)
        states = (self.modes(point)[0] for point in lam.T)
        return np.hstack([_cumulants(x.energies[None], x.odd) for x in states])

    def moments(self, lam: Array, order: int) -> list[Array]:
        if self._is_thermal(lam):
            log_z, mean, variance = self._of_the_exponent(lam)
            vacuum = self._constants[0] - self._unit_modes.energies.sum() / 2
            found = [log_z - vacuum * lam[0], vacuum + mean / lam, (variance / lam / lam)[None]]
            return found[: order + 1]
        by_point = [self._at(point, order) for point in lam.T]
        return [np.moveaxis(np.array(parts), 0, -1) for parts in zip(*by_point, strict=True)]

    def entropy(self, lam: Array) -> Array:
        return self._of_the_exponent(lam)[:2].sum(0)

    def variance(self, lam: Array) -> Array:
        return self._of_the_exponent(lam)[2]

    def expect(self, probe: Operator, fields: Fields, point: Array) -> float:
        """Return ⟨probe⟩ in this sector, by Wick's theorem in Gaussian states projected on it.

        The projection keeps at least half the weight of a state whose likeliest occupations have
        the right parity. So if the vacuum has the wrong one, the state is split into a mixture by
        its first occupied mode.
        """
        state, first, second = self.modes(point)
        tanh, count = np.tanh(state.energies / 2), len(first.T)
        parts = [(1.0, tanh)]
        if state.odd:
            shares = np.exp(state.after[1:, 0] - state.energies - state.log_z)
            parts = [(shares[a], np.r_[np.ones(a), -1, tanh[a + 1 :]]) for a in range(count)]
        total = 0.0
        for share, values in (part for part in parts if part[0] > NEGLIGIBLE):
            half = 1j * (first * values) @ second.T
            pairs, parity = half - half.T, Word(z=fields.modes)
            for word, c in probe.terms.items():
                turns, partner = pauli_product(parity, turned := fields.turned(word))
                value = _mean(turned, pairs, fields.modes)
                value += self.parity * complex(PHASES[turns]) * _mean(partner, pairs, fields.modes)
                total += share * (machine_number(c) * value).real / (1 + abs(values.prod()))
        return total


def _covariance(log_pairs: Array) -> Array:
    """Return the covariance matrix of the occupation numbers, from ln p(nₐ, nᵦ)."""
    p = np.exp(log_pairs)
    return p[..., 0, 0] * p[..., 1, 1] - p[..., 0, 1] * p[..., 1, 0]


def _mean(word: Word, pairs: Array, modes: int) -> complex:
    turns, numbers = factorised(word, modes)
    if len(numbers) % 2:
        return 0
    return complex(PHASES[turns]) * pfaffian_factors(pairs[np.ix_(numbers, numbers)]).prod()


class Ring(SectorMixture):
    """The family of a periodic spin chain that maps to free fermions, summed over both parities."""

    def __init__(self, operators: Sequence[Operator], fields: Fields) -> None:
        self._parities = [_Parity(operators, fields, parity) for parity in (1, -1)]
        shares = [Share(family, np.zeros((1, 0))) for family in self._parities]
        super().__init__(list(range(len(operators))), [], shares)

    def expect(self, probe: Operator, fields: Fields, lam: Array) -> Array:
        """Return the mean of any operator by Wick's theorem."""
        means = [[x.expect(probe, fields, point) for point in lam.T] for x in self._parities]
        return (np.exp(self._sectors(lam, 0)[0]) * np.array(means)).sum(0)
