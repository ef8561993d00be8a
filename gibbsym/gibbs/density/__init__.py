"""Density matrices and their information measures, in floats, in balls and in closed form.

Start with `density.py`, whose abstract `Density` defines the entropies, concurrence, negativity and
distances in terms of a few operations on eigenvalues. `in_floats.py`, `in_balls.py` (interval
arithmetic, for certified digits) and `in_closed_form.py` each supply those operations. Each also
evaluates quantum Fisher metrics and imaginary-time correlators, as sums over pairs of eigenstates
with a weight from `kernels.py`.

`as_operator.py` validates a density matrix that a user gives, and `exact_logarithm.py` finds its
exact eigenvalues and logarithm, as a reference state needs them.
"""
