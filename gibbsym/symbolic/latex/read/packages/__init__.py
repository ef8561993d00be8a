"""The commands of well-known LaTeX packages, each rewritten in plain LaTeX.

A package is a table from the names of commands to a signature (see `tex/signatures.py`) and a
replacement: a template with #1, #2 and so on, or a function of the arguments. Read `library.py`
first: it finds a command in the packages that a manuscript loads. The tables are in `physics.py`,
`derivatives.py`, `siunitx.py` and `layout.py`. The tests hold each against what pdflatex prints.
"""
