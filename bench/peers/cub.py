"""CUB, through the C functions of cub.cu, on PyTorch's tensors and its default stream."""

import ctypes
import importlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import Contender

# Beyond this, a table for each block overflows CUB's 32-bit offsets or the GPU's memory.
MAX_BINS = 1 << 20


def build() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as directory:
        source, library = Path(__file__).with_suffix(".cu"), Path(directory, "cub.so")
        flags = ["-O3", "-std=c++17", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
        subprocess.run(["nvcc", *flags, source, "-o", library], check=True)
        return ctypes.CDLL(str(library))


library = ThreadPoolExecutor(1).submit(build)
torch = importlib.import_module("torch")


def version() -> str:
    number = library.result().version()
    return f"{number // 100_000}.{number // 100 % 1000}.{number % 100}"


def bind(name: str, arguments: list[Any], result: Any) -> Callable[[], Any]:
    """Scratch and results are allocated here, and so outside the timing."""
    function, size = getattr(library.result(), name), ctypes.c_size_t(1)
    values = [ctypes.c_void_p(x.data_ptr()) if torch.is_tensor(x) else x for x in arguments]
    status = function(None, ctypes.byref(size), *values)
    scratch = torch.empty(size.value, dtype=torch.uint8, device="cuda")
    bound = ctypes.c_void_p(scratch.data_ptr()), ctypes.byref(size), *values

    def call(_alive: Any = (scratch, arguments)) -> Any:
        if failure := status or function(*bound):
            raise RuntimeError(f"CUDA error {failure} in CUB's {name}")
        return result

    return call


def contenders(program: str, inputs: tuple[Any, ...]) -> Iterator[Contender]:
    def empty(*shape: int, dtype: Any = torch.float32) -> Any:
        return torch.empty(shape, dtype=dtype, device="cuda")

    def cub(out: Any, *others: Any) -> Callable[[], Any]:
        return bind(program, [*inputs, out, *others], out)

    x = inputs[0]
    match program:
        case "saxpy" | "prefix_sum" | "recurrence" if x.ndim == 1:
            yield Contender("CUB", cub(empty(len(x)), len(x)))
        case "dot":
            yield Contender("CUB", cub(empty(), len(x)))
        case "argmax":
            yield Contender("CUB", cub(empty(dtype=torch.int64), empty(), len(x)))
        case "row_sums":
            out = empty(len(x))
            yield Contender("CUB by offsets", bind("row_sums_by_offsets", [x, out, *x.shape], out))
            if hasattr(library.result(), program):  # From CUB 3.1 on.
                yield Contender("CUB", cub(empty(len(x)), *x.shape))
        case "segmented_sum":
            yield Contender("CUB", cub(empty(len(x) - 1), len(x) - 1))
        case "histogram" if inputs[1] <= MAX_BINS:
            yield Contender("CUB", cub(empty(inputs[1], dtype=torch.int32), len(x)))
        case "keep_half":
            count = empty(dtype=torch.int32)
            yield Contender("CUB", cub(empty(len(x)), count, len(x)), lambda out: out[: int(count)])
