"""The relative entropy B1 between states or density matrices."""

from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.algebra.tidy import tidy
from gibbsym.aliases import Intervals
from gibbsym.errors import GibbsymError
from gibbsym.exact.balls import Enclosure
from gibbsym.exact.domain import Domain
from gibbsym.exact.parts import real_and_imaginary
from gibbsym.exact.precision import to_mpf
from gibbsym.exact.trees import shortest
from gibbsym.manifold.reference import eigenvalues, exact_logarithm
from gibbsym.manifold.state import DigitState, ExactState, FloatState, GibbsState, LimitState
from gibbsym.operators import abstract
from gibbsym.operators.convert import observable
from gibbsym.operators.operator import Operator
from gibbsym.solve.certified import certify
from gibbsym.solve.family import Array
from gibbsym.solve.thermal import QuantumThermal

WHOLE_STATE = 1024  # larger Gibbs states are compared through their expectation values


def density(value: Any) -> Operator:
    """Return a density matrix, or a list of probabilities, as an operator of trace 1."""
    if hasattr(value, "isket") and value.isket:
        value = value.proj()
    state = observable(value, "the state")
    if not state.free_symbols and abs((trace := state.diagonal().sum()) - 1) > 1e-6:
        raise GibbsymError(f"a state must have trace 1, and this has {trace:.6g}; normalise it")
    return state


def spectrum(state: Operator) -> tuple[Array, Array | None]:
    """Return ln p, which is −∞ where p is zero to within rounding, and the eigenvectors."""
    p, vectors = (state.diagonal(), None) if state.is_diagonal else np.linalg.eigh(state.numpy())
    if p.min() < -1e-9:
        raise GibbsymError(f"a state cannot have the negative eigenvalue {p.min():.3g}")
    p = np.where(p > (0 if vectors is None else 4e-16 * len(p)), p, 0)
    with np.errstate(divide="ignore"):
        return np.log(p / p.sum()), vectors


def relative_entropy(a: Any, b: Any, domain: Intervals | None = None) -> Any:
    """Return S(a‖b) = tr a (ln a − ln b), for states, density matrices or lists of probabilities.

    It is exact if both are exact states or SymPy matrices, and has many digits if both states do.
    It is +∞ where a has weight outside the support of b.
    """
    if isinstance(a, abstract.State):
        return a.expect(a.log - b.log)
    a, b = (x.density_matrix if isinstance(x, LimitState) else x for x in (a, b))
    if all(isinstance(x, ExactState | sp.MatrixBase) for x in (a, b)):
        return _exact(a, b, domain)
    if isinstance(a, DigitState) or isinstance(b, DigitState):
        if isinstance(a, DigitState) and isinstance(b, DigitState) and not a.shape + b.shape:
            return _digits(a, b)
        raise GibbsymError(
            "for many digits, give two single states that were both made with `digits`"
        )
    a, b = (x.manifold.at(list(x.lagrange)) if isinstance(x, ExactState) else x for x in (a, b))
    sides = [x if isinstance(x, GibbsState) else density(x) for x in (a, b)]
    spaces = [x.manifold.model.space if isinstance(x, GibbsState) else x.space for x in sides]
    spaces[0].join(spaces[1])
    if (
        isinstance(a, FloatState)
        and isinstance(b, FloatState)
        and spaces[0].dimension > WHOLE_STATE
    ):
        if a.manifold is b.manifold:  # C8
            linear = ((b.lagrange - a.lagrange) * a.expectations).sum(-1)
            return np.maximum(linear + b.log_partition - a.log_partition, 0)
        if not a.shape + b.shape and spaces[0].dimension > 2**22:
            linear = a.expect(a.exponent() - b.exponent())
            offsets = [s.log_partition + s.manifold.model.base_mean for s in (a, b)]
            return max(linear + offsets[1] - offsets[0], 0.0)
    return _floats(_log_spectrum(sides[0]), _log_spectrum(sides[1]), isinstance(a, GibbsState))


def _log_spectrum(state: Any) -> tuple[Array, Array | None]:
    if isinstance(state, Operator):
        return spectrum(state)
    thermal = state.thermal()
    log_p = thermal.log_p.reshape(*state.shape, -1)
    if isinstance(thermal, QuantumThermal):
        return log_p, thermal.vectors.reshape(*log_p.shape, -1)
    return log_p, None


