"""Comparing a compiled function with the same function on NumPy."""

import copy

import numpy as np

import acc
from acc import trees


def assert_same(found, wanted, tolerance=1e-9):
    (xs, structure), (ys, expected) = trees.flatten(found), trees.flatten(wanted)
    assert structure == expected
    for x, y in zip(xs, map(np.asarray, ys), strict=True):
        close = 1e-4 if y.dtype == np.float32 else tolerance
        np.testing.assert_allclose(np.asarray(x), y, rtol=close, atol=close, strict=True)


def agree(function, *calls, target="cpu"):
    """On each tuple of arguments, in the results and in the updates. Gives the compiled one."""
    compiled = acc.jit(function, target=target)
    for arguments in calls:
        ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
        assert_same((compiled(*ours), ours), (function(*theirs), theirs))
    return compiled


def loops_in(compiled, *arguments):
    source = compiled.mlir(*arguments)
    return source.count("scf.for") + source.count("scf.while")
