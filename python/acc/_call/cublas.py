"""The cuBLAS of NVIDIA's wheel, which lies where the dynamic loader does not look."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import os
from pathlib import Path

# The folder in the package `nvidia` for each version, in the order that the runtime prefers.
_FOLDERS = {13: "cu13/lib", 12: "cublas/lib"}


def _opens(name: str | Path, mode: int = 0) -> bool:
    with contextlib.suppress(OSError):
        ctypes.CDLL(str(name), os.RTLD_LAZY | mode)
        return True
    return False


@functools.cache
def load() -> None:
    """Brings it into the process, where the runtime finds it, unless one is there already."""
    if os.environ.get("ACC_CUBLAS") == "0":
        return
    if any(_opens(f"libcublas.so.{version}", os.RTLD_NOLOAD) for version in _FOLDERS):
        return
    package = importlib.util.find_spec("nvidia")
    for version, folder in _FOLDERS.items():
        for root in (package and package.submodule_search_locations) or ():
            names = f"libcublasLt.so.{version}", f"libcublas.so.{version}"
            if all(_opens(Path(root, folder, name)) for name in names):
                return
