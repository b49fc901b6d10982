"""`jit`: from a call's arguments to a trace, to a compiled program, to results."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

from . import _flow, _native, trees
from ._bridge.computations import Computation
from ._bridge.torch import attributes
from ._call import devices, explanation, interop, libraries, streaming
from ._call.arguments import Arguments, Statics
from ._call.programs import Family, Programs
from ._call.shortcuts import Shortcut
from ._call.specializations import MOST_KEPT, Match, Specializations
from ._trace import ir
from .array import Array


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
        for library in libraries.FILES if is_for_gpu else ():
            if library in program.explanation:
                libraries.load(library)
        return program


class CacheInfo(NamedTuple):
    traces: int
    compiles: int
    disk_hits: int


class Call(NamedTuple):
    """A call that has been traced."""

    match: Match

    @property
    def arguments(self) -> Arguments:
        return self.match.arguments

    @property
    def has_effects(self) -> bool:
        return self.match.specialization.traced.effects is not None

    def finish(self, results: Sequence[Any], convert: Callable[[Any], Any] | None = None) -> Any:
        """Updates the arguments, and builds what the function returns."""
        traced = self.match.specialization.traced
        if traced.effects:
            traced.effects.apply(self.arguments, self.match.inputs, results)
        return traced.structure.build(map(convert, results) if convert else results)


class Function:
    """A function that is traced for each set of ranks and dtypes, and compiled."""

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        functools.update_wrapper(self, function, updated=())
        # In a trace, a jitted function is only its body.
        self._function: Callable[..., Any] = (
            function.body if isinstance(function, Function) else function
        )
        self._options = options
        self._statics = Statics(function, options.static_argnames)
        self._lock = threading.RLock()
        self._specializations = Specializations(self._function)
        self._programs = Programs(options.compile)
        self._computations: dict[Hashable, Computation] = {}
        self._shortcuts: dict[tuple[type, ...], list[Shortcut]] = {}

    @property
    def options(self) -> Options:
        return self._options

    @property
    def body(self) -> Callable[..., Any]:
        """The Python function that is traced."""
        return self._function

    @property
    def __code__(self) -> Any:
        """`torch.export` asks for that of a module's `forward`."""
        return self._function.__code__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            from ._bridge.torch import dynamo

            return dynamo.call(self, args, kwargs)
        if ir.active.get() is not None:
            return _flow.entry(self._function)(*args, **kwargs)
        for shortcut in () if kwargs else self._shortcuts.get((*map(type, args),), ()):
            if (given := shortcut.guard(self._function, args)) is None:
                continue
            results: Sequence[Any] | None
            try:
                described = _native.describe(given)
                if described is not None and (run := shortcut.recent.get(described.exact_key)):
                    results = run(described, given)
                elif (results := shortcut.run(described, given, self._options.target)) is None:
                    if shortcut.prepared:
                        break  # Preparing may copy, so it is not repeated for each shortcut.
                    continue
            except MemoryError:
                break  # The general path tries again, and adds the location.
            except ValueError as error:
                raise _flow.as_raised(error) from None
            structure = shortcut.structure
            return results[0] if structure is trees.LEAF else structure.build(results)
        call = self.trace(args, kwargs)
        try:
            return self._run(call)
        except MemoryError as error:
            if ": error: " in str(error):
                raise
            location = call.match.specialization.traced.trace.location
            raise MemoryError(f"{location}: error: {error}") from None
        except ValueError as error:
            raise _flow.as_raised(error) from error.__cause__

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def trace(self, args: Any, kwargs: Any) -> Call:
        """Finds a trace that serves these arguments, or makes one."""
        arguments = Arguments(self._statics.mark_all(args, kwargs))
        with self._lock:
            match = self._specializations.find(arguments)
        if effects := match.specialization.traced.effects:
            effects.require_apart(match.memory, match.others)
        return Call(match)

    def is_static(self, key: int | str) -> bool:
        """Whether `static_argnames` names the argument at a position, or with a keyword."""
        return self._statics.mark(key, key) is not key

    def obstacle(self, args: Any, kwargs: Any) -> str | None:
        return self._specializations.obstacle(Arguments(self._statics.mark_all(args, kwargs)))

    def computation(self, call: Call) -> Computation:
        specialization = call.match.specialization
        if (found := self._computations.get(specialization.identity)) is None:
            found = Computation(specialization, self._options, self._programs)
            self._computations[specialization.identity] = found
        return found

    def family(self, call: Call, inputs: interop.Inputs) -> Family:
        specialization = call.match.specialization
        return self._programs.family(inputs.context, specialization, inputs.arguments.extents)

    def _run(self, call: Call) -> Any:
        given = call.match.inputs
        framework = interop.framework_of(given)
        if framework == "torch":
            from ._bridge.torch import calls

            admitted = calls.admit(call.match.specialization.traced, given)
            results, eager = calls.call_and_keep(self.computation(call), admitted)
            if eager and (shortcut := self._shortcut_for(call)):
                shortcut.remember(given, eager)
            return call.finish(results)
        if framework == "jax":
            from ._bridge.jax import primitive

            return call.finish(primitive.call(self.computation(call), given))
        inputs = interop.prepare(given, self._options.target)
        family = self.family(call, inputs)
        views = inputs.run(family.choose(inputs.arguments.extents))
        if shortcut := self._shortcut_for(call):
            shortcut.add(given, inputs, family)
        return call.finish([*map(Array, views)], interop.CONVERSIONS.get(framework))

    def _shortcut_for(self, call: Call) -> Shortcut | None:
        """The one that is to serve such calls, if any can. It is tried first from now on."""
        specialization = call.match.specialization
        guard, traced = specialization.guard, specialization.traced
        # A shortcut does not look at strides, on which the sharing after a reshape depends.
        heeds_strides = traced.trace.reads_layouts or (
            traced.trace.updates and traced.trace.reshapes
        )
        if guard is None or traced.effects or heeds_strides or not call.arguments.is_flat:
            return None
        types = (*map(type, call.arguments.leaves),)
        known = {each.guard: each for each in self._shortcuts.get(types, ())}
        shortcut = known.pop(guard, None) or Shortcut(guard, traced.structure, specialization.holds)
        self._shortcuts[types] = [shortcut, *known.values()][:MOST_KEPT]
        return shortcut

    def stream(self, items: Iterable[Any], *, depth: int = 3) -> Iterator[Any]:
        """Lazily maps the function over items: tuples of arguments, or single ones.

        Copies overlap compute, at most `depth` items are under way, and results are on the host.
        """
        if depth < 1:
            raise ValueError(f"depth must be at least 1, got {depth}")
        return streaming.stream(self, items, depth)

    def _inspect(self, args: Any, kwargs: Any) -> Match:
        """Traces as a first call would, and leaves no mark on what later calls do."""
        arguments = Arguments(self._statics.mark_all(args, kwargs))
        with self._lock:
            return Specializations(self._function).find(arguments)

    def _exact_program(self, match: Match, for_gpu: bool) -> tuple[_native.Program, bool]:
        """With all its extents bound. Also says whether it is for a GPU."""
        target = interop.target_for(match.inputs, self._options.target)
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
        return self._inspect(args, kwargs).specialization.traced.standalone_source()

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """The kernels that run for these arguments, what fused into each, and what is copied."""
        match = self._inspect(args, kwargs)
        program, is_gpu = self._exact_program(match, for_gpu=False)
        notes = explanation.describe_call(self._function, match.arguments, match, is_gpu)
        return program.explanation + notes

    def ptx(self, /, *args: Any, **kwargs: Any) -> str:
        """The PTX of those kernels, for the GPU at hand or else for sm_90."""
        program, _ = self._exact_program(self._inspect(args, kwargs), for_gpu=True)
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


attributes.read_plainly(Function)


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
