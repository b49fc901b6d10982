"""What the binaries need of a machine, and `pip install` of a git URL, which builds the wheel."""

import re
import subprocess
import venv
from pathlib import Path

import pytest

from harness import BIN_DIR

ROOT = Path(__file__).resolve().parents[2]
SYSTEM = {"libc.so.6", "libm.so.6", "libgcc_s.so.1", "ld-linux-x86-64.so.2"}


def inspect(*command):
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize("pattern", ["lib/libacc*.so", "bin/acc-run", "python/acc/_native*.so"])
def test_glibc_2_34_is_enough(pattern):
    files = list(BIN_DIR.parent.glob(pattern))
    assert files
    for file in files:
        text = inspect("readelf", "--dynamic", "--version-info", file)
        assert set(re.findall(r"NEEDED.*\[(.*)\]", text)) <= {*SYSTEM, "libacc.so"}
        assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", text)) <= 34
        assert "RELR" not in text


def test_exported_code_calls_only_the_old_libmvec(tmp_path):
    source, output = tmp_path / "curve.mlir", tmp_path / "curve.o"
    source.write_text("""
        func.func @main(%xs: tensor<?xf32>) -> tensor<?xf32> {
          %ys = acc.map %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
            %e = math.exp %x : f32
            %y = math.tanh %e : f32
            acc.yield %y : f32
          }
          return %ys : tensor<?xf32>
        }""")
    inspect(BIN_DIR / "acc-export", source, "--target=cpu", "--cpu=x86-64-v3", "-o", output)
    called = set(inspect("nm", "--undefined-only", "--just-symbols", output).split())
    assert {name for name in called if "exp" in name or "tanh" in name} == {
        "_ZGVdN8v_expf",
        "tanhf",
    }


@pytest.mark.rebuild
def test_install_from_git(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.chdir(tmp_path)
    venv.create("env", with_pip=True)
    subprocess.check_call(["env/bin/pip", "install", f"git+{ROOT.as_uri()}"])
    code = "import acc, numpy; print(acc.jit(acc.sum)(numpy.arange(5)).item())"
    assert subprocess.check_output(["env/bin/python", "-c", code], text=True) == "10\n"
    code = "import acc; assert acc._native.xla_handler(False)"
    subprocess.check_call(["env/bin/python", "-c", code])
    [notice] = Path("env").glob("lib/*/site-packages/acc_mlir-*/licenses/NOTICE")
    assert "NVIDIA's terms" in notice.read_text()
