"""One application and its peers, made ready and then timed in a process of their own."""

import ast
import importlib
import io
import os
import tokenize
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..machine import Machine
from ..measuring import Bench, Effort, failed, footprint
from ..results import Outcome, Result
from . import EXAMPLES, load
from .case import Case, Peer, map_nest, to_numpy


class _Device(Machine):
    """Holds acc's inputs in CuPy, so that they do not count as acc's memory."""

    def __init__(self, target: str) -> None:
        super().__init__()
        self.is_gpu = target == "cuda"
        self.xp = importlib.import_module("cupy") if self.is_gpu else np

    def wait(self, result: Any = None) -> None:
        map_nest(lambda x: hasattr(x, "block_until_ready") and x.block_until_ready(), result)
        if self.is_gpu:
            self.xp.cuda.Device().synchronize()


def _upload(inputs: Any, put: Callable[[Any], Any]) -> Any:
    return map_nest(lambda x: put(x) if isinstance(x, np.ndarray) else x, inputs)


def _call_of(peer: Peer, case: Case, on_gpu: bool) -> Callable[[], Any]:
    prepare = peer.prepare or (lambda *inputs: inputs)
    if peer.library == "JAX":
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax = importlib.import_module("jax")
        inputs = prepare(*_upload(case.inputs, jax.device_put))
        static = [k for k, x in enumerate(inputs) if isinstance(x, int | float | str | bytes)]
        return partial(jax.jit(peer.function, static_argnums=static), *inputs)
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    torch = importlib.import_module("torch")
    device = "cuda" if on_gpu else "cpu"
    inputs = prepare(*_upload(case.inputs, lambda x: torch.tensor(x, device=device)))
    if peer.library == "PyTorch":
        return partial(peer.function, *inputs)
    return partial(torch.compile(peer.function, dynamic=False, fullgraph=True), *inputs)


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

    def __init__(self, name: str, target: str, small: bool, with_peers: bool) -> None:
        case = load(name, small=small)
        self.device = _Device(target)
        call = partial(case.function, *_upload(case.inputs, self.device.xp.asarray))
        used, result = footprint(call, target)
        case.check(to_numpy(result))
        lines = count_lines((EXAMPLES / f"{name}.py").read_text())
        labels = {"Application": case.title, "Size": case.size, "Lines": str(lines)}
        self.result = Result(name, 0, [Outcome("", footprint=used)], [], labels)
        self.entrants: list[tuple[Outcome, Callable[[], Any]]] = [(self.result.ours[0], call)]
        for peer in case.peers if with_peers else ():
            self.result.peers.append(self._enter(peer, case))

    def _enter(self, peer: Peer, case: Case) -> Outcome:
        outcome = Outcome(f"{peer.library} ({peer.vendor})" if peer.vendor else peer.library)
        try:
            call = _call_of(peer, case, self.device.is_gpu)
            case.check(to_numpy(call()))
        except Exception as failure:
            return failed(outcome.name, failure)
        self.entrants.append((outcome, call))
        return outcome

    def measure(self, effort: Effort) -> Result:
        times = Bench(self.device, {}, (), effort).milliseconds([call for _, call in self.entrants])
        for (outcome, _), ms in zip(self.entrants, times, strict=True):
            outcome.ms = ms
        return self.result
