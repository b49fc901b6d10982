"""The generator makes what it claims to, and the tools around it work. Needs no compiler."""

import itertools

import numpy as np
import pytest

from . import census, faults, motifs, operators
from .arrays import MEANINGS
from .generator import generate
from .ir import ELEMENTS
from .judge import compare, expect
from .printer import to_mlir
from .shrink import shrink
from .worker import Outcome

SEEDS = range(600)

FAULT_KINDS = {
    "unequal_extents": "size",
    "negative_extent": "size",
    "wrong_reshape": "size",
    "empty_fold": "size",
    "wrong_broadcast": "size",
    "bad_slice": "index",
    "bad_segments": "size",
    "bad_gather": "index",
    "bad_target": "index",
    "bad_position": "index",
    "zero_divisor": "division",
}


def names(functions):
    return [function.__name__ for function in functions]


def forms(*choices):
    return [" ".join(filter(None, parts)) for parts in itertools.product(*choices)]


CLAIMS = {
    "array op": [*MEANINGS, "acc.compute", "acc.foreign", "acc.trace", "arith.constant"],
    "on tuples": census.TUPLE_OPS,
    "form": [
        *forms(["fold"], ["", "init"], ["", "outer"]),
        *forms(["scan"], ["left", "right"], ["", "init", "exclusive init"], ["", "outer"]),
        *forms(["fold_seg"], ["", "init"], ["lengths", "offsets"]),
        *forms(["scan_seg"], ["left", "right"], ["", "exclusive init"], ["lengths", "offsets"]),
        *forms(["permute"], ["", "unique"], ["", "combine"]),
    ],
    "boundary": ["clamp", "mirror", "wrap", "constant", "function", "for each axis"],
    "control": forms(census.CONTROL, ["on arrays", "on scalars"]),
    "element": ELEMENTS,
    "rank": [str(rank) for rank in range(9)],
    "extents": ["static", "dynamic"],
    "input extent": ["0", "1", "32±1", "64±1", "256±1", "1024±1", "8192±1"],
    "operator": names([*operators.COMMUTATIVE, *operators.ORDERED]),
    "motif": names(motifs.MOTIFS),
    "fault": names(faults.SIZE_FAULTS + faults.ELEMENT_FAULTS),
    "program": ["dead array", "shared array", "element read back", "permute into its source"],
}


@pytest.fixture(scope="module")
def programs():
    return [generate(seed) for seed in SEEDS]


def test_claims_are_met(programs):
    found = set().union(*map(census.features, programs))
    claimed = {(heading, feature) for heading, features in CLAIMS.items() for feature in features}
    assert not claimed - found


def test_programs_fail_only_as_planted(programs):
    for seed in SEEDS:
        program = programs[seed]
        if program.fault or seed < 100:
            assert expect(program).failure == FAULT_KINDS.get(program.fault), f"seed {seed}"


def test_a_seed_names_one_program(programs):
    for seed in SEEDS[:20]:
        again = generate(seed)
        assert to_mlir(again) == to_mlir(programs[seed])
        assert all(map(np.array_equal, again.inputs, programs[seed].inputs))


def test_shrinking_isolates_an_op(programs):
    def has_scan(program):
        return any(op.name == "acc.scan" for op in program.main.ops)

    program = next(p for p in programs if has_scan(p) and not p.fault and len(p.main.ops) > 40)
    small = shrink(program, has_scan)
    assert [op.name for op in small.main.ops if op.name != "arith.constant"] == ["acc.scan"]


@pytest.mark.parametrize(
    ("found", "wanted", "kind"),
    [
        (Outcome([np.int8([1, 3])]), Outcome([np.int8([1, 2])]), "wrong result"),
        (Outcome([np.int8([[1]])]), Outcome([np.int8([1])]), "wrong result"),
        (Outcome([np.array(np.nan)]), Outcome([np.array(0.0)]), "wrong result"),
        (Outcome([np.int8([1])]), Outcome(failure="index"), "missed error"),
        (Outcome(failure="size"), Outcome(failure="index"), "size"),
        (Outcome(failure="crash"), Outcome([np.int8([1])]), "crash"),
    ],
)
def test_disagreements_are_noticed(found, wanted, kind):
    assert compare(found, wanted)[0] == kind
