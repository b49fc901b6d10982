"""Which source files are accepted, and how the others are refused."""

import pytest

from harness import CompileError

from .expectations import assert_same, fails
from .text import function

NEGATE = """\
func.func @main(%xs: tensor<?xf32>) -> tensor<?xf32> {
  %r = acc.map %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    %y = arith.negf %x : f32
    acc.yield %y : f32
  }
  return %r : tensor<?xf32>
}
"""
NEGATION = "%y = arith.negf %x : f32"
BOM = "\N{BYTE ORDER MARK}"

ENCODINGS = pytest.mark.parametrize(
    ("prefix", "newline"), [("", "\r\n"), (BOM, "\n"), (BOM, "\r\n")], ids=["crlf", "bom", "both"]
)


def check_refused(target, source, phrase, line=None):
    with fails(CompileError, location=line and f"test.mlir:{line}") as caught:
        target.compile(source)
    assert phrase in str(caught.value)


@ENCODINGS
def test_windows_files(target, prefix, newline):
    assert_same(target.compile(prefix + NEGATE.replace("\n", newline))([1, -2]), [-1, 2])
    broken = NEGATE.replace("negf %x", "negf %unknown")
    check_refused(target, prefix + broken.replace("\n", newline), "undeclared", line=3)


def test_a_collective_in_a_region(target):
    total = """%t = acc.fold %xs : tensor<?xf32> -> tensor<f32> (%a: f32, %b: f32) {
      %s = arith.addf %a, %b : f32
      acc.yield %s : f32
    }
    %total = acc.index %t[] : tensor<f32>
    %y = arith.divf %x, %total : f32"""
    assert_same(target.compile(NEGATE.replace(NEGATION, total))([1, 3]), [0.25, 0.75])


def test_recursion(target):
    source = NEGATE.replace(NEGATION, "%y = func.call @ping(%x) : (f32) -> f32")
    for name, callee in [("ping", "pong"), ("pong", "ping")]:
        source += f"""func.func private @{name}(%x: f32) -> f32 {{
          %y = func.call @{callee}(%x) : (f32) -> f32
          return %y : f32
        }}\n"""
    check_refused(target, source, "recurs")


def test_a_function_that_nothing_defines(target):
    source = NEGATE.replace(NEGATION, "%y = func.call @nowhere(%x) : (f32) -> f32")
    check_refused(target, source + "func.func private @nowhere(f32) -> f32", "nowhere")


def test_a_missing_entry(target):
    two = NEGATE.replace("@main", "@one") + NEGATE.replace("@main", "@other")
    check_refused(target, two, "one of: one, other")
    with pytest.raises(CompileError, match="absent"):
        target.compile(NEGATE, entry="absent")


def test_the_only_public_function_is_the_entry(target):
    source = NEGATE.replace("@main", "private @unused") + NEGATE.replace("@main", "@forward")
    assert_same(target.compile(source)([1, -2]), [-1, 2])


def test_only_unused_private_globals_are_dropped(target):
    private = 'memref.global "private" @seed : memref<i64> = dense<0>\n'
    assert_same(target.compile(private + NEGATE)([1]), [-1])
    check_refused(target, private.replace("private", "public") + NEGATE, "only functions", line=1)
    reader = NEGATE.replace("  return", "%seed = memref.get_global @seed : memref<i64>\nreturn")
    check_refused(target, private + reader, "only functions", line=1)


def test_selecting_arrays_by_an_array(target):
    source = """func.func @main(%p: tensor<4xi1>, %q: tensor<4xi1>) -> tensor<4xi1> {
      %r = arith.select %p, %q, %p : tensor<4xi1>, tensor<4xi1>
      return %r : tensor<4xi1>
    }"""
    assert_same(target.compile(source)([0, 0, 1, 1], [0, 1, 0, 1]), [False, False, False, True])


@pytest.mark.parametrize(
    "type_",
    [
        "tensor<?x?x?x?x?x?x?x?x?xf32>",
        f"tensor<{2**24}x{2**24 + 1}xf32>",
        "tensor<*xf32>",
        "tensor<?xi7>",
        "tensor<?xcomplex<f16>>",
        "memref<?xf32>",
    ],
)
def test_unsupported_types(target, type_):
    source = f"func.func @main(%x: {type_}) -> {type_} {{ return %x : {type_} }}"
    check_refused(target, source, "error", line=1)


def nested_conditions(depth):
    opening = "".join(f"%y{k} = scf.if %p -> i32 {{\n" for k in range(depth))
    closing = "".join(
        f"scf.yield %y{k + 1} : i32 }} else {{ scf.yield %x : i32 }}\n"
        for k in reversed(range(depth))
    )
    innermost = f"%y{depth} = arith.addi %x, %x : i32\n"
    return function({"%p": "i1", "%x": "i32"}, {"%y0": "i32"}, opening, innermost, closing)


def test_nested_regions(target):
    assert target.compile(nested_conditions(60))(True, 4) == 8
    check_refused(target, nested_conditions(65), "64")


def test_brackets_deep_enough_to_overflow_the_parser(target):
    check_refused(target, nested_conditions(20000), "256")
    check_refused(target, f"module attributes {{acc.deep = {'[' * 100000}}} {{}}", "256")
