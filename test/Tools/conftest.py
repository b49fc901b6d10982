"""The fixture that runs acc-run."""

import subprocess

import pytest

from harness import BIN_DIR


class Tool:
    """Runs acc-run in a directory of its own, on the program written last."""

    def __init__(self, directory):
        self.directory = directory
        self.program = directory / "program.mlir"

    def echo(self, *types, unsigned=False):
        """Writes a program that returns its arguments."""
        mark = " {acc.unsigned}" if unsigned else ""
        names = [f"%x{index}" for index in range(len(types))]
        arguments = ", ".join(f"{n}: {t}{mark}" for n, t in zip(names, types, strict=True))
        results = ", ".join(t + mark for t in types)
        self.program.write_text(
            f"func.func @main({arguments}) -> ({results}) {{\n"
            f"  return {', '.join(names)} : {', '.join(types)}\n}}\n"
        )
        return self

    def call(self, *arguments, **settings):
        """Runs with exactly these arguments."""
        settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **settings}
        command = [BIN_DIR / "acc-run", *arguments]
        return subprocess.run(command, cwd=self.directory, text=True, check=False, **settings)

    def run(self, *arguments, **settings):
        return self.call(self.program.name, "--target=cpu", *arguments, **settings)

    def prints(self, *arguments):
        """The lines of standard output of a run that succeeds."""
        run = self.run(*arguments)
        assert run.returncode == 0, run.stderr
        return run.stdout.splitlines()

    def fails(self, *arguments, **settings):
        """The message of a run that fails as it should."""
        run = self.run(*arguments, **settings)
        assert (run.returncode, run.stdout or "") == (1, "")
        assert "error: " in run.stderr
        return run.stderr


@pytest.fixture
def tool(tmp_path):
    return Tool(tmp_path)
