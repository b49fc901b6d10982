"""When the package loads the cuBLAS of NVIDIA's wheel. Empty libraries stand in for it."""

import shutil
import subprocess
import sys

import pytest

SCRIPT = """
import sys
from pathlib import Path
import numpy as np
import acc

def is_loaded():
    return f"{sys.argv[1]}/nvidia/cu13/lib/libcublas.so.13" in Path("/proc/self/maps").read_text()

x = np.ones((64, 64), np.float32)
acc.jit(acc.matmul, target="cpu")(x, x)
assert not is_loaded()
acc._call.libraries.load("cuBLAS")
print(is_loaded())
"""


@pytest.mark.parametrize(("setting", "expected"), [("1", "True"), ("0", "False")])
def test_the_wheel_is_found(tmp_path, monkeypatch, setting, expected):
    compiler = shutil.which("clang-22") or shutil.which("cc") or pytest.skip("no C compiler")
    (folder := tmp_path / "nvidia/cu13/lib").mkdir(parents=True)
    for name in ("libcublas.so.13", "libcublasLt.so.13"):
        command = [compiler, "-shared", "-xc", "-", f"-Wl,-soname,{name}", "-o", folder / name]
        subprocess.run(command, input=b"", check=True)
    monkeypatch.setenv("ACC_CUBLAS", setting)
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == expected
