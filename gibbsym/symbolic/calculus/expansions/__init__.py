"""Asymptotic expansions, as t → 0⁺, of sums, integrals and roots that have no closed form.

When `series/` meets such an object, it calls `approximate` in `of_integrals.py`. That has the rules
for integrals, such as Laplace's method. It passes infinite sums to `of_sums.py`, integrals with
limits that depend on t to `moving_limits.py`, zeros of equations to `of_roots.py` and
`of_systems.py`, and sums over a polynomial's roots to `of_root_sums.py`. Each returns a few
explicit terms and a remainder, which `series/` then expands further. The rules share `bodies.py`,
and `finite_parts.py` gives the constant beside a logarithm.

Read `of_integrals.py` first.
"""
