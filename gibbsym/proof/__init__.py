"""Verdicts on formulas."""
