"""Where programs run."""

import functools
from ctypes import byref, c_int32, c_void_p
from dataclasses import dataclass
from typing import Any

from . import capi
from .dtypes import NUMPY_TYPES, Values, to_storage
from .errors import DeviceError
from .memory import DeviceArray
from .program import Program


@functools.cache
def has_gpu() -> bool:
    count = c_int32()
    try:
        capi.library().acc_device_count(byref(count))
    except DeviceError:
        return False
    return count.value > 0


@functools.cache
def _context(target: str) -> c_void_p:
    """One context serves the whole process, so tests meet each other's used memory."""
    handle = c_void_p()
    options = capi.ContextOptions(target=capi.TARGETS[target])
    capi.library().acc_context_create(byref(options), byref(handle))
    return handle


def compile_ptx(source: str | bytes, chip: str, **options: Any) -> list[str]:
    """The PTX modules of a program. Needs no GPU."""
    return Program(None, source, chip=chip, **options).ptx


@dataclass(frozen=True)
class Target:
    """`cpu`, `sim` or `cuda`. Small tiles let small inputs reach the multi-tile paths."""

    name: str
    small_tiles: bool = False

    def __str__(self) -> str:
        return f"{self.name}-small" if self.small_tiles else self.name

    def compile(self, source: str | bytes, **options: Any) -> Program:
        """The options are those of `Program`."""
        options.setdefault("tuning", "small-tiles=1" if self.small_tiles else "")
        return Program(_context(self.name), source, **options)

    def load(self, image: int) -> Program:
        return Program.load(_context(self.name), image)

    def upload(self, values: Values, *, offset: int = 0, element: str | None = None) -> DeviceArray:
        """Copies to the target's memory, `offset` elements past an aligned address."""
        if element is None:
            element = next(e for e, t in NUMPY_TYPES.items() if t == values.dtype and e != "bf16")
        return DeviceArray(_context(self.name), to_storage(values, element), element, offset)

    def synchronize(self) -> None:
        capi.library().acc_synchronize(_context(self.name), None)

    def statistics(self) -> capi.Statistics:
        statistics = capi.Statistics()
        capi.library().acc_context_get_statistics(_context(self.name), byref(statistics))
        return statistics

    def reset_peak(self) -> None:
        capi.library().acc_context_reset_peak(_context(self.name))
