"""`jit`: from a call's arguments to a trace, to a compiled program, to results."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

from . import _native, trees
from ._call import cublas, devices, explanation, interop, streaming
from ._call.arguments import Arguments, Statics
from ._call.programs import Family, Programs
from ._call.specializations import MOST_KEPT, Match, Specializations
from ._call.state import Guard
from ._trace import ir
from .array import Array

_MOST_SHAPES = 256
"""For which a shortcut remembers the program."""


@dataclass(frozen=True)
class Options:
    target: str = "auto"
    checked: bool = True
    contract: bool = False
    fast_math: bool = False
    fuse: bool = True
    tuning: str = ""
    static_argnames: tuple[str, ...] = ()

    def compile(self, context: _native.Context | None, source: str) -> _native.Program:
        """With no context, it is for a GPU that need not be there."""
        flags = self.checked, self.contract, self.fast_math, self.fuse
        program = _native.compile(context, source, *flags, self.tuning, None)
        is_for_gpu = context is not None and devices.TARGETS[context.target] == "cuda"
        if is_for_gpu and "cuBLAS" in program.explanation:
            cublas.load()
        return program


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
    def has_effects(self) -> bool:
        return self.match.specialization.traced.effects is not None

    def finish(self, views: Sequence[_native.View]) -> Any:
        traced, results = self.match.specialization.traced, list(map(Array, views))
        if traced.effects:
            traced.effects.apply(self.arguments, self.match.inputs, results)
        return traced.structure.build(results)


@dataclass(eq=False)
class _Shortcut:
    """Serves calls with no nests and no updates, by the key of their `_native.Arguments`."""

    guard: Guard
    structure: trees.Structure
    holds: Callable[[tuple[int, ...]], bool] | None
    direct: dict[bytes, Family] = field(default_factory=dict)
    """For inputs that need nothing of Python."""
    recent: dict[bytes, _native.Program] = field(default_factory=dict)
    """What those have given, by `exact_key`."""
    prepared: dict[tuple[_native.Context, bytes], Family] = field(default_factory=dict)

    def choose(self, family: Family | None, inputs: _native.Arguments) -> _native.Program | None:
        extents = inputs.extents
        is_valid = not self.holds or self.holds(tuple(extents))
        return family.find(extents) if family and is_valid else None


class Function:
    """A function that is traced for each set of ranks and dtypes, and compiled."""

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._options = function, options
        self._statics = Statics(function, options.static_argnames)
        self._lock = threading.RLock()
        self._specializations = Specializations(function)
        self._programs = Programs(options.compile)
        self._shortcuts: dict[tuple[type, ...], list[_Shortcut]] = {}

    @property
    def options(self) -> Options:
        return self._options

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if ir.active.get() is not None:
            return self._function(*args, **kwargs)
        for shortcut in () if kwargs else self._shortcuts.get((*map(type, args),), ()):
            if (given := shortcut.guard(self._function, args)) is None:
                continue
            try:
                described = _native.describe(given)
                if described is not None and (program := shortcut.recent.get(described.exact_key)):
                    views = program.run(described)
                elif described is not None and (family := shortcut.direct.get(described.key)):
                    if not (program := shortcut.choose(family, described)):
                        continue
                    if len(shortcut.recent) >= _MOST_SHAPES:
                        shortcut.recent.clear()
                    shortcut.recent[described.exact_key] = program
                    views = program.run(described)
                elif shortcut.prepared:
                    inputs = interop.prepare(given, self._options.target)
                    family = shortcut.prepared.get((inputs.context, inputs.arguments.key))
                    if not (program := shortcut.choose(family, inputs.arguments)):
                        break  # Preparing may copy, so it is not repeated for each shortcut.
                    views = inputs.run(program)
                else:
                    continue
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
        specialization = call.match.specialization
        guard, traced = specialization.guard, specialization.traced
        # A shortcut does not look at strides, on which the sharing after a reshape depends.
        heeds_strides = traced.trace.updates and traced.trace.reshapes
        if guard is None or traced.effects or heeds_strides or not call.arguments.is_flat:
            return
        types = (*map(type, call.arguments.leaves),)
        known = {each.guard: each for each in self._shortcuts.get(types, ())}
        shortcut = known.pop(guard, None) or _Shortcut(
            guard, traced.structure, specialization.holds
        )
        described, context = call.inputs.arguments, call.inputs.context
        # Host arrays do not say which stream a GPU is to use.
        has_stream = described.device != devices.HOST or devices.TARGETS[context.target] == "cpu"
        if has_stream and _native.describe(tuple(call.match.inputs)) is not None:
            shortcut.direct[described.key] = self._family(call)
        else:
            shortcut.prepared[context, described.key] = self._family(call)
        self._shortcuts[types] = [shortcut, *known.values()][:MOST_KEPT]

    def prepare(self, args: Any, kwargs: Any) -> Call:
        arguments = Arguments(args, kwargs, self._statics)
        with self._lock:
            match = self._specializations.find(arguments)
        if effects := match.specialization.traced.effects:
            effects.require_apart(match.memory, match.others)
        return Call(arguments, match, interop.prepare(match.inputs, self._options.target))

    def run(self, call: Call) -> Any:
        try:
            views = call.inputs.run(self.program(call))
        except MemoryError as error:
            if ": error: " in str(error):
                raise
            location = call.match.specialization.traced.trace.location
            raise MemoryError(f"{location}: error: {error}") from None
        return call.finish(views)

    def _family(self, call: Call) -> Family:
        context, extents = call.inputs.context, call.inputs.arguments.extents
        with self._lock:
            return self._programs.family(context, call.match.specialization, extents)

    def program(self, call: Call, widest: bool = False) -> _native.Program:
        """Of those that accept the call, the one for the fewest shapes, or else for the most."""
        program = self._family(call).find(call.inputs.arguments.extents, widest)
        assert program is not None
        return program

    def stream(self, items: Iterable[Any], *, depth: int = 3) -> Iterator[Any]:
        """Lazily maps the function over items: tuples of arguments, or single ones.

        Copies overlap compute, at most `depth` items are under way, and results are on the host.
        """
        if depth < 1:
            raise ValueError(f"depth must be at least 1, got {depth}")
        return streaming.stream(self, items, depth)

    def _inspect(self, args: Any, kwargs: Any) -> tuple[Arguments, Match]:
        """Traces as a first call would, and leaves no mark on what later calls do."""
        arguments = Arguments(args, kwargs, self._statics)
        with self._lock:
            return arguments, Specializations(self._function).find(arguments)

    def _exact_program(self, match: Match, for_gpu: bool) -> tuple[_native.Program, bool]:
        """With all its extents bound. Also says whether it is for a GPU."""
        target = self._options.target
        is_absent = target == "cuda" and not devices.has_gpu()
        inputs = interop.prepare(match.inputs, "cpu" if is_absent else target)
        is_gpu = devices.TARGETS[inputs.context.target] == "cuda"
        context = inputs.context if is_gpu or not (for_gpu or is_absent) else None
        traced, extents = match.specialization.traced, inputs.arguments.extents
        source = traced.source((), traced.stretched_ones(extents), extents)
        program = self._options.compile(context, source).for_arguments(inputs.arguments)
        return program, is_gpu or context is None

    def mlir(self, /, *args: Any, **kwargs: Any) -> str:
        """The program for arguments of these ranks and dtypes, and of any extents.

        If Python has read an extent, the program checks that it would get the same answer.
        """
        return self._inspect(args, kwargs)[1].specialization.traced.standalone_source()

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """The kernels that run for these arguments, what fused into each, and what is copied."""
        arguments, match = self._inspect(args, kwargs)
        program, is_gpu = self._exact_program(match, for_gpu=False)
        notes = explanation.describe_call(self._function, arguments, match, is_gpu)
        return program.explanation + notes

    def ptx(self, /, *args: Any, **kwargs: Any) -> str:
        """The PTX of those kernels, for the GPU at hand or else for sm_90."""
        program, _ = self._exact_program(self._inspect(args, kwargs)[1], for_gpu=True)
        return program.ptx

    def cache_info(self) -> CacheInfo:
        """How often the function was traced, compiled, and found compiled on disk."""
        hits = [program.is_cached for program in self._programs.all()]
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
