"""Closed forms of definite integrals, sums and products.

A rule takes the body, its variable and a `ProofContext`, usually with the limits. It proves its own
conditions, and raises `NoRule` or another `GiveUp` if it does not apply.

`integration.py` splits an integral at its kinks. It then tries `mellin.py` (gamma, beta and
Gaussian integrals, and through it `bose_fermi.py`), `fourier.py` (residues and Bessel's K),
`angular.py` (integrals over an angle), and lastly an antiderivative. `deltas.py` and `hermite.py`
take the integrands of their names. `summation.py` does sums, and passes some on to `residues.py`
and `binomial_sums.py`. `products.py` does products, and both use `roots_of_unity.py`.

Read `integration.py` or `summation.py` first.
"""
