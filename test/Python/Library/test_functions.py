"""Each function agrees with NumPy's. With ACC_LIBRARY=1, it does so on many more samples."""

import functools
import itertools

import pytest
from numpy import inf, nan

import acc

from .comparison import IS_WIDE, Sample, disagreements
from .expressions import FAMILIES

SPECIAL = nan, inf, -inf, -0.0
SAMPLES = {
    Sample("float64", 6, 4): FAMILIES,
    Sample("float32", 7, 4, SPECIAL): ["mathematics", "searching", "statistics", "quantiles"],
    Sample("int32", 5, 3): ["keywords", "ufunc methods", "mathematics"],
    Sample("float64", 0, 3): ["selection", "searching", "statistics"],
    Sample("complex64", 5, 3): ["products", "statistics"],
}
if IS_WIDE:
    types = "bool", "uint8", "int64", "float16", "float64", "complex128"
    shapes = (0, 3), (3, 0), (1, 1), (2, 5), (33, 7)
    more = [Sample(dtype, n, m, seed=n) for dtype, (n, m) in itertools.product(types, shapes)]
    more += [Sample("float64", 9, 4, SPECIAL, seed) for seed in range(1, 6)]
    SAMPLES = dict.fromkeys([*SAMPLES, *more], FAMILIES)


def is_comparable(family, sample):
    if sample.special and ("complex" in family or family == "fft"):
        return False  # Which part is NaN beside an infinity depends on the formula.
    if sample.dtype.startswith("complex") and family in ("histograms", "special"):
        return False  # acc refuses these.
    if family == "quantiles" and not sample.n * sample.m:
        return False  # NumPy's nanquantile then forgets the axis of the quantiles.
    return family != "searching" or sample.m > 0  # acc refuses unique rows of no elements.


CASES = [(x, sample) for sample, some in SAMPLES.items() for x in some if is_comparable(x, sample)]


@pytest.mark.parametrize(("family", "sample"), CASES, ids=str)
def test_agrees_with_numpy(family, sample):
    assert not disagreements(functools.partial(acc.jit, target="cpu"), FAMILIES[family], sample)


@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_numpy_on_a_gpu(gpu, family):
    jit = functools.partial(acc.jit, target=gpu.name)
    assert not disagreements(jit, FAMILIES[family], Sample("float64", 33, 7))
