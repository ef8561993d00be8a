"""Gibbs manifolds, their states and their information geometry.

Start with `manifold.py`. A `GibbsManifold` delegates to a `Backend` (`backend.py`), which works
from observables (`from_operators.py`) and a reference state (`reference.py`), or from a given ln Z
(`from_log_partition.py`), or from continuous variables (`from_variables.py`).

Given λ or the means, `per_observable.py` reads the values and
`locate.py` makes a `GibbsState` (`state.py`). The state computes each quantity through a
`StatePoint` (`points.py`): in floats (`float_point.py`, or `limit_point.py` for an infinite λ), in
balls (`ball_point.py`) or in closed form (`exact_point.py`, guarded by `powers.py`).

`chart.py` has the geometry of any metric, with `curvature.py` and `geodesics.py`, and
`state_chart.py` that of Gibbs states. `projection.py` projects a state on a manifold.
`level.py` has Rau's levels of description, which are spans of observables, and `correlation.py` the
Kubo-Mori inner product that defines their complements.
"""
