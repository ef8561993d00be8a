"""The relative entropy B1 between states or density matrices."""

from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp
from flint import arb

from gibbsym.aliases import Array, Foreign, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.eigenspaces import exact_logarithm, populations
from gibbsym.gibbs.density.in_floats import NEGATIVE_TOLERANCE
from gibbsym.gibbs.manifold.backend import Manifold
from gibbsym.gibbs.manifold.locate import exact_state, state_at
from gibbsym.gibbs.manifold.points import BallPoint
from gibbsym.gibbs.manifold.reference import EIGENVALUE_NOISE
from gibbsym.gibbs.manifold.state import (
    DigitState,
    ExactState,
    FloatState,
    GibbsState,
    LimitState,
    common_shape,
)
from gibbsym.gibbs.numeric.ball_moments import certify
from gibbsym.gibbs.numeric.spectral_batch import QuantumBatch
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.precision import to_mpf
from gibbsym.symbolic.core.traversal import shortest
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.foreign import is_qutip
from gibbsym.symbolic.operators.noncommuting import abstract
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_STATES, Space

WHOLE_STATE = 1024  # larger states of one manifold are compared through their expectation values
TRACE_TOLERANCE = 1e-6  # lets through probabilities that were printed to six digits
LEAK_TOLERANCE = 1e-14  # weight that rounding in the eigenvectors can put outside a support
CANCELLATION = 1e-6  # a difference of two ln Z below this share of them has under nine digits
LINE_NODES = (6, 12)  # of two rules of Gauss and Legendre, which must agree
SERIES_RADIUS = 1e-3  # within it, four terms of eˣ − 1 − x are more accurate than the difference


class Eigensystem(NamedTuple):
    """A state in floats. It has no eigenvectors if it is diagonal."""

    log_p: Array
    vectors: Array | None


def density(value: Foreign) -> Operator:
    """Return a density matrix, a ket of QuTiP or a list of probabilities as an operator."""
    if is_qutip(value) and value.isket:
        value = value.proj()
    state = observable(value, "the state")
    if state.free_symbols:
        return state
    with np.errstate(over="ignore"):
        trace = state.diagonal().sum()
    if abs(trace - 1) > TRACE_TOLERANCE:
        raise GibbsymError(
            f"a state must have trace 1, and this has {trace:.6g}; normalise it, "
            "or for a state vector pass its projector"
        )
    return state


def eigensystem(state: Operator) -> Eigensystem:
    """Diagonalise a state. Its ln p is −∞ where p is zero to within rounding."""
    if state.is_diagonal:
        p, vectors, noise = state.diagonal(), None, 0.0
    else:
        p, vectors = np.linalg.eigh(state.numpy())
        noise = EIGENVALUE_NOISE * len(p)
    if p.min() < -NEGATIVE_TOLERANCE:
        raise GibbsymError(f"a state cannot have the negative eigenvalue {p.min():.3g}")
    p = np.where(p > noise, p, 0)
    with np.errstate(divide="ignore"):
        return Eigensystem(np.log(p / p.sum()), vectors)


def exact_trace_of_product(a: Operator, b: Operator) -> sp.Expr:
    """Return tr AB, unexpanded."""
    entries = b.entries()
    return sp.Add(*(value * entries.get((j, i), 0) for (i, j), value in a.entries().items()))


def relative_entropy(
    a: object, b: object, domain: Intervals | None = None
) -> sp.Expr | mpmath.mpf | Array:
    """Return the relative entropy S(a‖b) = tr a (ln a − ln b) (B1).

    Parameters
    ----------
    a, b : state
        Gibbs states, density matrices or lists of probabilities. Batches in floats broadcast.
    domain : dict, optional
        An open interval for each symbol, which helps to tidy an exact result.

    Returns
    -------
    float, array, mpmath.mpf or sympy.Expr
        It is exact if both are exact states or SymPy matrices, and has many digits if both
        states do. It is +∞ where a has weight outside the support of b.

    Examples
    --------
    >>> import gibbsym as gs
    >>> print(gs.relative_entropy([1, 0], [0.5, 0.5]).round(6))
    0.693147
    >>> spin = gs.GibbsManifold(["Z"])
    >>> gs.relative_entropy(spin.state([0]), spin.state())
    log(2*cosh(lambda_1)) - log(2)
    """
    if isinstance(a, abstract.State) and isinstance(b, abstract.State):
        return a.expect(a.log - b.log)
    a, b = (x.density_matrix if isinstance(x, LimitState) else x for x in (a, b))
    if all(isinstance(x, ExactState | sp.MatrixBase) for x in (a, b)):
        return _exactly(_exact_side(a), _exact_side(b), domain)
    if isinstance(a, DigitState) and isinstance(b, DigitState) and not (a.shape or b.shape):
        return _to_digits(a, b)
    if isinstance(a, DigitState) or isinstance(b, DigitState):
        raise GibbsymError(
            "for many digits, give two single states that were both made with `digits`"
        )
    return _in_floats(_float_side(a), _float_side(b))


