"""Thermodynamic potentials and responses, from a Hamiltonian or from a given ln Z.

Start with `thermodynamics.py`, whose class derives each quantity by differentiating ln Z. Given a
Hamiltonian, `choose_route.py` picks the subclass that supplies ln Z:

- `of_hamiltonian.py` for a finite system, or one sector of it; it also has the base classes;
- `infinite_chain.py` for a classical chain, by its transfer matrix;
- `quadratic_lattice.py` for free fermions and bosons;
- `continuous.py` for continuous or unbounded variables;
- `high_temperature.py` for a series in β, which the `series` folder computes;
- `in_coupling.py` for a series in a coupling, which `gibbs/perturbation` computes.

`temperature.py` finds the thermal variable in β, and takes limits and series in it.
`thermal_values.py` gives the quantities as numbers, `energy_levels.py` the spectrum, and
`thermal_state.py` the state and its Fisher information. `finite_chain.py` builds the manifold of a
classical ring, and `constants.py` has the physical constants. `legendre.py` exchanges a control for
its conjugate, and `partial_derivatives.py` holds other quantities fixed. `short_forms.py` chooses
how a result is written.
"""
