"""A quick run of fixed seeds. `python test/Fuzz` runs as many as you like."""

import pytest

from .generator import generate
from .judge import configurations, judge
from .worker import Worker

COUNT = 40
# Targets share the planning and the fusion, so each gets programs of its own.
FIRST_SEEDS = {"cpu": 0, "sim": COUNT, "cuda": 2 * COUNT}


@pytest.fixture(scope="module")
def worker():
    with Worker(timeout=60) as worker:
        yield worker


@pytest.mark.heavy
@pytest.mark.parametrize("number", range(COUNT))
def test_agrees_with_the_model(worker, target, number):
    seed = FIRST_SEEDS[target.name] + number
    program = generate(seed)
    found = judge(worker, program, configurations(seed, program, target.name))
    assert not found, f"{found}\nTo shrink: python test/Fuzz --target {target.name} --seeds {seed}"


def test_a_dead_worker_is_reported_and_replaced(worker):
    program = generate(0)
    among = configurations(0, program, "cpu")[:1]
    worker.stop()
    worker.start()
    worker.process.kill()
    assert judge(worker, program, among).kind == "crash"
    assert judge(worker, program, among) is None
