"""The program of each kind of fusion gives its model's results, on the fast path and off it."""

import math
import subprocess

import numpy as np
import pytest

from harness import BIN_DIR, SizeError, Target

from .expectations import fails
from .fusion_programs import CASES, DIRECTORY, floats
from .measure import cost_of

BY_NAME = {case.name: case for case in CASES}


def widened(value):
    return value.astype(np.float64) if getattr(value, "dtype", None) == np.float32 else value


def check(program, case, shape):
    inputs = case.inputs(np.random.default_rng(1), *shape)
    expected = map(np.asarray, case.model(*map(widened, inputs)))
    for found, wanted in zip(program.run(*inputs), expected, strict=True):
        assert found.shape == wanted.shape, f"shape {shape}"
        slack = case.tolerance and case.tolerance * abs(wanted).max(initial=0)
        np.testing.assert_allclose(found, wanted, rtol=0, atol=slack, err_msg=f"shape {shape}")


def test_every_program_has_a_model():
    sources = (path for path in DIRECTORY.glob("*.mlir") if "func @main" in path.read_text())
    assert {path.stem for path in sources} == set(BY_NAME)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_results(target, capacity, case):
    program = target.compile(case.source)
    for shape in case.shapes:
        if math.prod(shape) <= 5 * capacity:
            check(program, case, shape)


@pytest.mark.parametrize("pipeline", ["--acc-delay", "--acc-fuse"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_output_of_acc_opt_runs(case, pipeline):
    lowered = subprocess.check_output([BIN_DIR / "acc-opt", pipeline], input=case.source, text=True)
    program = Target("cpu").compile(lowered)
    for shape in case.shapes:
        if math.prod(shape) <= 2**16:
            check(program, case, shape)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("siblings", (2**16,)),
        ("cheap_producer", (2**16,)),
        ("stencil_and_residual", (256, 256)),
        ("fold_then_map", (64, 1024)),
        ("compaction", (2**16,)),
        ("radix_split", (2**16,)),
        ("nbody", (256,)),
        ("kmeans", (64, 256, 4)),
        ("softmax", (64, 1024)),
        ("layer_norm", (64, 1024)),
        ("selective_scan", (2, 4, 16, 512)),
        ("brackets", (2**16,)),
        ("blur", (256, 256)),
    ],
)
def test_no_large_temporary_array(target, name, shape):
    """Unfused, each would store 2^14 elements or more, of four bytes."""
    case = BY_NAME[name]
    program = target.compile(case.source)
    inputs = [
        target.upload(value) if isinstance(value, np.ndarray) else value
        for value in case.inputs(np.random.default_rng(1), *shape)
    ]
    result_bytes = sum(result.nbytes for result in program.run(*inputs))
    assert cost_of(target, lambda: program.run(*inputs)).peak_bytes - result_bytes < 2**16


# Shapes that do not fit, and the extents that the message must give.
MISFITS = {
    "costly_replicate": ([(5,), (0, 7)], (5, 7)),
    "kmeans": ([(4, 5), (3, 7)], (5, 7)),
    "layer_norm": ([(3, 5), (5,), (7,)], (5, 7)),
    "selective_scan": ([(1, 2, 5), (1, 2, 5), (2, 3), (1, 3, 5), (1, 3, 7)], (5, 7)),
}


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("name", MISFITS)
def test_size_errors(target, name, fuse):
    shapes, extents = MISFITS[name]
    program = target.compile(BY_NAME[name].source, fuse=fuse)
    with fails(SizeError, *extents):
        program(*(floats(np.random.default_rng(1), *shape) for shape in shapes))
