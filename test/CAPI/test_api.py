"""Builds api_test.c against libacc.so, and runs its cases on every target."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import LIB_DIR, REPOSITORY

HERE = Path(__file__).parent
SOURCE = HERE / "api_test.c"
CASES = re.findall(r'\{"([a-z-]+)", test\w+\}', SOURCE.read_text())


def find_tool(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[-1]}")


@pytest.fixture(scope="module")
def executable(tmp_path_factory):
    compiler = find_tool(os.environ.get("CC", "clang-22"), "cc")
    installed = LIB_DIR.parent / "include"
    headers = installed if (installed / "acc.h").exists() else REPOSITORY / "include" / "AccDialect"
    path = tmp_path_factory.mktemp("capi") / "api_test"
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-pthread", f"-I{headers}"]
    libraries = [f"-L{LIB_DIR}", f"-Wl,-rpath,{LIB_DIR}", "-lacc"]
    subprocess.run([compiler, *flags, SOURCE, "-o", path, *libraries], check=True)
    return path


@pytest.mark.parametrize("case", CASES)
def test_case(executable, target, case):
    command = [executable, HERE / "programs.mlir", target.name, case]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr


def test_only_the_api_is_exported():
    command = [find_tool("nm"), "--dynamic", "--defined-only", LIB_DIR / "libacc.so"]
    exported = {
        line.split()[-1] for line in subprocess.check_output(command, text=True).splitlines()
    }
    header = (REPOSITORY / "include" / "AccDialect" / "acc.h").read_text()
    declared = set(re.findall(r"^ACC_API[^(]*\b(acc_\w+)\(", header, re.MULTILINE))
    assert exported == declared | {"acc_export_main", "acc_opt_main"}
