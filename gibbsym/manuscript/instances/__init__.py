"""Concrete instances: every abstract object gets a random value that meets the premises.

`imposing.py` turns the kinds and the equations that a step rests on into an `InstanceSetting`. A
`Concrete` evaluates formulas in one random draw of it, with the objects of `distributions.py`,
`matrices.py` and `sites.py`, and with the sums and derivatives of `calculus.py`. A change of
variables or the algebra of Pauli matrices then needs no rule of its own. Read `setting.py` first.
"""
