"""Chains and loops of stencils run in tiles, and give just what separate passes would."""

import numpy as np
import pytest

from harness import DivisionError

from .expectations import assert_all_same, assert_same, fails
from .measure import cost_of
from .operators import random_bits
from .text import commas, function, operation, parameters, tensor, typed

OUTSIDE = 77
# The offsets of each rank's taps, which are lopsided so that a flipped axis shows.
OFFSETS = {
    1: [(0,), (-1,), (2,)],
    2: [(0, 0), (-1, 0), (0, 1), (1, -1)],
    3: [(0, 0, 0), (0, -1, 0), (0, 1, 1), (0, 0, -1)],
}
# Empty, smaller than the halo, several tiles, and too thin for tiles.
SHAPES = {
    1: [(0,), (1,), (2,), (5,), (300,), (13_001,)],
    2: [(0, 3), (3, 0), (1, 1), (2, 3), (9, 1), (7, 40), (131, 150), (1, 3000)],
    3: [(2, 0, 2), (1, 1, 1), (2, 3, 2), (3, 70, 75)],
}
BOUNDARIES = ["clamp", "mirror", "wrap", "constant(%outside)", "function(@ramp, %outside)"]
PER_AXIS = {1: [], 2: ["[wrap, clamp]", "[mirror, wrap]"], 3: ["[clamp, wrap, mirror]"]}
CONSTANTS = f"""
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %outside = arith.constant {OUTSIDE} : i32
"""


def ramp(rank):
    """A boundary function: the raw indices, read as digits in a base."""
    indices = {f"%i{k}": "index" for k in range(rank)}
    digits = "\n".join(
        f"""%digit{k} = arith.index_cast %i{k} : index to i32
            %shifted{k} = arith.muli %value{k}, %base : i32
            %value{k + 1} = arith.addi %shifted{k}, %digit{k} : i32"""
        for k in range(rank)
    )
    return f"""func.func private @ramp{parameters(indices | {"%base": "i32"})} -> i32 {{
      %value0 = arith.constant 1 : i32
      {digits}
      return %value{rank} : i32
    }}"""


def stencil(result, array, boundary, offsets):
    """The sum of the taps, with the weights 1, 3, 5, ..."""
    terms = "\n".join(
        f"""%tap{k} = acc.tap %w[{commas(offset)}] : i32
            %weight{k} = arith.constant {2 * k + 1} : i32
            %term{k} = arith.muli %tap{k}, %weight{k} : i32
            %sum{k} = arith.addi {f"%sum{k - 1}" if k else "%zero"}, %term{k} : i32"""
        for k, offset in enumerate(offsets)
    )
    type_ = tensor("i32", len(offsets[0]))
    region = f"(%w: !acc.window<i32>) {{ {terms}\n acc.yield %sum{len(offsets) - 1} : i32 }}"
    head = f"acc.stencil {array} boundary({boundary})"
    return operation({result: type_}, head, {array: type_}, region)


def tap(xs, boundary, offset):
    raw = [index + step for index, step in zip(np.indices(xs.shape), offset, strict=True)]
    modes = boundary[1:-1].split(", ") if boundary[0] == "[" else [boundary] * xs.ndim
    places = []
    for index, mode, n in zip(raw, modes, xs.shape, strict=True):
        turn = index % max(2 * n - 2, 1)
        choices = {"wrap": index % n, "mirror": np.minimum(turn, 2 * n - 2 - turn)}
        places.append(choices.get(mode, index.clip(0, n - 1)))
    if "(" not in boundary:
        return xs[tuple(places)]
    outside = OUTSIDE
    if boundary.startswith("function"):
        outside = OUTSIDE**xs.ndim + sum(i * OUTSIDE**k for k, i in enumerate(reversed(raw)))
    return np.where(np.equal(raw, places).all(axis=0), xs[tuple(places)], outside).astype(np.int32)


def model(xs, boundary, offsets):
    if not xs.size:
        return xs
    return sum((2 * k + 1) * tap(xs, boundary, offset) for k, offset in enumerate(offsets))


def elementwise(result, arrays, *lines):
    """A map of matrices, whose lines define %y from %x0, %x1, ..."""
    elements = parameters({f"%x{k}": "i32" for k in range(len(arrays))})
    region = "\n".join([elements, "{", *lines, "acc.yield %y : i32 }"])
    matrix = tensor("i32", 2)
    head = f"acc.map {commas(arrays)}"
    return operation({result: matrix}, head, dict.fromkeys(arrays, matrix), region)


def loop(rank, carried, *body, fixed=(), step=1):
    """Takes the starts of the carried arrays, the fixed arrays, and the bounds of %t."""
    array = tensor("i32", rank)
    arguments = dict.fromkeys([*(f"{name}_start" for name in carried), *fixed], array)
    results = {f"{name}_end": array for name in carried}
    starts = commas(f"{name} = {name}_start" for name in carried)
    return ramp(rank) + function(
        arguments | {"%begin": "index", "%end": "index"},
        results,
        CONSTANTS,
        f"%step = arith.constant {step} : index",
        f"{commas(results)} = scf.for %t = %begin to %end step %step iter_args({starts})",
        f"-> ({commas(results.values())}) {{",
        *body,
        f"scf.yield {typed(dict.fromkeys(carried.values(), array))} }}",
    )


def plain_loop(rank, boundary):
    return loop(rank, {"%u": "%next"}, stencil("%next", "%u", boundary, OFFSETS[rank]))


