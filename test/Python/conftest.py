"""Runs the package in the build tree, on repeatable examples."""

import functools
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from harness import Target

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = Path(os.environ.get("ACC_BIN_DIR", ROOT / "build/bin")).parent / "python"
sys.path.insert(0, str(PACKAGE))

settings.register_profile(
    "acc", max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("acc")


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    """For the processes that tests start."""
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE), prepend=os.pathsep)


@pytest.fixture
def jit(target):
    import acc

    tuning = "small-tiles=1" if target.small_tiles else ""
    return functools.partial(acc.jit, target=target.name, tuning=tuning)


@pytest.fixture(params=[Target("cpu"), Target("cuda")], ids=str)
def torch_device(request):
    """For `torch.compile`, which starts afresh in each test."""
    import torch

    import acc.torch  # noqa: F401

    if request.param.name == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no CUDA device")
    torch.compiler.reset()
    return request.param.name


@pytest.fixture
def torch_plans(monkeypatch):
    """A list that gets the plan of each graph that the back end compiles."""
    from acc.torch.backend import compiler

    def recording(module):
        plans.append(plan(module))
        return plans[-1]

    plans, plan = [], compiler.plan
    monkeypatch.setattr(compiler, "plan", recording)
    return plans
