"""Fitting a level of description to data: the posterior's peak, the best fit and its goodness.

Read `problem.py` first. Its `Problem` pairs one level with the likelihood, and gives the level's
states orthonormal coordinates z, which are linear in λ. `optimiser.py` maximises ln L − αS(ρ‖σ)
over z, and finds the maximum-likelihood fit as the limit α → 0. `goodness.py` turns that fit into
χ² and a p-value, with `sparse_counts.py` where the counts are too few for the χ² distribution.

`positive.py` stands apart: it turns a linear-inversion estimate of ρ into a positive matrix.
"""
