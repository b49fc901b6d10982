"""The options of acc-run, and how it fails."""

import os
import re
from pathlib import Path

import pytest

from harness import REPOSITORY

PROGRAMS = (REPOSITORY / "test" / "CAPI" / "programs.mlir").read_text()


@pytest.fixture
def programs(tool):
    tool.program.write_text(PROGRAMS)
    return tool


def test_targets(programs, target):
    arguments = ["--entry=gather", f"--target={target.name}", "--input=[10,20]"]
    assert programs.prints(*arguments, "--input=[1,0,1]") == ["[20, 10, 20]"]
    error = programs.fails(*arguments, "--input=[0,77]")
    assert re.match(r"program\.mlir:\d+:\d+: error: .*77", error)


def test_auto_says_which(programs):
    run = programs.call("program.mlir", "--entry=iota", "--input=2")
    assert run.stdout == "[0, 1]\n"
    assert re.search(r"target (cpu|cuda):", run.stderr)


def test_source_from_standard_input(tool):
    run = tool.call("-", "--entry=iota", "--input", "3", input=PROGRAMS)
    assert run.stdout == "[0, 1, 2]\n"


def test_source_from_windows(tool):
    tool.program.write_bytes(PROGRAMS.replace("\n", "\r\n").encode("utf-8-sig"))
    assert tool.prints("--entry=iota", "--input=2") == ["[0, 1]"]


@pytest.mark.parametrize("chip", ["sm_75", "sm_90"])
def test_emit_needs_no_gpu(programs, chip):
    run = programs.call("program.mlir", "--entry=increment", "--emit=ptx", f"--chip={chip}")
    assert run.returncode == 0, run.stderr
    assert f".target {chip}" in run.stdout


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_explain_needs_no_inputs(programs, name):
    run = programs.run("--entry=increment", f"--target={name}", "--explain")
    assert (run.returncode, run.stdout) == (0, "")
    assert "kernel" in run.stderr


def test_bench(programs, target):
    arguments = ["--entry=increment", f"--target={target.name}", "--input=random:10000"]
    run = programs.run(*arguments, "--bench", "--output=out.npy")
    assert run.returncode == 0, run.stderr
    rows = re.findall(r"(\w+) copies: +([\d.]+) ms +([\d.]+) GB/s", run.stderr)
    assert [row[0] for row in rows] == ["without", "with"]
    for _, milliseconds, rate in rows:
        assert float(rate) == pytest.approx(80_000 / float(milliseconds) / 1e6, rel=0.1, abs=0.06)


def test_list_devices(tool):
    run = tool.call("--list-devices", env={**os.environ, "ACC_NUM_THREADS": "3"})
    assert run.returncode == 0
    assert "cpu: 3 threads" in run.stdout


def test_the_manual_has_every_option(tool):
    options = set(re.findall(r"^  (--[a-z-]+)", tool.call("--help").stdout, re.MULTILINE))
    manual = (REPOSITORY / "docs" / "acc-run.md").read_text()
    assert options == set(re.findall(r"^\| `(--[a-z-]+)", manual, re.MULTILINE))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "expected 1 input (i32), found 0"),
        (["--input=1", "--output=a.npy", "--output=b.npy"], "at most 1 output, found 2"),
        (["--input"], "--input: expected a value"),
        (["--input="], "--input: expected a value"),
        (["--frobnicate"], "unknown option '--frobnicate'"),
        (["--target=tpu"], "expected auto, cuda, cpu or sim"),
        (["--device=-1"], "--device: expected an integer"),
        (["--device=1"], "only the CUDA target"),
        (["--target=cuda", "--device=9999"], "CUDA"),
        (["--emit=ptx"], "needs --target=cuda"),
        (["--entry=absent"], "absent"),
        (["other.mlir"], "expected one program file, found 2"),
    ],
)
def test_misuse(tool, arguments, message):
    assert message in tool.echo("i32").fails(*arguments)


def test_bad_environment(tool):
    error = tool.echo("i32").fails("--input=1", env={**os.environ, "ACC_NUM_THREADS": "many"})
    assert "ACC_NUM_THREADS: expected an integer" in error


def test_unreadable_source(tool):
    assert "No such file" in tool.fails()
    tool.program.mkdir()
    assert "Is a directory" in tool.fails()


def test_closed_pipe(tool):
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in tool.echo("i32").fails("--input=1", stdout=writer)
    os.close(writer)


def test_full_disk(tool):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in tool.echo("i32").fails("--input=1", stdout=full)
