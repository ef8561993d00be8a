"""Rigorous numerical evaluation, in Arb's ball arithmetic and in interval arithmetic.

A ball is a midpoint with a radius that is certain to cover the true value. `enclosure.py` evaluates
an expression at a point, taking the rule for each node from `arithmetic.py`. It passes integrals
and infinite sums to `quadrature.py`, with the body wrapped by `integrand.py` and compiled by
`integrand_code.py`. Singular or infinite ends, and the tails of sums, go to
`endpoint_integrals.py`. That splits off oscillations with `oscillating_tails.py`, and integrates
the Taylor models of `endpoint_models.py` term by term. `intervals.py` bounds an expression on many
boxes at once, in NumPy, for the counting of roots.

Read `enclosure.py` first.
"""
