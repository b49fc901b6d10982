"""How results and errors are compared with what a test expects."""

import re
from contextlib import contextmanager

import numpy as np
import pytest

from harness import DivisionError, IndexOutOfBoundsError

PHRASES = {IndexOutOfBoundsError: "out of bounds", DivisionError: "division by zero"}


def assert_same(found, expected, context=""):
    """Shapes and values are equal. NaN equals NaN, and zeros must agree in sign."""
    expected = np.asarray(expected)
    assert found.shape == expected.shape, context
    if np.array_equal(found, expected) and found.dtype.kind != "f":
        return
    np.testing.assert_array_equal(found, expected, err_msg=context)
    zeros = found == 0
    assert (np.signbit(found[zeros]) == np.signbit(expected[zeros])).all(), f"-0.0 {context}"


def assert_all_same(found, expected, context=""):
    for index, (result, wanted) in enumerate(zip(found, expected, strict=True)):
        assert_same(result, wanted, f"result {index} of {context}")


@contextmanager
def fails(kind, *values, location=None):
    """Expects an error whose message gives `file:line` and the offending values."""
    with pytest.raises(kind, match=PHRASES.get(kind)) as caught:
        yield caught
    message = str(caught.value)
    if location:
        assert f"{location}:" in message
    numbers = re.findall(r"-?\d+", re.sub(r"(?<!\S)\S+\.mlir:\d+:\d+", "", message))
    assert set(values) <= set(map(int, numbers)), message
