"""Folds and scans give the same bits whatever the timing and the alignment."""

import numpy as np
import pytest

from .collectives import FOLD1, SCANL1, SCANL_EXCLUSIVE
from .expectations import assert_all_same
from .operators import AFFINE, sums
from .segments import FOLD_SEGMENTS, SCAN_SEGMENTS

FLOAT_SUM = sums("f32")


def check_same_bits(target, program, values, runs, *others):
    placements = [target.upload(values, offset=offset) for offset in range(4)]
    first = program(placements[0], *others).view(np.uint32)
    for run in range(1, runs):
        again = program(placements[run % 4], *others).view(np.uint32)
        assert np.array_equal(again, first), f"run {run} of shape {values.shape}"


def noise(shape):
    return np.random.default_rng(1).standard_normal(shape, np.float32)


@pytest.mark.heavy
@pytest.mark.parametrize("form", [FOLD1, SCANL1], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_float_sums(target, capacity, form, axis):
    program = target.compile(form.source(FLOAT_SUM, rank=2, axis=axis))
    size = min(capacity // 8, 2**20)
    for rows in (1, 3, 64, size // 8):
        check_same_bits(target, program, noise((rows, size // rows)), 5)


@pytest.mark.heavy
@pytest.mark.parametrize("form", [FOLD_SEGMENTS, SCAN_SEGMENTS], ids=str)
def test_segmented_float_sums(target, form):
    program = target.compile(form.source(FLOAT_SUM, "lengths", "i32"))
    lengths = [3, 9000, 1, 70, 500]
    check_same_bits(target, program, noise((1, sum(lengths))), 8, lengths)


@pytest.mark.huge
@pytest.mark.parametrize("form", [FOLD1, SCANL1], ids=str)
def test_float_sums_at_scale(gpu, form):
    check_same_bits(gpu, gpu.compile(form.source(FLOAT_SUM)), noise(2**26), 100)


def check_no_stale_totals(target, size, runs):
    """Two inputs alternate, so a total that is left from the last run is wrong."""
    program = target.compile(SCANL_EXCLUSIVE.source(AFFINE))
    rng = np.random.default_rng(1)
    seed = AFFINE.seed(rng)
    samples = [AFFINE.sample(rng, (size,)) for _ in range(2)]
    expected = [SCANL_EXCLUSIVE.model(AFFINE, fields, seed) for fields in samples]
    inputs = [[target.upload(field) for field in fields] for fields in samples]
    for run in range(runs):
        assert_all_same(program(*inputs[run % 2], *seed), expected[run % 2], f"run {run}")


@pytest.mark.heavy
def test_no_stale_totals(target, capacity):
    check_no_stale_totals(target, capacity // 16, runs=30)


@pytest.mark.huge
def test_no_stale_totals_at_scale(gpu):
    check_no_stale_totals(gpu, 2**24, runs=1000)
