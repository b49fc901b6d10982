"""Fusion saves passes over the data, and never multiplies work or code."""

import numpy as np
import pytest

from harness import REPOSITORY, compile_ptx

from .expectations import assert_same
from .measure import cost_of, seconds
from .text import commas, function, named, operation, parameters, tensor

VECTOR = tensor("i32")
SQUARES = """
  %squares = acc.map %xs : tensor<?xi32> -> tensor<?xi32> (%x: i32) {
    %p = arith.muli %x, %x : i32
    acc.yield %p : i32
  }
"""
ADD = "(%a: i32, %b: i32) { %s = arith.addi %a, %b : i32  acc.yield %s : i32 }"


@pytest.mark.parametrize("name", ["dot", "saxpy"])
def test_one_kernel_and_no_temporary_array(target, name):
    program = target.compile((REPOSITORY / "examples" / f"{name}.mlir").read_text())
    xs = np.ones(2**15, np.float32)
    inputs = [2.0 if argument.is_scalar else target.upload(xs) for argument in program.arguments]
    result_bytes = program(*inputs).nbytes
    cost = cost_of(target, lambda: program(*inputs))
    # On the CPU, a long fold combines its threads' totals in a second phase.
    assert cost.launches == (2 if (target.name, name) == ("cpu", "dot") else 1)
    assert cost.peak_bytes - result_bytes < xs.nbytes / 8


def test_compute_stores_its_array(target):
    xs = np.arange(2**14, dtype=np.int32)
    total = {"%r": tensor("i32", 0)}
    source = function(
        {"%xs": VECTOR},
        total,
        SQUARES,
        f"%stored = acc.compute %squares : {VECTOR}",
        operation(total, "acc.fold %stored", {"%stored": VECTOR}, ADD),
    )
    program, uploaded = target.compile(source), target.upload(xs)
    assert program(uploaded) == (xs * xs).sum(dtype=np.int32)
    assert cost_of(target, lambda: program(uploaded)).peak_bytes >= xs.nbytes


def unrolled_steps(count):
    """Each step reads the last array twice, so inlining them all would take 2^count reads."""
    steps = [
        f"""%x{k + 1} = acc.generate [%n] -> {VECTOR} (%i: index) {{
          %next = arith.addi %i, %c1 : index
          %j = arith.remui %next, %n : index
          %twice = arith.addi %i, %i : index
          %k = arith.remui %twice, %n : index
          %a = acc.index %x{k}[%j] : {VECTOR}
          %b = acc.index %x{k}[%k] : {VECTOR}
          %s = arith.addi %a, %b : i32
          acc.yield %s : i32
        }}"""
        for k in range(count)
    ]
    return function(
        {"%x0": VECTOR},
        {f"%x{count}": VECTOR},
        "%c0 = arith.constant 0 : index",
        "%c1 = arith.constant 1 : index",
        f"%n = tensor.dim %x0, %c0 : {VECTOR}",
        *steps,
    )


def test_unrolled_steps(target):
    xs = expected = np.arange(101, dtype=np.int32) ** 2
    for _ in range(50):
        expected = np.roll(expected, -1) + expected[np.arange(101) * 2 % 101]
    assert_same(target.compile(unrolled_steps(50))(xs), expected)


def test_code_grows_linearly_with_unrolled_steps():
    short, long = (sum(map(len, compile_ptx(unrolled_steps(n), "sm_90"))) for n in (10, 50))
    assert long < 7 * short


def test_sum_of_600_arrays(target):
    """They take more parameters than a kernel can have."""
    arrays, scalars = named("x", [VECTOR] * 600), named("e", ["i32"] * 600)
    sums = [
        f"%s{k} = arith.addi %{'s' if k > 1 else 'e'}{k - 1}, %e{k} : i32" for k in range(1, 600)
    ]
    region = "\n".join([parameters(scalars), "{", *sums, "acc.yield %s599 : i32 }"])
    result = {"%r": VECTOR}
    source = function(
        arrays, result, operation(result, f"acc.map {commas(arrays)}", arrays, region)
    )
    inputs = np.arange(600 * 70, dtype=np.int32).reshape(600, 70)
    assert_same(target.compile(source)(*inputs), inputs.sum(axis=0))


COSTLY_MAP = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %n = tensor.dim %xs, %c0 : tensor<?xf32>
  %costly = acc.map %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    %last = scf.for %i = %c0 to %c100 step %c1 iter_args(%y = %x) -> f32 {
      %next = math.cos %y : f32
      scf.yield %next : f32
    }
    acc.yield %last : f32
  }
"""
WIDE_WINDOW = "\n".join(
    f"%t{k} = acc.tap %w[{k - 8}] : f32  %s{k + 1} = arith.addf %s{k}, %t{k} : f32"
    for k in range(16)
)
# Each reads every element of %costly 16 times.
REPEATING_CONSUMERS = {
    "replicate": "%r = acc.replicate %costly [16, all] : tensor<?xf32> -> tensor<?x?xf32>",
    "gather": """
      %r = acc.backpermute %costly [16, %n] : tensor<?xf32> -> tensor<?x?xf32>
        (%i: index, %j: index) {
          %shifted = arith.addi %i, %j : index
          %k = arith.remui %shifted, %n : index
          acc.yield %k : index
        }""",
    "stencil": f"""
      %sums = acc.stencil %costly boundary(clamp) : tensor<?xf32> -> tensor<?xf32>
        (%w: !acc.window<f32>) {{
          %s0 = arith.constant 0.0 : f32
          {WIDE_WINDOW}
          acc.yield %s16 : f32
        }}
      %r = acc.reshape %sums [1, %n] : tensor<?xf32> -> tensor<?x?xf32>""",
}


def repeating_source(consumer):
    results = {"%r": tensor("f32", 2)}
    return function({"%xs": tensor("f32")}, results, COSTLY_MAP, REPEATING_CONSUMERS[consumer])


@pytest.mark.parametrize("consumer", REPEATING_CONSUMERS)
def test_a_costly_map_is_not_repeated(target, consumer):
    program = target.compile(repeating_source(consumer))
    fixed_point = 0.7390851 * (16 if consumer == "stencil" else 1)
    np.testing.assert_allclose(program([0.0, 1.0, 2.0]), fixed_point, rtol=1e-5)
    assert cost_of(target, lambda: program([0.0] * 100)).launches == 2


@pytest.mark.huge
@pytest.mark.parametrize("consumer", REPEATING_CONSUMERS)
def test_fused_is_no_slower(gpu, consumer):
    xs = gpu.upload(np.zeros(2**22, np.float32))
    output = gpu.upload(np.zeros((1 if consumer == "stencil" else 16, 2**22), np.float32))
    programs = [gpu.compile(repeating_source(consumer), fuse=fuse) for fuse in (True, False)]
    fused, unfused = (seconds(gpu, lambda p=p: p.run_into([output], xs)) for p in programs)
    assert fused < 1.1 * unfused
