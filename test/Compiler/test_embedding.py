"""acc in other MLIR compilers. test/Import has the lit tests of its passes."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import BIN_DIR, REPOSITORY, Target

from .conftest import run

LLVM = Path("/usr/lib/llvm-22")
EXAMPLE = REPOSITORY / "examples/mlir_host"
HOSTED = Path(__file__).parent / "hosted.mlir"

# What each function of that file prints. An array is its length and then its elements.
PRINTED = {
    "strided": [2, 16, 20],
    "dynamic": [4, 1, 3, 6, 10, 2, 1, 3],
    "empty": [0],
    "flags": [3, 1, 4, 5],
    "scalars": [0, -14, 2.25, 1, -14, 2.25],
    "loop": [0, 1, 2, 3, 1, 5, 15, 3, 1, 2, 3],
}

# The shapes of each function's arguments, and its model.
MODELS = {
    "transpose": ([(2, 3, 4)], lambda a: [a.transpose(1, 2, 0)]),
    "broadcast": ([(3,), (2, 3, 4)], lambda a, like: [a[None, :, None] + 0 * like]),
    "fill": ([(), (2, 5)], lambda x, like: [np.full_like(like, x)]),
    "map": ([(4, 5), (4, 5)], lambda a, b: [a - b]),
    "generic": ([(1, 4), (), (4, 6)], lambda row, k, out: [out * k + row.T - np.arange(6)]),
    "reduce_outer_axes": ([(5, 3, 70), (3,)], lambda a, init: [init + a.sum((0, 2))]),
    "reduce_floats": ([(9, 0), (9,)], lambda a, init: [init]),
    "reduce_indices": ([(3, 40), (40,)], lambda a, init: [np.minimum(init, a.min(0))]),
    "constant_index": ([(4, 1, 3), (4, 5)], lambda a, init: [init + a.sum(2)]),
    "two_reductions": ([(3, 300), (300,)], lambda a, v: [7 + a @ v, a.max(1, initial=7)]),
}


@pytest.fixture(scope="module")
def converted():
    return run(
        BIN_DIR / "acc-opt", Path(__file__).parent / "linalg.mlir", "--convert-linalg-to-acc"
    )


@pytest.mark.parametrize("name", MODELS)
def test_linalg_matches_numpy(target, converted, name):
    shapes, model = MODELS[name]
    generator = np.random.default_rng(1)
    inputs = [generator.integers(-50, 50, shape) for shape in shapes]
    results = target.compile(converted, entry=name).run(*(each.tolist() for each in inputs))
    assert [each.tolist() for each in results] == [each.tolist() for each in model(*inputs)]


@pytest.fixture(scope="module")
def tools(prefix, build_example):
    if not (prefix / "lib/cmake/AccDialect").exists():
        pytest.skip("this install has only the component Runtime")
    if not LLVM.exists():
        pytest.skip("there is no MLIR to build a host with")
    return build_example("mlir_host")


@pytest.fixture(scope="module")
def host_opt(tools):
    return tools / "host-opt"


def attempt(*command, **settings):
    return subprocess.run(command, capture_output=True, text=True, check=False, **settings)


def through_libacc(target):
    return ["--convert-linalg-to-acc", "--acc-outline", f"--acc-lower-calls=target={target.name}"]


@pytest.fixture(scope="module")
def run_hosted(host_opt, prefix):
    """Lowers a file with acc's passes and then the host's, and runs one of its functions."""

    def run_hosted(file, passes, entry="main"):
        libraries = [LLVM / "lib/libmlir_c_runner_utils.so"]
        if "--acc-outline" in passes:
            libraries.append(prefix / "lib/libacc.so")
        return attempt(
            LLVM / "bin/mlir-runner", "-e", entry, "--entry-point-result=void",
            *(f"--shared-libs={library}" for library in libraries),
            input=run(host_opt, file, *passes, "--host-to-llvm"),
        )  # fmt: skip

    return run_hosted


def numbers(done):
    assert done.returncode == 0, done.stderr
    return [float(line) for line in done.stdout.split()]


def test_the_example_runs(target, run_hosted):
    assert numbers(run_hosted(EXAMPLE / "input.mlir", through_libacc(target))) == [5, 0.6, 0.8]


def test_the_example_runs_without_libacc(run_hosted):
    assert numbers(run_hosted(EXAMPLE / "input.mlir", ["--acc-to-linalg"])) == [5, 0.6, 0.8]


def test_the_example_frees_its_result(host_opt):
    passes = through_libacc(Target("cpu"))
    text = run(host_opt, EXAMPLE / "input.mlir", *passes, "--host-to-llvm")
    assert [text.count(f"llvm.call @{name}(") for name in ("malloc", "free")] == [1, 1]


@pytest.mark.parametrize("entry", PRINTED)
def test_hosted_calls(target, run_hosted, entry):
    assert numbers(run_hosted(HOSTED, through_libacc(target), entry)) == PRINTED[entry]


@pytest.mark.parametrize("entry", PRINTED)
def test_upstream_alone_gives_the_same(run_hosted, entry):
    assert numbers(run_hosted(HOSTED, ["--acc-to-linalg"], entry)) == PRINTED[entry]


def test_a_failed_check_names_its_place_and_aborts(target, run_hosted):
    done = run_hosted(HOSTED, through_libacc(target), "out_of_bounds")
    assert done.returncode == -signal.SIGABRT
    assert done.stdout.split() == ["3"]
    assert re.search(r"hosted\.mlir:\d+:\d+: .*out of bounds", done.stderr)


def test_a_failed_check_aborts_in_upstream_too(run_hosted):
    assert run_hosted(HOSTED, ["--acc-to-linalg"], "out_of_bounds").returncode == -signal.SIGABRT


def test_stock_tools_take_lowered_calls(host_opt):
    text = run(host_opt, HOSTED, *through_libacc(Target("cpu")))
    assert "call @acc_hosted_run" in run(LLVM / "bin/mlir-opt", input=text)


def test_a_module_in_memory_compiles(tools):
    assert run(tools / "run-module", REPOSITORY / "examples/dot.mlir") == "32\n"


def test_a_refused_module_gets_a_diagnostic(tools, tmp_path):
    (tmp_path / "wide.mlir").write_text("func.func @main(%x: i128) { return }")
    done = attempt(tools / "run-module", tmp_path / "wide.mlir")
    assert done.returncode == 1
    assert "acc cannot compile this module" in done.stderr
    assert "i128" in done.stderr


@pytest.mark.parametrize(
    ("pipeline", "made"), [("acc-fuse", "acc.kernel.fold"), ("acc-to-nvvm", "nvvm.kernel")]
)
def test_passes_run_through_the_c_api(tools, pipeline, made):
    source = (REPOSITORY / "examples/dot.mlir").read_text()
    assert made in run(tools / "fuse-from-c", source, pipeline)


def test_a_host_fuses_among_its_own_ops(host_opt):
    text = run(host_opt, EXAMPLE / "input.mlir", "--convert-linalg-to-acc", "--acc-fuse")
    assert [text.count(op) for op in ("acc.kernel [", "linalg.", "memref.store")] == [2, 0, 1]


def test_a_host_reaches_both_back_ends(host_opt):
    assert "nvvm.kernel" in run(host_opt, REPOSITORY / "examples/dot.mlir", "--acc-to-nvvm")
    assert "acc_rt_parallel" in run(host_opt, REPOSITORY / "examples/dot.mlir", "--acc-to-cpu")


def test_what_a_host_outlines_runs(target):
    text = run(BIN_DIR / "acc-opt", REPOSITORY / "examples/dot.mlir", "--acc-outline")
    start = text.index("module @acc_programs")
    programs = text[start : text.index("\n  }", start)] + "}"
    assert target.compile(programs, entry="program_0")([1, 2, 3], [4, 5, 6]) == 32


def test_installed_ods_stands_alone(host_opt, prefix):
    includes = [f"-I{prefix}/include", f"-I{LLVM}/include"]
    ops = prefix / "include/AccDialect/IR/Ops.td"
    assert "class ScanOp" in run(LLVM / "bin/mlir-tblgen", "-gen-op-decls", *includes, ops)


@pytest.mark.rebuild
def test_renamed_dialect_beside_openacc(tmp_path):
    run(
        "cmake", "-S", REPOSITORY, "-B", tmp_path, "-GNinja", "-DACC_DIALECT_NAME=accel",
        f"-DCMAKE_CXX_COMPILER={shutil.which('clang++-22')}",
    )  # fmt: skip
    run("cmake", "--build", tmp_path, "--target", "AccPlugin")

    def optimize(source, passes):
        plugin = f"--load-dialect-plugin={tmp_path}/lib/AccPlugin.so"
        pipeline = f"--pass-pipeline=builtin.module({passes})"
        return run(LLVM / "bin/mlir-opt", plugin, pipeline, input=source)

    dot = (REPOSITORY / "examples/dot.mlir").read_text().replace("acc.", "accel.")
    openacc = "func.func @other() { acc.serial { acc.yield } return }"
    both = optimize(dot + openacc, "acc-fuse")
    assert "accel.kernel.fold" in both
    assert "acc.serial" in both
    assert "nvvm.kernel" in optimize(dot, "acc-to-nvvm")
