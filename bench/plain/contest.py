"""Calling and checking one contender's programs, within its process.

A program may update its arguments, so each call gets fresh ones, which are made outside the timing.
"""

import importlib
import inspect
import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import acc
from acc import trees

from . import clocks
from .clocks import Lap
from .program import PROGRAMS, Size

Function = Callable[..., Any]
MOST_REHEARSALS = 3


class Library(NamedTuple):
    compile: Callable[[Function], Function] = lambda function: function
    upload: Callable[[Any], Any] = np.copy
    wait: Callable[[], Any] = lambda: None
    clock: Callable[[Callable[[], Any], float], Lap] = clocks.sampling


class Contender(NamedTuple):
    name: str
    start: Callable[[str], Library]
    """For a target."""
    is_tried_small: bool = False
    """Worth doing if what it compiles for the small size serves for the real one."""
    is_often_late: bool = False
    """Then each program has its own process, which can be ended without loss."""


def _on_cupy(function: Function) -> Function:
    """The same source, with `cupy` as `np`."""
    module = inspect.getmodule(function)
    assert module is not None
    source = inspect.getsource(module).replace("import numpy as np", "import cupy as np")
    scope: dict[str, Any] = {"program": lambda *_, **__: lambda function: function}
    exec(source.replace("from .program import program", ""), scope)
    found: Function = scope[function.__name__]
    return found


def _numpy(_: str) -> Library:
    return Library()


def _cupy(_: str) -> Library:
    cupy = importlib.import_module("cupy")
    return Library(_on_cupy, cupy.array, cupy.cuda.Device().synchronize)


def _acc(target: str) -> Library:
    arrays = _cupy(target) if target == "cuda" else Library()
    jit = partial(acc.jit, target=target)
    jit(acc.negative)(arrays.upload(np.ones(1)))  # Starts the compiler up.
    return Library(jit, arrays.upload, arrays.wait, clocks.interrupting)


def _torch(target: str) -> Library:
    """After a break in the graph, what is not traced runs in NumPy, on copies on the host."""
    torch = importlib.import_module("torch")
    if target == "cuda":  # Under `set_default_device`, it cannot trace NumPy's operators.
        torch.set_default_tensor_type(torch.cuda.FloatTensor)
    return Library(
        lambda function: torch.compile(torch.compiler.wrap_numpy(function), dynamic=False),
        partial(torch.tensor, device=target),
        getattr(torch, target).synchronize,
    )


ACC = Contender("", _acc)
NUMPY = Contender("NumPy", _numpy)
CUPY = Contender("CuPy", _cupy, is_tried_small=True)
TORCH = Contender("torch.compile", _torch, is_often_late=True)


def _on_host(x: Any) -> np.ndarray[Any, Any]:
    library = type(x).__module__.partition(".")[0]
    return np.asarray(x.get() if library == "cupy" else x.cpu() if library == "torch" else x)


def require_agreement(found: Any, wanted: Any) -> None:
    """Floats may differ by rounding, which a long recurrence makes larger."""
    pairs = zip(trees.flatten(found)[0], trees.flatten(wanted)[0], strict=True)
    for ours, theirs in ((_on_host(x), np.asarray(y)) for x, y in pairs):
        tolerance = 1e-4 if theirs.dtype == np.float32 else 1e-7
        scale = np.nanmax(np.abs(theirs), initial=0) if theirs.dtype.kind in "fc" else 0
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance * scale, strict=True)


def save_reference(name: str, size: Size, path: Path) -> None:
    """NumPy's result, and the arguments as the program leaves them."""
    arguments = PROGRAMS[name].arguments(size)
    result = PROGRAMS[name].function(*arguments)
    path.write_bytes(pickle.dumps((result, arguments), pickle.HIGHEST_PROTOCOL))


class Contest:
    """No work is left on the GPU when a method returns."""

    def __init__(self, contender: Contender, target: str, size: Size) -> None:
        self._contender, self._size = contender, size
        self._library = contender.start(target)
        self._library.upload(np.ones(1))  # Starts the GPU up.
        self._library.wait()
        self._entered: dict[str, tuple[Function, tuple[Any, ...]]] = {}
        self._found: Any = None

    def _call(self, function: Function, given: tuple[Any, ...], limit_ms: float) -> Lap:
        library, self._found = self._library, None
        arguments = trees.map_leaves(
            lambda x: library.upload(x) if isinstance(x, np.ndarray) else x, given
        )

        def call() -> None:
            self._found = function(*arguments), arguments
            library.wait()

        library.wait()
        lap = library.clock(call, limit_ms)
        library.wait()
        return lap

    def enter(self, name: str, limit_ms: float) -> Lap:
        """Calls the program until a call ends, or is cut off with nothing left to compile."""
        program = PROGRAMS[name]
        function = self._library.compile(program.function)
        if self._contender.is_tried_small:
            self._call(function, program.arguments("small"), limit_ms)
        self._entered[name] = function, program.arguments(self._size)
        laps = [self.call(name, limit_ms)]
        while laps[-1].is_cut_off and laps[-1].compiling_ms and len(laps) < MOST_REHEARSALS:
            laps.append(self.call(name, limit_ms))
        ms, compiling_ms, _ = map(sum, zip(*laps, strict=True))
        return Lap(ms, compiling_ms, laps[-1].is_cut_off)

    def call(self, name: str, limit_ms: float) -> Lap:
        return self._call(*self._entered[name], limit_ms)

    def check(self, reference: Path) -> None:
        """What the last call gave."""
        try:
            require_agreement(self._found, pickle.loads(reference.read_bytes()))
        except AssertionError as difference:
            raise ValueError(f"wrong result: {' '.join(str(difference).split())}") from None

    def leave(self, name: str) -> None:
        """Raises if a kernel has left the GPU unusable."""
        self._entered.pop(name, None)
        self._found = None
        self._library.wait()
