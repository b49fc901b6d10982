"""Archives of what the users of a release may have stored.

An archive has the files of test/Execute as they were, their bytecode, and the last function of
each as an exported object. From `test`, `python -m Compiler.releases NAME` adds one.
"""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from Execute.directives import ENTRIES, last_of_each_file
from harness import BIN_DIR

from .conftest import run

DIRECTORY = Path(__file__).parent / "Releases"


def store(entry, directory):
    source = Path(entry.path.name)
    shutil.copy(entry.path, directory)
    bytecode = source.with_suffix(".mlirbc")
    run(BIN_DIR / "acc-opt", source, "--emit-bytecode", "-o", bytecode, cwd=directory)
    run(
        BIN_DIR / "acc-export", source, f"--entry={entry.name}", "--name=exported", "--chip=sm_75",
        "-o", source.with_suffix(".o"), "--header=exported.h", cwd=directory,
    )  # fmt: skip
    (directory / "exported.h").unlink()


@contextmanager
def new_archive(name):
    """Gives an empty directory, and then packs it."""
    if (DIRECTORY / f"{name}.tar.xz").exists():
        sys.exit(f"there is an archive '{name}' already")
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)
        shutil.make_archive(str(DIRECTORY / name), "xztar", directory, owner="root", group="root")


def add_archive(name):
    with new_archive(name) as directory:
        for entry in last_of_each_file(ENTRIES):
            store(entry, directory)


if __name__ == "__main__":
    add_archive(*sys.argv[1:])
