"""Folds and scans over every size, shape and axis, with operators that expose their order."""

import itertools

import numpy as np
import pytest

from . import sizes
from .collectives import (
    FOLD,
    FOLD1,
    FORMS,
    SCANL,
    SCANL1,
    SCANL_EXCLUSIVE,
    SCANR,
    SCANR1,
    SCANR_EXCLUSIVE,
    check_shapes,
)
from .expectations import assert_all_same, assert_same
from .operators import AFFINE, SPAN, SUM, affine, scan, sums
from .text import function, operation, tensor


def test_the_model_is_a_sequential_scan():
    rng = np.random.default_rng(1)
    for length in range(1, 40):
        a, b = AFFINE.sample(rng, (length,))
        steps = ([a[i : i + 1], b[i : i + 1]] for i in range(length))
        expected = np.concatenate(list(itertools.accumulate(steps, AFFINE.apply)), axis=1)
        assert_all_same(scan(AFFINE.apply, [a, b]), expected)


@pytest.mark.parametrize(
    ("form", "operator"),
    [(FOLD1, SPAN), (FOLD, SUM), (SCANL1, SPAN), (SCANL1, SUM), (SCANR_EXCLUSIVE, AFFINE)],
    ids=str,
)
def test_every_size(tiled_target, capacity, form, operator):
    check_shapes(tiled_target, form, operator, [(size,) for size in sizes.sweep(capacity)])


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_every_form(target, capacity, form):
    check_shapes(target, form, AFFINE, [(size,) for size in sizes.few(capacity)])


@pytest.mark.parametrize(
    ("form", "operator"),
    [(FOLD1, SPAN), (FOLD, SUM), (SCANL1, SPAN), (SCANR, AFFINE), (SCANL_EXCLUSIVE, SUM)],
    ids=str,
)
def test_rows(tiled_target, capacity, form, operator):
    check_shapes(tiled_target, form, operator, sizes.rows_by_length(capacity // 2))


@pytest.mark.parametrize(
    ("form", "operator"),
    [(FOLD, AFFINE), (FOLD1, SUM), (SCANL, AFFINE), (SCANR_EXCLUSIVE, AFFINE)],
    ids=str,
)
def test_columns(tiled_target, capacity, form, operator):
    shapes = [shape[::-1] for shape in sizes.rows_by_length(capacity // 2)]
    check_shapes(tiled_target, form, operator, shapes, axis=0)


@pytest.mark.parametrize("form", [FOLD, SCANR1, SCANL_EXCLUSIVE], ids=str)
@pytest.mark.parametrize("axis", [1, 2, 3])
def test_higher_ranks(target, form, axis):
    shapes = [(2, 3, 5, 7), (1, 600, 1, 3), (3, 2, 257, 2), (2, 1, 3, 300), (2, 0, 3, 1)]
    check_shapes(target, form, AFFINE, shapes, axis)


@pytest.mark.parametrize("form", [FOLD, SCANL_EXCLUSIVE], ids=str)
@pytest.mark.parametrize(
    "operator",
    [sums("i8"), affine("i16"), affine("i64"), sums("f16"), sums("i8", "f64", "i16", "f32")],
    ids=str,
)
def test_element_types(target, capacity, form, operator):
    shapes = [(1, size) for size in sizes.few(min(capacity, 2**16))] + [(50, 3), (5, 260)]
    check_shapes(target, form, operator, shapes)


@pytest.mark.parametrize("form", [FOLD, SCANL1], ids=str)
def test_tuples_of_32_doubles(target, form):
    check_shapes(target, form, sums(*["f64"] * 32), [(1,), (100,), (5000,)])


@pytest.mark.parametrize("form", [FOLD, SCANL, SCANR], ids=str)
def test_the_seed_enters_once(target, capacity, form):
    program = target.compile(form.source(SUM))
    for size in sizes.few(capacity):
        assert program(np.ones(size, np.int32), 10).max() == size + 10


@pytest.mark.parametrize("head", ["acc.fold", "acc.scan left", "acc.scan right"])
@pytest.mark.parametrize("axis", [1, 0], ids=["rows", "columns"])
def test_the_operator_never_sees_padding(tiled_target, head, axis):
    attributes = f"{{associative, axis = {axis}}}"
    # Any operand but 8 reads outside the table, whose one entry is 8.
    region = """(%a: index, %b: index) {
      %i = arith.subi %a, %eight : index
      %j = arith.subi %b, %eight : index
      %x = acc.index %table[%i] : tensor<?xindex>
      %y = acc.index %table[%j] : tensor<?xindex>
      %r = arith.maxsi %x, %y : index
      acc.yield %r : index
    }"""
    arrays = {"%xs": tensor("index", 2)}
    results = {"%result": tensor("index", 1 if head == "acc.fold" else 2)}
    program = tiled_target.compile(
        function(
            arrays | {"%table": tensor("index")},
            results,
            "%eight = arith.constant 8 : index",
            operation(results, f"{head} %xs {attributes}", arrays, region),
        )
    )
    for shape in [(1, 1), (1, 1537), (1537, 1), (3, 5), (37, 37), (1, 20001)]:
        tiled_target.upload(np.full(30000, -1))  # Leaves dirty memory in the pool.
        assert_same(np.unique(program(np.full(shape, 8), [8])), [8], f"shape {shape}")
