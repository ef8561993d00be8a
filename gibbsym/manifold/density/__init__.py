"""Density matrices and sums over their eigenstates, in floats, in balls and exactly."""
