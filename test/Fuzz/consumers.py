"""Steps that combine or move the elements of an array: folds, scans, permutes, filters."""

import numpy as np

from . import expressions, operators, producers, sizes
from .builder import Builder
from .expressions import compute, mix, read, wrapped
from .ir import INTEGERS, WIDTHS, Value, elements_of
from .operators import Operator
from .primitives import require


def choose_axis(b: Builder, array: Value) -> int:
    require(array.rank > 0, "a scalar has no axis")
    return array.rank - 1 if b.chance(0.5) else b.rng.randrange(array.rank)


def combine(b: Builder, name: str, fields, operator, *, seeded, clauses=None, **attributes):
    """Emits any of the ops that take a combiner and an optional `init`."""
    operator = operator or operators.choose(b, fields)
    operands = operator.operands(b, fields)
    clauses = ({"init": operator.seed(b)} if seeded else {}) | (clauses or {})
    if operator.is_commutative and b.chance(0.3):
        attributes["commutative"] = True
    if attributes.get("axis") == fields[0].rank - 1 and b.chance(0.8):
        del attributes["axis"]
    has_totals = name == "acc.scan" and attributes["exclusive"]
    elements, regions = operator.elements * (1 + has_totals), [operator.region(b)]
    return b.collective(
        name, operands, elements, clauses=clauses, attributes=attributes, regions=regions
    )


def fold(b: Builder, fields, axis: int | None = None, operator: Operator | None = None):
    axis = choose_axis(b, fields[0]) if axis is None else axis
    return combine(b, "acc.fold", fields, operator, seeded=b.chance(0.65), axis=axis)


def fold_all(b: Builder, fields, operator: Operator | None = None):
    return fold(b, producers.flatten(b, fields), 0, operator)


def scan_with_totals(b: Builder, fields, axis=None, form=None, operator=None, direction=None):
    """The scanned fields, and the totals if the scan is exclusive."""
    form = form or b.pick(("inclusive", "seeded", "exclusive"))
    results = combine(
        b,
        "acc.scan",
        fields,
        operator,
        seeded=form != "inclusive",
        direction=direction or b.pick(("left", "right")),
        exclusive=form == "exclusive",
        axis=choose_axis(b, fields[0]) if axis is None else axis,
    )
    count = len(results) // 2 if form == "exclusive" else len(results)
    return results[:count], results[count:]


def scan(b: Builder, fields, axis: int | None = None, form: str | None = None):
    return scan_with_totals(b, fields, axis, form)[0]


def descriptor(b: Builder, array: Value, *, must_cover: bool, allow_empty: bool):
    """The clause that cuts the last axis of `array` into segments, and its attributes."""
    require(array.rank > 0, "a scalar has no axis")
    extent = b.shape(array)[-1]
    if b.shapes_vary or b.chance(0.15):
        return {"offsets": [even_offsets(b, array)]}, {}
    covered = extent if must_cover or b.chance(0.6) else b.rng.randint(0, extent)
    keyword, entries = "lengths", sizes.lengths(b.rng, covered, allow_empty)
    if b.chance(0.5):
        keyword, entries = "offsets", np.cumsum([b.rng.randint(0, extent - covered), *entries])
    is_unsigned = b.chance(0.25)
    needed = int(entries.max(initial=0)).bit_length() + (not is_unsigned)
    fitting = [element for element in INTEGERS if WIDTHS[element] >= needed]
    value = b.given(entries, fitting[0] if is_unsigned else b.pick(fitting))
    return {keyword: [value]}, {"unsigned": True} if is_unsigned else {}


def even_offsets(b: Builder, array: Value) -> Value:
    """Offsets that the program works out for itself, whatever the extent."""
    extent, length = b.dim(array, array.rank - 1), b.pick((1, 3, 32, 100))
    count = b.op("arith.addi", b.op("arith.ceildivsi", extent, length), 1)
    return b.generate(
        [count], lambda i: [b.op("arith.minsi", b.op("arith.muli", i, length), extent)]
    )[0]


def fold_seg(b: Builder, fields):
    seeded = b.chance(0.65)
    clauses, attributes = descriptor(b, fields[0], must_cover=False, allow_empty=seeded)
    return combine(b, "acc.fold_seg", fields, None, seeded=seeded, clauses=clauses, **attributes)


def scan_seg(b: Builder, fields):
    exclusive = b.chance(0.5)
    clauses, attributes = descriptor(b, fields[0], must_cover=True, allow_empty=True)
    attributes |= {"direction": b.pick(("left", "right")), "exclusive": exclusive}
    return combine(b, "acc.scan_seg", fields, None, seeded=exclusive, clauses=clauses, **attributes)


