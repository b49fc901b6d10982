"""Each function agrees with NumPy's. With ACC_LIBRARY=1, it does so on many more samples."""

import functools
import itertools

import pytest
from numpy import inf, nan

import acc

from .comparison import IS_WIDE, Sample, disagreements
from .expressions import FAMILIES

SPECIAL = nan, inf, -inf, -0.0
SAMPLES = [Sample("float64", 6, 4), Sample("int32", 5, 3), Sample("float32", 7, 4, SPECIAL)]
if IS_WIDE:
    types = "bool", "uint8", "int64", "float16", "float64", "complex64"
    shapes = (0, 3), (3, 0), (1, 1), (2, 5), (33, 7)
    SAMPLES += [Sample(dtype, n, m, seed=n) for dtype, (n, m) in itertools.product(types, shapes)]
    SAMPLES += [Sample("float64", 9, 4, SPECIAL, seed) for seed in range(1, 6)]


def is_comparable(family, sample):
    """Where an infinity meets complex arithmetic, which part is NaN depends on the formula."""
    if sample.special:
        return "complex" not in family and family != "fft"
    return not (sample.dtype.startswith("complex") and family in ("histograms", "special"))


CASES = [pair for pair in itertools.product(FAMILIES, SAMPLES) if is_comparable(*pair)]


@pytest.mark.parametrize(("family", "sample"), CASES, ids=str)
def test_agrees_with_numpy(family, sample):
    assert not disagreements(functools.partial(acc.jit, target="cpu"), FAMILIES[family], sample)


@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_numpy_on_a_gpu(gpu, family):
    jit = functools.partial(acc.jit, target=gpu.name)
    assert not disagreements(jit, FAMILIES[family], Sample("float64", 33, 7))
