"""From the tokens of a display to its statements, before any of them is parsed.

`preparation.py` removes what only lays a formula out, and `words.py` finds the words and the units
in it. `statements.py`, which is the one to read first, then cuts it into equations and their
conditions. `written_names.py` recognises a symbol with its accents and scripts, and `brackets.py`
finds the end of a bracket or an argument.
"""
