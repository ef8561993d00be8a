"""Limits and asymptotic series of real expressions, as a variable t tends to 0 from above.

`limits.py` has the entry points. They run `gruntz.py`, which expands an expression in its most
rapidly varying scale, by Gruntz's algorithm. `ring.py` does the arithmetic of the truncated series.
For each call of a function, `function_calls.py` decides whether it has a Taylor series, and
`dlmf.py` supplies the expansion at a singular point or at infinity.

Read `limits.py` first, and then `gruntz.py`.
"""
