"""The examples, run as a user would run them, against NumPy."""

import itertools
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from harness import BIN_DIR, LIB_DIR, REPOSITORY

EXAMPLES = REPOSITORY / "examples"


def recurrence(a, b):
    steps = itertools.accumulate(zip(a, b, strict=True), lambda h, ab: ab[0] * h + ab[1], initial=0)
    return list(steps)[1:]


# The arguments before the vectors, the number of vectors, and the model.
MODELS = {
    "dot": ([], 2, np.dot),
    "saxpy": (["2.5"], 2, lambda xs, ys: 2.5 * xs + ys),
    "prefix_sum": ([], 1, np.cumsum),
    "recurrence": ([], 2, recurrence),
}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.mlir")), ids=lambda path: path.stem)
def test_matches_numpy(target, tmp_path, path):
    scalars, count, model = MODELS[path.stem]
    vectors = np.random.default_rng(1).random((count, 50021), np.float32)
    files = [tmp_path / f"{k}.npy" for k in range(count)]
    for file, vector in zip(files, vectors, strict=True):
        np.save(file, vector)
    inputs = [f"--input={value}" for value in [*scalars, *files]]
    output = tmp_path / "result.npy"
    run(BIN_DIR / "acc-run", path, f"--target={target.name}", *inputs, f"--output={output}")
    result, expected = np.load(output), model(*vectors.astype(np.float64))
    assert (result.dtype, result.shape) == (np.float32, np.shape(expected))
    np.testing.assert_allclose(result, expected, rtol=2e-5)


@pytest.mark.heavy
def test_first_benchmark(target):
    script = EXAMPLES / "first_benchmark.py"
    report = run(
        sys.executable, script, f"--acc-run={BIN_DIR / 'acc-run'}", f"--target={target.name}"
    )
    assert "agrees with the CPU" in report


def test_diffusivity_is_recovered(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BIN_DIR.parent / "python"))
    picture = tmp_path / "fields.png"
    options = "--size=16", "--steps=50", "--turns=200", f"--output={picture}"
    report = run(sys.executable, EXAMPLES / "diffusivity.py", *options)
    before, after = map(float, re.findall(r"([\d.]+)%", report))
    assert after < before / 2
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def cublas_example(tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("no nvcc")
    program = tmp_path_factory.mktemp("cublas") / "gemv"
    includes = [f"-I{LIB_DIR.parent}/include", f"-I{REPOSITORY}/include/AccDialect"]
    libraries = [f"-L{LIB_DIR}", f"-Xlinker=-rpath,{LIB_DIR}", "-lacc", "-lcublas"]
    source = EXAMPLES / "foreign_cublas" / "main.c"
    run("nvcc", "-Xcompiler=-Wall,-Werror", source, *includes, *libraries, "-o", program)
    return program


@pytest.mark.heavy
def test_cublas_example_builds(cublas_example):
    done = subprocess.run([cublas_example], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "usage" in done.stderr


@pytest.mark.heavy
def test_cublas_agrees_with_the_fallback(gpu, cublas_example):
    report = run(cublas_example, EXAMPLES / "foreign_cublas" / "gemv.mlir")
    assert "cuBLAS agrees with the fallback" in report


def test_the_cublas_fallback_matches_numpy(target):
    program = target.compile((EXAMPLES / "foreign_cublas" / "gemv.mlir").read_text())
    rng = np.random.default_rng(1)
    matrix, vector = (
        rng.standard_normal((37, 300), np.float32),
        rng.standard_normal(300, np.float32),
    )
    np.testing.assert_allclose(program(matrix, vector), np.maximum(matrix @ vector, 0), atol=1e-4)
