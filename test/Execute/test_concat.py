"""Concatenations of more arrays than one kernel reads."""

import numpy as np
import pytest

from .expectations import assert_same
from .text import commas, function, tensor

MATRIX = tensor("i32", 2)


@pytest.mark.parametrize("count", [128, 129, 300])
def test_many_arrays(target, count):
    order = [k * k % 7 % 3 for k in range(count)]
    operands, types = commas(f"%a{k}" for k in order), commas([MATRIX] * count)
    source = function(
        {f"%a{k}": MATRIX for k in range(3)},
        {"%all": MATRIX},
        f"%all = tensor.concat dim(1) {operands} : ({types}) -> {MATRIX}",
    )
    arrays = [np.arange(2 * n, dtype=np.int32).reshape(2, n) + 10 * n for n in (2, 0, 3)]
    (found,) = target.compile(source).run(*arrays)
    assert_same(found, np.concatenate([arrays[k] for k in order], axis=1))
