"""Runs the calls in this directory's .mlir files."""

import numpy as np
import pytest

from harness import NUMPY_TYPES

from .directives import ENTRIES, Failure, Near
from .expectations import assert_same, fails


def check_results(results, call):
    for found, expected in zip(results, call.expected, strict=True):
        if isinstance(expected, Near):
            assert found.shape == np.shape(expected.values), call.text
            np.testing.assert_allclose(found, expected.values, rtol=2e-6, err_msg=call.text)
        else:
            assert_same(found, np.asarray(expected, found.dtype), call.text)


def check(program, entry, call, inputs):
    if isinstance(call.expected, Failure):
        location = f"{entry.path.name}:{entry.failing_line}"
        with fails(call.expected.kind, *call.expected.values, location=location):
            program.run(*inputs)
        return
    check_results(program.run(*inputs), call)


def check_calls(program, entry):
    for call in entry.calls:
        check(program, entry, call, call.inputs)


def check_on_misaligned_arrays(target, program, entry, call):
    """The results are the same, and the inputs are left as they were."""
    inputs, originals = list(call.inputs), {}
    for index, argument in enumerate(program.arguments):
        if not argument.is_scalar:
            values = np.asarray(inputs[index], NUMPY_TYPES[argument.element])
            inputs[index] = target.upload(values, offset=1, element=argument.element)
            originals[index] = values
    check(program, entry, call, inputs)
    for index, values in originals.items():
        assert_same(inputs[index].read(), values, f"input {index} after {call.text}")


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_file(target, entry):
    program = target.compile(entry.path.read_text(), **entry.compile_options)
    for call in entry.calls:
        check(program, entry, call, call.inputs)
        check_on_misaligned_arrays(target, program, entry, call)