def _space(state: GibbsState | Operator) -> Space:
    return state.space if isinstance(state, Operator) else state.manifold.model.space


# In floats


def _float_side(value: object) -> FloatState | Operator:
    if isinstance(value, ExactState):
        value = state_at(value.manifold, value.points)
        if isinstance(value, ExactState):
            raise GibbsymError(
                "a state with symbols is compared with an exact one; "
                "use m.state(...) or a SymPy matrix for the other"
            )
    if isinstance(value, LimitState):
        return density(value.density_matrix)
    return value if isinstance(value, FloatState) else density(value)


def _in_floats(a: FloatState | Operator, b: FloatState | Operator) -> Array:
    size = _space(a).join(_space(b)).dimension
    if isinstance(a, FloatState) and isinstance(b, FloatState):
        batch = common_shape(a.shape, b.shape)
        if size > WHOLE_STATE and a.manifold is b.manifold:  # C8
            linear = ((b.lagrange - a.lagrange) * a.expectations).sum(-1)
            found = np.array(linear + b.log_partition - a.log_partition)
            is_faint = found < CANCELLATION * (abs(linear) + abs(a.log_partition))
            ends = (np.broadcast_to(x.lagrange, (*batch, a.lagrange.shape[-1])) for x in (a, b))
            near = _along_the_line(a.manifold, *(end[is_faint] for end in ends))
            if near is not None:
                found[is_faint] = near
                return found[()]
        elif size > MAX_STATES and not batch:
            linear = a.expect(a._exponent() - b._exponent())
            own, other = (x.log_partition + x.manifold.model.base_mean for x in (a, b))
            if linear + other - own > CANCELLATION * (abs(linear) + abs(own)):
                return linear + other - own
    return _between(_diagonalised(a), _diagonalised(b), has_full_rank=isinstance(a, FloatState))


def _along_the_line(manifold: Manifold, start: Array, end: Array) -> Array | None:
    """Return S = ∫₀¹ (1 − t) δλ·C·δλ dt, which does not cancel; None if the line is too long."""
    step, results = end - start, []
    for count in LINE_NODES:
        nodes, weights = np.polynomial.legendre.leggauss(count)
        t = (nodes + 1) / 2
        metric = state_at(manifold, start + t[:, None, None] * step).correlation
        results.append(np.einsum("t,na,tnab,nb->n", weights * (1 - t) / 2, step, metric, step))
    rough, fine = results
    return fine if np.allclose(rough, fine, rtol=1e-9, atol=0) else None


def _diagonalised(state: FloatState | Operator) -> Eigensystem:
    if isinstance(state, Operator):
        return eigensystem(state)
    model, size = state.manifold.model, _space(state).dimension
    thermal = model.states(state.points.reshape(int(np.prod(state.shape)), model.size))
    log_p = thermal.log_p.reshape(*state.shape, size)
    if isinstance(thermal, QuantumBatch):
        return Eigensystem(log_p, thermal.vectors.reshape(*state.shape, size, size))
    return Eigensystem(log_p, None)


def _between(a: Eigensystem, b: Eigensystem, has_full_rank: bool) -> Array:
    """Σ |⟨i|j⟩|² (p ln(p/q) − p + q): no term is negative, so nothing cancels.

    If a has full rank, even a weight of its that underflows makes the result infinite.
    """
    log_p, log_q = a.log_p, b.log_p
    axes: tuple[int, ...]
    if a.vectors is None and b.vectors is None:
        overlap, axes, tolerance = np.ones(1), (-1,), 0.0
    else:
        left, right = (np.eye(log_p.shape[-1]) if x.vectors is None else x.vectors for x in (a, b))
        overlap, axes, tolerance = abs(left.conj().mT @ right) ** 2, (-1, -2), LEAK_TOLERANCE
        log_p, log_q = log_p[..., :, None], log_q[..., None, :]
    weights = 1 if has_full_rank else np.exp(log_p)
    outside_support = (overlap * np.isinf(log_q) * weights).sum(axes)
    total = (overlap * _terms(log_p, log_q)).sum(axes)
    return np.where(outside_support > tolerance, np.inf, total)[()]


