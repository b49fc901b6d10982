"""Runs random programs on a target and compares them with the model."""

import argparse
import queue
import shlex
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import harness

from . import census
from .generator import DEFAULT_LIMIT, generate
from .ir import Program
from .judge import Disagreement, configurations, expect, judge
from .printer import literal, to_mlir
from .shrink import shrink
from .worker import Configuration, Worker

DETAIL_LINES = 6


def seed_range(text: str) -> range:
    start, _, stop = text.partition(":")
    return range(int(start), int(stop or int(start) + 1))


def parse(arguments) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python test/Fuzz", description=__doc__)
    add = parser.add_argument
    add("--target", choices=("cpu", "sim", "cuda"), default="cpu")
    add("--seeds", type=seed_range, default="0:100", metavar="A:B", help="from A up to B, or one")
    add("--jobs", type=int, default=1, help="worker processes")
    add("--limit", type=int, default=DEFAULT_LIMIT, help="most elements in an array")
    add("--timeout", type=float, default=120, help="seconds for one compile and run")
    add("--shrink", type=int, default=5, metavar="N", help="shrink and save the first N failures")
    add("--out", type=Path, default=Path("build/fuzz"), help="where programs are saved")
    add("--show", type=int, metavar="SEED", help="save one program instead of running any")
    add("--census", action="store_true", help="count ops and forms instead of running")
    return parser.parse_args(arguments)


def save(program: Program, directory: Path, configuration: Configuration) -> str:
    """Writes the program, its inputs and the model's results. Returns how to run it."""
    directory.mkdir(parents=True, exist_ok=True)
    for stale in [*directory.glob("input*.npy"), *directory.glob("expected*.npy")]:
        stale.unlink()
    source = directory / "program.mlir"
    source.write_text(to_mlir(program))
    for position, result in enumerate(expect(program).results or []):
        np.save(directory / f"expected{position}.npy", result)

    command = [str(harness.BIN_DIR / "acc-run"), str(source), f"--target={configuration.target}"]
    command += [] if configuration.fuse else ["--no-fuse"]
    command += [] if configuration.checked else ["--unchecked"]
    command += ["--tuning=small-tiles=1"] if configuration.small_tiles else []
    for position, argument in enumerate(program.main.arguments):
        data, path = program.inputs[position], directory / f"input{position}.npy"
        if argument.is_array:
            np.save(path, data)
        command.append(f"--input={path if argument.is_array else literal(data, argument.element)}")
    return shlex.join(command)


def minimise(worker: Worker, program: Program, found: Disagreement):
    """A small program that disagrees in the same way, and how it does."""

    def fails(candidate: Program) -> bool:
        nonlocal found
        again = judge(worker, candidate, [found.configuration])
        is_same = again is not None and again.kind == found.kind
        found = again if is_same else found
        return is_same

    return shrink(program, fails), found


def summary(found: Disagreement) -> str:
    return "\n    ".join(line[:200] for line in str(found).splitlines()[:DETAIL_LINES])


def run(options: argparse.Namespace) -> int:
    """Each thread generates a program, then borrows a worker process to run it."""
    idle, shrinks_left = queue.SimpleQueue(), threading.Semaphore(options.shrink)

    def examine(seed: int) -> str | None:
        program, worker = generate(seed, options.limit), idle.get()
        try:
            found = judge(worker, program, configurations(seed, program, options.target))
            if not found:
                return None
            print(f"seed {seed}: {summary(found)}", flush=True)
            if found.kind != "hang" and shrinks_left.acquire(blocking=False):
                small, found = minimise(worker, program, found)
                command = save(small, options.out / f"{seed}-shrunk", found.configuration)
                print(f"seed {seed}, shrunk: {summary(found)}\n    {command}", flush=True)
            return found.kind
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(options.jobs):
            idle.put(stack.enter_context(Worker(options.timeout)))
        pool = stack.enter_context(ThreadPoolExecutor(options.jobs))
        verdicts = dict(zip(options.seeds, pool.map(examine, options.seeds), strict=True))

    counts = Counter(verdicts.values())
    agreed = counts.pop(None, 0)
    for kind, count in counts.most_common():
        print(f"{kind}: {count}, seeds", *(s for s, found in verdicts.items() if found == kind))
    print(f"{agreed} of {len(verdicts)} programs agree on {options.target}")
    return 1 if counts else 0


def main(arguments=None) -> int:
    options = parse(arguments)
    if options.show is not None:
        program = generate(options.show, options.limit)
        print(save(program, options.out / str(options.show), Configuration(options.target)))
        if program.fault:
            print(f"# {program.fault}: expect an error of kind {expect(program).failure}")
        return 0
    if options.census:
        programs = (generate(seed, options.limit) for seed in options.seeds)
        print(census.table(Counter(x for program in programs for x in census.features(program))))
        return 0
    return run(options)
