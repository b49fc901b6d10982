"""Segmented folds and scans, with even, skewed and empty segments."""

import numpy as np
import pytest

from .expectations import assert_all_same
from .operators import AFFINE, take
from .segments import FOLD_SEGMENTS, SEGMENTED_FORMS


def layouts(rng, size):
    yield "none", []
    yield "one", [size]
    yield "all empty", [0] * 700
    yield "singletons", [1] * (size // 4)
    yield "whole tiles", [256] * (size // 256)
    yield "short", rng.integers(0, 5, size // 8)
    yield "a giant among empty ones", [0] * 600 + [size] + [0] * 600 + [1]
    yield "power law", np.minimum(rng.pareto(1.2, size // 20) * 4, size // 4)


@pytest.mark.parametrize("form", SEGMENTED_FORMS, ids=str)
@pytest.mark.parametrize(("clause", "element"), [("lengths", "i32"), ("offsets", "i64")])
def test_layouts(target, capacity, form, clause, element):
    program = target.compile(form.source(AFFINE, clause, element))
    rng = np.random.default_rng(1)
    for run, (name, layout) in enumerate(layouts(rng, min(capacity // 16, 2**18))):
        lengths = np.array(layout, np.int64)
        if form is FOLD_SEGMENTS:
            lengths = lengths[lengths > 0]
        # A fold skips the elements that no segment covers.
        after = 3 if "fold" in form.head else 0
        before = after if clause == "offsets" else 0
        covered = slice(before, before + lengths.sum())
        fields = AFFINE.sample(rng, (1 + 2 * (run % 2), covered.stop + after))
        seed = AFFINE.seed(rng) if form.is_seeded else []
        segments = (
            lengths.astype(np.int32) if clause == "lengths" else np.r_[before, lengths].cumsum()
        )
        expected = form.model(AFFINE, take(fields, covered), seed, lengths)
        assert_all_same(program(*fields, *seed, segments), expected, name)
