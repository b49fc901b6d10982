"""Branches and loops, in the shape of JAX's, on scalars and on arrays.

An outer array that a branch or a body updates in place becomes one more result of the op.
"""

from __future__ import annotations

from collections.abc import Callable

from acc._trace import bodies, ir, loops, paths, places, ranges
from acc._trace.paths import Slot
from acc._trace.tracer import Nest, Operand, Tracer
from acc._trace.values import argument, as_index, convert, emit, is_number
from acc.locations import TraceError, located


def cond(
    pred: Operand, true_fun: Callable[..., Nest], false_fun: Callable[..., Nest], *operands: Nest
) -> Nest:
    """`true_fun(*operands) if pred else false_fun(*operands)`. Only one of them runs."""
    if not callable(true_fun) or not callable(false_fun):
        raise located(TypeError, "cond takes functions, as in `lambda: x`; acc.where takes values")
    if is_number(pred):
        return (true_fun if pred else false_fun)(*operands)
    trace, test, what = ir.current(), paths.condition(pred), "between the branches, a result"
    then, otherwise = trace.region_in_here(), trace.region_in_here()
    with trace.inside(then), bodies.watching(true_fun, operands):
        first, structure = paths.flatten(true_fun(*operands))
        values, changes = [paths.as_they_are(first)], [places.undo(then)]
    with trace.inside(otherwise), bodies.watching(false_fun, operands):
        second = paths.flatten_like(structure, false_fun(*operands), what)
        values.append(paths.as_they_are(second))
        changes.append(places.undo(otherwise))
    arrays = [*{id(array): array for each in changes for array, _ in each}.values()]
    for leaves, changed in zip(values, changes, strict=True):
        latest = {id(array): value for array, value in changed}
        leaves += [latest.get(id(array), array) for array in arrays]
    slots = [Slot.of(a).join(Slot.of(b), what) for a, b in zip(*values, strict=True)]
    for region, leaves in zip((then, otherwise), values, strict=True):
        with trace.inside(region):
            emit("scf.yield", paths.fill(slots, leaves))
    results = paths.emit_control("scf.if", slots, [test], [then, otherwise])
    results = list(paths.rebind_last(arrays, results))
    # An array that both branches hand back is the result itself.
    pairs = zip(first, second, results, strict=True)
    return structure.build(a if a is b and paths.is_mutable(a) else new for a, b, new in pairs)


def fori_loop(
    lower: Operand, upper: Operand, body_fun: Callable[[Tracer, Nest], Nest], init_val: Nest
) -> Nest:
    """Steps `init_val` to `body_fun(i, value)` for each i in `range(lower, upper)`."""
    start, stop, one = (convert(as_index(n, "a loop's bound"), int) for n in (lower, upper, 1))

    def begin() -> Callable[[Nest], Nest]:
        counter = argument(int)
        counter.is_natural = start.is_natural
        counter.bounds = ranges.counter(start.bounds, stop.bounds)
        return lambda carry: body_fun(counter, carry)

    loop = loops.Loop(init_val)
    with bodies.watching(body_fun):
        body = loop.trace(begin)
    return loop.finish("scf.for", body, range=[start, stop, one])


def while_loop(
    cond_fun: Callable[[Nest], Operand], body_fun: Callable[[Nest], Nest], init_val: Nest
) -> Nest:
    """Steps `init_val` to `body_fun(value)` while `cond_fun(value)` holds."""
    trace, loop = ir.current(), loops.Loop(init_val)
    with bodies.watching(body_fun):
        body = loop.trace(lambda: body_fun)
    test = trace.region_in_here()
    with trace.inside(test), bodies.watching(cond_fun):
        carries, leaves = loop.enter()
        arrays = [*filter(paths.is_mutable, leaves), *loop.arrays]
        before = [places.root_of(array).value for array in arrays]
        proceed = paths.condition(cond_fun(loop.structure.build(leaves)))
        after = [places.root_of(array).value for array in arrays]
        if len(places.undo(test)) > len(loop.arrays) or before != after:
            raise located(TraceError, "a loop's condition cannot update an array; its body can")
        emit("scf.condition", [proceed, *carries])
    return loop.finish("scf.while", test, body)
