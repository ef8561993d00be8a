"""Exact input, domains, normal forms and the calculus on them."""
