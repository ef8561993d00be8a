"""Systems, operators and their spans."""
