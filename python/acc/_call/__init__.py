"""From the arguments of a call to a trace that holds for them, a program, and its results."""
