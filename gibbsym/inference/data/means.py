"""Data given as sample means of observables, and the likelihood that fits how they were measured.

Means with standard errors are Gaussian. Other means become multinomial counts if they determine the
frequencies of the outcomes, and otherwise follow Cramér's large-deviation law. On request the
paper's Eq. 9 is used instead.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from gibbsym.aliases import Array, ArrayLike, Foreign
from gibbsym.choice import Choice
from gibbsym.errors import BoundaryError, GibbsymError, InfeasibleError
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.numeric.numeric_model import NumericModel
from gibbsym.gibbs.numeric.spectral_batch import pack, unpack
from gibbsym.inference.data.classical_counts import is_labelled
from gibbsym.inference.likelihood.flat import TINY, flat_identity, selection
from gibbsym.inference.likelihood.terms import (
    Counts,
    GaussianMeans,
    JointMeans,
    LikelihoodTerm,
    Stein,
)
from gibbsym.symbolic.numeric.arrays import float_array
from gibbsym.symbolic.operators.convert import named_observables
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space

# These allow for rounding in operators whose largest entry is 1, and in frequencies.
_COMMUTATOR_TOLERANCE = 1e-10
_EIGENVALUE_DIGITS = 11
_NEGATIVE_FREQUENCY = -1e-12
_ZERO_FREQUENCY = 1e-14


class Measured(Choice):
    """The option `measured`: each observable on its own shots, or as in the paper's Eq. 9."""

    SEPARATELY = "separately"
    STEIN = "stein"


def require_feasible(observables: Sequence[Operator | Array], means: Array, remedy: str) -> None:
    """Raise `InfeasibleError` if no state has these means of the observables.

    Means on the boundary, such as those of a pure state, are accepted. `remedy` ends the message.
    """
    try:
        GibbsManifold(observables).fit(means)
    except BoundaryError:
        return
    except InfeasibleError:
        raise InfeasibleError(
            f"no state has the means {np.array2string(means, threshold=8)}; {remedy}"
        ) from None


class Means:
    """Validated sample means of some observables, from the arguments of `Sample.from_means`."""

    is_order_open = False  # as for `Tally`; the reader of files may set it

    def __init__(
        self,
        observables: Foreign,
        means: "ArrayLike | Mapping[str, float]",
        size: ArrayLike,
        measured: str | None,
        errors: "ArrayLike | None",
    ) -> None:
        named = named_observables(observables)
        means, size, errors = (_in_order(values, list(named)) for values in (means, size, errors))
        self._operators = list(named.values())
        self._means = np.atleast_1d(float_array(means))
        if not named or self._means.shape != (len(named),) or not np.isfinite(self._means).all():
            raise GibbsymError(f"expected {len(named)} finite means, one for each observable")
        self._measured = None if measured is None else Measured.read(measured, "measured")
        self._sizes = self._positive(size, "size")
        self._errors = None if errors is None else self._positive(errors, "errors")
        has_own_sizes = float_array(size).ndim > 0 and self._measured is None
        if errors is not None or has_own_sizes:
            self._measured = Measured.SEPARATELY
        if self._measured is Measured.SEPARATELY:
            self.size = float(self._sizes.sum())
        elif np.ptp(self._sizes):
            raise GibbsymError("Eq. 9 has one sample size")
        else:
            self.size = float(self._sizes[0])
        self.is_quantum = not all(op.is_diagonal for op in self._operators)
        if self._measured is None and self.is_quantum and not self._commute():
            raise GibbsymError(
                "these observables do not commute, so say how they were measured: "
                'measured="separately" if each had shots of its own, '
                'or "stein" for the idealisation of the paper\'s Eq. 9'
            )

    def _positive(self, values: ArrayLike, name: str) -> Array:
        """Check that the values are positive and finite, and broadcast them to one per mean."""
        array = float_array(values)
        is_positive = ((array > 0) & np.isfinite(array)).all()
        if array.shape not in ((), self._means.shape) or not is_positive:
            raise GibbsymError(f"{name} must be a positive number, or one for each observable")
        return np.broadcast_to(array, self._means.shape)

    def _commute(self) -> bool:
        matrices = [op.numpy() for op in self._operators]
        scaled = [matrix / max(abs(matrix).max(), TINY) for matrix in matrices]
        pairs = itertools.combinations(scaled, 2)
        return all(abs(a @ b - b @ a).max() < _COMMUTATOR_TOLERANCE for a, b in pairs)

    def terms(self, space: Space, quantum: bool) -> list[LikelihoodTerm]:
        """Return the likelihood terms of these means on `space`, for matrices if `quantum`."""
        space = space.join(self._operators[0].space)
        rows = NumericModel(space, [], None).flat(self._operators, quantum)
        if self._errors is not None:
            return [GaussianMeans(rows, self._means, self._errors)]
        if self._measured is Measured.STEIN:
            remedy = 'Eq. 9 does not apply, but measured="separately" does'
            require_feasible(self._operators, self._means, remedy)
            identity = flat_identity(space.dimension, quantum)
            return [Stein(rows, self._means, self.size, identity, quantum)]
        if self._measured is None:
            return [_joint_term(rows, self._means, self._sizes[0], quantum)]
        terms = [
            _joint_term(rows[[i]], self._means[[i]], size, quantum)
            for i, size in enumerate(self._sizes)
        ]
        return _merged(terms)


