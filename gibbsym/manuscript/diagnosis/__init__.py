"""The search for evidence that a step which could not be confirmed is wrong.

`evidence.py` tries small edits until one makes the step hold, `vetoes.py` rules out those that
the author may have meant, and `counterexamples.py` puts the rest into words.
Read `evidence.py` first.
"""
