"""What a manuscript says in words, and not in its formulas.

`kinds.py` lists what a name can stand for. `kind_cues.py` finds that in phrases such as "the
operator A", and `context_cues.py` finds the role of a formula in the words before it.
Read `kinds.py` first.
"""
