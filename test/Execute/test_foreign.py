"""What reaches outside a program: functions from bitcode files, and traces."""

from pathlib import Path

import pytest

from harness import CompileError

from .expectations import assert_all_same, assert_same

INPUTS = Path(__file__).parent / "Inputs"

CALLS = """
func.func private @interpolate(f32, f32, f32) -> f32
func.func private @reverse_bits(i32) -> i32

func.func @main(%ts: tensor<?xf32>, %from: f32, %to: f32, %bits: i32) -> (tensor<?xf32>, i32) {
  %r = acc.map %ts : tensor<?xf32> -> tensor<?xf32> (%t: f32) {
    %x = func.call @interpolate(%from, %to, %t) : (f32, f32, f32) -> f32
    acc.yield %x : f32
  }
  %reversed = func.call @reverse_bits(%bits) : (i32) -> i32
  return %r, %reversed : tensor<?xf32>, i32
}
"""

TRACE = """
func.func @main(%xs: tensor<?xi32>, %ys: tensor<?xf32>) -> tensor<?xi32> {
  %squares = acc.map %xs : tensor<?xi32> -> tensor<?xi32> (%x: i32) {
    %p = arith.muli %x, %x : i32
    acc.yield %p : i32
  }
  acc.trace "halfway" %squares, %ys : tensor<?xi32>, tensor<?xf32>
  return %xs : tensor<?xi32>
}
"""


def test_functions_from_a_bitcode_file(target):
    program = target.compile(CALLS, bitcode=[INPUTS / "functions.bc"])
    assert_all_same(program([0, 0.25, 1], 2, 10, 6), [[2, 4, 10], 0x6000_0000])


@pytest.mark.parametrize("contents", [None, b"", b"not bitcode", b"BC\xc0\xde\x35\x14"])
def test_an_unusable_bitcode_file_is_named(target, tmp_path, contents):
    path = tmp_path / "unusable.bc"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(CompileError, match=r"unusable\.bc"):
        target.compile(CALLS, bitcode=[path])


def test_a_declaration_that_differs_from_the_bitcode(target):
    source = CALLS.replace("f32", "f64")
    with pytest.raises(CompileError, match="interpolate"):
        target.compile(source, bitcode=[INPUTS / "functions.bc"])


def test_trace_prints_an_array_that_nothing_else_uses(target, capfd):
    assert_same(target.compile(TRACE)([2, 3], [0.5, 1.5]), [2, 3])
    printed = capfd.readouterr()
    assert printed.out == ""
    assert all(part in printed.err for part in ("halfway", "[4, 9]", "[0.5, 1.5]"))
