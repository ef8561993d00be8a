"""Model files: TOML descriptions of a system, its observables and its Hamiltonian.

Read `model_file.py` first. Its `ModelFile` loads the file and checks its keys (`schema.py`),
declares the sites and symbols (`vocabulary.py`), and builds manifolds and thermodynamics from them.
Formulas are evaluated by the restricted interpreter in `expressions.py`, and never run as Python.
`thermodynamics_table.py` and `chart_table.py` read the tables of those names.
`phrases.py` expands sets of observables such as "all pairs".

For `gibbsym derive`, `quantities.py` lists what can be derived from a model, and `derived.py`
computes the selected formulas or numbers. `information_table.py` evaluates the table [information],
and `manuscript_check.py` checks a manuscript, with the model that `manuscript_table.py` gives.
"""
