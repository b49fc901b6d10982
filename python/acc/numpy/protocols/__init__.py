"""How the functions of NumPy and SciPy, called on traced values, reach ours."""
