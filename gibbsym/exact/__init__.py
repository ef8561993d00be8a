"""Exact input, domains, balls, and what is known of each function."""
