"""The reference of the Python package is what its generator prints."""

import os
import subprocess
import sys

from harness import BIN_DIR, REPOSITORY


def test_the_reference_is_current():
    environment = {**os.environ, "PYTHONPATH": str(BIN_DIR.parent / "python")}
    command = [sys.executable, REPOSITORY / "utils/api_reference.py"]
    printed = subprocess.check_output(command, env=environment, encoding="utf-8")
    assert printed == (REPOSITORY / "docs/reference.md").read_text(), "run utils/api_reference.py"
