"""`jit`: from a call's arguments to a trace, to a compiled program, to results."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

from . import _native, trees
from ._call import devices, interop, streaming
from ._call.arguments import Arguments, Statics
from ._call.specializations import MOST_KEPT, Match, Specializations
from ._call.state import Guard
from ._trace import ir
from .array import Array
from .numpy import broadcasting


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


class Call(NamedTuple):
    """A call that is ready to run."""

    arguments: Arguments
    match: Match
    inputs: interop.Inputs

    @property
    def source(self) -> str:
        return self.match.specialization.source(self.inputs.arguments.key)

    @property
    def has_effects(self) -> bool:
        return self.match.specialization.traced.effects is not None

    def finish(self, views: Sequence[_native.View]) -> Any:
        traced, results = self.match.specialization.traced, list(map(Array, views))
        if traced.effects:
            traced.effects.apply(self.arguments, self.match.inputs, results)
        return traced.structure.build(results)

    def adapt(self, error: ValueError) -> bool:
        """If it failed for want of it, switches to the variant that stretches extents."""
        if is_wanted := broadcasting.wants_stretching(error):
            self.match.specialization.stretch(self.inputs.arguments.key)
        return is_wanted


@dataclass(eq=False)
class _Shortcut:
    """Serves calls with no nests and no updates, by the key of their `_native.Arguments`."""

    guard: Guard
    structure: trees.Structure
    direct: dict[bytes, _native.Program] = field(default_factory=dict)
    """For inputs that need nothing of Python."""
    prepared: dict[tuple[_native.Context, bytes], _native.Program] = field(default_factory=dict)


class Function:
    """A function that is traced for each set of ranks and dtypes, and compiled."""

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._options = function, options
        self._statics = Statics(function, options.static_argnames)
        self._lock = threading.RLock()
        self._specializations = Specializations(function)
        self._programs: dict[tuple[_native.Context, str], _native.Program] = {}
        self._shortcuts: dict[tuple[type, ...], list[_Shortcut]] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if ir.active.get() is not None:
            return self._function(*args, **kwargs)
        for shortcut in () if kwargs else self._shortcuts.get((*map(type, args),), ()):
            if (given := shortcut.guard(self._function, args)) is None:
                continue
            try:
                described = _native.describe(given)
                if described is not None and (program := shortcut.direct.get(described.key)):
                    views = program.run(described)
                elif shortcut.prepared:
                    inputs = interop.prepare(given, self._options.target)
                    if not (
                        program := shortcut.prepared.get((inputs.context, inputs.arguments.key))
                    ):
                        break  # Preparing may copy, so it is not repeated for each shortcut.
                    views = inputs.run(program)
                else:
                    continue
            except ValueError as error:
                if not broadcasting.wants_stretching(error):
                    raise
                break
            except MemoryError:
                break  # The general path tries again, and adds the location.
            structure = shortcut.structure
            is_single = structure is trees.LEAF
            return Array(views[0]) if is_single else structure.build(map(Array, views))
        call = self.prepare(args, kwargs)
        results = self.run(call)
        self._add_shortcut(call)
        return results

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def _add_shortcut(self, call: Call) -> None:
        guard, traced = call.match.specialization.guard, call.match.specialization.traced
        # A shortcut does not look at strides, on which the sharing after a reshape depends.
        heeds_strides = traced.trace.updates and traced.trace.reshapes
        if guard is None or traced.effects or heeds_strides or not call.arguments.is_flat:
            return
        types = (*map(type, call.arguments.leaves),)
        known = {each.guard: each for each in self._shortcuts.get(types, ())}
        shortcut = known.pop(guard, None) or _Shortcut(guard, traced.structure)
        described, context = call.inputs.arguments, call.inputs.context
        # Host arrays do not say which stream a GPU is to use.
        has_stream = described.device != devices.HOST or devices.TARGETS[context.target] == "cpu"
        if has_stream and _native.describe(tuple(call.match.inputs)) is not None:
            shortcut.direct[described.key] = self.program(call)
        else:
            shortcut.prepared[context, described.key] = self.program(call)
        self._shortcuts[types] = [shortcut, *known.values()][:MOST_KEPT]

    def prepare(self, args: Any, kwargs: Any, stream: devices.Stream | None = None) -> Call:
        """For a stream, or else the caller's current one."""
        arguments = Arguments(args, kwargs, self._statics)
        with self._lock:
            match = self._specializations.find(arguments)
        if effects := match.specialization.traced.effects:
            effects.require_apart(match.memory, match.others)
        return Call(arguments, match, interop.prepare(match.inputs, self._options.target, stream))

    def run(self, call: Call) -> Any:
        try:
            views = call.inputs.run(self.program(call))
        except ValueError as error:
            if not call.adapt(error):
                raise
            views = call.inputs.run(self.program(call))
        except MemoryError as error:
            if ": error: " in str(error):
                raise
            location = call.match.specialization.traced.trace.location
            raise MemoryError(f"{location}: error: {error}") from None
        return call.finish(views)

    def _compile(self, context: Any, source: str, chip: str | None = None) -> _native.Program:
        o = self._options
        return _native.compile(
            context, source, o.checked, o.contract, o.fast_math, o.fuse, o.tuning, chip
        )

    def program(self, call: Call) -> _native.Program:
        key = call.inputs.context, call.source
        with self._lock:
            if key not in self._programs:
                self._programs[key] = self._compile(*key)
            return self._programs[key]

    def stream(self, items: Iterable[Any], *, depth: int = 3) -> Iterator[Any]:
        """Lazily maps the function over items: tuples of arguments, or single ones.

        Copies overlap compute, at most `depth` items are under way, and results are on the host.
        """
        if depth < 1:
            raise ValueError(f"depth must be at least 1, got {depth}")
        return streaming.stream(self, items, depth)

    def mlir(self, /, *args: Any, **kwargs: Any) -> str:
        """The program that a call with these arguments compiles."""
        return self.prepare(args, kwargs).source

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """The kernels of that program, what fused into each, and what is stored."""
        call = self.prepare(args, kwargs)
        obstacle = call.match.specialization.obstacle
        note = f"The function is traced on each call, since it {obstacle}.\n" if obstacle else ""
        return self.program(call).explanation + note

    def ptx(self, /, *args: Any, **kwargs: Any) -> str:
        """The PTX of its kernels, for the GPU at hand or else for sm_90."""
        call = self.prepare(args, kwargs)
        is_gpu = devices.TARGETS[call.inputs.context.target] == "cuda"
        return "\n".join((self.program(call) if is_gpu else self._compile(None, call.source)).ptx)

    def cache_info(self) -> CacheInfo:
        """How often the function was traced, compiled, and found compiled on disk."""
        hits = [program.is_cached for program in list(self._programs.values())]
        return CacheInfo(self._specializations.count, hits.count(False), hits.count(True))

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

    decorate = functools.partial(Function, options=settled)
    return decorate if function is None else decorate(function)
