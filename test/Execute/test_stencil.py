"""Stencils against NumPy's padding, on arrays both wider and narrower than the window."""

import numpy as np
import pytest

from .expectations import assert_same
from .operators import random_bits
from .text import commas, function, operation, tensor

PADDING = {
    "clamp": {"mode": "edge"},
    "mirror": {"mode": "reflect"},
    "wrap": {"mode": "wrap"},
    "constant(%outside)": {"mode": "constant", "constant_values": 77},
}


def stencil_source(boundary, taps):
    """The sum of the taps, given as a map from offsets to weights."""
    lines = ["%sum0 = arith.constant 0 : i32"]
    for k, (offset, weight) in enumerate(taps.items()):
        lines += [
            f"%tap{k} = acc.tap %w[{commas(offset)}] : i32",
            f"%weight{k} = arith.constant {weight} : i32",
            f"%term{k} = arith.muli %tap{k}, %weight{k} : i32",
            f"%sum{k + 1} = arith.addi %sum{k}, %term{k} : i32",
        ]
    region = "\n".join(["(%w: !acc.window<i32>) {", *lines, f"acc.yield %sum{len(taps)} : i32}}"])
    array = tensor("i32", len(next(iter(taps))))
    arrays, results = {"%xs": array}, {"%r": array}
    stencil = operation(results, f"acc.stencil %xs boundary({boundary})", arrays, region)
    return function(arrays, results, "%outside = arith.constant 77 : i32", stencil)


def stencil_model(xs, modes, taps):
    total = np.zeros_like(xs)
    for offset, weight in taps.items():
        shifted = xs
        for axis, (step, mode) in enumerate(zip(offset, modes, strict=True)):
            widths = [(abs(step),) * 2 if k == axis else (0, 0) for k in range(xs.ndim)]
            padded = np.pad(shifted, widths, **PADDING[mode])
            shifted = padded.take(np.arange(xs.shape[axis]) + abs(step) + step, axis)
        total += weight * shifted
    return total


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("clamp", [315, 414, 513]), ("wrap", [333, 333, 333]), ("mirror", [243, 252, 342])],
)
def test_window_wider_than_the_array(target, mode, expected):
    program = target.compile(stencil_source(mode, {(step,): 1 for step in range(-4, 5)}))
    assert_same(program([1, 10, 100]), expected)
    assert_same(program([7]), [63])


@pytest.mark.parametrize("mode", PADDING)
def test_matrices(target, mode):
    taps = {(0, 0): 1, (-1, 0): 3, (1, 0): 5, (0, -1): 7, (0, 1): 11, (2, -3): 13, (-9, 40): 17}
    program = target.compile(stencil_source(mode, taps))
    rng = np.random.default_rng(1)
    for shape in [(1, 1), (1, 300), (300, 1), (2, 2), (5, 7), (33, 129), (64, 256)]:
        xs = random_bits(rng, shape, "i32")
        assert_same(program(xs), stencil_model(xs, [mode, mode], taps), f"shape {shape}")


def test_a_mode_for_each_of_three_axes(target):
    modes = ["mirror", "wrap", "clamp"]
    taps = {(0, 0, 0): 1, (-2, 1, 0): 3, (1, -3, 2): 5, (3, 0, -1): 7}
    program = target.compile(stencil_source(f"[{commas(modes)}]", taps))
    rng = np.random.default_rng(1)
    for shape in [(1, 1, 1), (2, 3, 4), (9, 17, 33)]:
        xs = random_bits(rng, shape, "i32")
        assert_same(program(xs), stencil_model(xs, modes, taps), f"shape {shape}")
