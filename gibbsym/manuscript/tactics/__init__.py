"""The ways in which one step of a chain can be confirmed.

`premise_search.py` proposes sets of earlier equations, and `confirmation.py` tries each tactic
under each set: an identity, a printed figure, the commutation rules, and last of all a limit.
Read `step.py` first, and then `confirmation.py`.
"""
