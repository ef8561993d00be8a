"""What a manuscript's formulas are made of, once they are read.

A side is a SymPy expression. `spelling.py` says how its symbols are named, `nodes.py` has the
classes that SymPy lacks, such as an average or a sum with no stated range, and `units.py` the units
of measurement. `chain.py` joins sides by relations, and `reading_printer.py` writes them in LaTeX.
Read `nodes.py` first. What each node is worth is in `semantics/meanings.py`.
"""
