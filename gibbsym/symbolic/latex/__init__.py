"""LaTeX in both directions: `read/` parses formulas into SymPy, and `write/` typesets them.

The two share their conventions. `names.py` turns the names of symbols into math, and escapes text.
`function_syntax.py` says how each function of `core/function_table.py` is spelt, and where its
arguments stand.

Read `write/printer.py` first for output, and `read/parser.py` for input.
"""
