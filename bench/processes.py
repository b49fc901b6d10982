"""Processes that get ready side by side, and then wait idle until they are asked to time something.

A GPU shares its time among processes in slices, so only one may work while a time is taken.
"""

import atexit
import gc
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.context import ForkServerContext, SpawnContext
from multiprocessing.process import BaseProcess
from typing import Any

from .measuring import failed

Context = ForkServerContext | SpawnContext
SPAWNING = multiprocessing.get_context("spawn")
OUR_CACHES = "ACC_CACHE_DIR", "CUDA_CACHE_PATH"
CACHES = *OUR_CACHES, "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"
MOST_AT_ONCE = 14
"""Each holds a few GB on the GPU."""
_STARTING_SECONDS = 120
_ENDING_SECONDS = 30


class ProcessError(Exception):
    """A request raised, or the process has ended."""


class LateError(ProcessError):
    """The process was ended, as it did not answer in time."""


def _end_group() -> None:
    os.killpg(os.getpid(), signal.SIGKILL)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _end_group()


def _serve(pipe: Connection, make: Callable[[], Any], environment: dict[str, str]) -> None:
    os.setpgid(0, 0)  # Ctrl-C passes it by, and a compiler's workers end with it.
    os.environ.update(environment)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()  # A collection would copy every page that a fork shares.
    held = answer = None
    try:
        while True:
            method, arguments = pipe.recv()
            try:
                if method:
                    answer = getattr(held, method)(*arguments)
                else:
                    held = make()
            except Exception as failure:
                answer = ProcessError(failed("", failure).fault)
            pipe.send(answer)
    finally:
        _end_group()


class Process:
    """Holds the object that `make` gives, and calls its methods. It may be started again.

    Each start finds empty the caches that these variables name. It is no daemon, so it may have
    children.
    """

    def __init__(
        self,
        make: Callable[[], Any],
        context: Context = SPAWNING,
        caches: Sequence[str] = OUR_CACHES,
    ) -> None:
        self._make, self._context, self._caches = make, context, caches
        self._child: BaseProcess | None = None
        self._lock, self._is_cancelled = threading.Lock(), False

    @property
    def is_running(self) -> bool:
        return self._child is not None

    def _launch(self) -> None:
        self._scratch = tempfile.mkdtemp()
        environment = os.environ | {name: f"{self._scratch}/{name}" for name in self._caches}
        self._pipe, theirs = self._context.Pipe()
        child = self._context.Process(target=_serve, args=(theirs, self._make, environment))
        try:
            with theirs:
                child.start()
        except (EOFError, OSError) as failure:
            shutil.rmtree(self._scratch)
            raise ProcessError(f"no process could start: {failure}") from None
        self._child = child
        atexit.register(self.stop)  # Python would wait for it.

    def start(self) -> None:
        """Returns once the object is made."""
        with self._lock:
            if self._is_cancelled:
                raise ProcessError("the run was cut short")
            self._launch()
        try:
            self.ask("", seconds=_STARTING_SECONDS)
        except ProcessError:
            self.stop()
            raise

    def ask(self, method: str, *arguments: Any, seconds: float) -> Any:
        """A method that raises leaves the process running."""
        if not self.is_running:
            raise ProcessError("the process has ended")
        try:
            self._pipe.send((method, arguments))
            if not self._pipe.poll(seconds):
                self.stop()
                raise LateError(f"took over {seconds:g} s")
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self.stop()
            raise ProcessError("the process crashed") from None
        if isinstance(answer, ProcessError):
            raise answer
        return answer

    def _kill(self) -> None:
        if self._child and self._child.pid:
            self._child.kill()
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def stop(self) -> None:
        """Waits for the end, which comes only when the driver has taken its kernels off the GPU."""
        with self._lock:
            if not self._child:
                return
            self._kill()
            self._child.join(_ENDING_SECONDS)
            if self._child.exitcode is None:
                print("bench: a process will not end, and may slow others", file=sys.stderr)
            self._child = None
            shutil.rmtree(self._scratch, ignore_errors=True)
            atexit.unregister(self.stop)

    def cancel(self) -> None:
        """Ends it for good, without waiting. Any thread may call this."""
        with self._lock:
            self._is_cancelled = True
            self._kill()

    def close(self) -> None:
        self.cancel()
        self.stop()


def _use_gpu() -> None:
    if torch := sys.modules.get("torch"):
        assert torch.cuda.is_available(), "PyTorch finds no GPU"
        torch.zeros(1, device="cuda")
    if cupy := sys.modules.get("cupy"):
        cupy.cuda.Device().synchronize()


def forking(modules: Sequence[str], target: str) -> Context:
    """Starts processes as forks of a server that has imported these modules.

    CUDA does not work in a fork if one of those imports has initialised it. A trial tells.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *modules])
    if target != "cuda":
        return context
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # Keeps `is_available` from initialising it.
    try:
        with closing(Process(_use_gpu, context)) as trial:
            trial.start()
    except ProcessError as failure:
        print(f"bench: processes start slowly, as a fork failed: {failure}", file=sys.stderr)
        return SPAWNING
    return context


def room() -> int:
    """How many processes may get ready at once."""
    return min(max(len(os.sched_getaffinity(0)) - 2, 1), MOST_AT_ONCE)


@contextmanager
def side_by_side(processes: Sequence[Process], at_once: int) -> Iterator[ThreadPoolExecutor]:
    """Threads from which to ask the processes. Leaving ends them all, whatever they are doing."""
    pool = ThreadPoolExecutor(at_once)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for process in processes:
            process.cancel()
        pool.shutdown()
        for process in processes:
            process.stop()
