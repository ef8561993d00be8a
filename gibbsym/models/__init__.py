"""Chains of any length, and the constants of nature."""
