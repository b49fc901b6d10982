"""A jitted function gives what the plain one gives, or is refused for a stated reason.

ACC_PROGRAMS=2000 runs that many random programs.
"""

import os
import re

import pytest
from programs import Program, compare

import acc

BATCH = 20
REASONS = "two arrays share memory|may or may not share memory|a carry shares memory"


@pytest.mark.parametrize("first", range(0, int(os.environ.get("ACC_PROGRAMS", 40)), BATCH))
def test_random_programs(jit, first):
    refusals = {seed: compare(seed, acc, jit) for seed in range(first, first + BATCH)}
    refusals = {seed: message for seed, message in refusals.items() if message}
    for seed, message in refusals.items():
        assert re.search(REASONS, message), Program(seed).source
    assert len(refusals) <= BATCH // 3
