"""Compiled programs."""

import os
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_void_p
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from . import capi
from .dtypes import ELEMENTS, Values, to_storage
from .memory import DeviceArray, read_buffer, view_of


@dataclass(frozen=True)
class ValueType:
    element: str
    is_scalar: bool
    extents: tuple[int, ...]  # -1 where dynamic

    @staticmethod
    def of(raw: capi.Type) -> "ValueType":
        return ValueType(ELEMENTS[raw.dtype], bool(raw.is_scalar), tuple(raw.extents[: raw.rank]))


class Program:
    def __init__(
        self,
        context: c_void_p | None,
        source: str | bytes,
        *,
        name: str = "test.mlir",
        entry: str = "main",
        chip: str | None = None,
        checked: bool = True,
        contract: bool = False,
        fast_math: bool = False,
        fuse: bool = True,
        bitcode: Sequence[os.PathLike[str]] = (),
        tuning: str = "",
    ) -> None:
        paths = [os.fsencode(path) for path in bitcode]
        options = capi.CompileOptions(
            entry=entry.encode(),
            chip=chip.encode() if chip else None,
            unchecked=not checked,
            contract=contract,
            fast_math=fast_math,
            no_fuse=not fuse,
            bitcode_files=(c_char_p * len(paths))(*paths),
            bitcode_file_count=len(paths),
            tuning=tuning.encode(),
        )
        text = source.encode() if isinstance(source, str) else source
        library, handle = capi.library(), c_void_p()
        library.acc_compile(context, text, len(text), name.encode(), byref(options), byref(handle))
        self._adopt(context, handle)

    @classmethod
    def load(cls, context: c_void_p, image: int) -> "Program":
        """The program in the `acc_image` at an address."""
        program, handle = cls.__new__(cls), c_void_p()
        capi.library().acc_program_load(context, image, byref(handle))
        program._adopt(context, handle)
        return program

    def _adopt(self, context: c_void_p | None, handle: c_void_p) -> None:
        library = capi.library()
        weakref.finalize(self, library.acc_program_free, handle)
        self._context, self._handle = context, handle
        self.arguments = [
            ValueType.of(library.acc_program_argument(handle, index).contents)
            for index in range(library.acc_program_argument_count(handle))
        ]
        self.results = [
            ValueType.of(library.acc_program_result(handle, index).contents)
            for index in range(library.acc_program_result_count(handle))
        ]

    @property
    def explanation(self) -> str:
        return str(capi.library().acc_program_explanation(self._handle), "utf-8")

    @property
    def is_cached(self) -> bool:
        return bool(capi.library().acc_program_is_cached(self._handle))

    @property
    def ptx(self) -> list[str]:
        """A module for each variant of each GPU kernel."""
        library = capi.library()
        return [
            library.acc_program_kernel_ptx(self._handle, index).decode()
            for index in range(library.acc_program_kernel_count(self._handle))
        ]

    @property
    def joined_ptx(self) -> str:
        """One module with all of them."""
        return str(capi.library().acc_program_ptx(self._handle), "utf-8")

    def run(self, *inputs: ArrayLike | DeviceArray) -> list[Values]:
        """A NumPy array for each result, of rank 0 for a scalar."""
        with self.buffers_of(*inputs) as buffers:
            return [read_buffer(buffer) for buffer in buffers]

    @contextmanager
    def buffers_of(self, *inputs: ArrayLike | DeviceArray) -> Iterator[list[c_void_p]]:
        """Runs, and lends the results where they lie."""
        buffers = (c_void_p * len(self.results))()
        self._run(inputs, None, buffers)
        try:
            yield [c_void_p(buffer) for buffer in buffers]
        finally:
            for buffer in buffers:
                capi.library().acc_buffer_free(buffer)

    def run_into(self, outputs: Sequence[DeviceArray], *inputs: ArrayLike | DeviceArray) -> None:
        self._run(inputs, (capi.Array * len(self.results))(*(o.view for o in outputs)), None)

    def __call__(self, *inputs: ArrayLike | DeviceArray) -> Any:
        """As `run`, but a lone result is not wrapped in a list."""
        results = self.run(*inputs)
        return results[0] if len(results) == 1 else results

    def _run(self, inputs: Sequence[ArrayLike | DeviceArray], outputs: Any, buffers: Any) -> None:
        views = (capi.Array * len(inputs))()
        keep_alive = []
        for index, (value, wanted) in enumerate(zip(inputs, self.arguments, strict=True)):
            if isinstance(value, DeviceArray):
                views[index] = value.view
                continue
            stored = to_storage(value, wanted.element)
            keep_alive.append(stored)
            views[index] = view_of(stored.ctypes.data, wanted.element, stored.shape, capi.HOST)
        capi.library().acc_run(
            self._context, self._handle, None, views, len(views), outputs, buffers,
            len(self.results),
        )  # fmt: skip
