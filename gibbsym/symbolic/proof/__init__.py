"""`verify`, which proves or refutes an equation or an inequality on a domain.

`verify.py` pairs the entries of the sides (`sides.py`), closes their sums and integrals or expands
them in series, and passes each pair of real scalars to `scalar.py`. That looks for a counterexample
with `refute.py`, helped by `kinks.py`. It looks for a proof in the normal form of `algebra/`, or
with `inequality.py`, or with `integrals_and_sums.py` if sums, integrals or roots are left.
`elimination.py` adds the `functional_equations.py` of special functions, and `by_steps.py`
induction and equal derivatives. `plain_scalars.py` first rewrites determinants and indices. Each
proof is then tested numerically at the points of `recheck.py`. `operator_identities.py` reduces
equations of operators to scalar ones, and refutes abstract ones with `matrix_counterexamples.py`.
The result is a `Verdict` (`verdict.py`).

Read `verify.py` first, and then `scalar.py`.
"""
