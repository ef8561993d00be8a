"""noncommuting."""
