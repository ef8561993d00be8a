"""Claims: checkable statements that a derived result agrees with a printed formula or number.

A derivation is a Python script that calls `gs.claim`, as those in `derivations/` do. Read
`claim.py` first, which defines that function. Each call makes one of the records in `entries.py`,
which is checked when its status is first read; formulas go to `verify`. `derivation.py` runs a
script and collects its claims, and `table_rows.py` arranges them for the terminal and the LaTeX
report.

Here a "figure" is a printed number, and a graph is a "plot".
"""
