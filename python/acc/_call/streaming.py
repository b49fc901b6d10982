"""A sequence of calls through the runtime's pipeline, which overlaps copies with compute."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from acc import _native
from acc.array import Array

from . import devices, interop

if TYPE_CHECKING:
    from acc.function import Call, Function


def stream(function: Function, items: Iterable[Any], depth: int) -> Iterator[Any]:
    pending: deque[tuple[Call, _native.Pipeline]] = deque()
    program = pipeline = None

    def finish() -> Any:
        call, pipeline = pending.popleft()
        return call.finish([*map(Array, pipeline.pop())])

    for item in items:
        args = item if type(item) is tuple else (item,)
        call = function.trace(args, {})
        inputs = interop.prepare(call.match.inputs, function.options.target)
        if inputs.arguments.device != devices.HOST:
            inputs.context.record(inputs.stream.handle).wait()
        # Items overlap only within one program's pipeline.
        widest = function.family(call, inputs).choose(inputs.arguments.extents, widest=True)
        if pipeline is None or widest is not program:
            program, pipeline = widest, _native.Pipeline(widest, depth)
        pipeline.push(inputs.arguments)
        pending.append((call, pipeline))
        # The next item may read what this one updates.
        while len(pending) >= (1 if call.has_effects else depth):
            yield finish()
    while pending:
        yield finish()