def _terms(log_p: Array, log_q: Array) -> Array:
    """p (eˣ − 1 − x) with x = ln(q/p), in the form that suits each x; and 0 where q is 0."""
    p, q = np.exp(log_p), np.exp(log_q)
    with np.errstate(all="ignore"):
        x = log_q - log_p
        series = p * x * x * (1 / 2 + x / 6 + x * x / 24 + x**3 / 120)
        direct = np.where(x < 1, p * (np.expm1(x) - x), q - p - p * x)
        terms = np.where(abs(x) < SERIES_RADIUS, series, direct)
    return np.where(np.isinf(log_p), q, np.where(np.isinf(log_q), 0, terms))


# Exactly


def _exact_side(value: ExactState | sp.MatrixBase) -> ExactState | Operator:
    if isinstance(value, ExactState):
        return value
    state = density(list(value) if value.cols == 1 else value)
    if not state.free_symbols:
        eigensystem(state)  # refuses a matrix that is not positive
    return state


def _exactly(
    a: ExactState | Operator, b: ExactState | Operator, given: Intervals | None
) -> sp.Expr:
    _space(a).join(_space(b))
    intervals = dict(Domain(given).intervals)
    for state in (a, b):
        if isinstance(state, ExactState):
            intervals |= state.domain.intervals
    if isinstance(a, Operator):
        own = sp.Add(*(count * p * sp.log(p) for p, count in populations(a) if p != 0))
    else:
        own = _mean_logarithm(a, a)
    entropy = tidy(own - _mean_logarithm(a, b), Domain(intervals))
    return shortest(entropy, entropy.replace(sp.log, _split_log))


def _mean(state: ExactState | Operator, op: Operator) -> sp.Expr:
    if isinstance(state, ExactState):
        return state.expect(op)
    return real_and_imaginary(exact_trace_of_product(state, op))[0]


def _mean_logarithm(a: ExactState | Operator, b: ExactState | Operator) -> sp.Expr:
    """tr a ln b. For a Gibbs state, ln b = X − ⟨X⟩ − λ·G − ln Z."""
    if isinstance(b, Operator):
        if any(p == 0 for p, _ in populations(b)):
            raise GibbsymError(
                "an exact relative entropy needs a second state of full rank; use floats"
            )
        return _mean(a, exact_logarithm(b))
    model = b.manifold.model
    pairs = zip(model.weights(list(b.points)), model.parts, strict=True)
    linear = sp.Add(*(-weight * _mean(a, op) for weight, op in pairs))
    return linear - b.log_partition - b.manifold.reference.mean


def _split_log(argument: sp.Expr) -> sp.Expr:
    """ln(c √x) as ln c + ½ ln x, so that the constants of two ln Z cancel."""
    constant, rest = argument.as_coeff_Mul()
    base, power = rest.as_base_exp()
    is_root = constant > 0 and power.is_Rational and power.q == 2
    return sp.log(constant) + power * sp.log(base) if is_root else sp.log(argument)


# To many digits


def _to_digits(a: DigitState, b: DigitState) -> mpmath.mpf:
    probes = {x: [a._on_system(op) for op in x.manifold.model.parts] for x in (a, b)}

    def mean_logarithm(state: DigitState) -> arb:
        """tr a ln(state), as in `_mean_logarithm`."""
        here = BallPoint(a._models, list(a.points))
        there = BallPoint(state._models, list(state.points))
        pairs = zip(state.manifold.model.weights(list(state.points)), probes[state], strict=True)
        linear = sum((-Enclosure()(weight) * here.expect(op) for weight, op in pairs), arb(0))
        return linear - there.moment(0) - state._models.whole.base_mean()

    def exactly() -> list[sp.Expr]:
        first, second = (exact_state(x.manifold, x.points) for x in (a, b))
        return [_exactly(first, second, None)]

    ball = certify(lambda: mean_logarithm(a) - mean_logarithm(b), min(a._bits, b._bits), exactly)
    return to_mpf(ball[()])
