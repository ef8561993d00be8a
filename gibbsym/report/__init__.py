"""LaTeX reports and figures."""
