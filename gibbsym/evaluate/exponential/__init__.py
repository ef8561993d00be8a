"""The quick route to floats for sums of exponentials, and for what is built from them."""
