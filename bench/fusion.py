"""Times the programs of test/Transforms/Fusion, fused and unfused, and prints a Markdown table.

Needs NumPy, an install of acc in $ACC_BIN_DIR, and CuPy unless the target is the CPU. Peak memory
counts results and temporaries, but not inputs.
"""

import argparse
import importlib
import math
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from ctypes import c_void_p
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from harness import NUMPY_TYPES, REPOSITORY, AccError, DeviceArray, Program, Target, capi
from harness.dtypes import ELEMENTS
from harness.memory import view_of

PROGRAMS = REPOSITORY / "test" / "Transforms" / "Fusion"
TOLERANCE = 1e-4  # Of a result's greatest magnitude. Integers must be equal.
SAMPLES = 7
SAMPLE_MS = 3.0
ROW = 4096

Array = Any  # Of CuPy or NumPy.


class Device:
    """Makes arrays where a target can read them, and times its work."""

    def __init__(self, name: str) -> None:
        self.target, self.is_gpu = Target(name), name == "cuda"
        self.xp = importlib.import_module("cupy" if self.is_gpu else "numpy")
        self.xp.random.seed(1)

    def uniform(self, *shape: int) -> Array:
        if self.is_gpu:
            return self.xp.random.rand(*shape, dtype=np.float32)
        return self.xp.random.rand(*shape).astype(np.float32)

    def integers(self, limit: int, *shape: int, dtype: type = np.int32) -> Array:
        """The limit is a power of two, so that it is never reached by rounding."""
        return (self.uniform(*shape) * limit).astype(dtype)

    def wrap(self, buffer: c_void_p) -> Array:
        view = capi.library().acc_buffer_array(buffer).contents
        interface = {
            "version": 3,
            "data": (view.data, False),
            "shape": tuple(view.extents[: view.rank]) or (1,),
            "typestr": np.dtype(NUMPY_TYPES[ELEMENTS[view.dtype]]).str,
        }
        name = "__cuda_array_interface__" if self.is_gpu else "__array_interface__"
        return self.xp.asarray(SimpleNamespace(**{name: interface}))

    def milliseconds(self, run: Callable[[], None], calls: int) -> float:
        """The mean time of calls that are enqueued one after another."""
        if not self.is_gpu:
            began = time.perf_counter()
            for _ in range(calls):
                run()
            return (time.perf_counter() - began) * 1e3 / calls
        start, stop = self.xp.cuda.Event(), self.xp.cuda.Event()
        start.record()
        for _ in range(calls):
            run()
        stop.record()
        stop.synchronize()
        return float(self.xp.cuda.get_elapsed_time(start, stop)) / calls


class Borrowed(DeviceArray):
    """An array of a `Device`, as a program's input."""

    def __init__(self, array: Array, element: str) -> None:
        self.array = array
        address = array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr
        self.view = view_of(address, element, array.shape, capi.DEVICE)


def square(d: Device, n: int) -> Array:
    return d.uniform(math.isqrt(n), math.isqrt(n))


def sparse_matrix(d: Device, n: int) -> list[Array]:
    """Rows of 0 to 64 entries, in random columns."""
    rows = n // 128
    offsets = np.cumsum(np.random.default_rng(1).integers(0, 65, rows + 1), dtype=np.int32)
    offsets -= offsets[0]
    count = int(offsets[-1])
    return [d.xp.asarray(offsets), d.integers(rows, count), d.uniform(count), d.uniform(rows)]


