"""Steps that hold other steps: array-level conditionals, loops and calls."""

from . import consumers, expressions, operators, producers, structured
from .builder import Builder
from .expressions import convert, gather, join, mix, read
from .ir import Type, Value, elements_of, types_of
from .primitives import require

MAX_DEPTH = 2


def fields_with(b: Builder, array: Value) -> list[Value]:
    """The array, and perhaps others of its shape."""
    alike = [x for x in b.arrays() if x is not array and b.shape(x) == b.shape(array)]
    return [array, *b.rng.sample(alike, min(len(alike), b.pick((0, 0, 1, 1, 2))))]


def choose_step(b: Builder):
    nested = STEPS if b.depth < MAX_DEPTH else {}
    return b.pick(producers.STEPS | consumers.STEPS | structured.STEPS | nested)


def some_steps(b: Builder, fields, counts=(1, 1, 2)):
    with b.setting(depth=b.depth + 1):
        for _ in range(b.pick(counts)):
            fields = b.attempt(lambda b, xs: choose_step(b)(b, xs), fields)
    return fields


def reshaped_like(b: Builder, array: Value, like: Value) -> Value:
    """An array of the type and shape of `like` that depends on `array`."""
    if b.shape(array) == b.shape(like) and not b.shapes_vary:
        if array.element != like.element:
            (array,) = b.map([array, like], lambda *xs: [mix(b, xs, like.element)])
        return b.cast(b.cast(array, array.type.dynamic()), like.type)

    def body(*index):
        return [join(b, read(b, like, index), gather(b, index, like.element, 0, array))]

    with b.setting(static_share=0):
        return b.cast(b.generate(b.dims(like), body)[0], like.type)


def retyped_like(b: Builder, array: Value, like: Value) -> Value:
    """An array of the rank and element of `like`, with dynamic extents of its own."""
    if array.rank != like.rank:
        dims, kept = b.dims(array), like.rank - 1
        if like.rank == 0:
            return reshaped_like(b, array, like)
        leading = [*dims, *[1] * kept][:kept]
        extents = [*leading, expressions.product(b, dims[kept:])]
        (array,) = b.rearrange("acc.reshape", [array], extents)
    if array.element != like.element:
        (array,) = b.map([array], lambda x: [convert(b, x, like.element)])
    return b.cast(array, like.type.dynamic())


def host_condition(b: Builder, array: Value) -> Value:
    if b.chance(0.4):
        return b.known(b.chance(0.5), "i1")
    return expressions.condition(b, [gather(b, [], array.element, 0, array), *b.scalars()[-1:]])


def branch(b: Builder, fields):
    """The sides may give different extents, and one may pass its operand through."""
    likes = fields[:2]

    def side():
        made = some_steps(b, fields, (0, 1, 1, 2))
        return [retyped_like(b, made[k % len(made)], like) for k, like in enumerate(likes)]

    condition = host_condition(b, fields[0])
    regions = [b.region([], side, []) for _ in range(2)]
    results = b.emit("scf.if", [condition], types_of(regions[0].yields), regions=regions)
    return b.share(results)[:1]


class Loop:
    """What a loop carries, and how one iteration changes it."""

    def __init__(self, b: Builder, fields):
        self.b = b
        self.resizes = fields[0].rank > 0 and b.chance(0.45)
        arrays = [b.cast(x, x.type.dynamic()) if self.resizes else x for x in fields[:2]]
        self.array_count = len(arrays)
        self.initial = arrays + ([operators.scalar(b, "i32")] if b.chance(0.3) else [])

    def region(self, counter: Value, build):
        """A region that takes a counter and the carried values, as on the first trip."""
        b, arguments = self.b, [counter, *self.initial]
        contents = [b.contents(value) for value in arguments]
        shapes_vary = b.shapes_vary or self.resizes
        return b.region(types_of(arguments), build, contents, shapes_vary=shapes_vary)

    def iterate(self, counter: Value, *carried: Value) -> list[Value]:
        b = self.b
        b.share([counter, *carried])
        arrays, scalars = carried[: self.array_count], carried[self.array_count :]
        if self.resizes:
            made = b.attempt(resize, some_steps(b, [arrays[0]], (0, 1)))
            updated = retyped_like(b, made[0], arrays[-1])
        else:
            updated = reshaped_like(b, some_steps(b, list(arrays))[0], arrays[-1])
        scalars = [join(b, x, gather(b, [counter], "i32", 0, updated)) for x in scalars]
        if len(arrays) == 1:
            return [updated, *scalars]
        # Two arrays rotate, as the buffers of a two-step recurrence do.
        fit = retyped_like if self.resizes else reshaped_like
        return [fit(b, arrays[1], arrays[0]), updated, *scalars]


