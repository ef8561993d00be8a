"""Typesetting SymPy expressions in LaTeX, as a physicist writes them.

`layout.py` has the public `latex`. It has each expression written by `printer.py`, which takes the
order of terms and factors from `order.py`. To fit a column, it names repeated or wide parts
(`abbreviations.py`) and breaks long sums, by the estimates of `width.py`. `jupyter.py` shows
formulas, verdicts and tables in a notebook.

Read `printer.py` first, and then `layout.py`.
"""
