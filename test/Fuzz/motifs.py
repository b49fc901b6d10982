"""Steps of several ops, in the arrangements that fusion rules look for.

Only the arrangement is fixed. Types, operators, axes and bodies are random, so a
motif is as often a near miss, on which the rule must not fire, as a hit.
"""

from . import consumers, control, expressions, operators, producers, sizes, structured
from .builder import Builder
from .consumers import choose_axis, fold, scan
from .expressions import compute, convert, read
from .ir import Value, elements_of, types_of
from .operators import Operator
from .primitives import require
from .producers import apply_stencil, map_


def keep(b: Builder, arrays: list[Value]) -> list[Value]:
    """Makes arrays results of the program, whatever else uses them."""
    b.program.main.yields += arrays
    return arrays


def zip_(b: Builder, arrays: list[Value]) -> list[Value]:
    name = b.pick(("acc.map", "acc.zip_with"))
    return b.map(arrays, lambda *xs: compute(b, xs, producers.elements_like(b, arrays[:1])), name)


def spread(b: Builder, fields, axis: int, extent) -> list[Value]:
    """Replicates along a new axis."""
    entries = ["all"] * fields[0].rank
    entries.insert(axis, extent)
    return b.rearrange("acc.replicate", fields, entries)


def sibling_folds(b: Builder, fields):
    axis = choose_axis(b, fields[0])
    siblings = []
    for _ in range(b.rng.randint(2, 4)):
        operand = b.pick((map_, producers.generate))(b, fields) if b.chance(0.5) else fields
        siblings.append(b.attempt(fold, operand, axis))
    return zip_(b, [x[-1] for x in siblings]) if b.chance(0.4) else siblings[-1]


def dependent_folds(b: Builder, fields):
    """Folds of one array that look like siblings, but the second needs the first."""
    fields = producers.flatten(b, fields)
    summary = fold(b, fields)[-1]
    shifted = b.map(fields, lambda *xs: compute(b, [*xs, read(b, summary, [])], b.elements()))
    return fold(b, shifted)


def shared_producer(b: Builder, fields):
    if b.chance(0.5):
        shared = map_(b, fields)
    else:
        shared = b.map(fields[:1], lambda x: [expressions.costly(b, x)])
    users = (map_, fold, scan, producers.replicate, producers.take, producers.stencil)
    return [b.attempt(b.pick(users), shared) for _ in range(b.pick((1, 2, 2, 3)))][-1]


def stored_and_consumed(b: Builder, fields):
    if b.chance(0.5):
        return b.pick((fold, consumers.fold_all, scan))(b, keep(b, map_(b, fields)))
    stepped = keep(b, apply_stencil(b, fields[:1], elements_of(fields[:1])))
    return consumers.fold_all(b, zip_(b, [*stepped, fields[0]]))


def consumer_then_map(b: Builder, fields):
    consumer = b.pick((fold, scan, producers.stencil, consumers.fold_seg, consumers.scan_seg))
    made = consumer(b, fields)
    if b.shape(made[0]) == b.shape(fields[0]) and b.chance(0.5):
        return zip_(b, [*made, fields[0]])
    return b.pick((map_, map_, producers.generate))(b, made)


def scan_into_permute(b: Builder, fields):
    """A compaction, or one step of a radix sort."""
    fields = producers.flatten(b, fields)
    element = b.pick(("i32", "i64", "index"))
    (flags,) = b.map(fields, lambda *xs: [expressions.condition(b, xs)])
    count = Operator(
        "addi",
        [element],
        lambda left, right: [b.op("arith.addi", *left, *right)],
        lambda flag: [b.op("arith.select", flag, b.constant(1, element), 0)],
        init=[b.constant(0, element)],
    )
    (ranks,), (total,) = consumers.scan_with_totals(b, [flags], 0, "exclusive", count, "left")
    is_split, is_exact = b.chance(0.4), b.chance(0.5)

    def target(i):
        flag, rank = read(b, flags, [i]), convert(b, read(b, ranks, [i]), "index")
        if not is_split:
            return [flag, rank]
        flagged = convert(b, read(b, total, []), "index")
        behind = b.op("arith.addi", flagged, b.op("arith.subi", i, rank))
        return [b.constant(1, "i1"), b.op("arith.select", flag, rank, behind)]

    if is_exact and not is_split:
        extent = convert(b, read(b, total, []), "index")
    else:
        extent = b.extent_of(fields[0], 0)
    defaults = b.generate([extent], lambda _: [b.constant(1, x.element) for x in fields])
    return consumers.scatter(b, fields, defaults, target, unique=b.chance(0.7))


