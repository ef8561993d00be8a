"""Basic tools on SymPy expressions, which the rest of `symbolic` builds on.

`numbers.py` turns the user's input into exact expressions. `traversal.py` walks them and
substitutes in them, visiting each shared subexpression once. `function_table.py` records what is
known of each named function, with its longer formulas in `special_functions.py`. From that table,
`branches.py` finds poles and kinks and resolves piecewise functions. `complex_parts.py` splits an
expression into real and imaginary parts. `budget.py` limits the work of an exact method and defines
`GiveUp`, by which it fails. `precision.py` sets the precision of ball arithmetic.

Read `function_table.py` first.
"""
