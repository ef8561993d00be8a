"""Expressions to LaTeX."""