def resize(b: Builder, fields):
    if b.chance(0.4):
        return consumers.scan(b, fields, form="seeded")
    return b.pick((producers.crop, producers.transpose, consumers.filter_))(b, fields)


def counted(b: Builder, initial: list[Value], region, trips: int) -> list[Value]:
    start, step = b.pick((0, 0, 0, 3)), b.pick((1, 1, 1, 2))
    stop = b.known(start + trips * step, "index")
    bounds = [b.constant(start, "index"), stop, b.constant(step, "index")]
    types = types_of(initial)
    return b.share(b.emit("scf.for", initial, types, clauses={"bounds": bounds}, regions=[region]))


def for_loop(b: Builder, fields):
    loop = Loop(b, fields)
    body = loop.region(b.constant(0, "index"), loop.iterate)
    return counted(b, loop.initial, body, b.pick((0, 1, 2, 2, 3, 3, 4)))[:1]


def while_loop(b: Builder, fields):
    """Runs a few times, and then a few more while a fold of the array says so."""
    loop = Loop(b, fields)
    least, zero = b.known(b.pick((0, 1, 2, 3)), "i32"), b.constant(0, "i32")

    def before(counter, *carried):
        proceed = b.compare("slt", counter, least)
        if b.chance(0.7):
            summary = b.attempt(consumers.fold_all, [carried[0]])[-1]
            wanted = convert(b, read(b, summary, []), "i1")
            extra = b.op("arith.andi", wanted, b.compare("slt", counter, 4))
            proceed = b.op("arith.ori", proceed, extra)
        return [proceed, counter, *carried]

    def after(counter, *carried):
        return [b.op("arith.addi", counter, 1), *loop.iterate(counter, *carried)]

    initial, regions = [zero, *loop.initial], [loop.region(zero, part) for part in (before, after)]
    return b.share(b.emit("scf.while", initial, types_of(initial), regions=regions))[1:2]


def define(b: Builder, fields):
    """A function of arrays of any extents and a scalar, and what to pass it."""
    arguments = [*(b.cast(x, x.type.dynamic()) for x in fields), operators.scalar(b, "i32")]

    def body(*parameters):
        return some_steps(b, b.share(list(parameters))[:-1])

    contents = [b.contents(value) for value in arguments]
    state = {"scope": [], "in_function": True, "shapes_vary": True}
    return b.region(types_of(arguments), body, contents, **state), arguments


def invoke(b: Builder, name: str, callee, arguments):
    return b.share(b.emit(name, arguments, types_of(callee.yields), callee=callee))


def call(b: Builder, fields):
    callee, arguments = define(b, fields)
    results = invoke(b, "func.call", callee, arguments)
    if b.chance(0.5):
        return results
    # The same function again, on other extents.
    shape = b.new_shape(fields[0].rank)
    others = [b.input(shape, element) for element in elements_of(fields)]
    others = [b.cast(x, x.type.dynamic()) for x in others]
    return invoke(b, "func.call", callee, [*others, arguments[-1]])


def foreign(b: Builder, fields):
    return invoke(b, "acc.foreign", *define(b, fields))


def guarded_read(b: Builder, fields):
    """A branch that is not taken, and in which an array op would fail."""
    array = fields[0]
    require(array.rank > 0, "a scalar has no axis")
    result = Type(array.element, (None,) * (array.rank - 1))
    # Valid while the branch is built, then raised past the end.
    row = b.argument(0, Type("index"))

    def inside():
        (sliced,) = b.rearrange("acc.slice", [array], [row, *["all"] * (array.rank - 1)])
        return [b.cast(sliced, result)]

    def outside():
        extents = b.dims(array)[1:]
        (filled,) = b.generate(extents, lambda *index: [mix(b, index, array.element)])
        return [b.cast(filled, result)]

    regions = [b.region([], side, []) for side in (inside, outside)]
    b.replace_input(row, b.shape(array)[0] + b.pick((0, 1000)))
    condition = b.compare("ult", row, b.dim(array, 0))
    return b.share(b.emit("scf.if", [condition], [result], regions=regions))


STEPS = {branch: 5, for_loop: 6, while_loop: 4, call: 3, foreign: 1, guarded_read: 1}