def _floats(a: tuple[Array, Any], b: tuple[Array, Any], full_rank: bool) -> Any:
    """Σ |⟨i|j⟩|² (p ln(p/q) − p + q): no term is negative, so nothing cancels."""
    (log_p, left), (log_q, right) = a, b
    overlap: Any = np.ones(1)
    if left is not None or right is not None:
        one = np.eye(log_p.shape[-1])
        overlap = (
            abs((one if left is None else left).conj().mT @ (one if right is None else right)) ** 2
        )
        log_p, log_q = log_p[..., :, None], log_q[..., None, :]
    axes = (-1,) if overlap.ndim == 1 else (-1, -2)
    p, q = np.exp(log_p), np.exp(log_q)
    with np.errstate(all="ignore"):
        x = log_q - log_p
        near = p * x * x * (1 / 2 + x / 6 + x * x / 24 + x**3 / 120)
        terms = np.where(abs(x) < 1e-3, near, np.where(x < 1, p * (np.expm1(x) - x), q - p - p * x))
    terms = np.where(np.isinf(log_p), q, np.where(np.isinf(log_q), 0, terms))
    leak = (overlap * np.isinf(log_q) * (1 if full_rank else p)).sum(axes)
    return np.where(
        leak > (0 if overlap.ndim == 1 else 1e-14), np.inf, (overlap * terms).sum(axes)
    )[()]


def _exact(a: Any, b: Any, given: Intervals | None) -> sp.Expr:
    intervals = dict(given or {})
    for state in (a, b):
        intervals |= state.domain.intervals if isinstance(state, ExactState) else {}
    domain = Domain(intervals)
    a, b = (
        x if isinstance(x, ExactState) else density(x.T.tolist()[0] if x.cols == 1 else x)
        for x in (a, b)
    )

    def mean(op: Operator) -> sp.Expr:
        if isinstance(a, ExactState):
            return a.expect(op)
        a.space.join(op.space)
        entries = op.entries()
        products = (value * entries.get((j, i), 0) for (i, j), value in a.entries().items())
        return real_and_imaginary(sp.Add(*products))[0]

    def mean_log(state: Any) -> sp.Expr:
        if isinstance(state, Operator):
            if state is a:
                return sp.Add(*(n * p * sp.log(p) for p, n in eigenvalues(state) if p != 0))
            if any(p == 0 for p, _ in eigenvalues(state)):
                raise GibbsymError(
                    "an exact relative entropy needs a second state of full rank; use floats"
                )
            return mean(exact_logarithm(state))
        manifold = state.manifold
        weights = [*-state.lagrange, 1]
        linear = sp.Add(
            *(w * mean(op) for w, op in zip(weights, manifold.model.parts, strict=False))
        )
        return linear - state.log_partition - manifold.reference.mean

    entropy = tidy(mean_log(a) - mean_log(b), domain)
    return shortest(entropy, entropy.replace(sp.log, _split_log))


def _split_log(argument: sp.Expr) -> sp.Expr:
    """ln(c √x) as ln c + ½ ln x, so that the constants of two ln Z cancel."""
    constant, rest = argument.as_coeff_Mul()
    base, power = rest.as_base_exp()
    is_root = constant > 0 and power.is_Rational and power.q == 2
    return sp.log(constant) + power * sp.log(base) if is_root else sp.log(argument)


def _digits(a: DigitState, b: DigitState) -> Any:
    def mean_log(state: DigitState) -> Any:
        manifold, point = state.manifold, list(state.points)
        means = [a.ball_expectation(a._probe(op)) for op in manifold.model.parts]
        weights = [*(-x for x in point), sp.S.One]

        def ball() -> arb:
            terms = (
                Enclosure()(w) * g(list(a.points)) for w, g in zip(weights, means, strict=False)
            )
            return sum(terms, -manifold.ball_moments(point, 0)[0] - manifold.certified.base_mean())

        return ball

    own, other = mean_log(a), mean_log(b)

    def exactly() -> list[sp.Expr]:
        return [_exact(a.manifold.state(list(a.points)), b.manifold.state(list(b.points)), None)]

    ball = certify(lambda: own() - other(), min(a.bits, b.bits), exactly)
    return to_mpf(ball[()])
