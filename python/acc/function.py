"""`jit`: from a call's arguments to a trace, to a compiled program, to results."""

from __future__ import annotations

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

from . import _native, broadcasting, closures, devices, dtypes, interop, ir, streaming, trees
from .array import Array
from .primitives import as_array
from .values import parameter, typed, with_signedness


@dataclass(frozen=True)
class Options:
    target: str = "auto"
    checked: bool = True
    contract: bool = False
    fast_math: bool = False
    fuse: bool = True
    tuning: str = ""
    static_argnames: tuple[str, ...] = ()


class CacheInfo(NamedTuple):
    traces: int
    compiles: int
    disk_hits: int


class _Traced(NamedTuple):
    trace: ir.Trace
    result_types: list[str]
    structure: trees.Structure
    captured: list[Any]


@dataclass(eq=False)
class Call:
    """A call that is ready to run."""

    traced: _Traced
    inputs: interop.Inputs
    source: str

    def wrap(self, views: Sequence[_native.View]) -> Any:
        return self.traced.structure.build(map(Array, views))


def _signature(key: bytes) -> tuple[tuple[int, int], ...]:
    """Each input's dtype and rank, from the key of `_native.Arguments`."""
    return tuple(zip(key[:-1:3], key[1::3], strict=True))


def _ones(key: bytes) -> list[bool]:
    arrays = [(r, ones) for r, ones in zip(key[1::3], key[2::3], strict=True) if r not in b"sw"]
    return [bool(ones >> axis & 1) for rank, ones in arrays for axis in range(rank)]


def _parameter(code: int, rank: int) -> Any:
    dtype = dtypes.DTYPES[code]
    if rank == ord("w"):
        return parameter(float if dtype.kind == "f" else int, None)
    return parameter(dtype, None if rank == ord("s") else rank)


