"""The public functions of quantum information: entropies, entanglement and distances.

Start with `information.py`, which users see as `gibbsym.information`. Each of its functions passes
its arguments to `given_states.py`, which validates them, chooses floats, many digits or closed
forms, and converts each state to that arithmetic. The formulas themselves are methods of `Density`,
in the `density` folder. `relative_entropy.py` works in the same way, but uses the known logarithm
of a Gibbs state to avoid diagonalisation where it can. `local_fisher.py` has the Fisher
information of a reduced state.
"""
