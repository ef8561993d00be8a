"""What the sides of a step are worth, as numbers and as expressions for the prover.

An `Instance` gives everything that is free an arbitrary value, and evaluates in balls. `ToSympy`
writes the same formula for `proofs.py`. Both look each kind of notation up in `meanings.py`.
`comparison.py` holds two sides against each other. Read `comparison.py` first.
"""
