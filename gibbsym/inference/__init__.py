"""Statistical inference of Gibbs states from measured data.

A "level" (of description) is the span of some observables G, and its states are ρ ∝ exp(ln σ − λ·G)
for a reference state σ. The prior is exp(−αS(ρ‖σ)), where S is the relative entropy. "The paper",
and labels such as Eq. 9 or C10, refer to Rau's "Inferring the Gibbs state of a small quantum
system".

Read `estimate.py` first. It, `compare.py` and `search.py` are the entry points. `io/` reads a file
into a `Sample` (`data/`), which gives a `Likelihood` (`likelihood/`). `fitting/` finds the best fit
and the posterior's peak. Error bars come from `frequentist/` if the data determine the quantity and
the user gave no α, and otherwise from `bayes/`, which also computes the evidence.

`formulas.py` and `entropic.py` hold the paper's formulas in symbols, and `rau_method.py` applies
its approximations to data.
"""
