"""Checking and timing one contender on one program.

A program may update its arguments, so each call gets fresh ones, which are made outside the timing.
"""

import faulthandler
import importlib
import inspect
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import acc
from acc import trees

from ..measuring import Effort, failed
from ..results import Outcome
from .program import PROGRAMS, Size


class Entrant(NamedTuple):
    function: Callable[..., Any]
    upload: Callable[[Any], Any] = np.copy
    wait: Callable[[], Any] = lambda: None


def _on_cupy(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same source, with `cupy` as `np`."""
    module = inspect.getmodule(function)
    assert module is not None
    source = inspect.getsource(module).replace("import numpy as np", "import cupy as np")
    scope: dict[str, Any] = {"program": lambda *_, **__: lambda function: function}
    exec(source.replace("from .program import program", ""), scope)
    found: Callable[..., Any] = scope[function.__name__]
    return found


def _enter(contender: str, function: Callable[..., Any], target: str) -> Entrant:
    if contender == "NumPy":
        return Entrant(function)
    if contender == "torch.compile":
        torch = importlib.import_module("torch")
        if target == "cuda":  # Under `set_default_device`, it cannot trace NumPy's operators.
            torch.set_default_tensor_type(torch.cuda.FloatTensor)
        compiled = torch.compile(torch.compiler.wrap_numpy(function), dynamic=False)
        return Entrant(compiled, torch.tensor, getattr(torch, target).synchronize)
    function = _on_cupy(function) if contender == "CuPy" else acc.jit(function, target=target)
    if target == "cpu":
        return Entrant(function)
    cupy = importlib.import_module("cupy")
    return Entrant(function, cupy.array, cupy.cuda.Device().synchronize)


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


def measure(
    contender: str, name: str, target: str, size: Size, effort: Effort, patience: float = 0
) -> Outcome:
    """Given some patience, the process exits unless the first call has ended by then."""
    if patience:
        faulthandler.dump_traceback_later(patience, exit=True)
    program, label = PROGRAMS[name], "" if contender == "acc" else contender
    given = program.arguments(size)

    def call(entrant: Entrant) -> tuple[float, Any]:
        arguments = trees.map_leaves(
            lambda x: entrant.upload(x) if isinstance(x, np.ndarray) else x, given
        )
        entrant.wait()
        start = time.perf_counter()
        result = entrant.function(*arguments)
        entrant.wait()
        return (time.perf_counter() - start) * 1e3, (result, arguments)

    try:
        entrant = _enter(contender, program.function, target)
        first_ms, found = call(entrant)
        if patience:
            faulthandler.cancel_dump_traceback_later()
        if contender != "NumPy":
            require_agreement(found, call(Entrant(program.function))[1])
        times: list[float] = []
        while len(times) < effort.samples and sum(times) < effort.limit_ms:
            times.append(call(entrant)[0])
    except Exception as failure:
        return failed(label, failure)
    ms = statistics.median(times)
    return Outcome(label, ms, compile_ms=max(first_ms - ms, 0))


def measure_apart(patience: float, contender: str, *details: Any) -> Outcome:
    """In a process of its own, which ends if its first call takes too long."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(partial(measure, patience=patience), contender, *details).result()
        except BrokenProcessPool:
            return Outcome(contender, fault=f"crashed or was not ready in {patience:g} s")
