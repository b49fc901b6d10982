"""Fusion keeps the order of operands, and lets each `init` in exactly once."""

import numpy as np
import pytest

from harness import SizeError

from .collectives import FOLD, FOLD1, FORMS, SCANL1, SCANL_EXCLUSIVE, SCANR1
from .expectations import assert_all_same, fails
from .operators import AFFINE, SPAN, SUM
from .text import commas, function, named, operation, tensors

SCANS = [form for form in FORMS if "scan" in form.head]
MATRICES = [(0, 3), (3, 0), (1, 1), (2, 2), (70, 3), (3, 70), (5, 1025), (1, 2**14 + 1)]


class Pipeline:
    """Folds and scans of one array of pairs. A node is a list of names of fields."""

    def __init__(self, rank):
        self.types = named("x", tensors(AFFINE.elements, rank))
        self.source = list(self.types)
        self._arguments, self._steps, self._lines = dict(self.types), [], []

    def add(self, form, operator, node, axis=-1):
        """Returns the fields of the scanned array, if any, then those of the totals."""
        number, node = len(self._steps), node[: len(operator.elements)]
        arrays = {name: self.types[name] for name in node}
        rank = self.types[node[0]].count("?")
        seed = named(f"z{number}_", operator.elements) if form.is_seeded else {}
        results = named(f"s{number}_", arrays.values()) if "scan" in form.head else {}
        if form.has_totals:
            results |= named(f"t{number}_", tensors(operator.elements, rank - 1))
        init = f"init({commas(seed)})" if seed else ""
        head = f"{form.head} {commas(arrays)} {init} {{axis = {axis % rank}}}"
        self._lines.append(operation(results, head, arrays, operator.region))
        self._steps.append((form, operator, node, axis, list(seed), list(results)))
        self._arguments |= seed
        self.types |= results
        return list(results)

    def compile(self, target, returned, **options):
        results = {name: self.types[name] for name in returned}
        return target.compile(function(self._arguments, results, *self._lines), **options)

    def check(self, target, returned, shapes, sample=AFFINE.sample):
        program, rng = self.compile(target, returned), np.random.default_rng(1)
        for shape in shapes:
            values = dict(zip(self.source, sample(rng, shape), strict=True))
            for form, operator, node, axis, seed, results in self._steps:
                init = operator.seed(rng) if seed else []
                computed = form.model(operator, [values[name] for name in node], init, axis)
                values |= zip(seed + results, init + computed, strict=True)
            found = program.run(*(values[name] for name in self._arguments))
            assert_all_same(found, [values[name] for name in returned], f"shape {shape}")


def without_empty(shapes, axis):
    return [shape for shape in shapes if shape[axis]]


@pytest.mark.parametrize("axis", [0, 1])
def test_sibling_folds(target, axis):
    p = Pipeline(2)
    folds = [p.add(FOLD, operator, p.source, axis) for operator in (SUM, AFFINE, SUM)]
    p.check(target, [name for fold in folds for name in fold], MATRICES)


def test_sibling_folds_with_and_without_init(target):
    p = Pipeline(2)
    returned = p.add(FOLD, AFFINE, p.source) + p.add(FOLD1, SPAN, p.source)
    returned += p.add(FOLD, SUM, p.source)
    for sample in (AFFINE.sample, SPAN.sample):
        p.check(target, returned, without_empty(MATRICES, 1), sample)


def test_folds_along_different_axes(target):
    p = Pipeline(2)
    returned = p.add(FOLD, AFFINE, p.source, 0) + p.add(FOLD, AFFINE, p.source, 1)
    p.check(target, returned, [*MATRICES, (33, 33)])


@pytest.mark.parametrize("axis", [0, 1])
def test_fold_into_fold(target, axis):
    p = Pipeline(2)
    p.check(
        target, p.add(FOLD, AFFINE, p.add(FOLD, AFFINE, p.source, axis)), [*MATRICES, (900, 16)]
    )


@pytest.mark.parametrize("scan", SCANS, ids=str)
def test_scan_into_fold(target, scan):
    p = Pipeline(2)
    p.check(target, p.add(FOLD, AFFINE, p.add(scan, AFFINE, p.source)), MATRICES)


@pytest.mark.parametrize("scan", [SCANL1, SCANR1, SCANL_EXCLUSIVE], ids=str)
def test_scan_that_is_also_returned_into_fold1(target, scan):
    p = Pipeline(1)
    scanned = p.add(scan, AFFINE, p.source)
    p.check(target, scanned + p.add(FOLD1, AFFINE, scanned), [(1,), (2,), (257,), (40_001,)])


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("fold", [FOLD, FOLD1], ids=str)
@pytest.mark.parametrize("scan", [SCANL1, SCANR1], ids=str)
def test_scan_into_fold_across_rows(target, scan, fold, axis):
    p = Pipeline(3)
    shapes = [(0, 2, 3), (2, 0, 3), (2, 3, 0), (1, 1, 1), (3, 4, 5), (2, 3, 1500), (2, 2, 8193)]
    returned = p.add(fold, AFFINE, p.add(scan, AFFINE, p.source), axis)
    p.check(target, returned, shapes if fold.is_seeded else without_empty(shapes, axis))


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize(("axis", "shape"), [(0, (0, 3)), (1, (3, 0))])
def test_fold1_of_an_empty_scan_fails(target, axis, shape, fuse):
    p = Pipeline(2)
    returned = p.add(FOLD1, AFFINE, p.add(SCANL1, AFFINE, p.source), axis)
    with fails(SizeError):
        p.compile(target, returned, fuse=fuse)(*np.zeros((2, *shape), np.int32))
