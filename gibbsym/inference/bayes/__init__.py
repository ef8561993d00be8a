"""The Bayesian posterior on a level of description, and the level's evidence.

Both are integrals of L(ρ) exp(−αS(ρ‖σ)), which start from the peaks that `fitting/` has found. Read
`marginal_likelihood.py` first, since it chooses the method. It tries importance sampling
(`importance.py`) and then annealed sequential Monte Carlo (`annealing.py`). On the complete level,
which holds every observable, annealing runs in the coordinates of `softplus.py`. If no sampler is
within reach, Laplace's approximation (`laplace.py`) is used.

`posterior.py` turns the draws, or Laplace's Gaussian, into means, error bars and intervals.
"""
