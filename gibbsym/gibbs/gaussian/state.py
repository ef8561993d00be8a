"""`GaussianState`, and the evaluation of a measure on such states: exactly, or in numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import mpmath
import numpy as np
import sympy as sp

from gibbsym.aliases import Array, Foreign
from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.gibbs.gaussian.covariance import Covariance
from gibbsym.gibbs.gaussian.in_closed_form import ClosedForms
from gibbsym.gibbs.gaussian.in_numbers import Floats, ManyDigits
from gibbsym.gibbs.gaussian.quadratures import InQuadratures
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.numeric.lambdify import lambdify
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.subsystems import Sites, subspace

TOLERANCE = 1e-9  # of a result in floats
#: A result is worked out with both amounts of noise in V, and the difference estimates its error.
ROUNDINGS = (2, 8)
#: Where floats do not settle a result, these digits are tried in turn, beyond any that were asked.
EXTRA_DIGITS = (40, 120, 400, 1500, 5000)
MAX_REFINED_MODES = 12

Formula = Callable[..., Array]


@dataclass(frozen=True, eq=False, repr=False)
class GaussianState:
    """The thermal state of a quadratic Hamiltonian of bosons, or of some of its modes.

    Take it from `t.state` for closed forms, or from `t.at(...).state` for numbers, and pass it to
    the functions of `gs.information`.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> (a,), T = gs.bosons(1), sp.Symbol("T", positive=True)
    >>> gs.information.purity(gs.thermodynamics(a.n, 1 / T).state)
    1/coth(1/(2*T))
    """

    _hamiltonian: InQuadratures
    _beta: sp.Expr
    _whole: Space
    _sites: Sites
    domain: Domain
    _point: Mapping[sp.Symbol, Foreign] | None = None
    digits: int | None = field(default=None)

    @property
    def space(self) -> Space:
        """Its modes."""
        return subspace(self._whole, self._sites)

    @cached_property
    def symbols(self) -> list[sp.Symbol]:
        """The symbols of the Hamiltonian and of β."""
        return symbols_of(self._beta, *self._hamiltonian.entries.values())

    @property
    def is_exact(self) -> bool:
        """Does it give closed forms?"""
        return self._point is None

    @cached_property
    def covariance(self) -> Foreign:
        """V = ⟨δrᵢδrⱼ + δrⱼδrᵢ⟩, for r = (x₀, p₀, x₁, …) and x = (a + a†)/√2. The vacuum has 1."""
        return gaussian_measure(lambda own: own.moments.matrix, [self])

    @cached_property
    def means(self) -> Foreign:
        """The means ⟨r⟩ of the quadratures."""
        return gaussian_measure(lambda own: own.moments.means[..., 0], [self])

    def _of(self, keep: Sites) -> "GaussianState":
        return replace(self, _sites=tuple(self._sites[site] for site in keep))

    def _exponents(
        self, parameters: Sequence[sp.Symbol], values: Sequence[Foreign], digits: int | None
    ) -> list[Array]:
        """Return β(A, b)/2 and its derivative by each parameter, as numbers."""
        size, entries = self._hamiltonian
        distinct = {c: n for n, c in enumerate(dict.fromkeys(entries.values()))}
        rows = [[self._beta * c / 2 for c in distinct]]
        rows += [[derivative(c, x) for c in rows[0]] for x in parameters]
        found = []
        for row in rows:
            numbers = np.stack(
                np.broadcast_arrays(*lambdify(self.symbols, row, digits)(*values)), -1
            )
            if not digits and not np.isfinite(numbers).all():
                raise GibbsymError("a Gaussian state needs finite couplings, and a finite β")
            found.append(np.zeros((*numbers.shape[:-1], size, size + 1), numbers.dtype))
            found[-1][..., *zip(*entries, strict=True)] = numbers[
                ..., [distinct[c] for c in entries.values()]
            ]
        return found

    def __repr__(self) -> str:
        return f"GaussianState(modes={list(self._sites)})"


def gaussian_measure(
    formula: Formula,
    states: Sequence[GaussianState],
    domain: Domain | None = None,
    parameters: Sequence[sp.Symbol] = (),
) -> Foreign:
    """Apply a formula to the `Covariance` of each state, with its derivatives by the parameters."""
    if all(state.is_exact for state in states):
        ranges = {x: ends for own in (*states, domain) if own for x, ends in _ranges(own).items()}
        return _exactly(formula, states, ClosedForms(Domain(ranges)), parameters)
    if any(state.is_exact and state.symbols for state in states):
        raise GibbsymError("a state with symbols is compared with an exact one; use t.state twice")
    return _InNumbers(formula, states, parameters).result()


def _ranges(own: GaussianState | Domain) -> Mapping[sp.Symbol, tuple[sp.Expr, sp.Expr]]:
    return (own.domain if isinstance(own, GaussianState) else own).intervals


def _exactly(
    formula: Formula,
    states: Sequence[GaussianState],
    numbers: ClosedForms,
    parameters: Sequence[sp.Symbol],
) -> sp.Basic:
    wholes = [numbers.thermal(state._hamiltonian, state._beta, parameters) for state in states]
    sources = (whole.reduced(state._sites) for whole, state in zip(wholes, states, strict=True))
    found = numbers.restored(formula(*sources))
    return sp.ImmutableMatrix(found) if isinstance(found, np.ndarray) else found


class _InNumbers:
    """Evaluates a formula in floats, and again with more digits wherever rounding shows in it."""

    def __init__(
        self, formula: Formula, states: Sequence[GaussianState], parameters: Sequence[sp.Symbol]
    ) -> None:
        self._formula, self._states, self._parameters = formula, states, parameters
        self._values = [[(state._point or {})[x] for x in state.symbols] for state in states]
        shapes = [np.shape(value) for state in states for value in (state._point or {}).values()]
        try:
            self._shape = np.broadcast_shapes(*shapes)
        except ValueError:
            raise GibbsymError("the batches of the two states do not broadcast") from None

    def result(self) -> Foreign:
        """Return mpmath numbers if every state has digits, and otherwise floats."""
        if digits := min(state.digits or 0 for state in self._states if not state.is_exact):
            return self._refined((), digits, mpmath.mpf(10) ** -digits)
        batch = [[np.broadcast_to(x, self._shape) for x in own] for own in self._values]
        with np.errstate(all="ignore"):
            value, error = map(np.array, self._estimated(Floats(), batch, None))
        own = tuple(range(len(self._shape), value.ndim))
        is_small = all(len(state._whole.sites) <= MAX_REFINED_MODES for state in self._states)
        allowed = TOLERANCE * np.maximum(abs(value).max(own), 0 if is_small else 1)
        for index in map(tuple, np.argwhere(~(error.max(own) <= allowed))):
            if not is_small:
                raise PrecisionError(
                    f"floats do not settle this for over {MAX_REFINED_MODES} modes that are so "
                    "nearly pure; raise the temperature, or take fewer modes"
                )
            value[index] = self._refined(index, 0, TOLERANCE)
        return value[()]

    def _estimated(
        self, numbers: Floats | ManyDigits, values: Sequence[Sequence[Foreign]], digits: int | None
    ) -> tuple[Array, Array]:
        """Return the value and its error."""
        wholes = [
            numbers.thermal(state._exponents(self._parameters, own, digits))
            for state, own in zip(self._states, values, strict=True)
        ]

        def value(roundings: int) -> Array:
            sources = []
            for state, whole in zip(self._states, wholes, strict=True):
                moments, *slopes = (numbers.blurred(x, roundings) for x in whole)
                sources.append(Covariance(moments, slopes, numbers).reduced(state._sites))
            return self._formula(*sources)

        fine, rough = map(value, ROUNDINGS)
        return fine, abs(fine - rough)

    def _refined(self, index: tuple[int, ...], digits: int, tolerance: float) -> Foreign:
        point = [[np.broadcast_to(x, self._shape)[index] for x in own] for own in self._values]
        for extra in EXTRA_DIGITS:
            with mpmath.workdps(digits + extra):
                value, error = self._estimated(ManyDigits(), point, digits + extra)
                floor = 0 if digits else np.finfo(float).tiny
                if np.max(error) <= tolerance * np.max(abs(value)) + floor:
                    return value if digits else np.array(value, float)
        raise PrecisionError(
            f"the result did not settle with {extra} digits; use the closed form, from t.state"
        )
