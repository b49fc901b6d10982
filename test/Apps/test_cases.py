"""Each application agrees with its reference, at a small size, on every target."""

import pytest

from bench.apps import NAMES, load
from bench.apps.case import to_numpy


@pytest.mark.parametrize("name", NAMES)
def test_agrees_with_its_reference(name, retarget):
    case = load(name, small=True)
    case.check(to_numpy(retarget(case.function)(*case.inputs)))
