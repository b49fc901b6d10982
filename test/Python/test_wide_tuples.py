"""A wide tuple gets variants that fit in the shared memory of every supported chip."""

import re
import subprocess

import numpy as np
import pytest

import acc
from harness import BIN_DIR

LEAST_SHARED_BYTES = 64 << 10  # That of sm_75.


def add(left, right):
    return [a + b for a, b in zip(left, right, strict=True)]


def in_halves(xs):
    return acc.fold_seg(add, xs, lengths=acc.full(2, xs[0].shape[1] // 2))


# The number of f64 fields, the function, and its effect on each of them.
PROGRAMS = {
    "fold down columns": (16, lambda xs: acc.fold(add, xs, axis=0), lambda x: x.sum(0)),
    "scan down columns": (25, lambda xs: acc.scan(add, xs, axis=0), lambda x: x.cumsum(0)),
    "segments": (64, in_halves, lambda x: x.reshape(len(x), 2, -1).sum(2)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_variant_fits(name):
    fields, f, _ = PROGRAMS[name]
    source = acc.jit(f, target="cpu").mlir([np.ones((2, 2)) for _ in range(fields)])
    command = [BIN_DIR / "acc-opt", "--acc-to-gpu"]
    lowered = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    sizes = re.findall(r'\["acc_\w+", \d+ : i32, (\d+) : i32\]', lowered.stdout)
    assert LEAST_SHARED_BYTES / 4 < max(map(int, sizes)) <= LEAST_SHARED_BYTES


@pytest.mark.heavy
@pytest.mark.parametrize("name", PROGRAMS)
def test_results(target, name):
    fields, f, expect = PROGRAMS[name]
    compiled = acc.jit(f, target=target.name)
    for shape in [(700, 40), (300, 6)]:
        xs = list(np.random.default_rng(0).integers(0, 9, (fields, *shape)).astype(float))
        np.testing.assert_array_equal(compiled(xs), [expect(x) for x in xs])
