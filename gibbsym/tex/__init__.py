"""Expressions to and from LaTeX."""
