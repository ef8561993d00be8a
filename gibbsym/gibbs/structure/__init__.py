"""Exact methods for models with special structure, which avoid diagonalising the whole matrix.

The methods are independent of each other. `closed/energies.py` and `thermo` choose among them.

- `symmetry.py` tests for conserved charges, SU(2) and the spin flip, and finds permutations of the
  sites. It is a good place to start.
- `kambe.py` reduces Heisenberg clusters by Kambe's vector coupling.
- `transfer_matrix.py` solves classical chains and rings.
- `quadratic_trace.py` solves free fermions and bosons. It takes the mode energies from `bands.py`,
  and the means of products from Wick's theorem in `wick.py`.
- `phase_space.py` integrates over continuous variables, and `finite_weight.py` finds the parameters
  for which that converges.
"""
