"""Numerical ln Z, means g and correlation matrix C, computed from the operators.

Start with `family.py`: a `Family` evaluates all three in floats, for a batch of λ.
`numeric_model.py` chooses one for each independent factor of a model: `classical.py` for diagonal
operators, `quantum.py` (with `spectral_batch.py`) for diagonalisation, `square_root_levels.py` for
known exact energies, or one from `large`, which uses symmetry or free particles. `mixture.py` sums
over symmetry sectors, `sector.py` keeps just one, and `too_cold.py` detects the λ at which rounding
spoils the Boltzmann weights. `one_rule.py` is the family of one continuous variable.

`ball_moments.py` and `ball_blocks.py` compute the same in ball (interval) arithmetic, for certified
digits. `fit` solves for λ given the means, and `compiled` generates fast code for short spectra.
`runner.py` and `caches.py` are helpers for parallel work and for pickling.
"""
