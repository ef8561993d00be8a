"""Verdicts on formulas, and the claims that derivation files state."""
