"""Exact eigenvalues of operators whose coefficients may hold symbols.

Start with `factors.py`, which splits a model into independent subsystems, with the help of the
algebra of Pauli strings in `pauli.py`. `pencil.py` then cuts a subsystem's matrix into blocks and
reduces each to integer matrices, and `charpoly.py` factors their characteristic polynomial.
`polynomial_roots.py` solves each factor in radicals where it can, and `radicals.py` simplifies the
square roots. `eigenvalues.py` is a separate route for small matrices with arbitrary entries.

`majorana.py` and `quadratic_form.py` recognise free fermions and bosons, and extract their
single-particle matrix. A "word" is a product of one-site operators, such as a Pauli string, and a
set of sites is usually an integer bit mask.
"""
