"""What the earlier statements of a manuscript say, in a form that a later step can use.

`rearranging.py` solves each equation for its quantities, which gives the `definitions.py` that
`premises.py` keeps while they are in force. `symbol_table.py` notes what each name is and depends
on, and `limits.py` reads conditions such as x ≪ 1. Read `definitions.py` first.
"""
