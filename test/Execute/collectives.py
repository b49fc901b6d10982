"""The forms of fold and scan, each with its program and its model."""

from dataclasses import dataclass

import numpy as np

from .expectations import assert_all_same
from .operators import flipped, insert, reverse, scan, take
from .text import commas, function, named, operation, tensors


@dataclass(frozen=True)
class Form:
    name: str  # Accelerate's
    head: str
    is_seeded: bool

    def __str__(self):
        return self.name

    @property
    def has_totals(self):
        return "fold" in self.head or "exclusive" in self.head

    def source(self, operator, rank=1, axis=-1):
        arrays = named("x", tensors(operator.elements, rank))
        seed = named("z", operator.elements) if self.is_seeded else {}
        results = named("s", arrays.values()) if "scan" in self.head else {}
        if self.has_totals:
            results |= named("t", tensors(operator.elements, rank - 1))
        init = f"init({commas(seed)})" if seed else ""
        head = f"{self.head} {commas(arrays)} {init} {{axis = {axis % rank}}}"
        return function(arrays | seed, results, operation(results, head, arrays, operator.region))

    def model(self, operator, fields, seed, axis=-1):
        # A right scan is the mirror image of a left scan with swapped operands.
        is_right = "right" in self.head
        orient = reverse if is_right else list
        rows = orient([np.moveaxis(field, axis, -1) for field in fields])
        apply = flipped(operator.apply) if is_right else operator.apply
        scanned = scan(apply, insert(rows, 0, seed) if seed else rows)
        totals = take(scanned, -1) if self.has_totals else []
        if "fold" in self.head:
            return totals
        kept = take(scanned, slice(-1)) if "exclusive" in self.head else scanned
        return [np.moveaxis(field, -1, axis) for field in orient(kept)] + totals


FOLD = Form("fold", "acc.fold", is_seeded=True)
FOLD1 = Form("fold1", "acc.fold", is_seeded=False)
SCANL = Form("scanl", "acc.scan left", is_seeded=True)
SCANL1 = Form("scanl1", "acc.scan left", is_seeded=False)
SCANL_EXCLUSIVE = Form("scanl_exclusive", "acc.scan left exclusive", is_seeded=True)
SCANR = Form("scanr", "acc.scan right", is_seeded=True)
SCANR1 = Form("scanr1", "acc.scan right", is_seeded=False)
SCANR_EXCLUSIVE = Form("scanr_exclusive", "acc.scan right exclusive", is_seeded=True)
FORMS = [FOLD, FOLD1, SCANL, SCANL1, SCANL_EXCLUSIVE, SCANR, SCANR1, SCANR_EXCLUSIVE]


def check_shapes(target, form, operator, shapes, axis=-1):
    """Compares a form with its model. Every other run, the inputs are misaligned."""
    program = target.compile(form.source(operator, len(shapes[0]), axis))
    rng = np.random.default_rng(1)
    for run, shape in enumerate(shapes):
        if form is FOLD1 and shape[axis] == 0:
            continue
        fields = operator.sample(rng, shape)
        seed = operator.seed(rng) if form.is_seeded else []
        inputs = [target.upload(field, offset=1) for field in fields] if run % 2 else fields
        expected = form.model(operator, fields, seed, axis)
        assert_all_same(program.run(*inputs, *seed), expected, f"shape {shape}")
