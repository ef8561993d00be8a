"""Operators to structure and closed forms."""
