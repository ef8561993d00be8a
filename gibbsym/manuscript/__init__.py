"""From a LaTeX project to a finding for each displayed statement.

`source/` walks the files as TeX would, `display/` cuts each display into statements, and `reading/`
turns those into the expressions of `notation/`, with what `hints/` has learnt of the names.
`checker.py` then walks through the statements. `in_force.py` keeps the `knowledge/` that holds at
each place, and `chains.py` judges the statement: `tactics/` try to confirm each step, with the
values that `semantics/` gives it, and `diagnosis/` looks for a misprint in those that fail.
`ahead.py` shares a long document among the cores. `against_model.py` compares a statement with a
model file, and `derived_appendix.py` and `derived_numbers.py` an appendix that `derive` wrote.

Read `checker.py` first.
"""
