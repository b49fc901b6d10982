"""Sizes past 32 bits and past the limits of a grid. Other targets run them scaled down."""

import numpy as np
import pytest

from .collectives import SCANL1
from .expectations import assert_same
from .measure import seconds
from .operators import SUM

ADD = "(%a: i64, %b: i64) { %s = arith.addi %a, %b : i64  acc.yield %s : i64 }"

GENERATED_SUMS = f"""
func.func @main(%n: index) -> (tensor<i64>, tensor<i64>) {{
  %one = arith.constant 1 : i64
  %ones, %iota = acc.generate [%n] -> tensor<?xi64>, tensor<?xi64> (%i: index) {{
    %x = arith.index_cast %i : index to i64
    acc.yield %one, %x : i64, i64
  }}
  %count = acc.fold %ones : tensor<?xi64> -> tensor<i64> {ADD}
  %sum = acc.fold %iota : tensor<?xi64> -> tensor<i64> {ADD}
  return %count, %sum : tensor<i64>, tensor<i64>
}}
"""

STORED_ROW_SUMS = f"""
func.func @main(%n: index, %m: index) -> tensor<?xi64> {{
  %one = arith.constant 1 : i8
  %ones = acc.generate [%n, %m] -> tensor<?x?xi8> (%i: index, %j: index) {{
    acc.yield %one : i8
  }}
  %stored = acc.compute %ones : tensor<?x?xi8>
  %wide = acc.map %stored : tensor<?x?xi8> -> tensor<?x?xi64> (%x: i8) {{
    %y = arith.extui %x : i8 to i64
    acc.yield %y : i64
  }}
  %r = acc.fold %wide : tensor<?x?xi64> -> tensor<?xi64> {ADD}
  return %r : tensor<?xi64>
}}
"""

END_OF_A_SCAN = """
func.func @main(%n: index, %last: index) -> i8 {
  %one = arith.constant 1 : i8
  %ones = acc.generate [%n] -> tensor<?xi8> (%i: index) {
    acc.yield %one : i8
  }
  %counts = acc.scan left %ones : tensor<?xi8> -> tensor<?xi8> (%a: i8, %b: i8) {
    %s = arith.addi %a, %b : i8
    acc.yield %s : i8
  }
  %r = acc.index %counts[%last] : tensor<?xi8>
  return %r : i8
}
"""

HISTOGRAM = """
func.func @main(%n: index, %bins: index) -> tensor<?xi32> {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ones = acc.generate [%n] -> tensor<?xi32> (%i: index) {
    acc.yield %one : i32
  }
  %zeros = acc.generate [%bins] -> tensor<?xi32> (%i: index) {
    acc.yield %zero : i32
  }
  %r = acc.permute %ones into(%zeros : tensor<?xi32>) : tensor<?xi32> -> tensor<?xi32>
    target (%i: index) {
      %keep = arith.constant true
      %key = arith.remui %i, %bins : index
      acc.yield %keep, %key : i1, index
    } combine (%new: i32, %old: i32) {
      %s = arith.addi %new, %old : i32
      acc.yield %s : i32
    }
  return %r : tensor<?xi32>
}
"""


def check_generated_sums(target, sizes):
    program = target.compile(GENERATED_SUMS)
    for size in sizes:
        count, total = program(size)
        assert (int(count), int(total) % 2**64) == (size, size * (size - 1) // 2)


def check_stored_row_sums(target, rows, length):
    assert_same(target.compile(STORED_ROW_SUMS)(rows, length), np.full(rows, length))


def check_row_scans(target, shapes):
    program = target.compile(SCANL1.source(SUM, rank=2))
    for shape in shapes:
        expected = np.broadcast_to(np.arange(1, shape[1] + 1, dtype=np.int32), shape)
        assert_same(program(np.ones(shape, np.int32)), expected, f"shape {shape}")


def test_scaled_down(target):
    check_generated_sums(target, [2**15 - 1, 2**16 + 5])
    check_stored_row_sums(target, 257, 129)
    check_row_scans(target, [(4096, 3), (3, 4096), (4096, 1)])
    assert target.compile(END_OF_A_SCAN)(2**16 + 5, 2**16 + 4) == 5
    assert_same(target.compile(HISTOGRAM)(9000, 9), np.full(9, 1000))


@pytest.mark.huge
def test_sums_of_generated_elements(gpu):
    check_generated_sums(gpu, [2**31 - 1, 2**32 + 5])


@pytest.mark.huge
def test_row_sums_of_stored_bytes(gpu):
    check_stored_row_sums(gpu, 65537, 32769)


@pytest.mark.huge
def test_a_scan_past_32_bits(gpu):
    assert gpu.compile(END_OF_A_SCAN)(2**32 + 5, 2**32 + 4) == 5


@pytest.mark.huge
def test_grid_limits(gpu):
    check_row_scans(gpu, [(65536, 3), (3, 2**24), (2**24, 1)])


@pytest.mark.huge
def test_histograms_have_no_cliff(gpu):
    program = gpu.compile(HISTOGRAM)
    for power in (2**k for k in range(4, 19)):
        times = []
        for bins in (power - 1, power, power + 1):
            assert_same(program(1000 * bins, bins), np.full(bins, 1000))
            times.append(seconds(gpu, lambda bins=bins: program(1000 * bins, bins)))
        assert max(times) < 3 * min(times), f"around {power} bins"
