"""The namespace `xp` of each library: NumPy's functions, and some that PyTorch has natively.

`set_at`, `add_at` and `max_at` may overwrite their first argument, so a program gives them an array
of its own. Import only the module of a library that is used.
"""
