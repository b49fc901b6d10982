"""`torch.ops.acc.run`, which stands for a call wherever PyTorch traces.

The op carries its whole program as text, and the extents of its results as operands. So a graph
that holds it may be cached or exported, and run by a process that has never seen the function.
Only its derivatives need the process that traced it.

An extent that depends on data is given as a negative number, the same for those that are equal.
"""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import itertools
import json
from collections.abc import Sequence
from typing import Any

import torch

from acc import _native
from acc._bridge.computations import Computation, kept
from acc._call import interop
from acc._call.tracing import FREE
from acc._trace.values import shape_in_ir
from acc.function import Options

from . import autograd, launch

_DIGEST_LENGTH = 32

_computations: dict[str, Computation] = {}
"""By digest. A graph does not say when it is done with one."""


class _Program:
    """The text is a digest of the rest, a line of JSON, and the program in the dialect."""

    def __init__(self, text: str) -> None:
        header, _, self._source = text[_DIGEST_LENGTH:].partition("\n")
        fields = json.loads(header)
        self._options, self._order = Options(**fields["options"]), fields["inputs"]
        self._results = [(getattr(torch, name), rank) for name, rank in fields["results"]]
        self._by_device: dict[int, _native.Program] = {}
        self._last: tuple[Any, list[Any]] = None, []
        """The device and extents of the last call, and what allocates results for them."""

    def inputs(self, *operands: Sequence[Any]) -> tuple[Any, ...]:
        """In the program's order, from the op's tensors, integers and floats."""
        rest = [iter(each) for each in operands]
        return tuple([next(rest[kind]) for kind in self._order])

    def shapes(self, extents: Sequence[Any]) -> list[tuple[tuple[Any, ...], torch.dtype]]:
        """The shape and dtype of each result."""
        rest = iter(extents)
        return [((*itertools.islice(rest, rank),), dtype) for dtype, rank in self._results]

    def _prepare(self, given: tuple[Any, ...]) -> tuple[_native.Program, _native.Arguments]:
        arguments = _native.describe(given)
        if arguments is not None and (program := self._by_device.get(arguments.device)):
            return program, arguments
        inputs = interop.prepare(given, interop.target_for(given, self._options.target))
        device = inputs.arguments.device
        if device not in self._by_device:
            self._by_device[device] = self._options.compile(inputs.context, self._source)
        return self._by_device[device], inputs.arguments

    def run(self, given: tuple[Any, ...], extents: Sequence[int]) -> Sequence[torch.Tensor]:
        program, arguments = self._prepare(given)
        if min(extents, default=0) < 0:
            return launch.run_unsized(program, arguments)
        if (key := (arguments.device, *extents)) != (last := self._last)[0]:
            device = launch.device_of(arguments)
            last = key, [launch.allocator(*each, device) for each in self.shapes(extents)]
            self._last = last
        outputs = (*[allocate() for allocate in last[1]],)
        program.run_into(arguments, outputs)
        return outputs


_programs: dict[str, _Program] = {}


def _parse(text: str) -> _Program:
    digest = text[:_DIGEST_LENGTH]
    return _programs.get(digest) or _programs.setdefault(digest, _Program(text))


@kept
def _write(computation: Computation, order: tuple[int, ...], extents: tuple[int, ...]) -> str:
    names = (str(launch.DTYPES[of]).removeprefix("torch.") for of in computation.dtypes)
    header = {
        "options": dataclasses.asdict(computation.options) | {"static_argnames": ()},
        "inputs": order,
        "results": [*zip(names, (each.ndim for each in computation.traced.outputs), strict=True)],
    }
    text = f"{json.dumps(header)}\n{computation.source(extents)}"
    digest = hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]
    _computations[digest] = computation
    return digest + text


def _run(text: str, tensors: Any, integers: Any, floats: Any, extents: Any) -> list[torch.Tensor]:
    program = _parse(text)
    return list(program.run(program.inputs(tensors, integers, floats), extents))


def _fake(text: str, tensors: Any, integers: Any, floats: Any, extents: Any) -> list[torch.Tensor]:
    new = functools.cache(lambda _: torch.library.get_ctx().new_dynamic_size())

    def settle(n: Any) -> Any:
        return new(n) if type(n) is int and n < 0 else n

    others = (x.device for x in tensors if x.device.type != "cpu")
    device, results = next(others, "cpu"), _parse(text).shapes([*map(settle, extents)])
    return [torch.empty(shape, dtype=dtype, device=device) for shape, dtype in results]


def _record(text: str, tensors: Any, integers: Any, floats: Any, extents: Any) -> list[Any]:
    def run(_: Any = None) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return op(text, tensors, integers, floats, extents)

    is_tracked = torch.is_grad_enabled() and any(x.requires_grad for x in tensors)
    if not is_tracked and not autograd.has_tangents():
        return list(run())
    inputs = _parse(text).inputs(tensors, integers, floats)
    if computation := _computations.get(text[:_DIGEST_LENGTH]):
        node = autograd.Node.of(computation, inputs, autograd.has_tangents())
        return list(autograd.record(node, run, *inputs))
    return list(autograd.refuse(run, *tensors))


_library = torch.library.Library("acc", "DEF")
_library.define(
    "run(str program, Tensor[] tensors, SymInt[] integers, float[] floats, SymInt[] extents)"
    " -> Tensor[]",
    tags=torch.Tag.pt2_compliant_tag,
)
_library.impl("run", _run, "CompositeExplicitAutograd")
_library.impl("run", _record, "Autograd")
torch.library.register_fake("acc::run", _fake, lib=_library)
op = torch.ops.acc.run.default


def _kind(x: Any) -> int:
    """Which of the op's lists an input is in."""
    return 1 if isinstance(x, int | torch.SymInt) else 2 if _is_float(x) else 0


def _is_float(x: Any) -> bool:
    return type(x) in (float, torch.SymFloat)


def operands(computation: Computation, given: Sequence[Any]) -> tuple[Any, ...]:
    """Those of the op. An extent that PyTorch has made symbolic is free in the program."""
    order = tuple(map(_kind, given))
    tensors, integers, floats = (
        [x for x, kind in zip(given, order, strict=True) if kind == wanted] for wanted in range(3)
    )
    tensors = [x if isinstance(x, torch.Tensor) else launch.as_tensor(x) for x in tensors]
    # `torch.jit.trace` gives extents as tensors.
    extents = [int(n) if isinstance(n, torch.Tensor) else n for x in tensors for n in x.shape]
    found = computation.shapes(extents, given)
    text = _write(computation, order, tuple(n if type(n) is int else FREE for n in extents))
    sources = [n for each in computation.traced.outputs for n in shape_in_ir(each)]
    pairs = zip(itertools.chain(*found), sources, strict=True)
    wanted = [~sources.index(source) if n is None else n for n, source in pairs]
    return text, tensors, integers, floats, wanted


def call(computation: Computation, inputs: Sequence[Any]) -> Sequence[torch.Tensor]:
    return op(*operands(computation, inputs))  # type: ignore[no-any-return]
