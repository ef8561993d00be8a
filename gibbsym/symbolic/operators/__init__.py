"""Exact operators on finite systems of spins, fermions, bosons and classical variables.

A `Space` (`space.py`) is a list of sites. An `Operator` (`operator.py`) is a sum of "words"
(`words.py`), which are products of one-site operators, with exact `coefficients.py`. Users get
operators from the systems of `systems.py`, or of `lattice.py` for an infinite lattice. Or they pass
labels and matrices to `convert.py`, which reads arrays through `foreign.py` and keeps them as
sparse entries (`explicit.py`). `span.py` finds linear relations among operators, `subsystems.py`
takes partial traces, and `walsh.py` turns values on bit strings into products of Z. `noncommuting/`
treats abstract operators of any dimension.

Read `words.py` first, and then `operator.py`.
"""
