"""The text, bytecode and exported objects of every release still open and run."""

import io
import shutil
import tarfile

import numpy as np
import pytest

from Execute.directives import last_of_each_file, parse
from Execute.expectations import assert_same, fails
from Execute.test_files import check_calls
from harness import BIN_DIR, IndexOutOfBoundsError, SizeError, Target

from .conftest import run
from .releases import DIRECTORY
from .test_export import compile_c, image_in, on_real_targets

TRACED = sorted(DIRECTORY.glob("traced-*"))
WRITTEN = sorted(set(DIRECTORY.iterdir()) - set(TRACED))
ERRORS = {"IndexError": IndexOutOfBoundsError, "ValueError": SizeError}


@pytest.fixture(scope="module", params=WRITTEN, ids=lambda path: path.name)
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


def traced_cases(path):
    with tarfile.open(path) as archive:
        files = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    for stem in sorted(name.removesuffix(".mlir") for name in files if name.endswith(".mlir")):
        name = f"{path.name.removesuffix('.tar.xz')}-{stem.removeprefix('./')}"
        yield pytest.param(files[f"{stem}.mlir"], files[f"{stem}.npz"], id=name)


@pytest.mark.parametrize(("text", "data"), [case for path in TRACED for case in traced_cases(path)])
def test_traced_text_runs(target, text, data):
    arrays = np.load(io.BytesIO(data))
    program = target.compile(text)
    inputs = [arrays[f"arr_{k}"] for k in range(len(program.arguments))]
    if "error" in arrays:
        with fails(ERRORS[str(arrays["error"])], location="traced_releases.py"):
            program.run(*inputs)
        return
    results = [arrays[name] for name in arrays if name.startswith("result")]
    for found, expected in zip(program.run(*inputs), results, strict=True):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        if np.array_equal(expected, expected.round(), equal_nan=True):  # Nothing was rounded.
            assert_same(found, expected)
        else:
            np.testing.assert_allclose(found, expected, rtol=2e-6)
