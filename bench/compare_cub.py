"""Checks four examples against NumPy on a GPU, and times them beside CUB.

Needs NumPy, an install of acc, and nvcc unless bench/cub.cu is passed already built.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
TOLERANCE = 1e-5  # Relative. Every input is positive, so no sum cancels.
CHUNK = 2**18
SCALE = 2.5

Vector = NDArray[np.float64]
Chunks = Iterable[tuple[Vector, Vector]]
# Maps successive chunks of the two inputs to successive chunks of the result.
Model = Callable[[Chunks], Iterator[Vector]]


def saxpy(chunks: Chunks) -> Iterator[Vector]:
    return (SCALE * xs + ys for xs, ys in chunks)


def dot(chunks: Chunks) -> Iterator[Vector]:
    yield np.array([sum((xs * ys).sum() for xs, ys in chunks)])


def prefix_sum(chunks: Chunks) -> Iterator[Vector]:
    carry = 0.0
    for xs, _ in chunks:
        sums = carry + xs.cumsum()
        carry = sums[-1]
        yield sums


def solve(a: Vector, b: Vector) -> Vector:
    """h[t] = a[t] h[t-1] + b[t] from zero, by solving for every second step first."""
    if b.size == 1:
        return b
    h = b.copy()
    h[1::2] = solve(a[1::2] * a[::2], a[1::2] * b[::2] + b[1::2])
    h[2::2] += a[2::2] * h[1:-1:2]
    return h


def recurrence(chunks: Chunks) -> Iterator[Vector]:
    carry = 0.0
    for a, b in chunks:
        b[0] += a[0] * carry
        h = solve(a, b)
        carry = h[-1]
        yield h


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: tuple[str, ...]
    model: Model


WORKLOADS = [
    Workload("saxpy", (str(SCALE), "xs.npy", "ys.npy"), saxpy),
    Workload("dot", ("xs.npy", "ys.npy"), dot),
    Workload("prefix_sum", ("xs.npy",), prefix_sum),
    Workload("recurrence", ("xs.npy", "ys.npy"), recurrence),
]


def run(command: list[str | Path], directory: Path) -> str:
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def write_input(path: Path, size: int, seed: int) -> None:
    np.save(path, np.random.default_rng(seed).random(size, np.float32))


def time_acc(workload: Workload, command: list[str | Path], directory: Path) -> float:
    """Leaves the result in the directory, and returns the milliseconds without copies."""
    program = HERE.parent / "examples" / f"{workload.name}.mlir"
    files = [*(f"--input={value}" for value in workload.inputs), f"--output={workload.name}.npy"]
    report = run([*command, program, *files], directory)
    return float(re.findall(r"without copies:\s*(\S+) ms", report)[0])


def greatest_error(workload: Workload, directory: Path) -> float:
    """Relative to the model, which works in f64. NaN if the result has one."""
    xs, ys, result = (
        np.load(directory / f"{name}.npy", mmap_mode="r").reshape(-1)
        for name in ("xs", "ys", workload.name)
    )
    chunks = (
        (np.array(xs[i : i + CHUNK], np.float64), np.array(ys[i : i + CHUNK], np.float64))
        for i in range(0, xs.size, CHUNK)
    )
    parts = (result[i : i + CHUNK] for i in range(0, result.size, CHUNK))
    errors = [
        np.max(abs(found - expected) / np.maximum(expected, 1e-30))
        for found, expected in zip(parts, workload.model(chunks), strict=True)
    ]
    return float(np.max(errors))


def executable(name: str) -> Path:
    if path := shutil.which(name):
        return Path(path).absolute()
    raise argparse.ArgumentTypeError(f"cannot run {name}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--acc-run", type=executable, default="acc-run", help="by default on PATH")
    parser.add_argument("--cub", type=executable, help="bench/cub.cu, already built")
    parser.add_argument("--log2-size", type=int, default=28, choices=range(10, 31), metavar="28")
    parser.add_argument("--tuning", help="passed to acc-run")
    parser.add_argument("--scratch", help="where to put five arrays; /dev/shm is quick")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    size = 2**arguments.log2_size
    acc_run = [arguments.acc_run, "--target=cuda", "--contract", "--bench"]
    acc_run += [f"--tuning={arguments.tuning}"] if arguments.tuning else []

    with (
        tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch,
        tempfile.TemporaryDirectory() as binaries,
        ThreadPoolExecutor() as pool,
    ):
        directory, cub = Path(scratch).absolute(), arguments.cub or Path(binaries) / "cub"
        inputs = [directory / "xs.npy", directory / "ys.npy"]
        writing = pool.map(write_input, inputs, [size, size], [1, 2])
        if not arguments.cub:
            run(["nvcc", "-O3", "-std=c++17", "-arch=native", HERE / "cub.cu", "-o", cub], HERE)
        list(writing)

        device = run([arguments.acc_run, "--list-devices"], directory).splitlines()[0]
        print(f"{device}; 2^{arguments.log2_size} f32; median ms", flush=True)
        ours = [time_acc(workload, acc_run, directory) for workload in WORKLOADS]
        theirs = dict(line.split() for line in run([cub, str(size)], directory).splitlines())
        errors = list(pool.map(lambda workload: greatest_error(workload, directory), WORKLOADS))

    print(f"{'':12}{'acc':>9}{'CUB':>9}{'CUB/acc':>9}{'error':>10}")
    for workload, time, error in zip(WORKLOADS, ours, errors, strict=True):
        peer = float(theirs[workload.name])
        verdict = "" if error <= TOLERANCE else "  WRONG"
        print(f"{workload.name:12}{time:9.4f}{peer:9.4f}{peer / time:9.3f}{error:10.1e}{verdict}")
    return 0 if all(error <= TOLERANCE for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