def gather_into_segments(b: Builder, fields):
    """A sparse matrix times a vector."""
    gathered = producers.take(b, producers.flatten(b, fields[:1]))
    entries = b.input(b.shape(gathered[0]), gathered[0].element)
    consumer = b.pick({consumers.fold_seg: 4, consumers.scan_seg: 1})
    return consumer(b, zip_(b, [*gathered, entries]))


def outer_product_into_fold(b: Builder, _):
    """All pairs of bodies."""
    n, m = b.new_shape(2)
    rows = producers.source(b, [n])
    columns = rows if n * n <= b.program.limit and b.chance(0.5) else producers.source(b, [m])
    across = spread(b, rows, 1, b.extent_of(columns[0], 0))
    down = spread(b, columns, 0, b.extent_of(rows[0], 0))
    return fold(b, zip_(b, across + down))


def fold_into_fold(b: Builder, fields):
    """The nearest centre of each point, or any two folds in a row."""
    if fields[0].rank >= 2 and b.chance(0.5):
        inner = fold(b, fields)
        return fold(b, map_(b, inner) if b.chance(0.5) else inner)
    n, k, d = b.new_shape(3)
    points, centres = b.input((n, d)), b.input((k, d))
    pairs = spread(b, [points], 1, b.extent_of(centres, 0))
    pairs += spread(b, [centres], 0, b.extent_of(points, 0))
    distances = fold(b, zip_(b, pairs), 2)[-1]
    labelled = b.generate(b.extents_of(distances), lambda i, j: [read(b, distances, [i, j]), j])
    nearest = b.pick((operators.argmin, operators.first_maximum))(b, elements_of(labelled))
    return fold(b, labelled, 1, nearest)


def whole_rows(b: Builder, fields):
    """Softmax and layer norm: fold each row, and bring the result back to its elements."""
    axis = fields[0].rank - 1 if fields[0].rank and b.chance(0.6) else choose_axis(b, fields[0])

    def normalise(b, rows):
        summary = fold(b, rows, axis)[-1]
        if b.chance(0.7):
            return zip_(b, rows + spread(b, [summary], axis, b.extent_of(rows[0], axis)))

        def body(*index):
            row = [*index[:axis], *index[axis + 1 :]]
            return compute(b, [read(b, rows[0], index), read(b, summary, row)], b.elements())

        return b.generate(b.extents_of(rows[0]), body)

    for _ in range(b.pick((1, 2, 2))):
        fields = b.attempt(normalise, fields)
    return fields


def scan_into_fold(b: Builder, fields):
    """Along one axis, as in finding the deepest bracket."""
    axis = choose_axis(b, fields[0])
    scanned = scan(b, fields, axis)
    return fold(b, map_(b, scanned) if b.chance(0.5) else scanned, axis)


