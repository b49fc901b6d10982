"""NumPy's other functions, written with those of `acc` so that they fuse and differentiate."""
