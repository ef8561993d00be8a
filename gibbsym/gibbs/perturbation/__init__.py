"""Series in a coupling g for H = H₀ + gV₁ + g²V₂ + …, from the levels of H₀ alone.

`unperturbed.py` diagonalises H₀ with `eigenbasis.py`, and writes each operator as a sum of
`transitions.py` between its levels. `bloch.py` then finds a W that commutes with H₀, and for which
H₀ + W has the spectrum of H. From W, `thermal.py` takes ln Z and means, and `splitting.py` the
energies. No step divides by the gap between equal levels, so degeneracy needs no special case.

Read `expansion.py` first. `power_series.py` has the arithmetic of truncated series.
"""
