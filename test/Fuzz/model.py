"""The interpreter: regions, control flow and reads of single elements.

A scalar body runs once for all elements, with each value an array of lanes. The
code around the array ops is the same thing with one lane, so one implementation
of `scf` serves both levels.
"""

import math

import numpy as np

from . import arrays, primitives
from .ir import DTYPES, Op, Program, Region, Value
from .primitives import UnsuitableError, require, widen

HOST = np.True_
MAX_ITERATIONS = 100


def evaluate(program: Program) -> list[np.ndarray]:
    """The program's results. Raises `ProgramError` or `UnsuitableError`."""
    main = program.main
    pairs = zip(program.inputs, main.arguments, strict=True)
    inputs = [widen(data, argument.element) for data, argument in pairs]
    results = Model(program.limit).run(main, inputs, HOST)
    return [narrow(x, v) for x, v in zip(results, main.yields, strict=True)]


def narrow(data, value: Value) -> np.ndarray:
    """A value of the model as compiled code takes or returns it."""
    return np.array(data, dtype=DTYPES[value.element], order="C")


def merge(mask, chosen: list, others: list) -> list:
    if np.ndim(mask) == 0:
        return chosen if mask else others
    return [np.where(mask, x, y) for x, y in zip(chosen, others, strict=True)]


class Model:
    def __init__(self, limit: int):
        self.limit = limit
        self.values: dict[Value, object] = {}

    def get(self, operands) -> list:
        """The current contents of values. Literals stand for themselves."""
        return [self.values[x] if isinstance(x, Value) else x for x in operands]

    def bind(self, values: list[Value], contents: list):
        for value, data in zip(values, contents, strict=True):
            if value.is_array:
                self.admit(data.shape)
                extents = zip(value.type.extents, data.shape, strict=True)
                fits = all(static in (None, actual) for static, actual in extents)
                require(fits, "a static extent is wrong")
            self.values[value] = data

    def admit(self, shape):
        require(math.prod(max(n, 1) for n in shape) <= self.limit, "an array is too large")

    def run(self, region: Region, arguments: list, live) -> list:
        self.bind(region.arguments, arguments)
        for op in region.ops:
            self.bind(op.results, self.execute(op, live))
        return self.get(region.yields)

    def over(self, shape, region: Region, arguments: list) -> list[np.ndarray]:
        """Runs a scalar body with a lane for each element of an array."""
        results = self.run(region, arguments, np.ones(shape, bool))
        return [np.broadcast_to(x, shape) for x in results]

    @np.errstate(all="ignore")
    def execute(self, op: Op, live) -> list:
        operands = self.get(op.operands)
        match op.name:
            case "arith.constant":
                return [widen(op.attributes["value"], op.results[0].element)]
            case "tensor.cast" | "acc.compute":
                return operands
            case "acc.trace":
                return []
            case "tensor.dim":
                return [np.int64(operands[0].shape[operands[1]])]
            case "acc.index" | "tensor.extract":
                return [arrays.read(operands[0], operands[1:], live)]
            case "acc.linear_index":
                return [arrays.read(operands[0].reshape(-1), operands[1:], live)]
            case "acc.broadcast_extent":
                return [arrays.broadcast_extent(*operands)]
            case "acc.tap":
                return [operands[0].tap(op.attributes["offsets"], live)]
            case "affine.linearize_index":
                return [linearize(operands, self.get(op.clauses["basis"]))]
            case "affine.delinearize_index":
                return delinearize(*operands, self.get(op.clauses["basis"]), live)
            case "func.call" | "acc.foreign":
                return self.run(op.callee, operands, live)
            case "scf.if":
                return self.branch(op, operands[0] != 0, live)
            case "scf.for":
                return self.count(op, operands, live)
            case "scf.while":
                return self.repeat(op, operands, live)
            case name if name in arrays.MEANINGS:
                return arrays.MEANINGS[name](self, op, operands)
        return [primitives.apply(op, operands, live)]

    def branch(self, op: Op, condition, live) -> list:
        then, otherwise = op.regions
        if np.ndim(condition) == 0:
            return self.run(then if condition else otherwise, [], live)
        chosen = self.run(then, [], live & condition)
        return merge(condition, chosen, self.run(otherwise, [], live & ~condition))

    def count(self, op: Op, carried: list, live) -> list:
        counter, stop, step = self.get(op.clauses["bounds"])
        for _ in range(MAX_ITERATIONS):
            live = live & (counter < stop)
            if not live.any():
                return carried
            updated = self.run(op.regions[0], [counter, *carried], live)
            carried = merge(live, updated, carried)
            counter = counter + step
        raise UnsuitableError("a loop runs too long")

    def repeat(self, op: Op, carried: list, live) -> list:
        before, after = op.regions
        results = None
        for _ in range(MAX_ITERATIONS):
            condition, *passed = self.run(before, carried, live)
            results = merge(live, passed, results or passed)
            live = live & (condition != 0)
            if not live.any():
                return results
            carried = self.run(after, passed, live)
        raise UnsuitableError("a loop runs too long")


def linearize(index: list, basis: list):
    linear = np.int64(0)
    for i, extent in zip(index, basis, strict=True):
        linear = linear * extent + i
    return linear


def delinearize(linear, basis: list, live) -> list:
    require((linear >= 0) & (linear < math.prod(basis)) | ~live, "an undefined delinearization")
    index = []
    for extent in reversed(basis[1:]):
        linear, remainder = np.divmod(linear, extent)
        index.append(remainder)
    return [linear, *reversed(index)]
