"""Steps that make each element of an array on its own.

A step takes the builder and `fields`, some arrays of one shape, and returns the
fields of what it made.
"""

import math

from . import expressions, sizes
from .builder import Builder
from .expressions import compute, product, wrapped
from .ir import Boundary, Type, Value, elements_of, types_of
from .primitives import require

MAX_RANK = 8
EDGE_MODES = ("clamp", "mirror", "wrap")


def elements_like(b: Builder, fields: list[Value]) -> list[str]:
    """Often the same types, which lets a kernel overwrite its operand."""
    return elements_of(fields) if b.chance(0.5) else b.elements()


def source(b: Builder, shape) -> list[Value]:
    """New arrays: inputs, or generated ones."""
    if b.in_function or b.chance(0.2):
        extents = [b.extent(n) for n in shape]
        return b.generate(extents, lambda *index: compute(b, index, b.elements()))
    return [b.input(shape, element) for element in b.elements()]


def beside(b: Builder, array: Value) -> Value:
    """An array of about the same shape, to be intersected with it."""
    known = [x for x in b.arrays() if x.rank == array.rank and x is not array]
    if known and b.chance(0.5):
        return b.pick(known)
    return source(b, [max(n + b.pick((0, 0, 0, 1, 3, -1)), 0) for n in b.shape(array)])[0]


def generate(b: Builder, fields):
    """Reads the fields at its own index, as an indexed map does."""

    def body(*index):
        elements = [expressions.read(b, x, index) for x in fields]
        return compute(b, [*elements, *index[-2:]], elements_like(b, fields))

    return b.generate(b.extents_of(fields[0]), body)


def map_(b: Builder, fields):
    return b.map(fields, lambda *xs: compute(b, xs, elements_like(b, fields)))


def zip_with(b: Builder, fields):
    operands = [*fields[:2], beside(b, fields[0])]
    b.rng.shuffle(operands)
    return b.map(operands, lambda *xs: compute(b, xs, elements_like(b, fields)), "acc.zip_with")


def backpermute(b: Builder, fields):
    forms = {reverse: 3, transpose: 3, rotate: 2, crop: 3, scramble: 2, take: 2, relinearize: 1}
    return (b.pick(forms) if fields[0].rank else scramble)(b, fields)


def remap_axis(b: Builder, fields, axis: int, extent, move):
    """A backpermute that changes one axis, whose index goes through `move`."""
    extents = b.extents_of(fields[0])
    extents[axis] = extents[axis] if extent is None else extent

    def index(*result):
        return [move(i) if k == axis else i for k, i in enumerate(result)]

    return b.rearrange("acc.backpermute", fields, extents, index)


def any_axis(b: Builder, array: Value) -> int:
    return b.pick(range(array.rank))


def reverse(b: Builder, fields, axis=None):
    axis = any_axis(b, fields[0]) if axis is None else axis

    def move(i):
        return b.op("arith.subi", b.op("arith.subi", b.dim(fields[0], axis), 1), i)

    return remap_axis(b, fields, axis, None, move)


def rotate(b: Builder, fields):
    axis, distance = any_axis(b, fields[0]), b.known(b.pick((-33, -1, 1, 2, 5)), "index")
    extent = b.dim(fields[0], axis)
    return remap_axis(
        b, fields, axis, None, lambda i: b.op("acc.mod", b.op("arith.addi", i, distance), extent)
    )


def crop(b: Builder, fields):
    """Drops a few elements from the front, and may then take every second or third."""
    axis, start, stride = any_axis(b, fields[0]), b.pick((0, 1, 1, 2, 4)), b.pick((1, 1, 2, 3))
    rest = b.op("arith.maxsi", b.op("arith.subi", b.dim(fields[0], axis), start), 0)
    extent = b.op("arith.ceildivsi", rest, stride)
    return remap_axis(
        b, fields, axis, extent, lambda i: b.op("arith.addi", b.op("arith.muli", i, stride), start)
    )


def take(b: Builder, fields):
    """Gathers along an axis by a vector of indices."""
    axis, shape = any_axis(b, fields[0]), b.shape(fields[0])
    require(shape[axis] > 0, "nothing to gather")
    count = b.new_extent(shape[:axis] + shape[axis + 1 :])
    element = b.pick(("i32", "i64", "index"))
    indices = b.given(sizes.bulk(b.rng).randint(0, shape[axis], count), element)

    def move(i):
        return expressions.convert(b, expressions.read(b, indices, [i]), "index")

    return remap_axis(b, fields, axis, b.extent_of(indices, 0), move)


def transpose(b: Builder, fields, order=None):
    """Axis k of the result is axis `order[k]` of the source."""
    rank = fields[0].rank
    order = order or b.rng.sample(range(rank), rank)
    extents = [b.extent_of(fields[0], axis) for axis in order]
    return b.rearrange(
        "acc.backpermute", fields, extents, lambda *i: [i[order.index(k)] for k in range(rank)]
    )


def scramble(b: Builder, fields):
    """An arbitrary gather, into any rank."""

    def index(*result):
        return [wrapped(b, *compute(b, result, ["index"]), n) for n in b.dims(fields[0])]

    extents = [b.extent(n) for n in b.new_shape(sizes.rank(b.rng))]
    return b.rearrange("acc.backpermute", fields, extents, index)


def relinearize(b: Builder, fields):
    """A reshape to the reversed extents, spelled with the affine index ops."""
    dims = b.dims(fields[0])

    def index(*result):
        types = types_of(result)
        linear = b.emit("affine.linearize_index", result, types[:1], clauses={"basis": dims[::-1]})
        return b.emit("affine.delinearize_index", linear, types, clauses={"basis": dims})

    return b.rearrange("acc.backpermute", fields, dims[::-1], index)


