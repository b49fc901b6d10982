"""Derivatives and batches of functions, with JAX's names. The compiler works them out."""
