"""The text, bytecode and exported objects of every release still open and run."""

import shutil

import pytest

from Execute.directives import last_of_each_file, parse
from Execute.test_files import check_calls
from harness import BIN_DIR, Target

from .conftest import run
from .releases import DIRECTORY
from .test_export import compile_c, image_in, on_real_targets


@pytest.fixture(scope="module", params=sorted(DIRECTORY.iterdir()), ids=lambda path: path.name)
def entries(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    shutil.unpack_archive(request.param, directory)
    found = [entry for path in sorted(directory.glob("*.mlir")) for entry in parse(path)]
    assert found
    return found


def test_bytecode_opens_as_its_text_does(entries):
    for path in {entry.path for entry in entries}:
        bytecode = path.with_suffix(".mlirbc")
        assert run(BIN_DIR / "acc-opt", bytecode) == run(BIN_DIR / "acc-opt", path)


@pytest.mark.parametrize("target", [Target("cpu")], indirect=True, ids=str)
def test_bytecode_runs(target, entries):
    for entry in entries:
        bytecode = entry.path.with_suffix(".mlirbc").read_bytes()
        check_calls(target.compile(bytecode, **entry.compile_options), entry)


@on_real_targets
def test_exported_objects_run(target, entries):
    for entry in last_of_each_file(entries):
        library = entry.path.with_suffix(f".{target.name}.so")
        compile_c("-shared", entry.path.with_suffix(".o"), "-lm", "-o", library)
        check_calls(target.load(image_in(library)), entry)
