"""Exact sums, products, integrals, limits and series, with their conditions proved.

`api.py` has the public `simplify` and `series`, and `solving.py` has `root`, `roots` and `argmin`,
whose results `solved.py` and `minima.py` write out where they can. All use a `Calculation`
(`calculation.py`), which "closes" each operation: it replaces it by a closed form. Sums and
integrals go to `rules/`, which match the terms of `term_shapes.py` and are tried in turn by
`attempts.py`. Limits and series go to `series/`, and those of unevaluated sums, integrals and roots
to `expansions/`. Every rule takes an argument `work`, a `ProofContext` (`proof_context.py`), which
proves signs and records what must not vanish. `special_cases.py` finds the parameter values at
which that fails, and `cross_check.py` tests results numerically. `convergence.py` proves
convergence, `removable.py` takes limits at 0/0, and `single_crossing.py` proves a root unique.

Read `proof_context.py` first, and then `calculation.py`.
"""
