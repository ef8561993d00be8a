"""Containers for measured data, which validate it and turn it into terms of a likelihood.

Read `sample.py` first. Each `Sample.from_…` method wraps one of four containers: `Tally` for
classical counts (`classical_counts.py`), `Settings` for Pauli measurements and `Projectors` for
counts of single projectors (both in `tomography.py`), or `Means` for sample means (`means.py`). A
container is built without a model. Its `terms` method later matches the data to the sites of the
model's system and returns `LikelihoodTerm` objects.

`qiskit_results.py` extracts counts from Qiskit's results, and `columns.py` recognises the role of a
table's column from its name.
"""
