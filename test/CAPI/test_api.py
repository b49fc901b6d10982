"""Builds the test programs against libacc.so, and runs their cases on every target."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import LIB_DIR, REPOSITORY
from harness.native import SANITIZER, built_program, cases_of, run_case

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs.mlir"
API, EMBEDDING, GPU = (HERE / name for name in ("api_test.c", "embedding_test.cpp", "gpu_test.cpp"))
STRIDED = HERE / "strided_test.cpp"


def find_tool(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[-1]}")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    installed = LIB_DIR.parent / "include"
    headers = installed if (installed / "acc.h").exists() else REPOSITORY / "include" / "AccDialect"

    @functools.cache
    def build(source):
        if SANITIZER:
            return built_program(source)
        if source.suffix == ".c":
            compiler = [find_tool(os.environ.get("CC", "clang-22"), "cc"), "-std=c99", "-pedantic"]
        else:
            compiler = [find_tool(os.environ.get("CXX", "clang++-22"), "c++"), "-std=c++20", "-O1"]
        path = tmp_path_factory.mktemp("capi") / source.stem
        flags = ["-Wall", "-Werror", "-pthread", f"-I{headers}"]
        libraries = [f"-L{LIB_DIR}", f"-Wl,-rpath,{LIB_DIR}", "-lacc"]
        subprocess.run([*compiler, *flags, source, "-o", path, *libraries], check=True)
        return path

    return build


@pytest.mark.parametrize("case", cases_of(API))
def test_case(build, target, case):
    run_case(build(API), PROGRAMS, target.name, case)


@pytest.mark.parametrize("case", cases_of(EMBEDDING))
def test_embedding(build, target, case):
    run_case(build(EMBEDDING), PROGRAMS, target.name, case)


@pytest.mark.parametrize("case", cases_of(STRIDED))
def test_strided(build, target, case):
    run_case(build(STRIDED), PROGRAMS, target.name, case)


@pytest.mark.huge
@pytest.mark.parametrize("case", cases_of(GPU))
def test_on_a_gpu_alone(build, gpu, case):
    run_case(build(GPU), PROGRAMS, gpu.name, case)


def test_only_the_api_is_exported():
    command = [find_tool("nm"), "--dynamic", "--defined-only", LIB_DIR / "libacc.so"]
    exported = {
        line.split()[-1] for line in subprocess.check_output(command, text=True).splitlines()
    }
    header = (REPOSITORY / "include" / "AccDialect" / "acc.h").read_text()
    declared = set(re.findall(r"^ACC_API[^(]*\b(acc_\w+)\(", header, re.MULTILINE))
    for_generated_code = {"acc_hosted_run", "acc_hosted_finish"}
    assert exported == declared | {"acc_export_main", "acc_opt_main"} | for_generated_code
