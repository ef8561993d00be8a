"""Thermal states of free bosons without a cutoff, and their measures of information.

Such a state is Gaussian, so the means and the covariance matrix of its quadratures fix it. Start
with `covariance.py`, which has each formula once. `in_closed_form.py` and `in_numbers.py` supply
the linear algebra, and build the covariance matrix of a Hamiltonian. `state.py` has the class that
users see, and chooses the arithmetic.
"""
