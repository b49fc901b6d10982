"""Makes a failing program smaller for as long as it still fails.

An edit changes a copy in place, and the model then says what the copy means, so an
edit need only keep the program well typed.
"""

import copy
import functools
import time
from collections.abc import Callable, Iterator

from .ir import Op, Program, Region, Type, Value
from .model import HOST, Model, evaluate, narrow
from .primitives import ProgramError, UnsuitableError, widen
from .printer import to_mlir


def shrink(program: Program, fails: Callable[[Program], bool], seconds: float = 60) -> Program:
    """Programs with a planted error are left alone: an edit could make the error optional."""
    if program.fault:
        return program
    deadline, tried = time.monotonic() + seconds, {to_mlir(program)}
    previous = None
    while program is not previous:
        previous = program
        for edits in (return_less, replace_by_inputs, bypass_ops):
            position = 0
            while time.monotonic() < deadline and (candidate := edited(program, edits, position)):
                source = to_mlir(candidate)
                is_new = source not in tried and weight(candidate) < weight(program)
                tried.add(source)
                if is_new and is_valid(candidate) and fails(candidate):
                    program = candidate
                else:
                    position += 1
    return program


def weight(program: Program) -> int:
    ops = sum(1 if op.name == "arith.constant" else 2 for op in program.walk())
    return ops + len(program.main.yields)


def is_valid(program: Program) -> bool:
    try:
        evaluate(program)
    except (ProgramError, UnsuitableError):
        return False
    return True


def edited(program: Program, edits, position: int) -> Program | None:
    candidate = copy.deepcopy(program)
    for edit in list(edits(candidate))[position : position + 1]:
        edit()
        remove_dead_code(candidate)
        return candidate
    return None


def remove_dead_code(program: Program):
    def sweep(region: Region):
        used = set(region.yields)
        for op in reversed(list(region.ops)):
            if used.isdisjoint(op.results):
                region.ops.remove(op)
                continue
            for inner in op.regions:
                sweep(inner)
            used.update(op.uses())

    for function in program.functions():
        sweep(function)
    main, used = program.main, set(program.main.uses())
    kept = [pair for pair in zip(main.arguments, program.inputs, strict=True) if pair[0] in used]
    main.arguments, program.inputs = [a for a, _ in kept], [x for _, x in kept]


def return_less(program: Program) -> Iterator[Callable]:
    """Returns one array, the earliest first, or all results but one."""
    main = program.main
    arrays = [value for op in main.ops for value in op.results if value.is_array]
    choices = [[value] for value in arrays] + [list(main.yields)]
    if len(main.yields) > 1:
        choices += [main.yields[:k] + main.yields[k + 1 :] for k in range(len(main.yields))]
    for yields in choices:
        yield functools.partial(setattr, main, "yields", yields)


def replace_by_inputs(program: Program) -> Iterator[Callable]:
    """Passes in what an op computed, the latest op first."""
    main = program.main

    def cut(op: Op):
        model = Model(program.limit)
        pairs = zip(program.inputs, main.arguments, strict=True)
        model.run(main, [widen(data, argument.element) for data, argument in pairs], HOST)
        main.ops.remove(op)
        main.arguments += op.results
        program.inputs += [narrow(model.values[value], value) for value in op.results]

    for op in reversed(main.ops):
        if op.name != "arith.constant":
            yield functools.partial(cut, op)


def bypass_ops(program: Program) -> Iterator[Callable]:
    """Replaces a result by an operand of its type, or by 1. Combiners stay as they are."""

    def substitute(region: Region, old: Value, new: Value):
        lists = [region.yields]
        for op in region.walk():
            lists += op.operand_lists() + [inner.yields for inner in op.regions]
        for values in lists:
            values[:] = [new if value is old else value for value in values]

    def by_one(region: Region, old: Value):
        one = Value(Type(old.element))
        region.ops.insert(0, Op("arith.constant", [], [one], attributes={"value": 1}))
        substitute(region, old, one)

    def visit(region: Region):
        for op in reversed(region.ops):
            for result in op.results:
                for operand in op.operands:
                    if operand.type == result.type:
                        yield functools.partial(substitute, region, result, operand)
                if not result.is_array and op.name != "arith.constant":
                    yield functools.partial(by_one, region, result)
            for inner in op.regions:
                if not inner.operator:
                    yield from visit(inner)

    for function in program.functions():
        yield from visit(function)
