"""The model against answers worked out by hand. Needs no compiler."""

import functools

import numpy as np
import pytest

from . import consumers, operators, sizes
from .builder import Builder
from .expressions import read
from .ir import Boundary, Type
from .operators import Operator
from .primitives import ProgramError, UnsuitableError


@pytest.fixture
def b():
    return Builder(seed=0, limit=1000)


def array(b, rows, element="i32"):
    return b.given(np.array(rows), element)


def listed(b, values):
    return [b.contents(value).tolist() for value in values]


def total(b, element="i32"):
    init = [b.constant(10, element)]
    return Operator("add", [element], lambda x, y: [operators.add(b, *x, *y)], init=init)


@pytest.mark.parametrize(
    ("direction", "form", "of_three", "of_none"),
    [
        ("left", "inclusive", [[1, 3, 6]], [[]]),
        ("left", "seeded", [[10, 11, 13, 16]], [[10]]),
        ("left", "exclusive", [[10, 11, 13], 16], [[], 10]),
        ("right", "inclusive", [[6, 5, 3]], [[]]),
        ("right", "seeded", [[16, 15, 13, 10]], [[10]]),
        ("right", "exclusive", [[15, 13, 10], 16], [[], 10]),
    ],
)
def test_scan_forms(b, direction, form, of_three, of_none):
    for xs, wanted in (([1, 2, 3], of_three), ([], of_none)):
        scanned, totals = consumers.scan_with_totals(
            b, [array(b, xs)], 0, form, total(b), direction
        )
        assert listed(b, scanned + totals) == wanted


def test_operands_keep_array_order(b):
    fields = [array(b, [2, 3, 5]), array(b, [1, 1, 2])]
    affine = operators.affine(b, ["i32"])
    affine.enter = None
    assert listed(b, consumers.combine(b, "acc.fold", fields, affine, seeded=False)) == [30, 22]
    scanned, _ = consumers.scan_with_totals(b, fields, 0, "inclusive", affine, "right")
    assert listed(b, scanned) == [[30, 15, 5], [22, 7, 2]]


@pytest.mark.parametrize(
    ("name", "keyword", "entries", "attributes", "wanted"),
    [
        ("fold_seg", "lengths", [1, 0, 2], {}, [11, 10, 15]),
        ("fold_seg", "offsets", [1, 1, 4], {}, [10, 19]),
        ("scan_seg", "lengths", [0, 3, 1], {"direction": "left"}, [1, 3, 6, 4]),
        ("scan_seg", "offsets", [0, 3, 4], {"direction": "right"}, [6, 5, 3, 4]),
        (
            "scan_seg",
            "lengths",
            [3, 0, 1],
            {"direction": "right", "exclusive": True},
            [15, 13, 10, 10],
        ),
    ],
)
def test_segments(b, name, keyword, entries, attributes, wanted):
    seeded = name == "fold_seg" or "exclusive" in attributes
    fields, clauses = [array(b, [1, 2, 3, 4])], {keyword: [array(b, entries)]}
    results = consumers.combine(
        b, f"acc.{name}", fields, total(b), seeded=seeded, clauses=clauses, **attributes
    )
    assert listed(b, results) == [wanted]


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [
        ("clamp", [315, 414, 513]),
        ("wrap", [333, 333, 333]),
        ("mirror", [243, 252, 342]),
        ("constant", [117, 117, 117]),
    ],
)
def test_window_wider_than_array(b, mode, wanted):
    def body(window):
        taps = [
            b.emit("acc.tap", [window], [Type("i32")], attributes={"offsets": [offset]})[0]
            for offset in range(-4, 5)
        ]
        return [functools.reduce(functools.partial(b.op, "arith.addi"), taps)]

    boundaries = [Boundary(mode, [b.constant(1, "i32")] if mode == "constant" else [])]
    inputs, regions = [array(b, [1, 10, 100])], [b.region([Type("i32", is_window=True)], body)]
    results = b.collective("acc.stencil", inputs, ["i32"], boundaries=boundaries, regions=regions)
    assert listed(b, results) == [wanted]