def selective_scan(b: Builder, _):
    """Expands a state, scans it through time, and folds the state away again."""
    batch = [b.pick((1, 2, 3))] if b.chance(0.4) else []
    steps, channels, states = sizes.shape(b.rng, 3, b.room // 3)
    time = len(batch)
    signal = b.input((*batch, steps, channels))
    gains, readout = (b.input((*batch, steps, states)) for _ in range(2))
    expanded = spread(b, [signal], time + 2, b.extent_of(gains, time + 1))
    gains, readout = spread(b, [gains, readout], time + 1, b.extent_of(signal, time + 1))
    expanded.append(gains)
    recurrence = operators.affine(b, elements_of(expanded))
    (_, state), _ = consumers.scan_with_totals(b, expanded, time, "inclusive", recurrence)
    return fold(b, zip_(b, [state, readout]), time + 2)


def stencil_into_stencil(b: Builder, fields):
    is_separable = b.chance(0.5)
    for _ in range(b.pick((2, 2, 3))):
        axis = choose_axis(b, fields[0]) if is_separable else None
        elements = producers.elements_like(b, fields[:1])
        fields = b.attempt(apply_stencil, fields[:2], elements, axis, b.pick((1, 1, 2, 4)))
    return fields


def stencil_through_time(b: Builder, fields):
    carried, fixed = fields[:1], []
    if b.chance(0.3):
        (carried if b.chance(0.5) else fixed).extend(fields[1:2])

    def step(counter, *grids):
        if b.chance(0.2):
            b.share([counter])
        radius = b.pick((1, 1, 1, 2, 3))
        stepped = apply_stencil(b, [*grids, *fixed], elements_of(grids), radius=radius)
        return [b.cast(x, grid.type) for x, grid in zip(stepped, grids, strict=True)]

    arguments = [b.constant(0, "index"), *carried]
    body = b.region(types_of(arguments), step, [b.contents(x) for x in arguments])
    return control.counted(b, carried, body, b.pick((0, 1, 2, 3, 4, 5, 7, 8, 9, 17)))


def cancelling_maps(b: Builder, fields):
    """Two reversals or transposes, which may or may not undo each other."""
    rank = fields[0].rank
    if rank >= 2 and b.chance(0.5):
        order = b.rng.sample(range(rank), rank)
        inverse = [order.index(axis) for axis in range(rank)]
        there = producers.transpose(b, fields, order)
        return producers.transpose(b, there, inverse if b.chance(0.7) else order)
    axis = choose_axis(b, fields[0])
    there = producers.reverse(b, fields, axis)
    if b.chance(0.6):
        there = map_(b, there) if b.chance(0.5) else scan(b, there, axis)
    return producers.reverse(b, there, axis if b.chance(0.7) else None)


def equal_ops(b: Builder, fields):
    """The same step twice, by replaying the random choices."""
    step, state = b.pick((map_, fold, scan, producers.stencil)), b.rng.getstate()
    copies = []
    for _ in range(2):
        b.rng.setstate(state)
        with b.setting(scope=list(b.scope), constant_share=1):
            copies.append(step(b, fields)[-1])
    return zip_(b, b.share(copies))


def diamonds(b: Builder, fields):
    """Each array reads the last at two indices: inlining them all is exponential."""
    require(fields[0].rank > 0, "a scalar has no axis")
    array = fields[0]
    for _ in range(b.rng.randint(3, 7)):
        (moved,) = b.pick((producers.reverse, producers.rotate))(b, [array])
        (array,) = b.map([array, moved], lambda x, y: [expressions.join(b, x, y)])
    return [array]


def end_of_a_sort(b: Builder, fields):
    """A few elements from either end of each sorted row, forwards or backwards."""
    axis, rank = choose_axis(b, fields[0]), fields[0].rank
    with b.setting(scope=[]):  # Another use of the whole would keep it whole.
        results = structured.sort(b, fields, axis)
    extents = b.dims(fields[0])
    length, count = extents[axis], structured.few_of(b, extents[axis])
    zero, rest = b.constant(0, "index"), b.op("arith.subi", length, count)
    backwards = b.op("arith.subi", length, 1), length, -1
    forms = [(zero, count, 1)], [(rest, count, 1)], [backwards, (zero, count, 1)]
    for bounds in b.pick(forms):
        ranges = [bounds if k == axis else (zero, n, 1) for k, n in enumerate(extents)]
        parts = zip(("offsets", "sizes", "strides"), zip(*ranges, strict=True), strict=True)
        clauses = dict(parts)
        with b.setting(scope=[]):
            results = [
                structured.emit_shared(
                    b, "tensor.extract_slice", [x], rank, clauses=structured.copied(clauses)
                )
                for x in results
            ]
    return b.share(results)


def matrix_product(b: Builder, _):
    """Matrices that are large enough for tiles, in any layout, by any operator."""
    most = min(int(b.program.limit ** (1 / 3)) + 1, 70)
    extents = [b.rng.randint(min(4, most), most) for _ in range(3)]
    loops = [b.rng.sample(own, 2) for own in ([0, 2], [1, 2])]
    is_plain, element = b.chance(0.5), b.pick(("f16", "bf16", "f32", "f64", "i32"))

    def matrix(own):
        shape = [extents[loop] for loop in own]
        if is_plain:
            return b.given(sizes.bulk(b.rng).randint(-3, 4, shape), element)
        x = b.input(tuple(shape))
        return map_(b, [x])[0] if b.chance(0.3) else x

    operands = [matrix(own) for own in loops]
    if is_plain:
        wide = "f32" if "16" in element else element
        operator = Operator("sum", [wide], lambda x, y: [operators.add(b, x[0], y[0])])
        init = [b.constant(0, wide)]
    else:
        operator = operators.choose(b, operands[:1])
        init = operator.seed(b)

    def pair(*xs):
        if is_plain:
            widened = [x if x.element == wide else b.op("arith.extf", x, to=wide) for x in xs]
            return [operators.multiply(b, *widened)]
        mixed = compute(b, xs, elements_of(operands[:1]))
        return operator.enter(*mixed) if operator.enter else mixed

    totals = b.collective(
        "acc.contract",
        operands,
        operator.elements,
        clauses={"init": init},
        attributes={"loops": loops, "rank": 2},
        regions=[b.body(elements_of(operands), pair), operator.region(b)],
    )
    return b.pick((map_, fold))(b, totals) if b.chance(0.6) else totals


MOTIFS = (
    sibling_folds,
    dependent_folds,
    shared_producer,
    stored_and_consumed,
    consumer_then_map,
    scan_into_permute,
    gather_into_segments,
    outer_product_into_fold,
    fold_into_fold,
    whole_rows,
    scan_into_fold,
    selective_scan,
    stencil_into_stencil,
    stencil_through_time,
    cancelling_maps,
    equal_ops,
    diamonds,
    end_of_a_sort,
    matrix_product,
)
