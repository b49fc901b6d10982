"""The driver layer, against the fake driver and a GPU."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BIN_DIR, REPOSITORY
from harness.native import built_program, cases_of, run_case

SOURCE = Path(__file__).with_name("driver_test.cpp")
CASES = cases_of(SOURCE)
DOT = [REPOSITORY / "examples" / "dot.mlir", "--input=[1]", "--input=[2]"]


def built(path):
    return path if path.exists() else pytest.skip(f"{path.name} is only in a build tree")


def driver(name):
    return {"LD_LIBRARY_PATH": str(built(BIN_DIR.parent / "test" / name))}


def acc_run(*arguments, **environment):
    command, environment = [BIN_DIR / "acc-run", *arguments], {**os.environ, **environment}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("case", CASES)
def test_on_the_fake_driver(case):
    environment = driver("old-cuda" if case.startswith("old-") else "fake-cuda")
    run_case(built(built_program(SOURCE)), case, **environment)


@pytest.mark.parametrize("case", [c for c in CASES if not c.startswith(("fake-", "old-"))])
def test_on_a_gpu(gpu, case):
    run_case(built(built_program(SOURCE)), case)


@pytest.mark.parametrize(
    "case", [c for c in CASES if not c.startswith(("fake-each", "fake-graph", "old-"))]
)
def test_without_memory_pools(case):
    run_case(built(built_program(SOURCE)), case, FAKE_CUDA_NO_POOLS="1", **driver("fake-cuda"))


@pytest.mark.parametrize(("chip", "nearest"), [(75, 75), (107, 103), (130, 121)])
def test_an_unknown_chip_gets_the_nearest_older_ptx(chip, nearest):
    run = acc_run(*DOT, "--target=cuda", FAKE_CUDA_CHIP=str(chip), **driver("fake-cuda"))
    assert run.returncode == 0, run.stderr
    assert f".target sm_{nearest}\n" in acc_run(DOT[0], "--emit=ptx", f"--chip=sm_{chip}").stdout


def test_a_chip_that_is_too_old():
    machine = {"FAKE_CUDA_CHIP": "70", **driver("fake-cuda")}
    run = acc_run(*DOT, **machine)
    assert run.stdout == "2.0\n"
    assert run.stderr.count("using the CPU, because Fake GPU 0 is too old: it is sm_70") == 1
    run = acc_run(*DOT, "--target=cuda", **machine)
    assert run.returncode == 1
    assert "the oldest that is supported is sm_75" in run.stderr


def test_listing_two_devices():
    listing = acc_run("--list-devices", **driver("fake-cuda")).stdout
    assert re.match(r"CUDA driver: 12\.4; built with the CUDA API 1\d\.\d\n", listing)
    _, first, second = re.split(r"^cuda:\d: ", listing, flags=re.MULTILINE)
    assert first.startswith("Fake GPU 0, sm_90, 4 multiprocessors, 256 MiB\n")
    assert re.search(r"L2 cache: +1024 KiB", first)
    assert re.search(r"peer cuda:1: +access yes, native atomics no, performance rank 0", first)
    assert re.search(r"peer cuda:0: +access yes, native atomics yes, performance rank 1", second)


def test_choosing_a_device():
    assert "cuda:1: Fake GPU 1" in acc_run(*DOT, "--device=1", **driver("fake-cuda")).stderr
    run = acc_run(*DOT, "--device=2", **driver("fake-cuda"))
    assert run.returncode == 1
    assert "no CUDA device 2: this machine has 2 devices" in run.stderr


def check_no_gpu(message, **environment):
    """Asking for a GPU fails with the message, and by default the CPU steps in."""
    run = acc_run(*DOT, "--target=cuda", **environment)
    assert run.returncode == 1
    assert message in run.stderr
    assert acc_run(*DOT, **environment).stdout == "2.0\n"
    assert message in acc_run("--list-devices", **environment).stderr


def test_no_device():
    check_no_gpu("there is no device", FAKE_CUDA_NO_DEVICE="1", **driver("fake-cuda"))


def test_no_driver(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("no library" * 100)
    check_no_gpu("no CUDA driver: ", LD_LIBRARY_PATH=str(tmp_path))


def test_an_ancient_driver(tmp_path):
    lacks_everything = built(BIN_DIR.parent / "lib" / "libacc-runtime.so")
    shutil.copy(lacks_everything, tmp_path / "libcuda.so.1")
    check_no_gpu("too old: it lacks cuInit", LD_LIBRARY_PATH=str(tmp_path))


def test_nvtx_ranges():
    recorder = built(BIN_DIR.parent / "test" / "nvtx-recorder" / "libnvtx-recorder.so")
    run = acc_run(*DOT, NVTX_INJECTION64_PATH=str(recorder), **driver("fake-cuda"))
    assert re.match(r"begin acc: run\nbegin acc: load \w*fold\w*\nend\nend\n", run.stdout)
