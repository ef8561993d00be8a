"""Covariance matrices in floats, or in mpmath numbers at its current precision."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import mpmath
import numpy as np
import scipy
import sympy as sp
from flint import acb, acb_mat

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.kernels import Functions
from gibbsym.gibbs.gaussian.covariance import Moments, inverse, symplectic_form
from gibbsym.gibbs.structure.quadratic_trace import UNSTABLE
from gibbsym.symbolic.core.precision import to_mpf, working_precision

GUARD = 2**20  # so much more noise than rounding costs nothing where digits are plenty

SQUARING_DIGITS = 40  # these make up for what MMᵀ loses of a small singular value


class Rounded(NamedTuple):
    """Some moments, with one term of the sum that gave them, whose size sets their rounding."""

    value: Moments
    term: Moments


class NumericSymplectic:
    """With R = √M, the singular values of the antisymmetric RJR are the ν, each one twice.

    If U holds its singular vectors, each column of RU and row of UᵀR⁻¹ make one projector.
    """

    def __init__(self, matrix: Array, numbers: "_Rounding") -> None:
        sizes, axes = numbers.singular(matrix)
        root, inverse_root = (axes * sizes[..., None, :] ** n @ axes.mT for n in (0.5, -0.5))
        self.values, vectors = numbers.singular(root @ symplectic_form(matrix.shape[-1]) @ root)
        self.counts = np.full(matrix.shape[-1], 0.5)
        self._right, self._left = root @ vectors, vectors.mT @ inverse_root

    def combined(self, weights: Array) -> Array:
        """Return Σ wₖQₖ."""
        return self._right * weights[..., None, :] @ self._left

    def traces(self, x: Array, y: Array) -> Array:
        """Return tr QₖXQₗY, for all k and l."""
        return (self._left @ x @ self._right) * (self._left @ y @ self._right).mT

    def sandwiched(self, x: Array, weights: Array) -> Array:
        """Return Σ wₖₗ QₖXQₗ."""
        return self._right @ (weights * (self._left @ x @ self._right)) @ self._left


class _Rounding(ABC):
    """The arithmetic that floats and mpmath numbers share."""

    functions: Functions

    @property
    @abstractmethod
    def epsilon(self) -> float:
        """The relative error of one operation."""

    @abstractmethod
    def singular(self, matrix: Array) -> tuple[Array, Array]:
        """Return the singular values, and the left singular vectors as columns."""

    @abstractmethod
    def log(self, x: Array) -> Array:
        """Return ln x."""

    @abstractmethod
    def number(self, value: sp.Expr) -> Array:
        """Convert an exact number."""

    @abstractmethod
    def _eigenvalues(self, matrix: Array) -> Array:
        """Return the eigenvalues of a matrix whose spectrum is real."""

    def eigenvalues(self, matrix: Array) -> tuple[Array, Array]:
        """Return each eigenvalue, which counts as a half."""
        return self._eigenvalues(matrix), np.full(matrix.shape[-1], 0.5)

    def root(self, x: Array) -> Array:
        """Return √x, where only rounding can make x negative."""
        return abs(x) ** 0.5

    def at_least_one(self, x: Array) -> Array:
        """Return max(1, x)."""
        return np.maximum(x, 1)

    def tidied(self, value: Array) -> Array:
        """Numbers stay as they are."""
        return value

    def symplectic(self, matrix: Array) -> NumericSymplectic:
        """Decompose a positive symmetric matrix."""
        return NumericSymplectic(matrix, self)

    def thermal(self, exponents: Sequence[Array]) -> list[Rounded]:
        """Return the moments and their derivatives, given β(A, b)/2 and its derivatives.

        With K = βA/2 and N = −(KJ)², V is −JKJ h(N), where h(z²) = coth(z)/z.
        """
        (matrix, push), *slopes = ((own[..., :-1], own[..., -1:]) for own in exponents)
        if (
            np.linalg.eigvalsh((matrix / abs(matrix).max((-2, -1), keepdims=True)).astype(float))
            <= 0
        ).any():
            raise GibbsymError(UNSTABLE)
        modes, form = self.symplectic(matrix), symplectic_form(matrix.shape[-1])
        exp, exprel, z = self.functions.exp, self.functions.exprel, modes.values
        complement = 2 * z * exprel(-2 * z)  # 1 − exp(−2z)
        coth = 2 / complement - 1
        h, flexibility = modes.combined(coth / z), inverse(matrix, modes)
        state = Moments(-form @ matrix @ form @ h, -flexibility @ push)
        found = [Rounded(state, state)]
        # The derivative of h(N) has the divided differences of h, in a form that cannot cancel.
        a, b = z[..., :, None], z[..., None, :]
        of_coth = -4 * exp(-2 * np.minimum(a, b)) * exprel(-2 * abs(a - b))
        of_coth = of_coth / (complement[..., :, None] * complement[..., None, :])
        differences = (of_coth * b - coth[..., None, :]) / (a * b * (a + b))
        for change, shove in slopes:
            square = -(change @ form @ matrix + matrix @ form @ change) @ form
            dh = modes.sandwiched(square, differences)
            direct = Moments(-form @ change @ form @ h, -flexibility @ shove)
            covariance = direct.matrix - form @ matrix @ form @ dh
            means = direct.means - flexibility @ change @ state.means
            found.append(Rounded(Moments(covariance, means), direct))
        return found

    def blurred(self, moments: Rounded, roundings: int) -> Moments:
        """Add noise of so many rounding errors. It also keeps each ν above 1."""
        (matrix, means), noise = moments.value, roundings * self.epsilon
        wide, far = (noise * (x**2).sum((-2, -1), keepdims=True) ** 0.5 for x in moments.term)
        one = np.eye(matrix.shape[-1], dtype=int)
        return Moments((matrix + matrix.mT) / 2 + wide * one, means + far)


class Floats(_Rounding):
    """Doubles, with any batch in the leading axes."""

    functions = Functions(np.exp, lambda x: scipy.special.exprel(x))
    epsilon = float(np.finfo(float).eps)

    def singular(self, matrix: Array) -> tuple[Array, Array]:
        vectors, values, _ = np.linalg.svd(matrix)
        return values, vectors

    def log(self, x: Array) -> Array:
        return np.log(x)

    def number(self, value: sp.Expr) -> Array:
        return np.array(float(value))

    def _eigenvalues(self, matrix: Array) -> Array:
        return np.linalg.eigvals(matrix).real


class ManyDigits(_Rounding):
    """mpmath numbers, for one state."""

    functions = Functions(
        np.frompyfunc(mpmath.exp, 1, 1),
        np.frompyfunc(lambda x: mpmath.expm1(x) / x if x else 1, 1, 1),
    )

    @property
    def epsilon(self) -> float:
        return GUARD * mpmath.eps

    def singular(self, matrix: Array) -> tuple[Array, Array]:
        with mpmath.extradps(SQUARING_DIGITS):  # mpmath's own SVD may fail on double values
            squares, vectors = mpmath.eigsy(mpmath.matrix((matrix @ matrix.T).tolist()))
        return self.root(np.array(list(squares), object)), np.array(vectors.tolist(), object)

    def log(self, x: Array) -> Array:
        return np.frompyfunc(mpmath.log, 1, 1)(x)

    def number(self, value: sp.Expr) -> Array:
        return mpmath.mpf(value.evalf(mpmath.mp.dps))

    def _eigenvalues(self, matrix: Array) -> Array:
        with working_precision(mpmath.mp.prec):  # mpmath's own QR fails on double eigenvalues
            values = acb_mat(np.frompyfunc(acb, 1, 1)(matrix).tolist()).eig(algorithm="approx")
            return np.array([to_mpf(x.real) for x in values], object)