def _merged(terms: list[LikelihoodTerm]) -> list[LikelihoodTerm]:
    """Merge the terms into one, for speed, if all are counts of two outcomes with dense rows."""
    binary = [
        term
        for term in terms
        if isinstance(term, Counts) and term.freedom == 1 and isinstance(term.rows, np.ndarray)
    ]
    if len(binary) < len(terms):
        return terms
    return [Counts(np.vstack([t.rows for t in binary]), np.vstack([t.counts for t in binary]))]


def _joint_term(rows: Array, means: Array, size: float, quantum: bool) -> LikelihoodTerm:
    """Return the likelihood term for means of commuting observables, measured on the same shots.

    `rows` holds the flattened observables. If the means determine the frequencies of the joint
    outcomes, the term is multinomial `Counts`; otherwise it is `JointMeans`.
    """
    scaled = rows / (abs(rows).max(1, keepdims=True) + TINY)
    if quantum:  # a random combination has the eigenvectors that all of them share
        mixing = np.random.default_rng(0).uniform(1, 2, len(rows))
        vectors = np.linalg.eigh(unpack(mixing @ scaled))[1]
        eigenprojectors = pack(np.einsum("io,jo->oij", vectors, vectors.conj()))
        rows, scaled = rows @ eigenprojectors.T, scaled @ eigenprojectors.T
    _, first, outcomes = np.unique(
        scaled.round(_EIGENVALUE_DIGITS), axis=1, return_index=True, return_inverse=True
    )
    values = rows[:, first]  # of each observable on each joint outcome
    projectors = selection(outcomes.ravel(), len(first), quantum=False)
    if quantum:
        projectors = projectors @ eigenprojectors
    if (frequencies := _frequencies(values, means)) is None:
        return JointMeans(projectors, values, means, size)
    return Counts(projectors, size * np.where(frequencies > _ZERO_FREQUENCY, frequencies, 0)[None])


def _frequencies(values: Array, means: Array) -> Array | None:
    """Solve for the frequencies of the outcomes from the means, or return None if not unique.

    `values` has a row for each observable, with its value on each outcome. Means that no
    distribution has raise `InfeasibleError`.
    """
    if values.shape == (1, 2):  # the commonest case needs no fit
        (low, high), (mean,) = values[0], means
        frequencies = np.array([high - mean, mean - low]) / (high - low)
        if frequencies.min() > _NEGATIVE_FREQUENCY:
            return frequencies
    remedy = "if they were corrected or calibrated, give their standard `errors`"
    require_feasible(list(values), means, remedy)
    outcomes = values.shape[1]
    equations = np.vstack([values, np.ones(outcomes)])
    if outcomes > len(equations):
        return None
    if np.linalg.matrix_rank(equations / (abs(equations).max(1, keepdims=True) + TINY)) < outcomes:
        return None
    return np.linalg.lstsq(equations, np.r_[means, 1])[0]


def _in_order(values: Foreign, names: list[str]) -> Foreign:
    """If the values are keyed by observable, list them in the order of `names`; else keep them."""
    if not is_labelled(values):
        return values
    by_name = dict(values.items())
    if set(by_name) == set(names):
        return [by_name[name] for name in names]
    if isinstance(values, Mapping) or set(by_name) & set(names):
        raise GibbsymError(f"the values are for {list(by_name)}, but the observables are {names}")
    return values
