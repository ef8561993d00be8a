"""Asymptotic expansions, as t → 0⁺, of sums, integrals and roots that have no closed form.

When `series/` meets such an object, it calls `approximate` in `of_integrals.py`. That has the rules
for sums and integrals, such as Laplace's method and the Euler-Maclaurin formula. It passes
integrals with limits that depend on t to `moving_limits.py`, zeros of equations to `of_roots.py`,
and sums over a polynomial's roots to `of_root_sums.py`. Each returns a few explicit terms and a
remainder, which `series/` then expands further.

Read `of_integrals.py` first.
"""
