"""Reading the states that a user passes to a measure, and evaluating it in a common arithmetic.

A state is a Gibbs state or a density matrix. `read_state` validates it, and `measure` applies a
formula exactly, to many digits or in floats, as the least precise of the states allows.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import mpmath
import numpy as np
import sympy as sp
from flint import acb, arb

from gibbsym.aliases import Array, Foreign, Intervals
from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.gibbs.density import in_balls, in_closed_form
from gibbsym.gibbs.density.as_operator import TRACE_TOLERANCE, state_operator
from gibbsym.gibbs.density.density import Density
from gibbsym.gibbs.density.in_floats import MatrixDensity
from gibbsym.gibbs.gaussian.state import GaussianState, gaussian_measure
from gibbsym.gibbs.manifold.backend import Manifold
from gibbsym.gibbs.manifold.ball_point import BallModels, BallPoint
from gibbsym.gibbs.manifold.exact_point import ExactPoint
from gibbsym.gibbs.manifold.float_point import FloatPoint, chunks
from gibbsym.gibbs.manifold.locate import state_at
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.manifold.points import MAX_BY_MEANS, StatePoint
from gibbsym.gibbs.manifold.reference import Reference
from gibbsym.gibbs.manifold.state import (
    DigitState,
    ExactState,
    FloatState,
    GibbsState,
    LimitState,
    as_sympy,
    common_shape,
)
from gibbsym.gibbs.numeric.ball_moments import certify
from gibbsym.gibbs.numeric.numeric_model import is_listable
from gibbsym.gibbs.spectrum.factors import coupled_sites, renumbering, restricted, with_parities
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.balls.enclosure import constant_sign
from gibbsym.symbolic.core.function_table import Interval
from gibbsym.symbolic.core.precision import precisions, to_mpf, working_precision
from gibbsym.symbolic.core.traversal import substitute, symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.numeric.ball_route import EXTRA_BITS
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.foreign import is_qiskit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_MATRIX, Space
from gibbsym.symbolic.operators.subsystems import Sites, subspace

HERMITIAN_TOLERANCE = 1e-9  # what arithmetic in floats may leave of ρ − ρ†
FLOAT_BITS = 53
ROOT_MARGIN = 5  # a fidelity takes two roots in turn, and each may halve the good bits

Source: TypeAlias = StatePoint | Density  # both have `reduced`
Result: TypeAlias = Array | sp.Basic | mpmath.mpf


class Given(NamedTuple):
    """A validated input state, with the `space` that says how it divides into sites.

    `value` is a Gibbs state, an exact matrix as an operator, or an array of floats or mpmath
    numbers.
    """

    value: GibbsState | GaussianState | Operator | Array
    space: Space

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        if isinstance(self.value, np.ndarray):
            return self.value.shape[:-2]
        return self.value.shape if isinstance(self.value, GibbsState) else ()

    @property
    def is_exact(self) -> bool:
        """Is it free of rounding errors, and known in closed form?"""
        is_closed = isinstance(self.value, GaussianState) and self.value.is_exact
        return is_closed or isinstance(self.value, ExactState | Operator)

    @property
    def has_digits(self) -> bool:
        """Is it more precise than floats, without being exact?"""
        if isinstance(self.value, np.ndarray):
            return self.value.dtype == object
        return isinstance(self.value, DigitState)


def read_state(value: Foreign, dims: Sequence[int] | None, are_sites_named: bool = True) -> Given:
    """Validate a Gibbs state or density matrix in any accepted form, and determine its sites.

    `dims` lists the sites' dimensions. `are_sites_named` says that the caller refers to single
    sites, so that a bare matrix which is not one of qubits needs `dims`.
    """
    if isinstance(value, GibbsState):
        own = value.manifold.model.space
        return Given(value, _sites(own, dims, False))
    if isinstance(value, GaussianState):
        return Given(value, value.space)
    if isinstance(value, Manifold | Thermodynamics):
        raise GibbsymError(
            "expected a state: use m.at(...) or m.state(...), or the .state of thermodynamics"
        )
    if isinstance(value, mpmath.matrix):
        value = np.array(value.tolist(), object)
    if isinstance(value, list | tuple) and value and all(np.ndim(x) == 2 for x in value):
        value = np.array(value)
    if isinstance(value, np.ndarray) and value.ndim >= 2 and _holds_numbers(value):
        _require_states(value)
        own = Space.plain(value.shape[-1])
        return Given(
            value if value.dtype == object else np.asarray(value, np.result_type(value, float)),
            _sites(own, dims, are_sites_named),
        )
    is_matrix = isinstance(value, sp.MatrixBase)
    op = state_operator(list(value) if is_matrix and value.cols == 1 else value)
    if dims is None and is_qiskit(value, "DensityMatrix"):
        dims = value.dims()  # one site of four states is not two qubits
    space = _sites(op.space, dims, are_sites_named)
    is_exact = op.free_symbols or ((is_matrix or op is value) and not op.rounded)
    return Given(op if is_exact else op.numpy(), space)


def read_pair(a: object, b: object, dims: Sequence[int] | None) -> list[Given]:
    """Validate two states, and check that their Hilbert spaces have the same dimension."""
    pair = [read_state(state, dims, are_sites_named=False) for state in (a, b)]
    if any(given.space.is_unbounded for given in pair):
        if pair[0].space != pair[1].space:
            raise GibbsymError("a Gaussian state is compared with another of as many modes")
        return pair
    first, second = (given.space.dimension for given in pair)
    if first != second:
        raise GibbsymError(f"the states must have one size, and have {first} and {second} rows")
    return pair


def narrowed(state: Given, *wanted: Sites) -> tuple[Given, list[Sites]]:
    """Shrink a numerical Gibbs state to the sites that are coupled to the `wanted` ones.

    Returns the smaller state and the wanted sites in its numbering. Other states are unchanged.
    """
    value = state.value
    if not isinstance(value, FloatState | DigitState) or isinstance(value, LimitState):
        return state, list(wanted)
    model = value.manifold.model
    if not model.whole.has_words or model.space.dims != state.space.dims:
        return state, list(wanted)
    keep = sum(1 << site for site in set().union(*wanted))
    group = coupled_sites(model.parts, with_parities(model.parts, model.space, keep))
    if group.bit_count() == len(model.space.sites):
        return state, list(wanted)
    places = renumbering(group)
    space = subspace(state.space, tuple(places))
    reference = Reference(space, None if model.base is None else restricted(model.base, group))
    manifold = GibbsManifold([restricted(op, group) for op in model.observables], reference)
    smaller = Given(manifold.at(value.points, value.digits), space)
    return smaller, [tuple(places[site] for site in sites) for sites in wanted]


def _holds_numbers(array: Array) -> bool:
    if array.dtype == object:
        return array.size > 0 and all(isinstance(x, mpmath.mpf | mpmath.mpc) for x in array.flat)
    return array.dtype.kind in "iufc"


def _require_states(array: Array) -> None:
    matrices = np.asarray(array, complex if array.dtype == object else np.result_type(array, float))
    if array.shape[-1] != array.shape[-2] or not array.shape[-1] or not np.isfinite(matrices).all():
        raise GibbsymError(
            f"a density matrix is square and finite, and this has the shape {array.shape}; "
            "for a state vector v, pass np.outer(v, v.conj())"
        )
    if abs(matrices - matrices.conj().mT).max(initial=0) > HERMITIAN_TOLERANCE:
        raise GibbsymError("a state must be Hermitian, and this matrix is not")
    traces = np.ravel(matrices.trace(0, -2, -1).real)
    if len(wrong := traces[abs(traces - 1) > TRACE_TOLERANCE]):
        raise GibbsymError(f"a state must have trace 1, and this has {wrong[0]:.6g}; normalise it")
    MatrixDensity(Space.plain(array.shape[-1]), matrices).require_positive()


def _sites(space: Space, dims: Sequence[int] | None, is_needed: bool) -> Space:
    """Return the division into sites: by `dims` if given, and for a bare matrix into qubits."""
    size = space.dimension
    if dims is not None:
        listed = list(dims) if isinstance(dims, list | tuple | np.ndarray) else []
        are_whole = all(isinstance(n, int | np.integer | sp.Integer) and n > 0 for n in listed)
        if not (listed and are_whole and math.prod(listed) == size):
            raise GibbsymError(f"dims must list whole numbers whose product is {size}, got {dims}")
        return space.join(Space.plain(*map(int, listed)))
    if not space.is_plain or len(space.sites) > 1:
        return space
    if size > 1 and size.bit_count() == 1:
        return Space.plain(*[2] * (size.bit_length() - 1))
    if is_needed:
        raise GibbsymError(
            f"a matrix of {size} rows is no state of qubits; give the sizes of its sites as dims="
        )
    return space


def measure(
    formula: Callable[..., Array], states: Sequence[Given], domain: Intervals | None
) -> Result:
    """Evaluate `formula` on the states, exactly, to many digits or in floats.

    The least precise state decides which. The formula receives each state as a `StatePoint` or a
    `Density` in that arithmetic.
    """
    if gaussian := [value for value, _ in states if isinstance(value, GaussianState)]:
        return gaussian_measure(formula, gaussian, Domain(domain))
    if all(state.is_exact for state in states):
        return as_sympy(_exactly(formula, states, Domain(domain)))
    shape = common_shape(*(state.shape for state in states))
    if not all(state.is_exact or state.has_digits for state in states):
        return _in_floats(formula, list(map(_as_floats, states)), shape)
    found = [_to_digits(formula, [_member(s, shape, i) for s in states]) for i in np.ndindex(shape)]
    values = np.frompyfunc(to_mpf, 1, 1)(np.stack(found))
    return values.reshape(shape + values.shape[1:])[()]


def _on_sites(point: StatePoint, state: Given) -> Source:
    """Return the point, or its density matrix on the sites of `state` if those differ."""
    own = point.backend.model.space
    if own.dims == state.space.dims:
        return point
    whole = point.reduced(tuple(range(len(own.sites))))
    whole.space = state.space
    return whole


# Exactly


def _exactly(formula: Callable[..., Array], states: Sequence[Given], domain: Domain) -> Array:
    intervals: dict[sp.Symbol, Interval] = {}
    for value, _ in states:
        intervals |= value.domain.intervals if isinstance(value, GibbsState) else {}
    domain = Domain(intervals | domain.intervals)
    return formula(*(_exact_source(state, domain) for state in states))


def _exact_source(state: Given, domain: Domain) -> Source:
    value = state.value
    if isinstance(value, GibbsState):
        means = value._means if isinstance(value, ExactState) else None
        point = ExactPoint(value.manifold._backend, list(value.points), domain, means)
        return _on_sites(point, state)
    tidy = Tidier(domain, steps=in_closed_form.STEPS)
    matrix = np.frompyfunc(tidy, 1, 1)(np.array(observable(value).matrix().tolist(), object))
    symbols = symbols_of(*matrix.flat)
    box, moved = domain.straighten()
    trace = substitute(matrix.trace(), moved)
    if symbols and constant_sign(trace - 1, next(box.generic_points(symbols_of(trace), 1))):
        raise GibbsymError(
            f"a state must have trace 1, and this has {matrix.trace()}; normalise it"
        )
    pairs = itertools.combinations(range(len(matrix)), 2)
    minors = (
        matrix[i, i] * matrix[j, j] - matrix[i, j] * matrix[j, i]
        for i, j in pairs
        if matrix[i, j] != 0
    )
    if any(sign_on(tidy(minor), domain) == -1 for minor in {*matrix.diagonal(), *minors}):
        raise GibbsymError("this matrix has a negative eigenvalue, so it is no state")
    total = sp.S.One if symbols else tidy(matrix.trace())
    return in_closed_form.ExactDensity(state.space, lambda: matrix, total, tidy)


# To many digits


def _require_constant(state: Given) -> None:
    value = state.value
    has_symbols = isinstance(value, Operator) and value.free_symbols
    if has_symbols or (isinstance(value, ExactState) and symbols_of(*value.points)):
        raise GibbsymError(
            "a state with symbols is compared with an exact one; "
            "use m.state(...) or a SymPy matrix for the other"
        )


def _member(state: Given, shape: tuple[int, ...], index: tuple[int, ...]) -> Given:
    """Return the single state at `index`, after broadcasting a batch to `shape`."""
    value = state.value
    _require_constant(state)
    if isinstance(value, np.ndarray):
        value = np.broadcast_to(value, shape + value.shape[-2:])[index]
    elif isinstance(value, GibbsState) and (value.shape or isinstance(value, ExactState)):
        points = np.broadcast_to(value.points, shape + value.points.shape[-1:])[index]
        value = DigitState(value.manifold, points, value.digits) if value.digits else value
    return Given(value, state.space)


def _to_digits(formula: Callable[..., Array], states: Sequence[Given]) -> Array:
    arrays = [value for value, _ in states if isinstance(value, np.ndarray)]
    known = [value._bits for value, _ in states if isinstance(value, DigitState)]
    bits = min([*known, *map(_bits_of, arrays)])
    models = [
        BallModels(value.manifold._backend) if isinstance(value, GibbsState) else None
        for value, _ in states
    ]

    def source(state: Given, model: BallModels | None) -> Source:
        value = state.value
        if isinstance(value, GibbsState):
            assert model is not None
            return _on_sites(BallPoint(model, list(value.points)), state)
        if isinstance(value, Operator):
            matrix = in_balls.enclosed(value)
            return in_balls.BallDensity(state.space, matrix / matrix.trace(), exact=value)
        matrix = np.frompyfunc(acb, 1, 1)(value)
        matrix = matrix + in_balls.adjoint(matrix)
        return in_balls.BallDensity(state.space, matrix / matrix.trace(), arb(2) ** -bits)

    def compute() -> Array:
        return in_balls.real_if_possible(formula(*map(source, states, models)))

    if not arrays:
        return certify(compute, bits, lambda: list(np.ravel(_exactly(formula, states, Domain()))))
    # Their errors are unknown, so it is enough that the arithmetic adds none that is larger.
    for precision in precisions(ROOT_MARGIN * bits, bits + EXTRA_BITS):
        with working_precision(precision):
            balls = np.array(compute(), object)
            if all(ball.rad() < arb(2) ** -bits for ball in balls.flat):
                return balls
    raise PrecisionError(
        f"the result did not settle with {precision} bits; give the states in floats"
    )


def _bits_of(array: Array) -> int:
    """Estimate the precision in bits of an array of mpmath numbers, from its longest mantissa."""
    lengths = (part.bc for entry in array.flat for part in (entry.real, entry.imag))
    return max(FLOAT_BITS, mpmath.mp.prec, *lengths)


# In floats


def _as_floats(state: Given) -> Given:
    _require_constant(state)
    value = state.value
    if isinstance(value, Operator):
        value = value.numpy()
    elif isinstance(value, ExactState | DigitState):
        value = state_at(value.manifold, value.points)
    elif isinstance(value, np.ndarray) and value.dtype == object:
        value = value.astype(complex)
    return Given(value, state.space)


def _float_source(state: Given, shape: tuple[int, ...], rows: slice) -> Source:
    """Return some rows of a flattened batch of states, in floats. A single state stays single."""
    value = state.value
    assert not isinstance(value, Operator | GaussianState)
    if isinstance(value, FloatState) and not state.shape:
        return _on_sites(value._point, state)
    array = value.points if isinstance(value, GibbsState) else value
    if state.shape:
        own = array.shape[len(state.shape) :]
        array = np.broadcast_to(array, shape + own).reshape(math.prod(shape), *own)[rows]
    if isinstance(value, GibbsState):
        return _on_sites(FloatPoint(value.manifold._backend, array), state)
    return MatrixDensity(state.space, array)


def _entries_held(state: Given) -> int:
    """Estimate how many numbers one state takes in memory, to size the chunks of a batch."""
    size = state.space.dimension
    if size <= MAX_MATRIX or not isinstance(state.value, GibbsState):
        return size**2
    return size if is_listable(state.value.manifold.model.whole) else MAX_BY_MEANS**2


def _in_floats(
    formula: Callable[..., Array], states: Sequence[Given], shape: tuple[int, ...]
) -> Array:
    pieces = chunks(math.prod(shape), max(map(_entries_held, states)))
    found = [formula(*(_float_source(state, shape, rows) for state in states)) for rows in pieces]
    if not shape:
        return np.asarray(found[0])[()]
    return np.concatenate(found).reshape(shape + found[0].shape[1:])
