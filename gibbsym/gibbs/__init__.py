"""Gibbs states ρ ∝ exp(X − λ·G), from their operators to closed forms and numbers.

G are the observables, λ their Lagrange parameters, and σ ∝ exp X the reference state. K = λ·G − X
is called the exponent, g = ⟨G⟩ are the means, and C is the Kubo-Mori correlation matrix. Labels
such as (B5) cite equations of J. Rau, "Inferring the Gibbs state of a small quantum system". Each
folder imports only those listed before it. Start with `manifold/manifold.py`.

- `spectrum` splits a model into independent factors, and finds exact eigenvalues.
- `structure` finds symmetries, and solves free particles, classical rings and spin clusters.
- `closed` turns those results into formulas for ln Z, g, C and λ(g).
- `numeric` computes the same quantities in floats, or in ball (interval) arithmetic.
- `density` holds density matrices in each arithmetic.
- `manifold` presents all of these as `GibbsManifold` and `GibbsState`.
- `gaussian` has the states of free bosons, by their covariance matrix.
- `perturbation` expands ln Z, means and energies in a coupling.
- `thermo` gives the thermodynamics of a Hamiltonian, and `measures` the entropies, entanglement and
  distances of states.
"""
