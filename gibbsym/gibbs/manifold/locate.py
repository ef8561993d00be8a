"""Making the Gibbs state with given λ or given means: exact, in floats or to many digits."""

import numpy as np

from gibbsym.aliases import Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.backend import Manifold
from gibbsym.gibbs.manifold.per_observable import Values, exact_row, numbers
from gibbsym.gibbs.manifold.state import DigitState, ExactState, FloatState, GibbsState, LimitState
from gibbsym.symbolic.core.precision import digit_bits
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.roots.implicit import is_real_number

GUARD_BITS = 32  # λ is fitted this much further, since other quantities are computed from it


def exact_state(
    manifold: Manifold,
    lagrange: "Values | None" = None,
    expectations: "Values | None" = None,
    domain: Intervals | None = None,
) -> ExactState:
    """Return the exact state with these λ or these means. With neither, λ stays symbolic."""
    backend, means = manifold._backend, None
    if lagrange is not None and expectations is not None:
        raise GibbsymError("give either `lagrange` or `expectations`, not both")
    if expectations is None:
        values = list(backend.lagrange) if lagrange is None else exact_row(backend, lagrange)
    else:
        means = exact_row(backend, expectations)
        if symbols_of(*means):
            values = list(backend.inverse(means, Domain(domain)))
        elif all(map(is_real_number, means)):
            values = backend.fit_exactly(means)
        else:
            raise GibbsymError("the means must be finite numbers")
    if expectations is None and any(value.is_infinite for value in values):
        raise GibbsymError("an exact state needs a finite λ; `at` takes an infinite one")
    # The range of a symbol λ still applies only if that symbol is itself one of the values.
    inherited = {
        symbol: interval
        for symbol, interval in backend.domain.intervals.items()
        if symbol not in backend.lagrange or symbol in values
    }
    return ExactState(manifold, values, Domain(inherited | Domain(domain).intervals), means)


def state_at(manifold: Manifold, values: Values, digits: int | None = None) -> GibbsState:
    """Return the state or batch with these λ: in floats, to `digits`, or exact if symbolic."""
    points = numbers(manifold._backend, values, digits)
    if points is None:
        return exact_state(manifold, values)
    manifold._backend.require_allowed(points)
    if digits is not None:
        return DigitState(manifold, points, digits)
    if np.isfinite(points).all():
        return FloatState(manifold, points.copy())
    if np.isnan(points).any():
        raise GibbsymError("a Lagrange parameter is NaN")
    return LimitState(manifold, points.copy())


def fitted_state(manifold: Manifold, means: Values, digits: int | None = None) -> GibbsState:
    """Solve for the λ that give these expectation values, and return that state or batch."""
    backend = manifold._backend
    targets = numbers(backend, means, digits)
    if targets is None:
        return exact_state(manifold, expectations=means)
    if digits is not None:
        bits = digit_bits(digits) + GUARD_BITS
        points = np.empty(targets.shape, object)
        for index in np.ndindex(targets.shape[:-1]):
            points[index] = backend.fit_digits(list(targets[index]), bits)
        return DigitState(manifold, points, digits)
    if not np.isfinite(targets).all():
        raise GibbsymError("the means must be finite numbers")
    if not targets.size:
        return FloatState(manifold, targets)
    columns = np.ascontiguousarray(targets.reshape(-1, targets.shape[-1]).T)
    return FloatState(manifold, backend.fit_floats(columns).T.reshape(targets.shape))
