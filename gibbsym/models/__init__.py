"""Chains of any length."""
