"""Generated code that evaluates ln Z, g and C quickly, for models with a short list of energies.

`lambdify` uses it for a manifold's own closed forms. Start with `moments.py`, which records the
arithmetic of each factor on a `Tape` (`tape.py`), with as few exponentials as `ladder.py` can plan.
`program.py` turns the tape into a Python function for one point, or into in-place NumPy calls for
many. Points at which that code may overflow or cancel are computed again by the ordinary `Family`.
"""
