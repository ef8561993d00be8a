"""The likelihood of the data as a function of the state ρ, with its gradient and information.

Read `flat.py` first: all of inference stores operators and states as "flat" real vectors, whose dot
product is the trace of the operators' product. `terms.py` has a class for the probability
distribution of each kind of measurement. `likelihood.py` adds up these terms for a whole sample,
and also estimates ρ by linear inversion.

`tilt.py` minimises a relative entropy under constraints on means, which the terms for sample means
need. `cells.py` joins the counts of all settings into single arrays, for the tests of fit and the
frequentist error bars.
"""
