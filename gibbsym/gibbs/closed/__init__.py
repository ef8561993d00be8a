"""Closed forms of ln Z, its derivatives and expectation values, from exact spectra.

Start with `log_partition.py`, whose `TracedForm` adds up ln Z over the independent factors of a
model and differentiates it. It takes each factor's trace from `energies.py`, which chooses among
the methods of `spectrum` and `structure`. `inverse.py` uses the same energies to solve for λ(g).

Other quantities need eigenspaces as well as eigenvalues. `response.py` gives the mean of any
operator, and `lehmann.py` the matrix elements between eigenspaces, with `resolvent.py`. From those
 `van_vleck.py` builds a susceptibility and `exponential.py` the exponential of an operator.
Throughout, K = λ·G − X is the exponent in ρ = exp(−K)/Z.
"""
