"""Operators to numbers."""
