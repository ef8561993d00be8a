"""Checking a whole manuscript. `checker.py` walks through it, and `steps.py` judges one step."""
