"""tactics."""
