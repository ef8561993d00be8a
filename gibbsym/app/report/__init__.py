"""LaTeX reports and plots.

Read `latex_document.py` first. Every report fills its `Document`, which writes the .tex file, the
macros and the PDF. `markup.py` has shared helpers for equations and tables.

`claims_report.py` reports on derivation scripts, and `manuscript_report.py` on a checked
manuscript, which `manuscript_page.py` also gives as HTML and `sarif.py` as SARIF. The report of
`gibbsym derive` starts in `writeup.py`, which puts each result in a sentence. It uses `preamble.py`
to state the model, `operator_latex.py` to typeset its operators, `partition.py` to abbreviate the
partition sum, and `stars.py` to define the roots. `appendix.py` then sets those sentences as text
with numbered equations.

`plot.py` is the public `gs.plot`, which draws with matplotlib.
"""
