"""Floating-point evaluation of any expression, with an error estimate for each result.

`bounded_code.py` compiles expressions to Python code in which every step also computes a bound on
its rounding error. That code runs in a namespace from `scopes.py`, on single floats or on arrays.
It calls `float_integrals.py`, `float_sums.py` and `float_roots.py` for integrals, sums and roots,
and `float_zeros.py` for several zeros and for minima.
Those compile their own bodies through the interface in `code_protocol.py`. `breakpoints.py` finds
the kinks and peaks of an integrand or a summand, and `blind_spots.py` bounds its error where floats
overflow. The caller redoes in ball arithmetic any point whose error is too large.

Read `bounded_code.py` first.
"""
