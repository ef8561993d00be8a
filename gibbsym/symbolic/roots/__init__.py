"""Exact quantities that are defined implicitly, and their certified numerical values.

`root.py` defines `Root`, the SymPy expression for the only zero of some equations in a bracket. To
evaluate it, `certified_roots.py` proves that there is one zero and refines it. The zeros are
counted by interval subdivision: in `isolation.py` for one equation, and in `krawczyk.py` for a
system. `zeros.py` has the k-th of several zeros, and `argmin.py` the place of a minimum. All three
are a `Solution` (`solution.py`), and `envelope.py` spares the derivatives that vanish at a minimum.
`implicit.py` has a constant that is known only through a routine that computes it.

Read `root.py` first. Users build these expressions with the functions of `calculus/solving.py`.
"""
