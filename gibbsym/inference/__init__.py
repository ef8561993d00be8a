"""Samples, posteriors, evidence and the search for a level of description."""
