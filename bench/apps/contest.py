"""One application and its peers, made ready and then timed in a process of their own."""

import ast
import importlib
import io
import math
import os
import statistics
import time
import tokenize
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import acc

from . import EXAMPLES, load
from .case import Case, Peer, map_nest, to_numpy

SAMPLES = 5
SAMPLE_SECONDS = 0.02
ENOUGH_SECONDS = 0.4  # After which no further sample is begun.


@dataclass(frozen=True)
class Runner:
    call: Callable[[], Any]
    wait: Callable[[Any], Any]

    def seconds(self, calls: int) -> float:
        began = time.perf_counter()
        for _ in range(calls - 1):
            self.call()
        self.wait(self.call())
        return (time.perf_counter() - began) / calls

    def milliseconds(self) -> float:
        """The median over samples of calls that follow one another."""
        calls = math.ceil(SAMPLE_SECONDS / self.seconds(1))
        samples: list[float] = []
        while len(samples) < SAMPLES and sum(samples) * calls < ENOUGH_SECONDS:
            samples.append(self.seconds(calls))
        return statistics.median(samples) * 1e3


def _upload(inputs: Any, put: Callable[[Any], Any]) -> Any:
    return map_nest(lambda x: put(x) if isinstance(x, np.ndarray) else x, inputs)


def _ours(case: Case, on_gpu: bool) -> Runner:
    """CuPy holds the inputs, so that they are not counted in acc's memory."""
    if not on_gpu:
        return Runner(lambda: case.function(*case.inputs), lambda _: None)
    cupy = importlib.import_module("cupy")
    inputs = _upload(case.inputs, cupy.asarray)
    return Runner(lambda: case.function(*inputs), lambda _: cupy.cuda.Device().synchronize())


def _theirs(case: Case, peer: Peer, on_gpu: bool) -> Runner:
    prepare = peer.prepare or (lambda *inputs: inputs)
    if peer.library == "JAX":
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax = importlib.import_module("jax")
        inputs = prepare(*_upload(case.inputs, jax.device_put))
        static = [k for k, x in enumerate(inputs) if isinstance(x, int | float | str | bytes)]
        jitted = jax.jit(peer.function, static_argnums=static)
        return Runner(lambda: jitted(*inputs), jax.block_until_ready)
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    torch = importlib.import_module("torch")
    device = "cuda" if on_gpu else "cpu"
    inputs = prepare(*_upload(case.inputs, lambda x: torch.tensor(x, device=device)))
    is_eager = peer.library == "PyTorch"
    function = peer.function if is_eager else torch.compile(peer.function, dynamic=False)
    return Runner(lambda: function(*inputs), lambda _: on_gpu and torch.cuda.synchronize())


def count_lines(source: str) -> int:
    """Lines of code, without comments, docstrings, imports or the command line."""
    nodes = ast.parse(source).body
    is_main = ("def main(", "if __name__")
    left_out: list[ast.stmt] = [
        node
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom) or ast.unparse(node).startswith(is_main)
    ]
    left_out += [
        inner
        for node in nodes
        for inner in ast.walk(node)
        if isinstance(inner, ast.Expr) and isinstance(inner.value, ast.Constant)
    ]
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    lines = {t.start[0] for t in tokens if t.string.strip() and t.type != tokenize.COMMENT}
    return len(lines - {n for s in left_out for n in range(s.lineno, (s.end_lineno or 0) + 1)})


class Contest:
    """Making one compiles, runs and checks every entrant. A peer that fails is left out."""

    def __init__(self, name: str, small: bool, with_peers: bool) -> None:
        case = load(name, small=small)
        on_gpu = acc.jit(lambda: 0)().device != "cpu"
        self.ours = _ours(case, on_gpu)
        before = acc.statistics()
        case.check(to_numpy(self.ours.call()))
        after = acc.statistics()
        self.row: dict[str, Any] = {
            "name": name,
            "title": case.title,
            "size": case.size,
            "lines": count_lines((EXAMPLES / f"{name}.py").read_text()),
            "launches": after.launches - before.launches,
            "peak_bytes": after.peak_bytes - before.live_bytes,
            "faults": [],
        }
        self.peers: list[tuple[Peer, Runner]] = []
        for peer in case.peers if with_peers else ():
            try:
                runner = _theirs(case, peer, on_gpu)
                case.check(to_numpy(runner.call()))
                self.peers.append((peer, runner))
            except Exception as error:
                self.row["faults"].append(f"{peer.library}: {type(error).__name__}: {error}")

    def measure(self) -> dict[str, Any]:
        ours = self.ours.milliseconds()
        peers = [
            {"library": peer.library, "vendor": peer.vendor, "ms": runner.milliseconds()}
            for peer, runner in self.peers
        ]
        return {**self.row, "ms": ours, "peers": peers}
