"""`pip install` of a git URL, which builds the wheel, in a clean environment."""

import subprocess
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.rebuild
def test_install_from_git(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.chdir(tmp_path)
    venv.create("env", with_pip=True)
    subprocess.check_call(["env/bin/pip", "install", f"git+{ROOT.as_uri()}"])
    code = "import acc, numpy; print(acc.jit(acc.sum)(numpy.arange(5)).item())"
    assert subprocess.check_output(["env/bin/python", "-c", code], text=True) == "10\n"
