"""The reference state σ, as an exponent X with σ ∝ exp X."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import sympy as sp

from gibbsym.algebra.decide import sign_on
from gibbsym.algebra.tidy import tidy
from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.exact.domain import Domain
from gibbsym.operators.convert import observable
from gibbsym.operators.explicit import Explicit
from gibbsym.operators.operator import Operator, Piece
from gibbsym.operators.space import Space
from gibbsym.operators.systems import System
from gibbsym.spectrum import pencil
from gibbsym.spectrum.energies import Spectrum
from gibbsym.spectrum.factors import blocks
from gibbsym.spectrum.response import expectation

MAX_EXACT_STATES = 16
SINGULAR = (
    "the reference state must have full rank, and this one has an eigenvalue that is {}; "
    "mix in a little of the uniform state, or leave out the impossible outcomes"
)


@dataclass
class Reference:
    space: Space | None = None
    exponent: Operator | None = None  # None for the uniform state
    find_mean: Callable[[], sp.Expr] = lambda: sp.S.Zero

    @cached_property
    def mean(self) -> sp.Expr:
        """⟨X⟩ in σ, exactly."""
        return self.find_mean()

    @classmethod
    def from_exponent(cls, exponent: Operator) -> "Reference":
        return cls(exponent.space, exponent, lambda: expectation(exponent, [-1], [exponent]))


def as_reference(value: Any) -> Reference:
    """Take a system (for the uniform state), a Gibbs state, a density matrix or weights."""
    if value is None or isinstance(value, Reference):
        return value or Reference()
    if isinstance(value, System):
        return Reference(value.space)
    if hasattr(value, "exponent") and hasattr(value, "manifold"):
        return Reference.from_exponent(value.exponent())
    state = observable(value, "the reference state")
    if state.free_symbols:
        if any(sign_on(p) in (0, -1) for p, _ in eigenvalues(state)):
            raise GibbsymError(SINGULAR.format("zero or negative"))
        return Reference(state.space, exact_logarithm(state), lambda: _mean_logarithm(state))
    logarithm = _Logarithm.of(state)
    uniform = logarithm.is_diagonal and len(set(state.diagonal())) == 1
    if uniform and (state.rounded or state.space.dimension > 4096 or len(eigenvalues(state)) == 1):
        return Reference(state.space)
    return Reference(state.space, logarithm, lambda: _mean_logarithm(state))


class _Logarithm(Explicit):
    """ln σ in floats. The exact entries are found when they are asked for."""

    exact: Callable[[], Operator]
    rounded = False

    @classmethod
    def of(cls, state: Operator) -> "_Logarithm":
        size = state.space.dimension
        if state.is_diagonal:
            weights, index = state.diagonal(), np.arange(size)
            _require_positive(weights, 0)
            result = cls(state.space, index, index, np.log(weights) - np.log(weights.sum()))
        else:
            matrix = state.numpy()
            logarithm = np.zeros_like(matrix)
            for group in blocks(size, *np.nonzero(matrix)):
                p, vectors = np.linalg.eigh(matrix[np.ix_(group, group)])
                _require_positive(p, 4e-16 * len(p) * abs(p).max() if len(p) > 1 else 0)
                logs = np.log(p / matrix.trace().real)
                logarithm[np.ix_(group, group)] = (vectors * logs) @ vectors.conj().T
            rows, columns = np.nonzero(logarithm)
            result = cls(state.space, rows, columns, logarithm[rows, columns])
        result.exact = cache(lambda: exact_logarithm(state))
        return result

    def on(self, space: Space) -> Operator:
        result = _Logarithm(space, self.rows, self.columns, self.values)
        result.exact = self.exact
        return result

    def pieces(self) -> Iterator[Piece]:
        return self.exact().pieces()


def _require_positive(values: Any, noise: float) -> None:
    if values.min() <= noise:
        raise GibbsymError(SINGULAR.format("negative" if values.min() < -noise else "zero"))


def eigenvalues(state: Operator) -> list[tuple[sp.Expr, int]]:
    """Return the distinct eigenvalues of the state, normalised, and their multiplicities."""
    size, spectrum = state.space.dimension, Spectrum()
    if state.is_diagonal:
        entries = state.entries()
        spectrum.energies.update(entries.get((i, i), sp.S.Zero) for i in range(size))
    elif size > MAX_EXACT_STATES:
        raise NoClosedFormError(
            f"the exact logarithm of a matrix is limited to {MAX_EXACT_STATES} states; "
            "give the state as a Gibbs state, m.at(...), which needs none"
        )
    else:
        for group, block in pencil.block_matrices(pencil.assemble([sp.S.One], [state]), size):
            spectrum.add(pencil.clusters(block, len(group)))
    for (centre, monic), count in spectrum.unsolved.items():
        if not all(c.is_Rational for c in monic):
            raise NoClosedFormError("the eigenvalues of the state have no closed form")
        polynomial = sp.Poly([1, *reversed(monic)], sp.Dummy())
        spectrum.energies.update({centre + root: count for root in polynomial.real_roots()})
    total = _trace(state)
    return [(value if total == 1 else value / total, n) for value, n in spectrum.energies.items()]


def _trace(state: Operator) -> sp.Expr:
    total = sp.Add(*(value for (i, j), value in state.entries().items() if i == j))
    return total if total.is_Rational else tidy(total)


def _log(value: sp.Expr) -> sp.Expr:
    """Small rationals split into primes, so that ln(3/4) − ln(1/4) is seen to be ln 3."""
    if value.is_Rational and value.p > 0 and max(value.p, value.q) < 10**12:
        return sp.Add(*(n * sp.log(p) for p, n in sp.factorrat(value).items()))
    return sp.log(value)


def _mean_logarithm(state: Operator) -> sp.Expr:
    return sp.Add(*(n * p * _log(p) for p, n in eigenvalues(state)))


def exact_logarithm(state: Operator) -> Operator:
    size, total = state.space.dimension, _trace(state)
    if state.is_diagonal:
        entries = {place: _log(value / total) for place, value in state.entries().items()}
    else:  # the polynomial in σ that is ln p at each eigenvalue p
        values, x = [p for p, _ in eigenvalues(state)], sp.Dummy()
        matrix, entries = state.matrix() / total, {}
        power, stand_ins = sp.eye(size), sp.symbols(f"p:{len(values)}", cls=sp.Dummy)
        back = dict(zip(stand_ins, values, strict=True))
        for k in range(len(values)):
            for p in stand_ins:
                others = [q for q in stand_ins if q != p]
                top = sp.Poly(math.prod(x - q for q in others), x).nth(k).xreplace(back)
                weight = _log(back[p]) * top / math.prod(back[p] - back[q] for q in others)
                for place, entry in power.todok().items():
                    terms = (weight * term for term in sp.Add.make_args(entry))
                    entries[place] = entries.get(place, 0) + sp.Add(*terms)
            power = (power * matrix).expand()
    rows, columns = np.array(list(entries), int).reshape(-1, 2).T
    return Explicit(state.space, rows, columns, np.array(list(entries.values()), object))


def projectors(state: Operator, domain: Domain) -> list[tuple[sp.Expr, sp.Matrix]]:
    """Return each distinct eigenvalue with the projector on its eigenspace."""
    values, matrix = [p for p, _ in eigenvalues(state)], state.matrix() / _trace(state)
    one = sp.eye(matrix.rows)
    found = [
        math.prod(((matrix - q * one) / (p - q) for q in values if q != p), start=one)
        for p in values
    ]
    return [
        (p, part.applyfunc(lambda x: tidy(x, domain)))
        for p, part in zip(values, found, strict=True)
    ]
