"""Targets, their contexts, and the streams on which other libraries work."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from acc import _native

# In the order of the C API's `acc_target`.
TARGETS = ("auto", "cuda", "cpu", "sim")
HOST = -1

_contexts: dict[tuple[str, int], _native.Context] = {}
_count_gpus = functools.cache(_native.count_devices)


def _start_child() -> None:
    """The parent's GPUs are of no use in a forked child, which so chooses its target anew."""
    _count_gpus.cache_clear()
    _contexts.pop(("auto", 0), None)


os.register_at_fork(after_in_child=_start_child)


def has_gpu() -> bool:
    return _count_gpus() > 0


def current_gpu() -> int:
    """The one that this thread has chosen in PyTorch or CuPy, else the first."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if not (torch or cupy) or _count_gpus() < 2:
        return 0
    if torch and torch.cuda.is_initialized() and (chosen := torch.cuda.current_device()):
        return int(chosen)
    return int(cupy.cuda.Device().id) if cupy else 0


def context(target: str, device: int = HOST) -> _native.Context:
    """The one context of a target, on the GPU that holds the arguments, else the current one."""
    if target in ("auto", "cuda"):
        ordinal = current_gpu() if device == HOST else device
        key = (target if device == HOST and not ordinal else "cuda"), ordinal
    elif device == HOST:
        key = target, 0
    else:
        raise ValueError(
            f"an argument is on a GPU, but the target is {target}; copy it to the host"
        )
    if key not in _contexts:
        # Of two threads that race here, both get the first one's.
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
    """What this process has done on a target: its memory, copies and kernel launches.

    The bytes are those of acc's own pool. PyTorch counts what calls on its tensors take.
    """
    own, on_tensors = context(target).statistics()
    return Statistics(*own[:2], *map(sum, zip(own[2:], on_tensors[2:], strict=True)))


class Stream(NamedTuple):
    handle: int = 0
    owner: Any = None
    """What destroys the stream when it is dropped."""
    is_capturing: bool = False


@functools.lru_cache(maxsize=256)
def _library_of(kind: type) -> str:
    roots = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((root for root in roots if root in ("torch", "cupy")), "")


def library_of(array: Any) -> str:
    """Subclasses count as the library whose array they extend."""
    kind: type = type(array)
    return _library_of(kind)


def selecting(library: str, device: int) -> AbstractContextManager[Any]:
    """Makes a GPU the library's current one, as much of its API needs."""
    if not library or device == HOST or _count_gpus() < 2:
        return nullcontext()
    cuda = sys.modules[library].cuda
    scope: AbstractContextManager[Any] = (cuda.device if library == "torch" else cuda.Device)(
        device
    )
    return scope


def stream_of(library: str, device: int) -> Stream:
    """A library's current stream. This imports nothing."""
    module = sys.modules.get(library)
    if module and library == "torch" and module.cuda.is_initialized():
        if handle := module.cuda.current_stream(device).cuda_stream:
            with selecting(library, device):
                return Stream(handle, None, module.cuda.is_current_stream_capturing())
    elif module and library == "cupy":
        stream = module.cuda.get_current_stream(device)
        return Stream(stream.ptr, stream, bool(stream.ptr) and stream.is_capturing())
    return Stream()


def current_stream(arrays: Sequence[Any], device: int) -> Stream:
    """That of the first array whose library has one, else any that is not the default."""
    for library in filter(None, map(library_of, arrays)):
        return stream_of(library, device)
    streams = (stream_of(library, device) for library in ("torch", "cupy"))
    return next((stream for stream in streams if stream.handle), Stream())
