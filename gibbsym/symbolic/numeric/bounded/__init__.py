"""bounded."""
