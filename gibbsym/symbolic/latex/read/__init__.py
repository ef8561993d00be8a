"""From LaTeX to a SymPy expression, with no guessing.

`tokens.py` splits the source as TeX does. `tex/` expands the author's commands and `packages/`
those of packages, and `cleaning.py` drops what only affects the layout. `parser.py` then reads the
tokens by recursive descent, with the symbols that the caller has declared. Read `parser.py` first.
"""
