"""LaTeX to expressions."""
