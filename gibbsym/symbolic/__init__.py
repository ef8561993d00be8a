"""The mathematics beneath gibbsym: exact algebra, calculus, proofs, numerics and LaTeX.

Data are SymPy expressions in real symbols, on a `Domain` (`domain.py`). An exact method proves its
conditions or raises `GiveUp`, and most results are rechecked in ball arithmetic. Each layer imports
only from those listed before it:

- `core/`: the table of functions, traversal of expressions, budgets and precision.
- `balls/`: rigorous numerical values, in ball and interval arithmetic.
- `domain.py`, `derivative.py`, and `root_sum.py` for Σ exp(x) over the roots of a polynomial.
- `algebra/`: the normal form that decides zeros and signs, and simplification.
- `roots/`: the zeros of equations and the minima of functions, as expressions.
- `calculus/`: sums, integrals, limits and series; `operators/`: spins, fermions and bosons.
- `numeric/`: `lambdify`; `latex/`: reading and writing formulas.
- `proof/`: `verify`, which proves or refutes a statement.

Read `domain.py` first, and then `proof/verify.py`, which shows how the layers work together.
"""
