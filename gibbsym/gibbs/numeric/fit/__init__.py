"""Solving for the Lagrange parameters λ that give prescribed means: the maximum-entropy fit.

The solution minimises the convex function ln Z + λ·target. Start with `fit.py`, which removes
redundant observables, improves the conditioning of the rest and chooses a method. `newton.py` has
Newton's method, with a trust-region fallback that also explains a failure. `anderson.py` is a
quasi-Newton method for larger quantum systems, which avoids diagonalisation. `refine.py` takes a
solution in floats to many digits, and encloses it rigorously.
"""
