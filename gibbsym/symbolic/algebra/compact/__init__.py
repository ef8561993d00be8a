"""Simplification of an expression to a short form that a physicist would write.

`tidy.py` converts the expression to one rational function, in which common factors cancel.
`express.py` factors and groups that function and turns it back into SymPy. It hands each factor to
`fold.py`, which pairs exponentials into cosh and sinh. The result is checked numerically against
the input, and is not a proof.

Read `tidy.py` first.
"""
