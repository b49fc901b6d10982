"""Steps that use the structured ops: slices, joins, broadcasts, contractions and sorts."""

from . import expressions, operators, producers
from .builder import Builder
from .consumers import choose_axis
from .expressions import compute, mix, wrapped
from .ir import FLOATS, Type, Value, elements_of
from .primitives import require


def transpose(b: Builder, fields):
    return b.rearrange("acc.transpose", fields, b.rng.sample(range(fields[0].rank), fields[0].rank))


def with_extents(b: Builder, extents: list, element: str) -> Value:
    """A new array: an input if the extents are the same on every run."""
    if b.shapes_vary or b.in_function or b.chance(0.3):
        return b.generate(extents, lambda *index: [mix(b, index, element)])[0]
    return b.input(tuple(map(int, b.model.get(extents))), element)


def broadcast(b: Builder, fields):
    """Maps over the fields and another array, as NumPy would. Mostly nothing stretches."""
    share_of_ones = b.pick((0, 0, 0.5))
    dims = b.dims(fields[0])
    other = with_extents(
        b,
        [
            b.extent(1) if b.chance(share_of_ones) else n
            for n in dims[b.pick((0, 0, b.rng.randint(0, len(dims)))) :]
        ],
        b.element(),
    )
    extents = dims[: len(dims) - other.rank]
    for pair in zip(dims[len(extents) :], b.dims(other), strict=True):
        extents += b.emit("acc.broadcast_extent", b.rng.sample(pair, 2), [Type("index")])
    if len(extents) < producers.MAX_RANK and b.chance(0.2):
        extents.insert(0, b.extent(b.new_extent(b.shape(fields[0]))))
    operands = [x for xs in (fields, [other]) for x in b.rearrange("acc.broadcast", xs, extents)]
    return b.map(operands, lambda *xs: compute(b, xs, producers.elements_like(b, fields)))


def axis_range(b: Builder, extent: Value):
    """An offset, a size and a stride. The literal size 1 drops the axis."""
    roll = b.rng.random()
    if roll < 0.35:
        return b.constant(0, "index"), extent, 1
    if roll < 0.5:
        return wrapped(b, expressions.leaf(b, [], "index"), extent), 1, 1
    skipped, stride = b.pick((0, 1, 1, 2)), b.pick((1, 1, 1, 2, 3, -1, -1, -2))
    rest = b.op("arith.maxsi", b.op("arith.subi", extent, skipped + b.pick((0, 1))), 0)
    offset = b.constant(skipped, "index") if stride > 0 else b.op("arith.subi", extent, skipped + 1)
    size = b.op("arith.ceildivsi", rest, abs(stride))
    return offset, size, stride if b.chance(0.8) else b.known(stride, "index")


def choose_slice(b: Builder, array: Value):
    """The clauses of a slice, and its extents."""
    require(array.rank > 0, "a scalar has no axis")
    ranges = zip(*(axis_range(b, n) for n in b.dims(array)), strict=True)
    clauses = dict(zip(("offsets", "sizes", "strides"), map(list, ranges), strict=True))
    return clauses, [size for size in clauses["sizes"] if isinstance(size, Value)]


def emit_shared(b: Builder, name: str, operands, rank: int, **parts) -> Value:
    result = Type(operands[0].element, (None,) * rank)
    return b.share(b.emit(name, operands, [result], **parts))[0]


def copied(clauses: dict) -> dict:
    return {keyword: list(items) for keyword, items in clauses.items()}


def extract_slice(b: Builder, fields):
    clauses, extents = choose_slice(b, fields[0])
    return [
        emit_shared(b, "tensor.extract_slice", [x], len(extents), clauses=copied(clauses))
        for x in fields
    ]


def insert_slice(b: Builder, fields):
    """Often the new elements are made from the old ones."""
    clauses, extents = choose_slice(b, fields[0])

    def update(x: Value) -> list[Value]:
        if b.chance(0.5):
            old = emit_shared(b, "tensor.extract_slice", [x], len(extents), clauses=copied(clauses))
            (new,) = b.map([old], lambda element: compute(b, [element], [x.element]))
        else:
            new = with_extents(b, extents, x.element)
        operands = [b.cast(new, new.type.dynamic()), x]
        return b.emit("tensor.insert_slice", operands, [x.type], clauses=copied(clauses))

    return b.share([result for x in fields for result in update(x)])


def concat(b: Builder, fields):
    array = fields[0]
    axis, parts = choose_axis(b, array), [array]
    for _ in range(b.pick((0, 1, 1, 1, 2, 4))):
        extents = b.dims(array)
        extents[axis] = b.extent(b.pick((0, 1, 2, 33)))
        parts.append(array if b.chance(0.3) else with_extents(b, extents, array.element))
    b.rng.shuffle(parts)
    return [emit_shared(b, "tensor.concat", parts, array.rank, attributes={"axis": axis})]


def pad(b: Builder, fields):
    array = b.cast(fields[0], fields[0].type.dynamic())
    require(array.rank > 0, "a scalar has no axis")
    clauses = {
        side: [b.extent(b.pick((0, 0, 1, 3))) for _ in range(array.rank)]
        for side in ("low", "high")
    }
    body = b.body(["index"] * array.rank, lambda *index: [mix(b, index, array.element)])
    return [emit_shared(b, "tensor.pad", [array], array.rank, clauses=clauses, regions=[body])]


def contract(b: Builder, fields):
    """The fields, and an array that shares some of their loops and may bring one more."""
    extents = b.dims(fields[0])
    own = list(range(len(extents)))
    shared = b.rng.choices(own, k=b.rng.randint(0, min(len(own), 2)))
    if b.chance(0.6):
        shared.insert(b.rng.randint(0, len(shared)), len(extents))
        extents.append(b.extent(b.new_extent(b.shape(fields[0]))))
    other = with_extents(b, [extents[loop] for loop in shared], b.element())
    number = b.rng.sample(range(len(extents)), len(extents))
    loops = [[number[loop] for loop in each] for each in [own] * len(fields) + [shared]]
    rank = min(max(len(extents) - b.pick((0, 1, 1, 1, 2, 3)), 0), producers.MAX_RANK)

    operator, operands = operators.choose(b, fields), [*fields, other]

    def element(*xs):
        mixed = compute(b, xs, elements_of(fields))
        return operator.enter(*mixed) if operator.enter else mixed

    return b.collective(
        "acc.contract",
        operands,
        operator.elements,
        clauses={"init": operator.seed(b)} if b.chance(0.65) else {},
        attributes={"loops": loops, "rank": rank},
        regions=[b.body(elements_of(operands), element), operator.region(b)],
    )


def sort(b: Builder, fields, axis: int | None = None):
    """Along a given axis, it is a whole sort."""
    keys = [
        b.pick(("ascending", "descending"))
        + " unsigned" * (x.element not in FLOATS and b.chance(0.3))
        for x in fields[: b.pick((1, 1, 2))]
    ]
    clauses = {"by": keys}
    if axis is None:
        axis = choose_axis(b, fields[0])
        if b.chance(0.4):
            clauses["first"] = [few_of(b, b.dim(fields[0], axis))]
    return b.collective(
        "acc.sort", fields, elements_of(fields), clauses=clauses, attributes={"axis": axis}
    )


def few_of(b: Builder, extent: Value) -> Value:
    return b.op("arith.minsi", extent, b.known(b.pick((0, 1, 2, 5, 17, 100)), "index"))


STEPS = {
    transpose: 3,
    broadcast: 7,
    extract_slice: 5,
    insert_slice: 4,
    concat: 3,
    pad: 2,
    contract: 4,
    sort: 2,
}
