"""acc-run --stream."""

import os
import re
import subprocess

import numpy as np
import pytest

from harness import BIN_DIR, REPOSITORY

PROGRAMS = REPOSITORY / "test" / "CAPI" / "programs.mlir"
GATHER = ["--entry=gather", "--input=[10,20,30]", "--stream=-"]


@pytest.fixture
def programs(tool):
    tool.program.write_text(PROGRAMS.read_text())
    return tool


def test_results_come_in_order(programs, target):
    lines = "[2, 0]\n\n[]\r\n" + "[1]\n" * 5 + " [0] "
    run = programs.run(*GATHER, f"--target={target.name}", input=lines)
    assert run.stdout.splitlines() == ["[30, 10]", "[]", *["[20]"] * 5, "[10]"], run.stderr


def test_files(programs, target):
    directory = programs.directory
    arrays = [np.arange(size, dtype=np.int32) for size in (5, 1000, 0, 70, 3)]
    for index, array in enumerate(arrays):
        np.save(directory / f"{index}.npy", array)
    (directory / "list").write_text("".join(f"{index}.npy [{index}]\n" for index in range(5)))
    options = ["--entry=swap", "--stream=list", "--output=-", "--output=out{}.npy"]
    assert programs.prints(*options, f"--target={target.name}") == [f"[{i}]" for i in range(5)]
    for index, array in enumerate(arrays):
        np.testing.assert_array_equal(np.load(directory / f"out{index}.npy"), array)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("[7]", r"program.mlir:\d+:\d+: error: .*7.*\n<stdin>:3: note: on these inputs"),
        ("[x]", "<stdin>:3: argument 1: "),
        ("[0] [0]", "<stdin>:3: expected 2 inputs .*, found 3"),
    ],
)
def test_results_before_a_failure_are_kept(programs, line, message):
    run = programs.run(*GATHER, input=f"[0]\n[1]\n{line}\n[2]\n")
    assert (run.returncode, run.stdout) == (1, "[10]\n[20]\n")
    assert re.search(message, run.stderr)


def test_lists_as_people_write_them(tool):
    for name in "a b.npy", "it's.npy":
        np.save(tool.directory / name, np.int32([7]))
    lines = ['"a b.npy"', "'a b.npy' ", "a\\ b.npy", "a b.npy", "it's.npy", "(7, )", "[ 7. ]"]
    (tool.directory / "list").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert tool.echo("tensor<?xi32>").prints("--stream=list") == ["[7]"] * len(lines)
    assert "<stdin>:1: no quote closes" in tool.fails("--stream=-", input='"a b.npy')
    (tool.directory / "list").write_bytes("[7]".encode("utf-16"))
    assert "UTF-16" in tool.fails("--stream=list")


def test_an_item_is_not_overwritten(tool):
    np.save(tool.directory / "0.npy", np.int32(7))
    assert "is an input" in tool.echo("i32").fails("--stream=-", "--output={}.npy", input="0.npy")


def test_results_come_before_the_input_ends():
    command = [BIN_DIR / "acc-run", PROGRAMS, *GATHER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        os.write(process.stdin.fileno(), b"[2]\n" * 3)
        assert process.stdout.readline() == b"[30]\n"
        assert process.communicate()[0].count(b"[30]") <= 2
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--stream=absent"], "cannot read absent"),
        (["--stream=."], "Is a directory"),
        (["--stream=-", "--output=a.npy"], "needs a {}"),
        (["--stream=-", "--bench"], "takes no --bench"),
        (["--stream=-", "--input=1", "--input=2"], "expected 1 input (i32), found 2"),
    ],
)
def test_misuse(tool, arguments, message):
    assert message in tool.echo("i32").fails(*arguments, input="")
