"""acc in other MLIR compilers. test/Import has the lit tests of its passes."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import BIN_DIR, REPOSITORY

from .conftest import run

LLVM = Path("/usr/lib/llvm-22")
EXAMPLE = REPOSITORY / "examples/mlir_host"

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
def host_opt(prefix, build_example):
    if not (prefix / "lib/cmake/AccDialect").exists():
        pytest.skip("this install has only the component Runtime")
    return build_example("mlir_host") / "host-opt"


def test_a_host_fuses_among_its_own_ops(host_opt):
    text = run(host_opt, EXAMPLE / "input.mlir", "--convert-linalg-to-acc", "--acc-fuse")
    assert [text.count(op) for op in ("acc.kernel [", "linalg.", "memref.store")] == [1, 0, 1]


def test_a_host_reaches_both_back_ends(host_opt):
    assert "nvvm.kernel" in run(host_opt, REPOSITORY / "examples/dot.mlir", "--acc-to-nvvm")
    assert "acc_rt_parallel" in run(host_opt, REPOSITORY / "examples/dot.mlir", "--acc-to-cpu")


def test_what_a_host_outlines_runs(target):
    text = run(
        BIN_DIR / "acc-opt", EXAMPLE / "input.mlir", "--convert-linalg-to-acc", "--acc-outline"
    )
    start = text.index("module @acc_programs")
    programs = text[start : text.index("\n  }", start)] + "}"
    assert target.compile(programs, entry="program_0")([3, 4]) == 5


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
