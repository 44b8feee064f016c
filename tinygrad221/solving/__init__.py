"""`solve`, `compare` and `prove`."""