class Function:
    """A function that is traced once for each set of ranks and dtypes, and compiled."""

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._options = function, options
        self._lock = threading.RLock()
        self._bindings: list[closures.Binding] = []
        self._traces: dict[Any, _Traced] = {}
        self._sources: dict[tuple[ir.Trace, bytes], str] = {}
        self._programs: dict[tuple[_native.Context, str], _native.Program] = {}
        # What serves calls that need nothing of Python: no nests, captures or copies.
        self._direct: dict[bytes, tuple[_native.Program, trees.Structure]] = {}
        self._counts = CacheInfo(0, 0, 0)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if ir.active.get() is not None:
            return self._function(*args, **kwargs)
        if self._bindings:
            self._forget_if_rebound()
        arguments = None if kwargs else _native.describe(args)
        if arguments is not None and (direct := self._direct.get(arguments.key)):
            program, structure = direct
            try:
                views = program.run(arguments)
            except ValueError as error:
                if not broadcasting.wants_stretching(error):
                    raise
            except MemoryError:
                pass  # The general path tries again, and adds the location.
            else:
                is_single = structure is trees.LEAF
                return Array(views[0]) if is_single else structure.build(map(Array, views))
        return self.call_on(None, args, kwargs, arguments)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def call_on(
        self,
        stream: devices.Stream | None,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        described: _native.Arguments | None = None,
    ) -> Any:
        """The general path of a call, on a stream or else on the caller's current one."""
        call = self.prepare(args, kwargs, stream)
        results = self.run(call)
        # Host arrays do not say which stream a GPU is to use.
        is_cpu = devices.TARGETS[call.inputs.context.target] == "cpu"
        is_direct = described is not None and (is_cpu or described.device != devices.HOST)
        if is_direct and not call.traced.captured and not self._options.static_argnames:
            self._direct[call.inputs.arguments.key] = self.program(call), call.traced.structure
        return results

    def run(self, call: Call) -> Any:
        inputs = call.inputs
        try:
            views = self.program(call).run(inputs.arguments)
        except ValueError as error:
            if not self.adapt(call, error):
                raise
            views = self.program(call).run(inputs.arguments)
        except MemoryError as error:
            if ": error: " in str(error):
                raise
            raise MemoryError(f"{call.traced.trace.location}: error: {error}") from None
        if inputs.must_outlive_call:
            interop.hold_until_done(inputs)
        if inputs.stream.owner is not None:
            for view in views:
                view.keep = {inputs.stream.owner}
        return call.wrap(views)

    def adapt(self, call: Call, error: ValueError) -> bool:
        """If a call failed for want of it, switches to the variant that stretches extents."""
        if not broadcasting.wants_stretching(error):
            return False
        trace, key = call.traced.trace, call.inputs.arguments.key
        variant = broadcasting.stretching_variant(trace, _ones(key))
        call.source = self._sources[trace, key] = trace.print(call.traced.result_types, variant)
        return True

    def _forget_if_rebound(self) -> None:
        for read, value in self._bindings:
            if read() is not value:
                with self._lock:
                    self._bindings, self._traces, self._sources, self._direct = [], {}, {}, {}
                return

    def _split(self, args: Any, kwargs: Any) -> tuple[Any, Callable[..., Any], Any]:
        """The traced arguments, the function of them alone, and a key for the static ones."""
        if not self._options.static_argnames:
            return (args, kwargs), lambda nest: self._function(*nest[0], **nest[1]), None
        bound = inspect.signature(self._function).bind(*args, **kwargs)
        named = bound.arguments
        static = {name: named[name] for name in self._options.static_argnames if name in named}
        # 1, 1.0 and True are equal, as are 0.0 and -0.0, but they trace differently.
        key = tuple((name, value, repr(value)) for name, value in static.items())
        try:
            hash(key)
        except TypeError:
            raise TypeError(f"static arguments must be hashable, unlike {static}") from None

        def function(nest: dict[str, Any]) -> Any:
            named.update(nest)
            return self._function(*bound.args, **bound.kwargs)

        return {name: x for name, x in named.items() if name not in static}, function, key

    def _trace(self, function: Any, structure: trees.Structure, signature: Any) -> _Traced:
        with ir.tracing(self._function) as trace:
            nest = structure.build([_parameter(*each) for each in signature])
            leaves, result_structure = trees.flatten(function(nest))
            results = [as_array(leaf) for leaf in leaves]
            trace.emit(f"return{typed(results)}")
        self._bindings = closures.bindings_of(self._function)
        self._counts = self._counts._replace(traces=self._counts.traces + 1)
        types = [with_signedness(result.mlir_type, result.type) for result in results]
        return _Traced(trace, types, result_structure, [x for x, _ in trace.captured.values()])

    def prepare(self, args: Any, kwargs: Any, stream: devices.Stream | None = None) -> Call:
        self._forget_if_rebound()
        nest, function, static_key = self._split(args, kwargs)
        leaves, structure = trees.flatten(nest)
        inputs = interop.prepare(leaves, self._options.target, stream)
        signature = _signature(inputs.arguments.key)
        with self._lock:
            traced = self._traces.get((structure, static_key, signature))
            if traced is None:
                traced = self._trace(function, structure, signature)
                self._traces[structure, static_key, signature] = traced
        if traced.captured:
            inputs = interop.prepare([*leaves, *traced.captured], self._options.target, stream)
        trace, key = traced.trace, inputs.arguments.key
        source = self._sources.get((trace, key))
        if source is None:
            variant = broadcasting.likely_variant(trace, _ones(key))
            source = self._sources[trace, key] = trace.print(traced.result_types, variant)
        return Call(traced, inputs, source)

    def _compile(self, context: Any, source: str, chip: str | None = None) -> _native.Program:
        o = self._options
        return _native.compile(
            context, source, o.checked, o.contract, o.fast_math, o.fuse, o.tuning, chip
        )

    def program(self, call: Call) -> _native.Program:
        key = call.inputs.context, call.source
        with self._lock:
            if key not in self._programs:
                program = self._programs[key] = self._compile(*key)
                traces, compiles, hits = self._counts
                cached = program.is_cached
                self._counts = CacheInfo(traces, compiles + (not cached), hits + cached)
            return self._programs[key]

    def stream(self, items: Iterable[Any], *, depth: int = 3) -> Iterator[Any]:
        """Lazily maps the function over items: tuples of arguments, or single ones.

        Copies overlap compute, at most `depth` items are under way, and results are on the host.
        """
        if depth < 1:
            raise ValueError(f"depth must be at least 1, got {depth}")
        return streaming.stream(self, items, depth)

    def mlir(self, *args: Any, **kwargs: Any) -> str:
        """The program that a call with these arguments compiles."""
        return self.prepare(args, kwargs).source

    def explain(self, *args: Any, **kwargs: Any) -> str:
        """The kernels of that program, what fused into each, and what is stored."""
        return self.program(self.prepare(args, kwargs)).explanation

    def ptx(self, *args: Any, **kwargs: Any) -> str:
        """The PTX of its kernels, for the GPU at hand or else for sm_90."""
        call = self.prepare(args, kwargs)
        is_gpu = devices.TARGETS[call.inputs.context.target] == "cuda"
        return "\n".join((self.program(call) if is_gpu else self._compile(None, call.source)).ptx)

    def cache_info(self) -> CacheInfo:
        """How often the function was traced, compiled, and found compiled on disk."""
        return self._counts

    def __reduce__(self) -> Any:
        """By name if that finds it, as for any function. Compiled code is not sent."""
        name = getattr(self, "__qualname__", "")
        module = sys.modules.get(self.__module__)
        is_named = getattr(module, name, None) is self
        # cloudpickle sends what is in `__main__` by value, since a worker has another one.
        by_value = self.__module__ == "__main__" and _is_cloudpickling()
        return name if is_named and not by_value else (Function, (self._function, self._options))


def _is_cloudpickling() -> bool:
    return str(sys._getframe(2).f_globals.get("__name__")).startswith("cloudpickle")


@overload
def jit(function: Callable[..., Any], /, **options: Any) -> Function: ...
@overload
def jit(**options: Any) -> Callable[[Callable[..., Any]], Function]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compiles a function of arrays and numbers when it is first called.

    The options are `target`, `checked`, `contract`, `fast_math`, `fuse`, `tuning` and
    `static_argnames`.
    """
    static = options.pop("static_argnames", ())
    names = (static,) if isinstance(static, str) else tuple(static)
    settled = Options(static_argnames=names, **options)
    if settled.target not in devices.TARGETS:
        raise ValueError(f"target must be one of {devices.TARGETS}, not {settled.target!r}")

    def decorate(function: Callable[..., Any]) -> Function:
        if names and (unknown := set(names) - set(inspect.signature(function).parameters)):
            raise ValueError(f"static_argnames has {sorted(unknown)}, which are not parameters")
        return Function(function, settled)

    return decorate if function is None else decorate(function)
