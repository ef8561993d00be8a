"""From the files of a LaTeX project to its formulas, as tokens with all commands expanded.

`files.py` reads a file into tokens, and `inputs.py` follows the commands that open further ones.
`project.py`, which is the one to read first, walks through them as TeX would. It collects each
display and inline formula, and `running_text.py` keeps the sentences round them.
`scopes.py` notes where examples and proofs end.
`display_rows.py` finds the row to which each label belongs, and `labelled_equations.py` gives
those rows to derivation scripts, which read them with the strict parser.
"""
