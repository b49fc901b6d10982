"""Runs the applications on the package in the build tree."""

import functools
import importlib
import os
import subprocess
import sys

import numpy as np
import pytest

from harness import BIN_DIR, REPOSITORY, has_gpu

PACKAGE = BIN_DIR.parent / "python"
EXAMPLES = REPOSITORY / "examples" / "apps"
sys.path[:0] = [str(PACKAGE), str(REPOSITORY)]
sys.path.append(str(EXAMPLES))


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", f"{PACKAGE}{os.pathsep}{REPOSITORY}", prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


@functools.cache
def _on(target, function):
    import acc

    if target.name == ("cuda" if has_gpu() else "cpu"):
        return function  # So that its command line need not compile it again.
    tuning = "small-tiles=1" if target.small_tiles else ""
    options = {**vars(function._options), "target": target.name, "tuning": tuning}
    return acc.jit(function.__wrapped__, **options)


@pytest.fixture
def retarget(target):
    """Gives an example's compiled function on this test's target, with its other options."""
    return functools.partial(_on, target)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs an example's command line, and gives what it printed. A refusal raises `SystemExit`."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [f"{name}.py", *map(str, arguments)])
        importlib.import_module(name).main()
        return capsys.readouterr().out

    return run


@pytest.fixture
def acc_run(target):
    """Runs an example's .mlir file on arrays and numbers, and gives its results."""

    def run(name, *inputs, results=1):
        line = [BIN_DIR / "acc-run", EXAMPLES / f"{name}.mlir", f"--target={target.name}"]
        line += ["--tuning=small-tiles=1"] if target.small_tiles else []
        for k, value in enumerate(inputs):
            if isinstance(value, np.ndarray):
                np.save(f"in{k}.npy", value)
            line.append(
                f"--input=in{k}.npy" if isinstance(value, np.ndarray) else f"--input={value}"
            )
        subprocess.run([*line, *(f"--output=out{k}.npy" for k in range(results))], check=True)
        outputs = tuple(np.load(f"out{k}.npy") for k in range(results))
        return outputs[0] if results == 1 else outputs

    return run
