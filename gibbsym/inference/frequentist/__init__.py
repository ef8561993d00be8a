"""Estimates and confidence intervals that come from the data alone, without the prior's bias.

Read `estimator_choice.py` first. For each quantity it decides whether the data determine it; if
not, or if the user gave α, it uses the posterior of `bayes/` instead.

`one_step.py` estimates expectation values by one step of Fisher scoring from a state that fits the
data. `convex.py` extends that to purity, concurrence and negativity by linearising them.
`feldman_cousins.py` gives intervals that stay within a quantity's physical range.
"""