def replicate(b: Builder, fields):
    entries, shape = ["all"] * fields[0].rank, b.shape(fields[0])
    for _ in range(b.pick((1, 1, 1, 2, 3))):
        shape = (*shape, b.new_extent(shape))
        entries.insert(b.rng.randint(0, len(entries)), b.extent(shape[-1]))
    require(len(entries) <= MAX_RANK, "the rank is too high")
    return b.rearrange("acc.replicate", fields, entries)


def slice_(b: Builder, fields):
    chosen, entries = any_axis(b, fields[0]), []
    for axis, n in enumerate(b.shape(fields[0])):
        if axis != chosen and b.chance(0.8):
            entries.append("all")
        elif b.shapes_vary or b.chance(0.3):
            entries.append(wrapped(b, expressions.leaf(b, [], "index"), b.dim(fields[0], axis)))
        else:
            entries.append(b.extent(b.pick(range(n))))
    return b.rearrange("acc.slice", fields, entries)


def flatten(b: Builder, fields):
    if fields[0].rank == 1:
        return fields
    return b.rearrange("acc.reshape", fields, [product(b, b.dims(fields[0]))])


def reshape(b: Builder, fields):
    count = math.prod(b.shape(fields[0]))
    if b.shapes_vary or b.chance(0.3):
        dims, cut = b.dims(fields[0]), b.rng.randint(0, fields[0].rank)
        extents = [product(b, dims[:cut]), product(b, dims[cut:])]
    elif count == 1 and b.chance(0.5):
        extents = []
    else:
        extents = [b.extent(n) for n in sizes.factors(b.rng, count, sizes.rank(b.rng, least=1))]
    return b.rearrange("acc.reshape", fields, extents)


def boundary(b: Builder, array: Value) -> Boundary:
    mode = b.pick((*EDGE_MODES, "constant", "function", "axes"))
    if mode == "axes":
        return Boundary([b.pick(EDGE_MODES) for _ in range(array.rank)])
    if mode == "constant":
        return Boundary(mode, [expressions.leaf(b, [], array.element)])
    if mode == "function":
        captures = [expressions.leaf(b, [], b.element()) for _ in range(b.pick((0, 1, 2)))]
        parameters = ["index"] * array.rank + elements_of(captures)
        callee = b.function(parameters, lambda *xs: [expressions.mix(b, xs, array.element)])
        return Boundary(mode, captures, callee)
    return Boundary(mode)


def neighbourhood(b: Builder, rank: int, axis: int | None, radius: int) -> list[list[int]]:
    """Offsets to tap, along one axis or several."""
    axes = [axis] if axis is not None else b.rng.sample(range(rank), min(rank, 3))
    return [
        [b.rng.randint(-radius, radius) if k in axes else 0 for k in range(rank)]
        for _ in range(b.rng.randint(1, min(2 * radius + 2, 7)))
    ]


def apply_stencil(b: Builder, inputs, elements, axis=None, radius=None):
    require(inputs[0].rank > 0, "a scalar has no neighbours")
    radius = radius or b.pick({1: 10, 2: 4, 4: 2, 9: 1, 40: 1})

    def tap(window, offsets):
        return b.emit("acc.tap", [window], [Type(window.element)], attributes={"offsets": offsets})

    def body(*windows):
        places = [(w, at) for w in windows for at in neighbourhood(b, inputs[0].rank, axis, radius)]
        taps = [tap(*place)[0] for place in places]
        if b.chance(0.1):
            window, offsets = places[0]
            opposite = [-offset for offset in offsets]
            choice = expressions.condition(b, taps)
            taps += b.if_(choice, lambda: tap(window, opposite), lambda: taps[:1])
        return compute(b, taps, elements)

    is_shared = len(set(elements_of(inputs))) == 1 and b.chance(0.4)
    boundaries = [boundary(b, x) for x in (inputs[:1] if is_shared else inputs)]
    regions = [b.region([Type(x.element, is_window=True) for x in inputs], body)]
    return b.collective("acc.stencil", inputs, elements, boundaries=boundaries, regions=regions)


def stencil(b: Builder, fields):
    inputs = [fields[0], beside(b, fields[0])] if b.chance(0.2) else fields[:2]
    return apply_stencil(b, inputs, elements_like(b, fields))


def store(b: Builder, fields):
    return b.share(b.emit("acc.compute", fields, types_of(fields)))


def recast(b: Builder, fields):
    """Forgets static extents, and asserts others."""
    extents = b.declare(b.shape(fields[0]))
    return b.share([b.cast(b.cast(x, x.type.dynamic()), Type(x.element, extents)) for x in fields])


def trace(b: Builder, fields):
    require(b.contents(fields[0]).size <= 300, "too much to print")
    b.emit("acc.trace", fields, [])
    return fields


def read_back(b: Builder, fields):
    """Brings an element to the host, where it decides an extent or is captured."""
    (scalar,) = b.share([expressions.gather(b, [], fields[0].element, 0, fields[0])])
    if b.chance(0.7):
        return b.map(fields, lambda *xs: compute(b, [*xs, scalar], elements_like(b, fields)))
    extent = wrapped(b, scalar, b.pick((4, 40)))
    return b.generate([extent], lambda i: compute(b, [i, scalar], b.elements()))


STEPS = {
    map_: 10,
    generate: 3,
    zip_with: 5,
    backpermute: 10,
    replicate: 4,
    slice_: 4,
    reshape: 4,
    stencil: 8,
    store: 2,
    recast: 1,
    trace: 1,
    read_back: 4,
}
