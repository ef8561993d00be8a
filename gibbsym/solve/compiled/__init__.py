"""Straight-line code for the moments of a list of energies."""
