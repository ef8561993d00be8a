"""Model and data files."""
