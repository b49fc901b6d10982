"""Maps, transposes and filters at every size and alignment."""

import numpy as np
import pytest

from harness import NUMPY_TYPES

from . import sizes
from .expectations import assert_all_same, assert_same
from .operators import random_bits

MAP = """
func.func @main(%xs: tensor<?x{element}>, %ys: tensor<?x{element}>) -> tensor<?x{element}> {{
  %r = acc.map %xs, %ys : tensor<?x{element}>, tensor<?x{element}> -> tensor<?x{element}>
    (%x: {element}, %y: {element}) {{
      %d = arith.subi %x, %y : {element}
      acc.yield %d : {element}
    }}
  return %r : tensor<?x{element}>
}}
"""

TRANSPOSE_AND_BROADCAST = """
!matrix = tensor<?x?xi32>
func.func @main(%xs: !matrix, %row: tensor<?xi32>) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %xs, %c0 : !matrix
  %m = tensor.dim %xs, %c1 : !matrix
  %transposed = acc.backpermute %xs [%m, %n] : !matrix -> !matrix (%i: index, %j: index) {
    acc.yield %j, %i : index, index
  }
  %rows = acc.replicate %row [%m, all] : tensor<?xi32> -> !matrix
  %r = acc.map %transposed, %rows : !matrix, !matrix -> !matrix (%x: i32, %y: i32) {
    %d = arith.subi %x, %y : i32
    acc.yield %d : i32
  }
  return %r : !matrix
}
"""

FILTER = """
func.func @main(%keys: tensor<?xi8>, %values: tensor<?xi64>, %limit: i8)
    -> (tensor<?xi8>, tensor<?xi64>) {
  %r:2 = acc.filter %keys, %values : tensor<?xi8>, tensor<?xi64> -> tensor<?xi8>, tensor<?xi64>
    (%key: i8, %value: i64) {
      %keep = arith.cmpi slt, %key, %limit : i8
      acc.yield %keep : i1
    }
  return %r#0, %r#1 : tensor<?xi8>, tensor<?xi64>
}
"""

STRIDED_SUM = """
func.func @main(%xs: tensor<?xf32>, %first: index, %stride: index, %n: index) -> tensor<f32> {
  %view = acc.backpermute %xs [%n] : tensor<?xf32> -> tensor<?xf32> (%i: index) {
    %offset = arith.muli %i, %stride : index
    %j = arith.addi %first, %offset : index
    acc.yield %j : index
  }
  %r = acc.fold %view : tensor<?xf32> -> tensor<f32> (%a: f32, %b: f32) {
    %s = arith.addf %a, %b : f32
    acc.yield %s : f32
  }
  return %r : tensor<f32>
}
"""


@pytest.mark.parametrize("element", ["i8", "i32"])
def test_map(tiled_target, capacity, element):
    program = tiled_target.compile(MAP.format(element=element))
    rng = np.random.default_rng(1)
    for size in sizes.sweep(min(capacity, 2**18)):
        xs, ys = random_bits(rng, (2, size), element)
        assert_same(program(xs, ys), xs - ys, f"size {size}")


@pytest.mark.parametrize("element", ["i8", "i16", "i32", "i64"])
def test_each_array_may_be_misaligned(target, element):
    program = target.compile(MAP.format(element=element))
    xs, ys = random_bits(np.random.default_rng(1), (2, 9001), element)
    for x_offset, y_offset, output_offset in [
        (0, 0, 0),
        (1, 0, 0),
        (0, 3, 0),
        (0, 0, 1),
        (1, 1, 1),
    ]:
        output = target.upload(np.zeros(xs.shape, NUMPY_TYPES[element]), offset=output_offset)
        inputs = target.upload(xs, offset=x_offset), target.upload(ys, offset=y_offset)
        program.run_into([output], *inputs)
        assert_same(output.read(), xs - ys)


def test_transpose_and_broadcast(tiled_target, capacity):
    program = tiled_target.compile(TRANSPOSE_AND_BROADCAST)
    rng = np.random.default_rng(1)
    for shape in sizes.rows_by_length(min(capacity, 2**20)):
        xs, row = random_bits(rng, shape, "i32"), random_bits(rng, shape[0], "i32")
        assert_same(program(xs, row), xs.T - row, f"shape {shape}")


def test_filter(tiled_target, capacity):
    program = tiled_target.compile(FILTER)
    rng = np.random.default_rng(1)
    for run, size in enumerate(sizes.sweep(min(capacity, 2**20))):
        keys, values = rng.integers(0, 100, size, np.int8), np.arange(size)
        limit = [50, 100, 1, 0, 90][run % 5]
        kept = keys < limit
        assert_all_same(program(keys, values, limit), [keys[kept], values[kept]], f"size {size}")


def test_sums_of_views(target):
    program = target.compile(STRIDED_SUM)
    xs = np.arange(1025, dtype=np.float32)
    assert program(xs, 1, 1, 1024) == 524800
    assert program(xs, 1024, -1, 1025) == 524800
    assert program(xs, 0, 2, 513) == 262656
    assert program(xs, 7, 0, 1000) == 7000
    assert program(target.upload(xs[1:], offset=1), 0, 1, 1024) == 524800
