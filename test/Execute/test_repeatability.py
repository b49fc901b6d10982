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


COUNT_DIFFERENCES = """
func.func @main(%xs: tensor<?xi32>, %ys: tensor<?xi32>) -> tensor<i32> {
  %flags = acc.map %xs, %ys : tensor<?xi32>, tensor<?xi32> -> tensor<?xi32> (%x: i32, %y: i32) {
    %differ = arith.cmpi ne, %x, %y : i32
    %flag = arith.extui %differ : i1 to i32
    acc.yield %flag : i32
  }
  %count = acc.fold %flags : tensor<?xi32> -> tensor<i32> (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %count : tensor<i32>
}
"""


def check_no_stale_totals(target, size, runs):
    """Two inputs alternate, so a total that is left from the last run is wrong.

    The scanned fields are compared on the device: reading them would take far longer.
    """
    scan, count_differences = map(
        target.compile, [SCANL_EXCLUSIVE.source(AFFINE), COUNT_DIFFERENCES]
    )
    rng = np.random.default_rng(1)
    seed = AFFINE.seed(rng)
    samples = [AFFINE.sample(rng, (size,)) for _ in range(2)]
    models = [SCANL_EXCLUSIVE.model(AFFINE, fields, seed) for fields in samples]
    inputs = [list(map(target.upload, fields)) for fields in samples]
    expected = [list(map(target.upload, model)) for model in models]
    outputs = [target.upload(np.zeros_like(result)) for result in models[0]]
    assert count_differences(outputs[0], expected[0][0]) == size
    for run in range(runs):
        scan.run_into(outputs, *inputs[run % 2], *seed)
        for field in (0, 1):
            assert count_differences(outputs[field], expected[run % 2][field]) == 0, f"run {run}"
        assert_all_same([total.read() for total in outputs[2:]], models[run % 2][2:], f"run {run}")


@pytest.mark.heavy
def test_no_stale_totals(target, capacity):
    check_no_stale_totals(target, capacity // 16, runs=30)


@pytest.mark.huge
def test_no_stale_totals_at_scale(gpu):
    check_no_stale_totals(gpu, 2**24, runs=1000)
