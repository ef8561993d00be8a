"""Fitting λ to the means of a quantum system, by a quasi-Newton method with Anderson mixing.

It needs no diagonalisation and no exact Hessian. The exponential comes from real matrix products,
in single precision while that is enough. For Pauli strings, one Walsh-Hadamard transform of ρ gives
a close estimate of the Hessian, whose error Anderson mixing corrects. Residuals ("misses") and
steps are scaled by each observable's standard deviation in the uniform state.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.family import TINY
from gibbsym.gibbs.numeric.quantum import Quantum
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.walsh import hadamard
from gibbsym.symbolic.operators.words import IDENTITY, Word, index_mask

MAX_STRINGS = 400  # the table of their triples grows as the cube
MAX_STEPS = 80
MAX_BACKTRACKS = 8
MEMORY = 12  # earlier steps that Anderson's mixing uses
FRESH_HESSIAN_MISS = 3e-3  # further away, a new estimate is worth more than the history
SINGLE_PRECISION_MISS = 1e-4  # closer in, the rounding of single precision would show
FINAL_MISS = 3e-11  # a third of the tolerance
FINAL_STEP = 1e-6  # a longer step at so small a miss means that the boundary is near
WILD_STEP = 1e3  # this, or a λ past FAR_OUT, is left to the careful method
FAR_OUT = 30
GRAM_RIDGE = 1e-12  # keeps nearly parallel steps from making the mixing singular
REACH = 1.3  # the exponent is halved until its norm is below this


def _exponential_series(degree: int) -> Array:
    """Return a Chebyshev approximation to exp(−x) on |x| ≤ REACH, grouped by powers of x⁴.

    Row i holds the coefficients of 1, x, … x⁴ in the factor of x^4i. Only the last has an x⁴.
    """
    taylor = [(-REACH) ** n / math.factorial(n) for n in range(30)]
    economised = chebyshev.cheb2poly(chebyshev.poly2cheb(taylor)[: degree + 1])
    coefficients = economised / REACH ** np.arange(degree + 1)
    rows = [[*coefficients[i : i + 4], 0.0] for i in range(0, degree, 4)]
    rows[-1][-1] = coefficients[-1]
    return np.array(rows)


_SERIES = {np.float32: _exponential_series(8), np.float64: _exponential_series(12)}


def _times(a: Array, b: Array, real: bool) -> Array:
    """The product of commuting Hermitian matrices, each stored as real part plus imaginary part."""
    if real:
        return a @ b
    symmetric = b + b.T
    symmetric *= 0.5
    product = a @ symmetric
    product += a.T @ (b - symmetric)
    return product


def _exponentiate(exponent: Array, real: bool) -> tuple[float, Array]:
    """Return ln tr exp(−K), and exp(−K)/Z packed as a real vector, by scaling and squaring."""
    size, kind = len(exponent), exponent.dtype.type
    mean = float(exponent.trace()) / size
    powers = np.empty((4, size, size), kind)  # the first four of K − mean
    powers[0] = exponent
    powers[0].flat[:: size + 1] -= mean
    powers[1] = _times(powers[0], powers[0], real)
    powers[2] = _times(powers[1], powers[0], real)
    powers[3] = _times(powers[1], powers[1], real)
    norm_bound = float(np.linalg.norm(powers[3])) ** 0.25
    squarings = max(math.ceil(math.log2(norm_bound / REACH + TINY)), 0)

    # The series in K/2^squarings, by Horner's rule in the fourth power
    series = (_SERIES[kind] * 0.5 ** (squarings * np.arange(5))).astype(kind)
    parts = (series[:, 1:] @ powers.reshape(4, -1)).reshape(-1, size, size)
    parts.reshape(len(parts), -1)[:, :: size + 1] += series[:, :1]
    fourth = powers[3] * kind(0.5 ** (4 * squarings))
    result = parts[-1]
    for part in parts[-2::-1]:
        result = _times(result, fourth, real) + part

    log_scale = 0.0
    for _ in range(squarings):
        norm = float(np.linalg.norm(result))
        result /= norm
        result = _times(result, result, real)
        log_scale = 2 * (log_scale + math.log(norm))
    total = float(result.trace())
    return log_scale + math.log(total) - mean, result.ravel() / kind(total)


class _Lookup(NamedTuple):
    """The positions and signs with which to read Pauli strings' means from a table of ⟨XˣZᶻ⟩."""

    places: Array
    signs: Array

    @classmethod
    def of(cls, places: Array, quarter_turns: Array) -> "_Lookup":
        """Build the lookup for the strings iⁿ XˣZᶻ, where n is `quarter_turns`.

        Their means are real, and so are ± the table's entries, which add real and imaginary parts.
        """
        return cls(places, np.array([1.0, -1, -1, 1])[quarter_turns & 3])

    def read(self, table: Array) -> Array:
        return table[self.places] * self.signs


