"""Abstract operators: SymPy's non-commuting symbols, which stand for matrices of any size.

`commutators.py` has the public `commutator` and `trace`, for these symbols and for concrete
operators. `free_algebra.py` multiplies an expression out into a normal form, which
`proof/operator_identities.py` compares to prove an identity. `abstract.py` builds Gibbs states from
abstract observables, with their traces as unknown scalar functions.

Read `commutators.py` first.
"""
