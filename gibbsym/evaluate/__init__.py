"""Expressions to numbers."""
