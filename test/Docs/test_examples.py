"""The manual's code runs, and prints what the page says. docs/testing.md has the rules."""

import doctest
import os
import re
import shutil
import subprocess
import sys

import pytest

from harness import BIN_DIR, REPOSITORY

from .pages import PAGES

ENVIRONMENT = {
    "PATH": f"{BIN_DIR}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(BIN_DIR.parent / "python"),
    "CUDA_VISIBLE_DEVICES": "",
}
INCLUDES = [
    f"-I{REPOSITORY}/include/AccDialect",
    f"-isystem{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/include",
]
COMPILERS = {
    "c": [shutil.which("clang-22") or "cc", "-xc", "-std=c99"],
    "cpp": [shutil.which("clang++-22") or "c++", "-xc++", "-std=c++17"],
}
USES_A_TOOL = re.compile(r"(^|\| )acc-(run|opt|export) ")


def run(*command, source=""):
    """Both outputs of a command that succeeds."""
    done = subprocess.run(
        command, input=source, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, f"{command}\n{source}\n{done.stdout}"
    return done.stdout


def check_command(line, expected):
    printed = run("bash", "-o", "pipefail", "-c", line)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    is_right = doctest.OutputChecker().check_output(expected, printed, flags)
    assert is_right, f"{line}\nshould print\n{expected}\nbut printed\n{printed[:4000]}"


def check_transcript(code):
    for step in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
        line, _, expected = step.partition("\n")
        check_command(line, expected or "...")


def check_script(code):
    for line in code.replace("\\\n", "").replace("./dev run ", "acc-run ").splitlines():
        if USES_A_TOOL.search(line):
            result = re.search(r"# (-?[\d.]+|\[.*\])", line)
            check_command(line, f"...{result[1]}..." if result else "...")


def is_excerpt(code, page):
    """Whether its lines stand, in order, in a file of an example that the page links to."""
    wanted = [line.strip() for line in code.splitlines() if line.strip()]
    for example, _ in page.links:
        for file in example.glob("*.*") if example.is_dir() else []:
            lines = map(str.strip, file.read_text(errors="replace").splitlines())
            if all(line in lines for line in wanted):
                return True
    return False


def check_block(block, page):
    match block.language:
        case "console":
            check_transcript(block.code)
        case "sh" | "":
            check_script(block.code)
        case "mlir" if "func.func" in block.code:
            run("acc-opt", "--acc-to-cpu", source=block.code)
        case "c" | "cpp" if not is_excerpt(block.code, page):
            flags = ["-fsyntax-only", "-Wall", "-Werror", "-Wno-missing-braces", "-I.", *INCLUDES]
            run(*COMPILERS[block.language], *flags, "-", source=block.code)
        case "cmake":
            assert is_excerpt(block.code, page), block.code
        case language:
            assert language in ("c", "cpp", "mlir", "python", "text")


@pytest.mark.parametrize("page", [page for page in PAGES if page.blocks], ids=str)
def test_code_runs(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(REPOSITORY / "examples")
    monkeypatch.chdir(tmp_path)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)

    for block in page.blocks:
        check_block(block, page)
    if script := "\n".join(page.code("python")):
        (tmp_path / "page.py").write_text(script)
        run(sys.executable, "page.py")