class _PauliHessian:
    """An estimate of the Kubo-Mori matrix C, the Hessian of ln Z, for sums of Pauli strings.

    It is C ≈ V (V + D/12)⁻¹ V, from the symmetrised covariance V and D = ⟨[A, [K, B]]⟩.
    """

    def __init__(self, family: Quantum, words: list[Word]) -> None:
        parts, states = family.factor.parts, family.states
        self.size, self.sites = family.size, len(family.factor.space.dims)
        index = {word: i for i, word in enumerate(words)}
        self.weights = np.zeros((len(parts), len(words)))
        for row, op in zip(self.weights, parts, strict=True):
            for word in op.terms.keys() - {IDENTITY}:
                row[index[word]] = machine_number(op.terms[word])

        # A string is iʸ XˣZᶻ. In a product the masks add, and each Z that passes an X gives i².
        x = np.array([index_mask(word.x, self.sites) for word in words])
        z = np.array([index_mask(word.z, self.sites) for word in words])
        places, ys = x * states + z, np.bitwise_count(x & z)
        swaps = np.bitwise_count(z[:, None] & x)
        anticommute = ((swaps + swaps.T) & 1).astype(bool)
        self.singles = _Lookup.of(places, ys)
        self.pairs = _Lookup.of(places[:, None] ^ places, ys[:, None] + ys + 2 * swaps)
        self.pairs.signs[anticommute] = 0

        # [a, [c, b]] is 4acb if c anticommutes with b, and a with just one of them; or else 0.
        c, b = np.nonzero(anticommute)
        a, pair = np.nonzero(anticommute[:, c] ^ anticommute[:, b])
        c, b = c[pair], b[pair]
        turns = ys[a] + ys[c] + ys[b] + 2 * (swaps[a, c] + swaps[a, b] + swaps[c, b])
        self.triples = _Lookup.of(places[a] ^ places[c] ^ places[b], turns)
        self.middles, self.cells = c, a * len(words) + b

        # Row x of the gathered ρ holds the entries that Xˣ connects.
        rows = np.arange(states)
        self.gather = rows * states + (rows ^ rows[:, None])

    def inverse(self, lam: Array, flat: Array) -> Array:
        """Return the estimate of C⁻¹ at λ, given the packed density matrix `flat` there."""
        table = (flat[self.gather].astype(float) @ hadamard(self.sites)).ravel()
        means, pairs = self.singles.read(table), self.pairs.read(table)
        couplings = np.r_[lam, -1][: len(self.weights)] @ self.weights  # K by string
        terms = self.triples.read(table) * couplings[self.middles]
        quarter_d = np.bincount(self.cells, terms, pairs.size).reshape(pairs.shape)
        own = self.weights[: self.size]
        inverse = np.linalg.inv(own @ (pairs - np.outer(means, means)) @ own.T)
        return inverse + inverse @ (own @ quarter_d @ own.T / 3) @ inverse


class _Trial(NamedTuple):
    """The objective, the residual of the means and the packed density matrix at one trial λ."""

    value: float  # ln Z + λ·target, which the fit minimises
    residual: Array
    flat: Array


def _mixed_step(inverse: Array, residual: Array, moves: list[Array], changes: list[Array]) -> Array:
    """Return a quasi-Newton step, corrected by Anderson mixing.

    `inverse` estimates the inverse Hessian. `moves` are the earlier steps, and `changes` the
    changes of the residual that they caused.
    """
    step = inverse @ residual
    if not moves:
        return step
    past = np.array(changes[-MEMORY:])
    shaped = past @ inverse
    gram = shaped @ past.T
    # A long step is no tangent, so each counts only up to its second-order error.
    gram += np.diag(gram.diagonal() * (gram.diagonal() + GRAM_RIDGE) + TINY)
    mix = np.linalg.solve(gram, shaped @ residual)
    mixed = step - mix @ (np.array(moves[-MEMORY:]) + shaped)
    return mixed if mixed @ residual > 0 else step  # it must lead downhill


class Accelerated:
    """Solves for the λ with given means in one quantum system, by Anderson-accelerated steps.

    `spread` is the observables' covariance matrix in the uniform state.
    """

    def __init__(self, family: Quantum, spread: Array) -> None:
        self.family, self.inverse = family, np.linalg.inv(spread)
        self.scales = np.sqrt(spread.diagonal())

    @cached_property
    def _hessian(self) -> _PauliHessian | None:
        if not self.family.is_pauli:
            return None
        parts = self.family.factor.parts
        words = list(dict.fromkeys(w for op in parts for w in op.terms if w != IDENTITY))
        return _PauliHessian(self.family, words) if len(words) <= MAX_STRINGS else None

    def _evaluate(self, lam: Array, target: Array, kind: type[np.floating]) -> _Trial:
        family = self.family
        exponent: Array = family.exponents(lam).astype(kind).reshape(family.states, -1)
        log_z, flat = _exponentiate(exponent, family.real)
        return _Trial(log_z + lam @ target, family.rows @ flat.astype(float) - target, flat)

    def _length(self, step: Array) -> float:
        return abs(step * self.scales).max()

    def fit(self, target: Array) -> tuple[Array, bool]:
        """Return the best λ found, and whether it has converged."""
        target, inverse = target - self.family.offset, self.inverse
        lam = inverse @ (self.family.traces - target)
        if not self._length(lam) < WILD_STEP:
            return np.zeros_like(lam), False
        kind: type[np.floating] = np.float32
        here = self._evaluate(lam, target, kind)
        moves: list[Array] = []
        changes: list[Array] = []
        for _ in range(MAX_STEPS):
            miss = abs(here.residual / self.scales).max()
            if self._hessian and miss > FRESH_HESSIAN_MISS:
                inverse, moves, changes = self._hessian.inverse(lam, here.flat), [], []
            step = _mixed_step(inverse, here.residual, moves, changes)
            length = self._length(step)
            if kind is np.float64 and miss < FINAL_MISS:
                return lam + step, bool(length < FINAL_STEP)
            if not length < WILD_STEP or self._length(lam) > FAR_OUT:
                break
            rounding = 100 * np.finfo(kind).eps * (abs(here.value) + abs(lam) @ self.scales)
            if miss < SINGLE_PRECISION_MISS:
                kind = np.float64
            step /= max(length, 1)
            trial = self._evaluate(lam + step, target, kind)
            for _ in range(MAX_BACKTRACKS):
                if trial.value < here.value + rounding:
                    break
                step /= 3
                trial = self._evaluate(lam + step, target, kind)
            moves.append(step)
            changes.append(trial.residual - here.residual)
            lam, here = lam + step, trial
        return lam, False
