"""NumPy's spellings, promotion and views, on top of the primitives."""
