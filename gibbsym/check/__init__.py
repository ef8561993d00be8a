"""Claims, derivation scripts and manuscripts."""
