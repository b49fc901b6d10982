"""Timing a call, and cutting it off when it has run for too long.

These set handlers of signals for good, so they are for the main thread of a contender's process.
torch.compile would trace a handler that named NumPy or PyTorch.
"""

import math
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

TICK_SECONDS = 0.02
COMPILERS = (
    "/cupy/cuda/compiler.py",
    "/torch/_dynamo/convert_frame.py",
    "/torch/_inductor/runtime/benchmarking.py",
)
"""A peer is compiling or tuning while one of these files is on the stack."""


class CutOff(KeyboardInterrupt):
    """Libraries let this kind of exception pass."""


class Lap(NamedTuple):
    ms: float
    compiling_ms: float = 0
    """Which `ms` leaves out, where the clock can tell."""
    is_cut_off: bool = False


def _is_compiling(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.endswith(COMPILERS):
        frame = frame.f_back
    return frame is not None


def sampling(call: Callable[[], Any], limit_ms: float) -> Lap:
    """For a peer, whose loops run in Python. Its compiling does not count towards the limit."""
    compiling, last, is_armed = 0.0, time.perf_counter(), True

    def tick(_: int, frame: FrameType | None) -> None:
        nonlocal compiling, last
        if not is_armed or not frame:
            return
        before, last = last, time.perf_counter()
        # Dynamo would take an exception in a guard as a reason to compile again.
        may_raise = "/torch/_dynamo/" not in frame.f_code.co_filename
        if _is_compiling(frame):
            compiling += last - before
        elif may_raise and (last - start - compiling) * 1e3 > limit_ms:
            raise CutOff

    signal.signal(signal.SIGALRM, tick)
    signal.siginterrupt(signal.SIGALRM, False)
    start = last
    signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
    try:
        start = last = time.perf_counter()
        call()
    except CutOff:
        pass
    finally:
        is_armed = False
        end = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, 0)
    ms = max(end - start - compiling, 0) * 1e3
    return Lap(ms, compiling * 1e3, ms > limit_ms)


def interrupting(call: Callable[[], Any], limit_ms: float) -> Lap:
    """For acc, whose loops heed only Ctrl-C. Its compiling counts."""
    is_armed, is_cut_off = True, False

    def interrupt(*_: Any) -> None:
        if is_armed:
            raise CutOff

    signal.signal(signal.SIGINT, interrupt)
    alarm = threading.get_ident(), signal.SIGINT
    timer = threading.Timer(limit_ms / 1e3, signal.pthread_kill, alarm)
    start = time.perf_counter()
    try:
        if limit_ms < math.inf:
            timer.start()
        call()
    except CutOff:
        is_cut_off = True
    finally:
        is_armed = False
        end = time.perf_counter()
        timer.cancel()
    return Lap((end - start) * 1e3, 0, is_cut_off)
