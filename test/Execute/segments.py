"""The forms of segmented fold and scan, each with its program and its model."""

from dataclasses import dataclass

import numpy as np

from .operators import flipped, insert, reverse, scan_segments, take
from .text import commas, function, named, operation, tensor, tensors


@dataclass(frozen=True)
class SegmentedForm:
    name: str
    head: str
    is_seeded: bool

    def __str__(self):
        return self.name

    def source(self, operator, clause, element):
        """A program on matrices, whose last argument holds the lengths or the offsets."""
        arrays = named("x", tensors(operator.elements, 2))
        seed = named("z", operator.elements) if self.is_seeded else {}
        results = named("s", arrays.values())
        init = f"init({commas(seed)})" if seed else ""
        head = f"{self.head} {commas(arrays)} {init} {clause}(%segments : {tensor(element)})"
        return function(
            arrays | seed | {"%segments": tensor(element)},
            results,
            operation(results, head, arrays, operator.region),
        )

    def model(self, operator, fields, seed, lengths):
        """The segments cover the fields."""
        is_right = "right" in self.head
        orient = reverse if is_right else list
        apply = flipped(operator.apply) if is_right else operator.apply
        rows, [lengths] = orient(fields), orient([lengths])
        if seed:
            rows, lengths = insert(rows, np.cumsum(lengths) - lengths, seed), lengths + 1
        ends, positions = np.cumsum(lengths), np.arange(lengths.sum())
        scanned = scan_segments(apply, rows, np.isin(positions, ends - lengths))
        if "fold" in self.head:
            return take(scanned, ends - 1)
        return orient(take(scanned, ~np.isin(positions, ends - 1)) if seed else scanned)


FOLD_SEGMENTS = SegmentedForm("fold1", "acc.fold_seg", is_seeded=False)
SCAN_SEGMENTS = SegmentedForm("scanl1", "acc.scan_seg left", is_seeded=False)
SEGMENTED_FORMS = [
    FOLD_SEGMENTS,
    SegmentedForm("fold", "acc.fold_seg", is_seeded=True),
    SCAN_SEGMENTS,
    SegmentedForm("scanl_exclusive", "acc.scan_seg left exclusive", is_seeded=True),
    SegmentedForm("scanr1", "acc.scan_seg right", is_seeded=False),
    SegmentedForm("scanr_exclusive", "acc.scan_seg right exclusive", is_seeded=True),
]
