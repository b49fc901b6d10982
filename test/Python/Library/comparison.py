"""Evaluating expressions with NumPy and under `jit`, and comparing what they give."""

import ast
import os
import warnings
from typing import NamedTuple

import numpy as np
import scipy.special

import acc
from acc import trees

IS_WIDE = bool(os.environ.get("ACC_LIBRARY"))


def after(update, x, *arguments):
    """A copy, once a function has updated it in place."""
    copy = x.copy()
    update(copy, *arguments)
    return copy


def before_clearing(results, *arrays):
    """A result that is a view shows the change, and one that is a copy does not."""
    for array in arrays:
        array[...] = 1
    return results


SCOPE = {
    "before_clearing": before_clearing,
    "np": np,
    "la": np.linalg,
    "special": scipy.special,
    "after": after,
    "windows": np.lib.stride_tricks.sliding_window_view,
    "METHODS": [
        *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "hazen", "weibull"),
        *("interpolated_inverted_cdf", "median_unbiased", "normal_unbiased"),
        *("lower", "higher", "midpoint", "nearest"),
    ],
}


class Sample(NamedTuple):
    dtype: str
    n: int
    m: int
    special: tuple = ()
    """Values that take the place of some of the elements."""
    seed: int = 0

    def __str__(self):
        return "-".join(map(str, [self.dtype, self.n, self.m, *self.special, self.seed]))

    def arguments(self):
        n, m, rng = self.n, self.m, np.random.default_rng(self.seed)

        def draw(*shape):
            kind = np.dtype(self.dtype).kind
            x = rng.integers(-3 * (kind not in "bu"), 2 if kind == "b" else 5, shape)
            if kind in "fc":
                x = x + rng.choice([0, 0, 0.25, 0.5], shape)
                x = x + 1j * rng.integers(-2, 3, shape) if kind == "c" else x
                for value in self.special:
                    x[rng.random(shape) < 0.1] = value
            return x.astype(self.dtype)

        arrays = draw(n), draw(n), draw(m), draw(n, m), draw(n, m), draw(n, m, 3)
        return *arrays, rng.integers(0, max(n, 1), n), 2


def expressions_of(text):
    """Each item of each line."""
    lines = [ast.parse(line.strip(), mode="eval").body for line in text.split("\n") if line.strip()]
    items = (x for line in lines for x in (line.elts if isinstance(line, ast.Tuple) else [line]))
    return list(map(ast.unparse, items))


def _function(expressions, xp):
    results = f"[{', '.join(expressions)}]"
    source = f"lambda v, w, u, a, b, t, i, k: before_clearing({results}, v, w, u, a, b, t)"
    return eval(source, {**SCOPE, "xp": xp, "sp": acc.special if xp is acc else scipy.special})


def difference(found, wanted, tolerance):
    """None if two nests have the same dtypes and shapes, and nearly the same values."""
    found, wanted = ([np.asarray(x) for x in trees.flatten(nest)[0]] for nest in (found, wanted))
    if len(found) != len(wanted):
        return f"{len(found)} results, not {len(wanted)}"
    for x, y in zip(found, wanted, strict=True):
        if (x.dtype, x.shape) != (y.dtype, y.shape):
            return f"{x.dtype}{list(x.shape)}, not {y.dtype}{list(y.shape)}"
        close = max(tolerance, 20 * np.finfo(y.dtype).eps) if y.dtype.kind in "fc" else None
        if not (np.allclose(x, y, close, close, equal_nan=True) if close else (x == y).all()):
            return f"{x.tolist()}, not {y.tolist()}"
    return None


def disagreements(jit, text, sample):
    """What differs or fails under `jit`, of the expressions that NumPy can evaluate."""
    expected = {}
    for expression in expressions_of(text):
        with warnings.catch_warnings(action="ignore"):
            try:
                expected[expression] = _function([expression], np)(*sample.arguments())[0]
            except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError):
                continue
    tolerance = {"float16": 2e-2, "float32": 1e-4, "complex64": 1e-4}.get(sample.dtype, 1e-9)

    def check(expressions):
        """One program serves them all, unless it fails."""
        try:
            results = jit(_function(expressions, acc))(*sample.arguments())
        except Exception as error:
            if len(expressions) == 1:
                return {expressions[0]: repr(error)}
            half = len(expressions) // 2
            return check(expressions[:half]) | check(expressions[half:])
        pairs = zip(expressions, results, strict=True)
        return {x: found for x, y in pairs if (found := difference(y, expected[x], tolerance))}

    return check(list(expected)) if expected else {}
