"""Series, limits, sums and integrals."""
