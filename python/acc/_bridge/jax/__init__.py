"""Calls on JAX's arrays: a primitive with its rules, and its lowering to a custom call."""
