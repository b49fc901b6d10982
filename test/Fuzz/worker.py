"""Compiles and runs programs in a child process, which is replaced if it dies or hangs."""

import multiprocessing
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness

ERROR_KINDS = {
    harness.IndexOutOfBoundsError: "index",
    harness.SizeError: "size",
    harness.DivisionError: "division",
    harness.CompileError: "compile",
}
LAST_LINES = 5


@dataclass(frozen=True)
class Configuration:
    target: str
    fuse: bool = True
    checked: bool = True
    small_tiles: bool = False
    # Inputs start this many elements past an aligned address.
    offset: int = 0

    def __str__(self):
        flags = {
            "unfused": not self.fuse,
            "unchecked": not self.checked,
            "small tiles": self.small_tiles,
            "misaligned": self.offset,
        }
        return ", ".join([self.target, *(name for name, is_set in flags.items() if is_set)])


@dataclass
class Outcome:
    """Results, or the kind of failure and its message."""

    results: list[np.ndarray] | None = None
    failure: str | None = None
    message: str = ""

    @property
    def is_unsafe(self) -> bool:
        """The process may be damaged, and a later program would get the blame."""
        return self.failure not in (None, *ERROR_KINDS.values())


def execute(source: str, inputs: list[np.ndarray], configuration: Configuration) -> Outcome:
    target = harness.Target(configuration.target, configuration.small_tiles)
    before = target.statistics().live_bytes
    outcome = compile_and_run(target, source, inputs, configuration)
    leaked = target.statistics().live_bytes - before
    if leaked and not outcome.is_unsafe:
        return Outcome(failure="leak", message=f"{leaked} bytes were not released")
    return outcome


def compile_and_run(target, source: str, inputs, configuration: Configuration) -> Outcome:
    try:
        program = target.compile(source, fuse=configuration.fuse, checked=configuration.checked)
        arguments = [
            x
            if type_.is_scalar
            else target.upload(x, offset=configuration.offset, element=type_.element)
            for x, type_ in zip(inputs, program.arguments, strict=True)
        ]
        results = program.run(*arguments)
        for position, (before, argument) in enumerate(zip(inputs, arguments, strict=True)):
            if argument is not before and not np.array_equal(argument.read(), before):
                return Outcome(failure="overwrite", message=f"input {position} has changed")
    except (harness.AccError, AssertionError) as error:
        kind = ERROR_KINDS.get(type(error), type(error).__name__)
        return Outcome(failure=kind, message=str(error))
    return Outcome(results)


def serve(connection, log: Path):
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    while request := connection.recv():
        log.write_text("")
        connection.send(execute(*request))


class Worker:
    def __init__(self, timeout: float = 120):
        self.timeout = timeout
        self.directory = tempfile.TemporaryDirectory(prefix="acc-fuzz-")
        # The child's standard error: traces, and its last words.
        self.log = Path(self.directory.name, "stderr")
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.directory.cleanup()

    def start(self):
        # A CUDA context does not survive a fork.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.log.touch()
        self.process = context.Process(target=serve, args=(theirs, self.log), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.connection.close()
            self.process = None

    def run(self, source: str, inputs: list[np.ndarray], configuration: Configuration) -> Outcome:
        if not self.process:
            self.start()
        try:
            self.connection.send((source, inputs, configuration))
            if not self.connection.poll(self.timeout):
                self.stop()
                return Outcome(failure="hang", message=f"no answer in {self.timeout:g} s")
            outcome = self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
            last_words = self.log.read_text(errors="replace").splitlines()[-LAST_LINES:]
            message = "\n".join([f"exit status {self.process.exitcode}", *last_words])
            outcome = Outcome(failure="crash", message=message)
        if outcome.is_unsafe:
            self.stop()
        return outcome
