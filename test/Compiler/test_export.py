"""acc-export, and the programs that link what it writes."""

import ctypes
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from Execute.directives import ENTRIES, last_of_each_file
from Execute.test_files import check_calls
from harness import BIN_DIR, InvalidArgumentError, Target

from .conftest import run

HERE = Path(__file__).parent
EXPORT = BIN_DIR / "acc-export"
NOTHING = "func.func @main() { return }"

# Nothing is exported for the simulator.
on_real_targets = pytest.mark.parametrize(
    "target", [Target("cpu"), Target("cuda")], indirect=True, ids=str
)


def compile_c(*arguments):
    compiler = shutil.which("clang-22") or "cc"
    run(compiler, "-pedantic", "-Wall", "-Wextra", "-Werror", *arguments)


def image_in(library):
    getter = ctypes.CDLL(str(library)).exported_image
    getter.restype = ctypes.c_void_p
    return getter()


def export_image(directory, source, *options):
    library = directory / "libexported.so"
    run(EXPORT, source, "--name=exported", "-o", library, *options)
    return image_in(library)


@pytest.mark.parametrize("entry", last_of_each_file(ENTRIES), ids=str)
@on_real_targets
def test_runs_like_a_compiled_program(target, entry, tmp_path):
    options = [f"--entry={entry.name}", f"--target={target.name}", "--chip=sm_75"]
    program = target.load(export_image(tmp_path, entry.path, *options))
    check_calls(program, entry)


@pytest.mark.parametrize("suffix", [".o", ".so"])
@on_real_targets
def test_typed_header_with_the_runtime_alone(target, prefix, tmp_path, suffix):
    files = [tmp_path / f"{entry}{suffix}" for entry in ("mixed", "positive")]
    for file in files:
        run(EXPORT, HERE / "exported.mlir", f"--entry={file.stem}", "--chip=sm_75", "-o", file)
    compile_c(
        "-std=c99", HERE / "exported.c", *files, "-o", tmp_path / "host",
        f"-I{tmp_path}", f"-I{prefix}/include", f"-L{prefix}/lib", "-lacc-runtime", "-lm",
        f"-Wl,-rpath,{prefix}/lib:{tmp_path}",
    )  # fmt: skip
    assert run(tmp_path / "host", target.name) == "done\n"
    assert "libacc.so" not in run("ldd", tmp_path / "host")


def test_the_runtime_is_small(prefix):
    library = prefix / "lib/libacc-runtime.so"
    assert library.stat().st_size < 2_000_000
    assert b"_ZN4llvm" not in library.read_bytes()


@pytest.fixture(scope="module")
def nbody(build_example):
    return build_example("nbody") / "nbody"


@on_real_targets
def test_nbody_example(target, nbody):
    n, steps, dt = 300, 21, 0.01
    height = np.arange(n) / n
    x, y = np.cos(20 * height), np.sin(20 * height)
    positions, velocities = np.stack([x, y, height], 1), np.stack([-y / 2, x / 2, 0 * x], 1)
    for _ in range(steps):
        towards = positions[None] - positions[:, None]
        scale = (1 + height) / n / ((towards**2).sum(2) + 0.01) ** 1.5
        velocities = velocities + dt * (towards * scale[..., None]).sum(1)
        positions = positions + dt * velocities
    found = np.loadtxt(run(nbody, target.name, str(n), str(steps)).splitlines())
    np.testing.assert_allclose(found, positions, atol=1e-4)


def test_names_stay_text_in_the_header(prefix, tmp_path):
    source = tmp_path / "a{0}??\\\n#error é.mlir"
    source.write_text('func.func @"*/\\0A#error /*"() { return }')
    run(EXPORT, source, "--entry=*/\n#error /*", "--name=tame", "-o", tmp_path / "tame.o")
    assert "#error" not in (tmp_path / "tame.h").read_text()
    (tmp_path / "user.c").write_text('#include "tame.h"\n')
    for language in (["-xc", "-std=c99"], ["-xc++", "-std=c++11"]):
        compile_c(*language, "-fsyntax-only", f"-I{prefix}/include", tmp_path / "user.c")


def test_loading_says_what_is_wrong(tmp_path):
    (tmp_path / "nothing.mlir").write_text(NOTHING)
    image = export_image(tmp_path, tmp_path / "nothing.mlir", "--target=cuda")
    with pytest.raises(InvalidArgumentError, match="not exported for this context's target"):
        Target("cpu").load(image)
    from_the_future = (ctypes.c_uint64 * 5)(1000)
    with pytest.raises(InvalidArgumentError, match="another version of acc"):
        Target("cpu").load(ctypes.addressof(from_the_future))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.mlir -o old.o", "No such file"),
        ("old.mlir -o old.a", "ends in .o or .so"),
        ("old.mlir -o old.o --entry=other", "there is no function 'other'"),
        ("old.mlir -o old.o --name=a;b", "cannot start names in C"),
        ("old.mlir -o old.o --name=acc", "are the library's"),
        ("old.mlir -o old.o --cpu=i386", "unsupported CPU 'i386'"),
        ("old.mlir -o old.o --chip=sm_1", "unsupported chip 'sm_1'"),
        ("old.mlir -o nowhere/old.o", "No such file"),
        ("old.mlir -o old.so", "could not link"),
    ],
)
def test_a_failure_changes_no_file(tmp_path, arguments, message):
    before = {"old.mlir": NOTHING, "old.o": "object", "old.so": "library", "old.h": "header"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [EXPORT, *arguments.split()],
        cwd=tmp_path,
        env={**os.environ, "CC": "false"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def export_in(directory, *arguments, **environment):
    return subprocess.run(
        [EXPORT, "solver.mlir", "--target=cpu", *arguments],
        cwd=directory,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o kernels.o", "'solver.h', which acc-export did not write"),
        ("-o kernels.o --name=other --header=solver.h", "did not write"),
        ("-o main.o --name=other", "'main.o', which acc-export did not write"),
        ("-o kernels.o --header=link.h", "is an input"),
        ("-o kernels.o --header=kernels.o", "ends in .h"),
    ],
)
def test_other_peoples_files_are_kept(tmp_path, arguments, message):
    before = {"solver.mlir": NOTHING, "solver.h": "int solve();", "main.o": "\x7fELF"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link.h").symlink_to("solver.mlir")
    done = export_in(tmp_path, *arguments.split())
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {**before, "link.h": NOTHING}


@pytest.mark.parametrize("output", ["solver.o", "solver.so"])
def test_its_own_files_are_replaced(tmp_path, output):
    """`CC` has a launcher and an option."""
    for source in NOTHING, "func.func @main(%x: f64) { return }":
        (tmp_path / "solver.mlir").write_text(source)
        done = export_in(tmp_path, "-o", output, CC=f"env '{shutil.which('cc')}' -s")
        assert done.returncode == 0, done.stderr
    assert "double" in (tmp_path / "solver.h").read_text()