def test_zip_with_intersects_and_map_does_not(b):
    fields = [array(b, [[1, 2, 3], [4, 5, 6]]), array(b, [[10], [20]])]

    def body(x, y):
        return [b.op("arith.addi", x, y)]

    assert listed(b, b.map(fields, body, "acc.zip_with")) == [[[11], [24]]]
    with pytest.raises(ProgramError, match="size"):
        b.map(fields, body)


def test_permute_combines_but_picks_no_winner(b):
    values, keys, defaults = (
        array(b, [1, 2, 4, 8]),
        array(b, [2, -1, 2, 0], "index"),
        array(b, [16] * 3),
    )

    def target(i):
        key = read(b, keys, [i])
        return [b.compare("sge", key, 0), key]

    assert listed(b, consumers.scatter(b, [values], [defaults], target, total(b))) == [[24, 16, 21]]
    with pytest.raises(UnsuitableError, match="winner"):
        consumers.scatter(b, [values], [defaults], target)


def test_only_the_side_taken_can_fail(b):
    table = array(b, [10, 20])

    def guarded(bound):
        def body(i):
            inside = b.compare("slt", i, bound)
            return b.if_(inside, lambda: [read(b, table, [i])], lambda: [b.constant(0, "i32")])

        return b.generate([4], body)

    assert listed(b, guarded(2)) == [[10, 20, 0, 0]]
    with pytest.raises(ProgramError, match="index"):
        guarded(3)


def test_sums_that_might_round_are_refused(b):
    """In order this sum is exact, but 2048 + 1 is not an f16."""
    fields = [array(b, [2048, -2048, 1], "f16")]
    with pytest.raises(UnsuitableError, match="sum"):
        consumers.combine(b, "acc.fold", fields, total(b, "f16"), seeded=False)


@pytest.mark.parametrize(
    ("name", "element", "operands", "wanted"),
    [
        ("arith.divsi", "i64", (-(2**63), -1), -(2**63)),
        ("arith.remsi", "i64", (-(2**63), -1), 0),
        ("arith.divsi", "i8", (-7, 2), -3),
        ("arith.floordivsi", "i8", (-7, 2), -4),
        ("arith.ceildivsi", "i8", (7, -2), -3),
        ("acc.mod", "i8", (7, -2), -1),
        ("arith.divui", "i64", (-1, 2), 2**63 - 1),
        ("arith.ceildivui", "i8", (-1, 2), -128),
        ("arith.shli", "i32", (1, 32), 0),
        ("arith.shrui", "i8", (-128, 7), 1),
        ("arith.shrsi", "i64", (-5, -1), -1),
        ("acc.rotl", "i8", (-127, 9), 3),
        ("acc.rotr", "i64", (1, 64), 1),
        ("math.ctlz", "i16", (1,), 15),
        ("math.cttz", "i16", (0,), 16),
        ("math.round", "f32", (-2.5,), -3),
        ("math.roundeven", "f32", (-2.5,), -2),
    ],
)
def test_primitives_at_their_edges(b, name, element, operands, wanted):
    assert b.contents(b.op(name, *(b.constant(x, element) for x in operands))) == wanted


@pytest.mark.parametrize(("name", "wanted"), [("fptosi", [-128, -1, 127]), ("fptoui", [0, 0, -1])])
def test_conversions_saturate(b, name, wanted):
    floats = array(b, [-300, -1.5, 300], "f32")
    assert listed(b, b.map([floats], lambda x: [b.op(f"arith.{name}", x, to="i8")])) == [wanted]


@pytest.mark.parametrize("element", ["i1", "i8", "i64", "f32"])
@pytest.mark.parametrize("make", [*operators.COMMUTATIVE, *operators.ORDERED])
def test_operators_obey_their_laws(b, make, element):
    """The model regroups as freely as the compiler does, so it relies on these."""
    operator = make(b, [element, "i32"])
    combiner = operator.region(b)

    def sample():
        fields = [array(b, sizes.bulk(b.rng).randint(-9, 9, 500), e) for e in (element, "i32")]
        return [b.contents(x) for x in operator.operands(b, fields)]

    def combine(left, right):
        return b.model.over((500,), combiner, left + right)

    x, y, z = sample(), sample(), sample()
    assert np.array_equal(combine(combine(x, y), z), combine(x, combine(y, z)))
    assert np.array_equal(combine(x, y), combine(y, x)) == operator.is_commutative
