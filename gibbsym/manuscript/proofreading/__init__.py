"""Checks that need no derivation, and so also see definitions: dimensions, indices and brackets.

Each looks at one statement, and at how its neighbours use the same letters. `proofreader.py` runs
them in turn, and is the file to read first.
"""
