"""Loops run in flat memory with no copies, and every call gives back what it took."""

from pathlib import Path

import numpy as np
import pytest

from harness import DivisionError, OutOfMemoryError

from .expectations import assert_same, fails
from .measure import cost_of

HERE = Path(__file__).parent

LOOP = """
!vector = tensor<?xi32>
func.func @main(%xs: !vector, %n: index) -> !vector {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  {loop}
  return %r : !vector
}}
"""
FOR = """
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%ys = %xs) -> !vector {{
    {step}
    scf.yield %next : !vector
  }}
"""
WHILE = """
  %r, %count = scf.while (%ys = %xs, %i = %c0) : (!vector, index) -> (!vector, index) {{
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %ys, %i : !vector, index
  }} do {{
  ^bb0(%ys: !vector, %i: index):
    {step}
    %j = arith.addi %i, %c1 : index
    scf.yield %next, %j : !vector, index
  }}
"""

# Each adds one to every element of a constant array.
MAP_STEP = """
    %next = acc.map %ys : !vector -> !vector (%y: i32) {
      %s = arith.addi %y, %one : i32
      acc.yield %s : i32
    }
"""
STENCIL_STEP = """
    %next = acc.stencil %ys boundary(wrap) : !vector -> !vector (%w: !acc.window<i32>) {
      %y = acc.tap %w[1] : i32
      %s = arith.addi %y, %one : i32
      acc.yield %s : i32
    }
"""
PERMUTE_STEP = """
    %next = acc.permute %xs into(%ys : !vector) {unique} : !vector -> !vector
      target (%k: index) {
        %keep = arith.constant true
        acc.yield %keep, %k : i1, index
      } combine (%new: i32, %old: i32) {
        %s = arith.addi %old, %one : i32
        acc.yield %s : i32
      }
"""


def loop_source(loop, step):
    return LOOP.format(loop=loop.format(step=step))


def cost_of_loop(target, program, size, steps):
    zeros = target.upload(np.zeros(size, np.int32))
    return cost_of(target, lambda: assert_same(program(zeros, steps), np.full(size, steps)))


@pytest.mark.parametrize("loop", [FOR, WHILE], ids=["for", "while"])
@pytest.mark.parametrize(
    ("step", "arrays"),
    [(MAP_STEP, 1), (STENCIL_STEP, 2), (PERMUTE_STEP, 1)],
    ids=["map", "stencil", "permute"],
)
def test_loops_run_in_flat_memory(target, loop, step, arrays):
    program = target.compile(loop_source(loop, step))
    short, long = (cost_of_loop(target, program, 4096, steps) for steps in (40, 88))
    assert long.peak_bytes == short.peak_bytes
    assert long.copies == short.copies
    # A counted loop takes several steps in a launch, or on a GPU all those of a map.
    if loop is FOR and step is STENCIL_STEP:
        assert long.launches - short.launches in range(1, 25)
    else:
        is_swept = loop is FOR and step is MAP_STEP and target.name != "cpu"
        assert long.launches - short.launches == (0 if is_swept else 48)
    assert long.peak_bytes < (arrays + 0.5) * 4096 * 4
    assert long.leaked_bytes == 0


@pytest.mark.heavy
def test_a_long_loop(target):
    program = target.compile(loop_source(FOR, MAP_STEP))
    steps = 300 if target.name == "sim" else 10**6
    short, long = (cost_of_loop(target, program, 1000, count) for count in (2, steps))
    assert (long.peak_bytes, long.copies) == (short.peak_bytes, short.copies)


def test_rotating_two_arrays_copies_neither(target):
    program = target.compile((HERE / "control_flow.mlir").read_text(), entry="rotate_two_arrays")
    xs = target.upload(np.ones(1000, np.int32))
    short, long = (cost_of(target, lambda n=n: program(xs, xs, n)) for n in (4, 40))
    assert (long.copies, long.peak_bytes) == (0, short.peak_bytes)


def test_a_failed_call_releases_everything(target):
    program = target.compile((HERE / "errors.mlir").read_text(), entry="inside_collectives")

    def run():
        with fails(DivisionError):
            program([1] * 5000 + [0])

    assert cost_of(target, run).leaked_bytes == 0


def test_the_call_after_running_out_of_memory_works(target):
    program = target.compile((HERE / "generate.mlir").read_text(), entry="matrix")
    with pytest.raises(OutOfMemoryError):
        program(2**20, 2**17)  # 1 TiB
    assert_same(program(2, 2), [[0, 1], [10, 11]])
