"""Programs with exactly one error.

A fault is a valid op with an input of its own, which is spoiled once the whole
program has been made. Each returns the op's results, that input and its new contents.
"""

import math

import numpy as np

from . import consumers, operators, producers, sizes
from .builder import Builder
from .expressions import convert, mix, read
from .ir import INTEGERS, Type, elements_of
from .primitives import DIVISIONS, require


def private(b: Builder, data, element: str, scalar: bool = False):
    """An input about which the compiler knows nothing, and that nothing else uses."""
    return b.argument(data, Type(element, None if scalar else (None,) * np.ndim(data)))


def spoil_one(b: Builder, data: np.ndarray, value: int) -> np.ndarray:
    require(data.size > 0, "no element to spoil")
    spoiled = data.copy()
    spoiled.flat[b.pick((0, data.size - 1, b.rng.randrange(data.size)))] = value
    return spoiled


def outside(b: Builder, extent: int) -> int:
    """The last of these is a valid index if it is cut to 32 bits."""
    return b.pick((-1, extent, extent, extent + 1000, 2**32))


def indices_into(b: Builder, extent: int, shape):
    require(extent > 0, "no valid index")
    data = sizes.bulk(b.rng).randint(0, extent, shape, np.int64)
    return private(b, data, "index"), spoil_one(b, data, outside(b, extent))


# Size errors, which are reported even if nothing uses the op.


def unequal_extents(b: Builder, fields):
    shape = list(b.shape(fields[0]))
    other = private(b, np.ones(shape), "i32")
    results = producers.map_(b, [fields[0], other])
    axis = producers.any_axis(b, other)
    shape[axis] += b.pick((1, -1)) if shape[axis] else 1
    b.model.admit(shape)
    return results, other, np.ones(shape)


def negative_extent(b: Builder, fields):
    extent = private(b, 2, "index", scalar=True)
    if b.chance(0.5):
        results = b.generate([extent], lambda i: [mix(b, [i], b.element())])
    else:
        require(fields[0].rank < producers.MAX_RANK, "the rank is too high")
        results = b.rearrange("acc.replicate", fields, [extent, *["all"] * fields[0].rank])
    return results, extent, b.pick((-1, -(2**40)))


def wrong_reshape(b: Builder, fields):
    count = math.prod(b.shape(fields[0]))
    extent = private(b, count, "index", scalar=True)
    return b.rearrange("acc.reshape", fields, [extent]), extent, count + b.pick((1, -1))


def empty_fold(b: Builder, _):
    rows = private(b, np.ones((b.pick((1, 3, 40)), 2)), b.element())
    results = consumers.combine(b, "acc.fold", [rows], None, seeded=False, axis=1)
    return results, rows, np.ones((b.shape(rows)[0], 0))


def wrong_broadcast(b: Builder, fields):
    length = b.shape(fields[0])[producers.any_axis(b, fields[0])] + 2
    first, second = (private(b, np.ones(length), "i32") for _ in range(2))
    extent = b.emit("acc.broadcast_extent", [b.dim(first, 0), b.dim(second, 0)], [Type("index")])
    return b.rearrange("acc.broadcast", [first], extent), second, np.ones(length + 1)


def bad_slice(b: Builder, fields):
    """The host checks it, so unlike a bad index it is always reported."""
    (array,) = producers.flatten(b, fields[:1])
    require(b.shape(array)[0] > 0, "no valid index")
    offset = private(b, 0, "index", scalar=True)
    clauses = {"offsets": [offset], "sizes": [b.dim(array, 0)], "strides": [1]}
    results = b.emit("tensor.extract_slice", [array], [array.type.dynamic()], clauses=clauses)
    return results, offset, b.pick((-1, 1, 2**32, 2**63 - 1))


# Errors in elements, which are reported only if a result depends on them.


def bad_segments(b: Builder, fields):
    fields = producers.flatten(b, fields)
    (extent,) = b.shape(fields[0])
    keyword, entries = "lengths", sizes.lengths(b.rng, extent, allow_empty=True)
    require(len(entries) > 0, "no segment")
    if b.chance(0.5):
        keyword, entries = "offsets", np.cumsum([0, *entries])
    descriptor = private(b, entries, b.pick(("i32", "i64")))
    name, attributes = "acc.fold_seg", {}
    if b.chance(0.5):
        name, attributes = "acc.scan_seg", {"direction": "left", "exclusive": True}
    operator, clauses = operators.affine(b, elements_of(fields)), {keyword: [descriptor]}
    results = consumers.combine(
        b, name, fields, operator, seeded=True, clauses=clauses, **attributes
    )
    return results, descriptor, spoil_one(b, entries, b.pick((-1, extent + 1)))


def bad_gather(b: Builder, fields):
    fields = producers.flatten(b, fields)
    indices, spoiled = indices_into(b, *b.shape(fields[0]), b.new_shape(b.pick((1, 1, 2))))
    if b.chance(0.5):
        results = b.map([indices], lambda i: [read(b, fields[0], [i])])
    else:
        extents = b.dims(indices)
        results = b.rearrange("acc.backpermute", fields, extents, lambda *i: [read(b, indices, i)])
    return results, indices, spoiled


def bad_target(b: Builder, fields):
    operator = operators.fieldwise(b, elements_of(fields))
    shape = b.new_shape(1)
    defaults = [b.input(shape, element) for element in operator.elements]
    targets, spoiled = indices_into(b, *shape, b.shape(fields[0]))

    def target(*index):
        return [b.constant(1, "i1"), read(b, targets, index)]

    return consumers.scatter(b, fields, defaults, target, operator), targets, spoiled


def bad_position(b: Builder, fields):
    """A slice or a read on the host."""
    array = fields[0]
    require(array.rank > 0 and b.contents(array).size > 0, "no valid index")
    position = private(b, 0, "index", scalar=True)
    if b.chance(0.5):
        results = b.rearrange("acc.slice", fields, [position, *["all"] * (array.rank - 1)])
    else:
        results = [read(b, array, [position] * array.rank)]
    return results, position, outside(b, b.shape(array)[0])


def zero_divisor(b: Builder, fields):
    element = b.pick(INTEGERS)
    data = sizes.bulk(b.rng).randint(1, 100, b.shape(fields[0]), np.int64)
    divisors = private(b, data, element)

    def body(x, y):
        return [b.op(b.pick(DIVISIONS), convert(b, x, element), y)]

    return b.map([fields[0], divisors], body), divisors, spoil_one(b, data, 0)


SIZE_FAULTS = (
    unequal_extents,
    negative_extent,
    wrong_reshape,
    empty_fold,
    wrong_broadcast,
    bad_slice,
)
ELEMENT_FAULTS = (bad_segments, bad_gather, bad_target, bad_position, zero_divisor)


def plant(b: Builder, fields):
    """Adds a faulty op. Returns the input to spoil, and with what."""
    fault = b.pick(SIZE_FAULTS + ELEMENT_FAULTS)
    with b.setting(static_share=0):
        results, argument, spoiled = fault(b, fields)
    if fault in ELEMENT_FAULTS:
        b.program.main.yields += witness(b, results)
    b.program.fault = fault.__name__
    return argument, spoiled


def witness(b: Builder, results):
    """Results that depend on every element: the arrays themselves, or a sum."""
    array = results[0]
    if array.element not in INTEGERS or not array.is_array or b.chance(0.5):
        return results
    total = operators.Operator("addi", [array.element], lambda x, y: [operators.add(b, *x, *y)])
    return consumers.fold_all(b, [array], total)
