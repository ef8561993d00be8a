"""Exact algebra on real functions: zero tests, proofs of sign, and simplification.

An expression becomes a rational function in generators: polynomial variables that stand for
symbols, exponentials, roots, logarithms and so on. One chain of classes does this, each adding to
the last: `rational_functions.py` (arithmetic), `elementary.py` (exp, sin, cos), `ranges.py`
(bounds), `positivity.py` (signs, as in `sign.py`), `real.py` (roots, logarithms), `angles.py`
(arctangents), `recurrences.py` (special functions) and `normal_form.py`. `integer_relations.py`
guesses relations between logarithms or angles. `decide.py` runs the chain and splits cases.

`compact/` builds on `elementary.py` to write short forms, which `rewriting_check.py` checks
numerically. `trisection.py` extends it to the roots of cubics, and `positive_factors.py` splits
the power of a product.

Read `decide.py` first for the entry points, and then `rational_functions.py`.
"""