def filter_(b: Builder, fields):
    fields = producers.flatten(b, fields)
    body = b.body(elements_of(fields), lambda *xs: [expressions.condition(b, xs, b.pick((0, 1)))])
    with b.setting(static_share=0):
        return b.collective("acc.filter", fields, elements_of(fields), regions=[body])


def scatter(b: Builder, values, defaults, target, operator=None, unique=False):
    """`target` takes a source index, and returns `keep` and the target index."""
    regions = [b.body(["index"] * values[0].rank, target)]
    regions += [operator.region(b)] if operator else []
    return b.collective(
        "acc.permute",
        values,
        elements_of(values),
        clauses={"into": list(defaults)},
        attributes={"unique": True} if unique else {},
        regions=regions,
    )


def destination(b: Builder, fields, elements: list[str]) -> list[Value]:
    """Arrays to permute into; at times the very arrays that the values come from."""
    roll = b.rng.random()
    if roll < 0.35:
        base = fields
    elif roll < 0.5:
        base = [b.pick(b.arrays())]
    else:
        shape = b.new_shape(b.pick((0, 1, 1, 1, 1, 2, 2, 3)))
        if b.chance(0.4):
            extents = [b.extent(n) for n in shape]
            return b.generate(extents, lambda *_: [b.constant(b.pick((0, 1)), e) for e in elements])
        return [b.input(shape, element) for element in elements]
    if elements_of(base) == elements:
        return base
    return b.map(base, lambda *xs: [mix(b, xs, element) for element in elements])


def keyed(b: Builder, keys: Value, defaults: list[Value]):
    """A target function that sends equal keys to one place, and drops some."""
    keeps_all = b.chance(0.5)

    def target(*index):
        key, dims = read(b, keys, index), b.dims(defaults[0])
        if keeps_all:
            return [b.constant(1, "i1"), *(wrapped(b, key, n) for n in dims)]
        # What is dropped has an index out of range, which must go unchecked.
        keep, place = expressions.condition(b, [key, *index[-1:]]), []
        for n in dims:
            place.append(b.op("arith.subi", wrapped(b, key, b.op("arith.addi", n, 2)), 1))
            keep = b.op("arith.andi", keep, b.compare("ult", place[-1], n))
        return [keep, *place]

    return target


def keys_for(b: Builder, fields) -> Value:
    if b.chance(0.3):
        return fields[0]

    def body(*index):
        return [mix(b, [*index, read(b, fields[0], index)], b.pick(("i32", "i64", "index")))]

    return b.generate(b.extents_of(fields[0]), body)[0]


def histogram(b: Builder, fields):
    operator = operators.choose(b, fields, commutative=True)
    values = operator.operands(b, fields)
    defaults = destination(b, fields, operator.elements)
    return scatter(b, values, defaults, keyed(b, keys_for(b, fields), defaults), operator)


def overwrite(b: Builder, fields):
    """Colliding elements are equal, since each is a function of where it goes."""
    elements = producers.elements_like(b, fields)
    defaults = destination(b, fields, elements)
    dims = b.dims(defaults[0])
    size = b.op("arith.maxsi", expressions.product(b, dims), 1)
    (slots,) = b.map([keys_for(b, fields)], lambda key: [wrapped(b, key, size)])
    values = b.map([slots], lambda slot: compute(b, [slot], elements))

    def target(*index):
        slot = read(b, slots, index)
        keep = expressions.condition(b, [slot, *index]) if b.chance(0.5) else b.constant(1, "i1")
        if not dims:
            return [keep]
        types = [slot.type] * len(dims)
        return [keep, *b.emit("affine.delinearize_index", [slot], types, clauses={"basis": dims})]

    return scatter(b, values, defaults, target)


def shuffle(b: Builder, fields):
    """Moves elements along an axis without collisions, into the array that they read."""
    axis = choose_axis(b, fields[0])
    operator = operators.fieldwise(b, elements_of(fields)) if b.chance(0.4) else None
    values = (
        b.map(fields, lambda *xs: compute(b, xs, elements_of(fields))) if b.chance(0.7) else fields
    )

    def target(*index):
        extent, place = b.dim(fields[0], axis), list(index)
        moved = b.op("arith.addi", b.op("arith.muli", place[axis], b.pick((1, -1))), b.pick((1, 7)))
        place[axis] = b.op("acc.mod", moved, extent)
        return [expressions.condition(b, index) if b.chance(0.4) else b.constant(1, "i1"), *place]

    return scatter(b, values, fields, target, operator, unique=b.chance(0.6))


STEPS = {
    fold: 14,
    fold_all: 2,
    scan: 14,
    fold_seg: 6,
    scan_seg: 6,
    filter_: 5,
    histogram: 6,
    overwrite: 2,
    shuffle: 3,
}