def sequences(d: Device, n: int) -> list[Array]:
    batch, state, length = 4, 16, min(ROW, n // 1024)
    channels = n // (batch * state * length)
    u, delta = (d.uniform(batch, channels, length) for _ in range(2))
    b, c = (d.uniform(batch, state, length) for _ in range(2))
    return [u, delta, d.uniform(channels, state) * -1, b, c]


# The inputs of each program, such that its largest array has about n elements when unfused.
INPUTS: dict[str, Callable[[Device, int], list[Any]]] = {
    "siblings": lambda d, n: [d.uniform(n)],
    "cheap_producer": lambda d, n: [d.uniform(n)],
    "costly_replicate": lambda d, n: [d.uniform(n // 256), d.uniform(256, n // 256)],
    "costly_gather": lambda d, n: [d.uniform(n // 256), d.integers(n // 256, n // 4)],
    "costly_stencil": lambda d, n: [d.uniform(n // 4)],
    "map_and_sum": lambda d, n: [d.uniform(n)],
    "stencil_and_residual": lambda d, n: [square(d, n)],
    "fold_then_map": lambda d, n: [d.uniform(n // ROW, ROW)],
    "scan_then_map": lambda d, n: [d.uniform(n)],
    "stencil_then_map": lambda d, n: [square(d, n)],
    "compaction": lambda d, n: [d.uniform(n), 0.5],
    "radix_split": lambda d, n: [d.integers(2**20, n), 3],
    "spmv": sparse_matrix,
    "nbody": lambda d, n: [d.uniform(math.isqrt(n)) for _ in range(4)],
    # Whole coordinates make distances exact, so that rounding picks no other centre.
    "kmeans": lambda d, n: [
        d.integers(256, rows, 32).astype(np.float32) for rows in (n // 1024, 32)
    ],
    "softmax": lambda d, n: [d.uniform(n // ROW, ROW)],
    "layer_norm": lambda d, n: [d.uniform(n // ROW, ROW), d.uniform(ROW), d.uniform(ROW)],
    "selective_scan": sequences,
    "brackets": lambda d, n: [(d.integers(2, n) + ord("(")).astype(np.int8)],
    "blur": lambda d, n: [square(d, n)],
    "jacobi": lambda d, n: [square(d, n // 4), 60],
}


@dataclass(frozen=True)
class Measurement:
    milliseconds: float
    peak_bytes: int
    launches: int


def measure(device: Device, program: Program, inputs: Sequence[Any]) -> Measurement:
    def run() -> None:
        with program.buffers_of(*inputs):
            pass

    device.target.reset_peak()
    before = device.target.statistics()
    first = device.milliseconds(run, 1)
    after = device.target.statistics()
    calls = min(math.ceil(SAMPLE_MS / first), 20)
    return Measurement(
        statistics.median(device.milliseconds(run, calls) for _ in range(SAMPLES)),
        after.peak_bytes - before.live_bytes,
        after.launches - before.launches,
    )


def agree(found: Array, wanted: Array) -> bool:
    if found.shape != wanted.shape:
        return False
    if found.dtype.kind != "f":
        return bool((found == wanted).all())
    return float(abs(found - wanted).max()) <= TOLERANCE * float(abs(wanted).max())


def compare(device: Device, name: str, size: int, programs: Sequence[Program]) -> list[str]:
    """The cells of one row of the table. The last is empty if the results agree."""
    values = INPUTS[name](device, size)
    inputs = [
        value if wanted.is_scalar else Borrowed(value, wanted.element)
        for value, wanted in zip(values, programs[0].arguments, strict=True)
    ]
    with programs[0].buffers_of(*inputs) as found, programs[1].buffers_of(*inputs) as wanted:
        device.target.synchronize()
        is_right = all(map(agree, map(device.wrap, found), map(device.wrap, wanted)))
    fused, unfused = (measure(device, program, inputs) for program in programs)
    shapes = dict.fromkeys("x".join(map(str, getattr(v, "shape", [v]))) for v in values)
    return [
        ", ".join(shapes),
        f"{fused.milliseconds:.3f}",
        f"{unfused.milliseconds:.3f}",
        f"{unfused.milliseconds / fused.milliseconds:.2f}",
        f"{fused.peak_bytes / 2**20:.1f}",
        f"{unfused.peak_bytes / 2**20:.1f}",
        f"{fused.launches} / {unfused.launches}",
        "" if is_right else "the results differ",
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(INPUTS)}")
    parser.add_argument("--target", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--log2-size", type=int, default=28, choices=range(14, 31), metavar="28")
    parser.add_argument("--tuning", default="", help="as for acc-run")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(INPUTS):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    return arguments


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    arguments = parse_arguments()
    device = Device(arguments.target)
    device.target.synchronize()  # Makes the context, before threads share it.

    def build(name: str, fuse: bool) -> Program:
        path = PROGRAMS / f"{name}.mlir"
        return device.target.compile(
            path.read_text(), name=path.name, contract=True, fuse=fuse, tuning=arguments.tuning
        )

    with ThreadPoolExecutor() as pool:
        builds: dict[str, list[Future[Program]]] = {
            name: [pool.submit(build, name, fuse) for fuse in (True, False)]
            for name in arguments.names or INPUTS
        }

    figures = ["Fused ms", "Unfused ms", "Speed-up", "Fused MiB", "Unfused MiB", "Launches"]
    print_row("Program", "Inputs", *figures)
    print_row("---", "---", *["---:"] * len(figures))
    faults = []
    for name, futures in builds.items():
        try:
            programs = [future.result() for future in futures]
            *cells, fault = compare(device, name, 2**arguments.log2_size, programs)
            print_row(name, *cells)
        except AccError as error:
            fault = str(error)
        if fault:
            faults.append(f"{name}: {fault}")
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
