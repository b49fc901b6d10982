"""A trace as a pure function from flat inputs to flat results, with its derivatives and batches."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import acc
from acc import _native, dtypes
from acc._call.programs import Programs
from acc._call.specializations import Specialization
from acc._trace import ir
from acc._trace.tracer import Operand, Tracer

from . import replay, shapes
from .replay import Copies

if TYPE_CHECKING:
    from acc.function import Function, Options

Positions: TypeAlias = tuple[int, ...]
Maker = TypeVar("Maker", bound=Callable[..., Any])


def kept(make: Maker) -> Maker:
    """Caches a function of a computation and of hashable values, for as long as that lives."""

    @functools.wraps(make)
    def recall(computation: Computation, *key: Hashable) -> Any:
        found = computation.known.get((make, key))
        if found is None:
            found = computation.known[make, key] = make(computation, *key)
        return found

    return cast(Maker, recall)


def _replace(items: Sequence[Any], positions: Positions, new: Sequence[Any]) -> list[Any]:
    changes = dict(zip(positions, new, strict=True))
    return [changes.get(k, x) for k, x in enumerate(items)]


def positions_of(flags: Iterable[object]) -> Positions:
    return tuple(k for k, flag in enumerate(flags) if flag)


def spread(count: int, positions: Positions, items: Sequence[Any]) -> list[Any]:
    """A list with the items at these positions, and None elsewhere."""
    return list(items) if len(positions) == count else _replace([None] * count, positions, items)


def _propagate(region: ir.Region, found: dict[ir.Value, frozenset[int]]) -> None:
    """Takes the inputs that each value has derivatives by through the ops, and a turn of a loop."""

    def flow(used: Iterable[ir.Value], made: Iterable[ir.Value]) -> None:
        if reached := frozenset().union(*(found.get(x, ()) for x in used)):
            found.update(dict.fromkeys(filter(_is_differentiable, made), reached))

    for op in region.ops:
        if op.name in ("scf.if", "scf.for", "scf.while"):
            for k, result in enumerate(op.results, -len(op.results)):
                given = [each.ops[-1].inputs[k] for each in op.regions]
                if op.name == "scf.if":
                    flow(given, [result])
                else:
                    flow([op.inputs[k], *given], [result, *(x.arguments[k] for x in op.regions)])
            for each in op.regions:
                _propagate(each, found)
        elif op.name != "acc.stop_gradient":
            flow(
                [*op.operands, *(x for each in op.regions for x in each.outer_values())], op.results
            )


def _is_differentiable(value: ir.Value) -> bool:
    return not value.type.element.startswith("i")


class Computation:
    """Its inputs are the traced arguments, the captured arrays and the lifted literals.

    Its results include the new elements of the arguments that the function updates.
    """

    def __init__(self, specialization: Specialization, options: Options, programs: Programs):
        self._specialization, self._programs = specialization, programs
        self.traced, self.options = specialization.traced, options
        self.parameters = self.traced.parameters(specialization.lifted)
        self.dtypes = [each.dtype for each in self.traced.outputs]
        self.known: dict[Hashable, Any] = {}
        """What `kept` functions have made of it."""

    def program(self, context: _native.Context, extents: Sequence[int]) -> _native.Program:
        return self._programs.family(context, self._specialization, extents).choose(extents)

    def source(self, extents: Sequence[int]) -> str:
        """The program for these extents of the inputs, of which some may be `FREE`."""
        ones = self.traced.stretched_ones(extents)
        return self.traced.source(self._specialization.lifted, ones, extents)

    def shapes(self, extents: Sequence[Any], inputs: Sequence[Any] = ()) -> list[shapes.Shape]:
        """Those of the results. If the inputs are given, their Python numbers count as known."""
        pairs = zip(self.parameters, inputs, strict=False)
        numbers = {port.value: x for port, x in pairs if not hasattr(x, "shape")}
        return shapes.of_results(self.traced, extents, numbers)

    def replay(self, *inputs: Operand, copies: Copies = ()) -> list[Tracer]:
        return replay.replay(self.traced, self._specialization.lifted, inputs, copies)

    def extended(self, arrays: Sequence[ir.Value]) -> Computation:
        """One that gives these arrays of the trace as further results."""
        traced, region = self.traced, self.traced.trace.entry
        ports, outputs = [ir.Port(x, {}) for x in arrays], []
        for port in ports:
            entries = traced.shapes[port.value]
            shape = (n if isinstance(n, int) else Tracer(n, int, None, region) for n in entries)
            outputs.append(Tracer(port.value, replay.element_type(port), tuple(shape), region))
        wider = replace(
            traced, results=[*traced.results, *ports], outputs=[*traced.outputs, *outputs]
        )
        specialization = replace(self._specialization, traced=wider)
        return Computation(specialization, self.options, self._programs)

    @functools.cached_property
    def sources(self) -> list[frozenset[int]]:
        """For each result, the positions of the inputs by which it may have a derivative."""
        ports = enumerate(each.value for each in self.parameters)
        found = {value: frozenset([k]) for k, value in ports if _is_differentiable(value)}
        before = None
        while before != found:
            before = dict(found)
            _propagate(self.traced.trace.entry, found)
        return [found.get(each.value, frozenset()) for each in self.traced.results]

    @kept
    def connected(self, inputs: Positions, results: Positions) -> tuple[Positions, Positions]:
        """Of these inputs and results, those between which there may be a derivative."""
        kept = tuple(k for k in results if not self.sources[k].isdisjoint(inputs))
        return tuple(k for k in inputs if any(k in self.sources[j] for j in kept)), kept

    def _jit(self, function: Callable[..., Any]) -> Function:
        return acc.Function(function, replace(self.options, static_argnames=()))

    def _restrict(
        self, given: Sequence[Any], inputs: Positions, results: Positions, copies: Copies = ()
    ) -> Any:
        """The function from some of the inputs to some of the results."""

        def part(*chosen: Tracer) -> list[Tracer]:
            found = self.replay(*_replace(given, inputs, chosen), copies=copies)
            return [found[k] for k in results]

        return part

    @kept
    def pullback(
        self, inputs: Positions, results: Positions, arrays: Sequence[ir.Value] = ()
    ) -> Function:
        """Takes all the inputs, cotangents of those results, and copies of these arrays.

        Gives the cotangents of those inputs.
        """
        # That module imports this one.
        from acc.transforms.derivatives import pull_back

        count = len(self.parameters)

        def pull(*given: Operand) -> Any:
            end = count + len(results)
            copies = [*zip(arrays, given[end:], strict=True)]
            part = self._restrict(given[:count], inputs, results, copies)
            primals, seeds = [given[k] for k in inputs], list(given[count:end])
            return pull_back(lambda x: (part(*x), None), primals, lambda _: seeds)[2]

        return self._jit(pull)

    @kept
    def pushforward(self, inputs: Positions, results: Positions) -> Function:
        """Takes all the inputs, and tangents of those inputs. Gives those of those results."""
        count = len(self.parameters)

        def push(*given: Operand) -> Any:
            part = self._restrict(given[:count], inputs, results)
            return acc.jvp(part, [given[k] for k in inputs], given[count:])[1]

        return self._jit(push)

    @kept
    def batched(self, axes: tuple[int | None, ...]) -> Function:
        """Maps over an axis of some inputs. Every result has the batch as its first axis."""
        return self._jit(lambda *given: acc.vmap(self.replay, axes)(*given))

    @functools.cached_property
    def parameter_dtypes(self) -> list[dtypes.DType]:
        return [dtypes.strengthen(replay.element_type(each)) for each in self.parameters]
