"""The programs of bench/plain run unchanged."""

import sys
from pathlib import Path

import pytest

from .agreement import agree

sys.path.append(str(Path(__file__).resolve().parents[3]))

from bench.plain import PROGRAMS


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_numpy(target, name):
    if target.name == "sim":
        pytest.skip("whole programs take the simulator too long")
    program = PROGRAMS[name]
    compiled = agree(program.function, program.arguments("small"), target=target.name)
    assert compiled.cache_info().traces == 1
