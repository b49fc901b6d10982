"""Targets, their contexts, and the streams on which other libraries work."""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native

# In the order of the C API's `acc_target`.
TARGETS = ("auto", "cuda", "cpu", "sim")
HOST = -1

_contexts: dict[tuple[str, int], _native.Context] = {}
_lock = threading.RLock()


def context(target: str, device: int = HOST) -> _native.Context:
    """The one context of a target, on the GPU that holds the arguments if any does."""
    if device != HOST and target not in ("auto", "cuda"):
        raise ValueError(
            f"an argument is on a GPU, but the target is {target}; copy it to the host"
        )
    key = (target if device == HOST else "cuda"), max(device, 0)
    with _lock:
        if key not in _contexts:
            made = _native.create_context(TARGETS.index(key[0]), key[1])
            _contexts[key] = _contexts.setdefault((TARGETS[made.target], key[1]), made)
        return _contexts[key]


class Statistics(NamedTuple):
    live_bytes: int
    peak_bytes: int
    allocations: int
    copies: int
    transfers: int
    launches: int


def statistics(target: str = "auto") -> Statistics:
    """What this process has done on a target: its memory, copies and kernel launches."""
    return Statistics(*context(target).statistics())


class Stream(NamedTuple):
    handle: int = 0
    owner: Any = None
    """What destroys the stream when it is dropped."""
    is_capturing: bool = False


def library_of(array: Any) -> str:
    """Subclasses count as the library whose array they extend."""
    roots = (base.__module__.partition(".")[0] for base in type(array).__mro__)
    return next((root for root in roots if root in ("torch", "cupy")), "")


def stream_of(library: str, device: int) -> Stream:
    """A library's current stream. This imports nothing."""
    module = sys.modules.get(library)
    if module and library == "torch" and module.cuda.is_initialized():
        handle = module.cuda.current_stream(device).cuda_stream
        return Stream(handle, None, bool(handle) and module.cuda.is_current_stream_capturing())
    if module and library == "cupy":
        stream = module.cuda.get_current_stream(device)
        return Stream(stream.ptr, stream, bool(stream.ptr) and stream.is_capturing())
    return Stream()


def current_stream(arrays: Sequence[Any], device: int) -> Stream:
    """That of the first array whose library has one, else any that is not the default."""
    for library in filter(None, map(library_of, arrays)):
        return stream_of(library, device)
    streams = (stream_of(library, device) for library in ("torch", "cupy"))
    return next((stream for stream in streams if stream.handle), Stream())
