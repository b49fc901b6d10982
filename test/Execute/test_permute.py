"""Scatters with every kind of combiner, element type and contention."""

import numpy as np
import pytest

from harness import NUMPY_TYPES

from . import sizes
from .combiners import INTEGER_COMBINERS, argmax, float_operators, integer_operators, single
from .expectations import assert_all_same, assert_same
from .operators import sums
from .scatter import scatter_source


def scatter_model(operator, keys, values, defaults):
    """Each round combines the first remaining value of every key."""
    bins = [field.copy() for field in defaults]
    pending = np.flatnonzero(keys >= 0)
    while pending.size:
        hit, first = np.unique(keys[pending], return_index=True)
        merged = operator.apply([v[pending[first]] for v in values], [b[hit] for b in bins])
        for field, update in zip(bins, merged, strict=True):
            field[hit] = update
        pending = np.delete(pending, first)
    return bins


def check_scatter(target, operator):
    """The bins lie at odd addresses, between bytes that must not change."""
    program = target.compile(scatter_source(operator.elements, operator.region))
    rng = np.random.default_rng(1)
    for size, bin_count in [(200, 1), (900, 7), (3000, 1001), (500, 70001)]:
        keys = rng.integers(-1, bin_count, size)
        values, defaults = operator.sample(rng, size), operator.sample(rng, bin_count)
        outputs = [
            target.upload(np.zeros_like(field), offset=1, element=element)
            for field, element in zip(defaults, operator.elements, strict=True)
        ]
        program.run_into(outputs, keys, *values, *defaults)
        expected = scatter_model(operator, keys, values, defaults)
        found = [output.read() for output in outputs]
        assert_all_same(found, expected, f"{operator} into {bin_count} bins")


@pytest.mark.parametrize("element", ["i8", "i16", "i32", "i64"])
def test_integer_combiners(target, element):
    for operator in integer_operators(element):
        check_scatter(target, operator)


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
def test_float_combiners(target, element):
    for operator in float_operators(element):
        check_scatter(target, operator)


@pytest.mark.parametrize("name", ["andi", "ori", "xori"])
def test_boolean_combiners(target, name):
    operator = single(name, "i1", INTEGER_COMBINERS[name], lambda rng, n: rng.integers(0, 2, n))
    check_scatter(target, operator)


@pytest.mark.parametrize(
    "operator",
    [sums("i8", "f32", "i16"), argmax("i8", "i16"), argmax("i32", "i32"), argmax("i8", "i64")],
    ids=str,
)
def test_tuple_combiners(target, operator):
    check_scatter(target, operator)


@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
def test_compare_and_swap_ends_on_nan(target, element):
    operator = single("maximumf", element, np.maximum, None)
    program = target.compile(scatter_source([element], operator.region))
    assert_same(program([0, 0, 0], [1, np.nan, 2], [0]), [np.nan])
    assert_same(program([0, 0, 0], [1, 3, 2], [np.nan]), [np.nan])


@pytest.mark.parametrize("elements", [("i32", "i32"), ("i64", "i32"), ("i8", "i16")], ids="-".join)
def test_one_whole_tuple_wins_an_overwrite(target, capacity, elements):
    program = target.compile(scatter_source(elements))
    size = min(capacity // 16, 2**20)
    firsts = (np.arange(size) % 100 + 1).astype(NUMPY_TYPES[elements[0]])
    seconds = -firsts.astype(NUMPY_TYPES[elements[1]])
    for bin_count in (1, 37):
        keys, zeros = np.arange(size) % bin_count, [0] * bin_count
        first, second = program(keys, firsts, seconds, zeros, zeros)
        assert (first > 0).all()
        assert_same(second, -first)


def test_triples_add_into_one_bin(target, capacity):
    operator = sums("i64", "i64", "i64")
    program = target.compile(scatter_source(operator.elements, operator.region))
    size = min(capacity // 16, 2**20)
    values = [np.full(size, value) for value in (1, 2, 3)]
    found = program(np.zeros(size, np.int64), *values, [0], [0], [0])
    assert_all_same(found, [[size], [2 * size], [3 * size]])


def test_histograms_of_every_size(tiled_target, capacity):
    program = tiled_target.compile(scatter_source(["i32"], sums("i32").region))
    for bin_count in [1, 2, 31, 32, 33, *sizes.around_powers_of_two(min(capacity, 2**17))]:
        repeats = min(1000, capacity // 16 // bin_count + 1)
        keys = np.arange(repeats * bin_count) % bin_count
        counts = program(keys, np.ones(keys.size, np.int32), np.zeros(bin_count, np.int32))
        assert_same(counts, np.full(bin_count, repeats))


def orders(rng, size, bin_count):
    rising = np.sort(rng.integers(0, bin_count, size))
    yield "rising", rising
    yield "falling", rising[::-1]
    yield "equal", np.full(size, bin_count - 1)
    yield "runs", np.repeat(rng.integers(0, bin_count, size), rng.integers(1, 70, size))[:size]
    yield "rising with gaps", np.where(rng.random(size) < 0.3, -1, rising)
    yield "saw", np.arange(size) // 3 % 50


@pytest.mark.parametrize("elements", [("i32",), ("i64", "f32")], ids="-".join)
@pytest.mark.parametrize("bin_count", [100, 60001, 300007])
def test_ordered_keys(tiled_target, capacity, elements, bin_count):
    program = tiled_target.compile(scatter_source(elements, sums(*elements).region))
    rng = np.random.default_rng(1)
    size = min(capacity // 8, 2**20) + 5
    values = [rng.integers(1, 8, size).astype(NUMPY_TYPES[element]) for element in elements]
    zeros = [np.zeros(bin_count, field.dtype) for field in values]
    for name, keys in orders(rng, size, bin_count):
        kept = keys >= 0
        expected = [np.bincount(keys[kept], v[kept], bin_count).astype(v.dtype) for v in values]
        assert_all_same(program.run(np.ascontiguousarray(keys), *values, *zeros), expected, name)
