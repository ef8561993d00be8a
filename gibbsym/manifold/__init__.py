"""Gibbs manifolds, their states, geometry and thermodynamics."""
