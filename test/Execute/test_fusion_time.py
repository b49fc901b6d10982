"""The time that fusion takes is linear in the program."""

import resource
import subprocess

import pytest

from harness import BIN_DIR

from .text import commas, function, operation, tensor

VECTOR, SCALAR = tensor("i32"), tensor("i32", 0)


def mixed(result, arrays, salt):
    """A map of one or two vectors, which equals no other."""
    region = f"""({commas(f"%e{k}: i32" for k in range(len(arrays)))}) {{
      %salt = arith.constant {2 * salt + 3} : i32
      %scaled = arith.muli %e0, %salt : i32
      %y = arith.xori %scaled, %e{len(arrays) - 1} : i32
      acc.yield %y : i32
    }}"""
    operands = dict.fromkeys(arrays, VECTOR)
    return operation({result: VECTOR}, f"acc.map {commas(arrays)}", operands, region)


def combined(result, type_, head, array):
    region = "(%l: i32, %r: i32) { %s = arith.addi %l, %r : i32  acc.yield %s : i32 }"
    return operation({result: type_}, f"{head} {array}", {array: VECTOR}, region)


def in_sequence(count, step):
    """`step(k)` gives the ops that lead from %x{k} to %x{k + 1}."""
    steps = count // len(step(0))
    lines = (line for k in range(steps) for line in step(k))
    return function({"%x0": VECTOR}, {f"%x{steps}": VECTOR}, *lines)


def chain(count):
    return in_sequence(count, lambda k: [mixed(f"%x{k + 1}", [f"%x{k}"], k)])


def diamonds(count):
    return in_sequence(
        count,
        lambda k: [
            mixed(f"%left{k}", [f"%x{k}"], 2 * k),
            mixed(f"%right{k}", [f"%x{k}"], 2 * k + 1),
            mixed(f"%x{k + 1}", [f"%left{k}", f"%right{k}"], k),
        ],
    )


def scans(count):
    return in_sequence(
        count,
        lambda k: [
            combined(f"%sums{k}", VECTOR, "acc.scan left", f"%x{k}"),
            mixed(f"%x{k + 1}", [f"%sums{k}"], k),
        ],
    )


def siblings(count):
    results = {f"%sum{k}": SCALAR for k in range(count // 2)}
    lines = []
    for k, result in enumerate(results):
        lines += [mixed(f"%y{k}", ["%xs"], k), combined(result, SCALAR, "acc.fold", f"%y{k}")]
    return function({"%xs": VECTOR}, results, *lines)


def joined(count):
    parts = [f"%y{k}" for k in range(count)]
    types = commas([VECTOR] * count)
    return function(
        {"%xs": VECTOR},
        {"%all": VECTOR},
        *(mixed(part, ["%xs"], k) for k, part in enumerate(parts)),
        f"%all = tensor.concat dim(0) {commas(parts)} : ({types}) -> {VECTOR}",
    )


def broadcasts(count):
    """Each step meets one of several arguments, whose extents may all differ."""
    arguments = {f"%a{k}": VECTOR for k in range(5)}
    steps, lines = count // 6, ["%axis = arith.constant 0 : index"]
    for k in range(steps):
        pair = {f"%left{k}": f"%x{k}", f"%right{k}": f"%a{k % 5}"}
        lines += [f"{name}n = tensor.dim {x}, %axis : {VECTOR}" for name, x in pair.items()]
        lines.append(f"%n{k} = acc.broadcast_extent %left{k}n, %right{k}n")
        lines += [
            operation({name: VECTOR}, f"acc.broadcast {x} [%n{k}]", {x: VECTOR}, "")
            for name, x in pair.items()
        ]
        lines.append(mixed(f"%x{k + 1}", list(pair), k))
    return function({"%x0": VECTOR, **arguments}, {f"%x{steps}": VECTOR}, *lines)


def seconds_to_fuse(source):
    """Processor time, which other work on the machine changes little."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [BIN_DIR / "acc-opt", "--acc-fuse", "--mlir-disable-threading"]
    subprocess.run(command, input=source.encode(), stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@pytest.mark.heavy
@pytest.mark.parametrize("program", [chain, diamonds, scans, siblings, joined, broadcasts])
def test_ten_times_the_ops_take_about_ten_times_as_long(program):
    """A quadratic pass would take a hundred times as long."""
    short = seconds_to_fuse(program(1000))
    assert short < 2
    assert seconds_to_fuse(program(10_000)) < 40 * short
