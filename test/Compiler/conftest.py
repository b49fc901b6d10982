"""An installed tree, and CMake projects built against it."""

import shutil
import subprocess

import pytest

from harness import BIN_DIR, REPOSITORY


def run(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Installs the build that is being tested, unless it is an install already."""
    if not (BIN_DIR.parent / "CMakeCache.txt").exists():
        yield BIN_DIR.parent
        return
    directory = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BIN_DIR.parent, "--prefix", directory)
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="session")
def build_example(prefix, tmp_path_factory):
    """Builds a copy of a project in examples/, outside the checkout, and gives the directory."""

    def build(name, *options):
        source = shutil.copytree(
            REPOSITORY / "examples" / name, tmp_path_factory.mktemp(name) / name
        )
        compiler = shutil.which("clang++-22") or "c++"
        run(
            "cmake", "-S", source, "-B", source / "build",
            f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={compiler}", *options,
            *(["-GNinja"] if shutil.which("ninja") else []),
        )  # fmt: skip
        run("cmake", "--build", source / "build")
        return source / "build"

    return build
