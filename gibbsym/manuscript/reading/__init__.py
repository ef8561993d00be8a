"""From the tokens of a statement to SymPy expressions, in every reading that is plausible.

`formulas.py`, the file to read first, takes the statements of a section. `habits.py` notes how
that section uses its letters, and `sides.py` reads each side with the parser of
`informal_parser.py`. That extends the strict parser of `symbolic/latex/read/`. Where the strict one
refuses an ambiguity, this one chooses and records the choice (`context.py`), so that the other
reading can be tried. The remaining files each read one kind of notation.
"""
