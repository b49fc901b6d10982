"""The simulator catches the faults that it is meant to; see acc-sim-test.cpp."""

import subprocess

import pytest

from harness import BIN_DIR

EXECUTABLE = BIN_DIR / "acc-sim-test"


@pytest.mark.skipif(not EXECUTABLE.exists(), reason="acc-sim-test is only in a build tree")
def test_faults_are_caught():
    run = subprocess.run([EXECUTABLE], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
