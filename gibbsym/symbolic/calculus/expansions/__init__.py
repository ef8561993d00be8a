"""expansions."""