def arrays(shape, count=1):
    return list(random_bits(np.random.default_rng(1), (count, *shape), "i32"))


@pytest.mark.parametrize(
    ("rank", "boundary"), [(rank, mode) for rank in SHAPES for mode in BOUNDARIES + PER_AXIS[rank]]
)
def test_loop(target, rank, boundary):
    program = target.compile(plain_loop(rank, boundary))
    for shape in SHAPES[rank]:
        [start] = [expected] = arrays(shape)
        counts = range(21) if 0 < start.size <= 6 and rank == 2 else (0, 1, 2, 19)
        counts = (7,) if start.size > 1000 else counts
        for steps in range(max(counts) + 1):
            if steps in counts:
                assert_same(program(start, 0, steps), expected, f"{steps} steps on {shape}")
            expected = model(expected, boundary, OFFSETS[rank])


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_a_pass_takes_several_steps(target, boundary):
    program = target.compile(plain_loop(2, boundary))
    assert cost_of(target, lambda: program(*arrays((20, 20)), 0, 24)).launches <= 12


@pytest.mark.parametrize(
    ("rank", "first", "second"),
    [
        *((2, BOUNDARIES[k - 1], second) for k, second in enumerate(BOUNDARIES)),
        (2, "[wrap, clamp]", "[mirror, wrap]"),
        (1, "mirror", "wrap"),
        (3, "wrap", "clamp"),
    ],
)
def test_chain_that_returns_its_middle(target, rank, first, second):
    array, offsets = tensor("i32", rank), OFFSETS[rank]
    source = ramp(rank) + function(
        {"%xs": array},
        {"%middle": array, "%last": array},
        CONSTANTS,
        stencil("%first", "%xs", first, offsets),
        stencil("%middle", "%first", second, offsets),
        stencil("%last", "%middle", first, offsets),
    )
    program = target.compile(source)
    for shape in SHAPES[rank]:
        [xs] = arrays(shape)
        middle = model(model(xs, first, offsets), second, offsets)
        assert_all_same(program(xs), [middle, model(middle, first, offsets)], f"shape {shape}")


# Shapes, and the bounds of the counter.
RUNS = [((0, 2), 0, 3), ((2, 3), 5, 2), ((2, 3), 4, 5), ((2, 3), -3, 14), ((70, 131), 2, 9)]


@pytest.mark.parametrize("boundary", ["mirror", "constant(%outside)"])
def test_wave_equation(target, boundary):
    source = loop(
        2,
        {"%old": "%u", "%u": "%next"},
        stencil("%spread", "%u", boundary, OFFSETS[2]),
        elementwise("%next", ["%spread", "%old"], "%y = arith.subi %x0, %x1 : i32"),
    )
    program = target.compile(source)
    for shape, begin, end in RUNS:
        old, u = starts = arrays(shape, 2)
        for _ in range(begin, end):
            old, u = u, model(u, boundary, OFFSETS[2]) - old
        assert_all_same(program(*starts, begin, end), [old, u], f"shape {shape}")


@pytest.mark.parametrize("step", [1, 3])
def test_counter_and_invariant_input(target, step):
    source = loop(
        2,
        {"%u": "%next"},
        "%time = arith.index_cast %t : index to i32",
        stencil("%spread", "%u", "wrap", OFFSETS[2]),
        elementwise(
            "%next",
            ["%spread", "%heat"],
            "%added = arith.muli %x1, %time : i32",
            "%y = arith.addi %x0, %added : i32",
        ),
        fixed=["%heat"],
        step=step,
    )
    program = target.compile(source)
    for shape, begin, end in RUNS:
        u, heat = starts = arrays(shape, 2)
        for t in range(begin, end, step):
            u = model(u, "wrap", OFFSETS[2]) + heat * t
        assert_same(program(*starts, begin, end), u, f"shape {shape}")


def test_two_stencils_in_each_step(target):
    source = loop(
        2,
        {"%u": "%next"},
        stencil("%half", "%u", "clamp", OFFSETS[2]),
        stencil("%next", "%half", "wrap", OFFSETS[2]),
    )
    program = target.compile(source)
    for shape, begin, end in RUNS:
        [start] = [u] = arrays(shape)
        for _ in range(begin, end):
            u = model(model(u, "clamp", OFFSETS[2]), "wrap", OFFSETS[2])
        assert_same(program(start, begin, end), u, f"shape {shape}")


@pytest.mark.parametrize("boundary", ["clamp", "wrap", "constant(%zero)"])
def test_only_real_cells_and_steps_fail(target, boundary):
    """Each cell counts down, and fails as it reaches 0, which the constant boundary holds."""
    countdown = f"""
      %next = acc.stencil %u boundary({boundary}) : tensor<?x?xi32> -> tensor<?x?xi32>
        (%w: !acc.window<i32>) {{
          %own = acc.tap %w[0, 0] : i32
          %beside = acc.tap %w[1, -1] : i32
          %greater = arith.maxsi %own, %beside : i32
          %one = arith.divui %own, %greater : i32
          %y = arith.subi %own, %one : i32
          acc.yield %y : i32
        }}"""
    program = target.compile(loop(2, {"%u": "%next"}, countdown))
    for shape in [(1, 1), (3, 2), (70, 131)]:
        start = np.full(shape, 7, np.int32)
        assert_same(program(start, 0, 7), np.zeros_like(start), f"shape {shape}")
        with fails(DivisionError):
            program(start, 0, 8)
