"""cuBLAS and cuFFT from NVIDIA's wheels, which lie where the dynamic loader does not look."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import os
from pathlib import Path

FILES: dict[str, list[tuple[str, ...]]] = {
    "cuBLAS": [
        ("cu13/lib", "libcublasLt.so.13", "libcublas.so.13"),
        ("cublas/lib", "libcublasLt.so.12", "libcublas.so.12"),
    ],
    "cuFFT": [("cu13/lib", "libcufft.so.12"), ("cufft/lib", "libcufft.so.11")],
}
"""For each version, in the runtime's order: a folder of the package `nvidia`, and its files."""


def _opens(name: str | Path, mode: int = 0) -> bool:
    with contextlib.suppress(OSError):
        ctypes.CDLL(str(name), os.RTLD_LAZY | mode)
        return True
    return False


@functools.cache
def load(library: str) -> None:
    """Brings it into the process, where the runtime finds it, unless one is there already."""
    if os.environ.get(f"ACC_{library.upper()}") == "0":
        return
    if any(_opens(version[-1], os.RTLD_NOLOAD) for version in FILES[library]):
        return
    package = importlib.util.find_spec("nvidia")
    for folder, *names in FILES[library]:
        for root in (package and package.submodule_search_locations) or ():
            if all(_opens(Path(root, folder, name)) for name in names):
                return
