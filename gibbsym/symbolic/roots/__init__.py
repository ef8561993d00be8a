"""Exact quantities that are defined implicitly, and their certified numerical values.

`root.py` defines `Root`, the SymPy expression for the only zero of some equations in a bracket. To
evaluate it, `certified_roots.py` proves that there is one zero and refines it. The zeros are
counted by interval subdivision: in `isolation.py` for one equation, and in `krawczyk.py` for a
system. Two other expressions stand alone. `root_sum.py` has Σ exp(x) over the roots of a
polynomial, which is a partition function without explicit energies. `implicit.py` has a constant
that is known only through a routine that computes it.

Read `root.py` first. Users build a `Root` with `root`, in `calculus/api.py`.
"""
