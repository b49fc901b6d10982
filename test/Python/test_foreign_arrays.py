"""Arrays whose bytes are not their values."""

import numpy as np
import pytest

import acc


class Labelled(np.ndarray):
    def __array_finalize__(self, source):
        self.label = getattr(source, "label", "")

    def __repr__(self):
        return self.label


class Metres(np.ndarray):
    def __array_ufunc__(self, *arguments, **options):
        return NotImplemented


class OneBased(np.ndarray):
    def __getitem__(self, index):
        return super().__getitem__(index - 1)


SQUARE = np.array([[1, -9999], [2, 3]])
RICHER = [
    np.ma.array(SQUARE, mask=SQUARE < 0),
    np.ma.array(SQUARE),
    np.ma.masked,
    *(SQUARE.view(kind) for kind in (np.matrix, Metres, OneBased)),
]


@pytest.mark.parametrize("array", RICHER, ids=lambda array: type(array).__name__)
def test_a_subclass_with_a_meaning_of_its_own_is_refused(jit, array):
    total = jit(acc.sum)
    total(SQUARE)
    for call in (
        lambda: total(array),
        lambda: next(total.stream([array])),
        lambda: jit(lambda x: x + array)(SQUARE),
        lambda: jit(lambda x: x + acc.asarray(array))(SQUARE),
        lambda: jit(lambda x: x["a"][0])({"a": [array]}),
    ):
        with pytest.raises(TypeError, match="may mean more than its elements"):
            call()


def test_any_storage_of_plain_values_is_read(jit, tmp_path):
    values = np.arange(1.0, 7.0)
    mapped = np.memmap(tmp_path / "values", values.dtype, "w+", shape=6)
    mapped[:] = values
    records = np.rec.fromarrays([np.zeros(6, np.int8), values], names="tag,value")
    double = jit(lambda x: x * 2)
    for array in (
        values,
        values.astype(">f8"),
        values.astype(">f8")[::-1],
        values.astype(">i2"),
        np.array(3, ">i4"),
        np.frombuffer(b"." + values.tobytes(), offset=1),
        np.broadcast_to(values[:1], 6),
        values.view(Labelled),
        mapped,
        records.value,
    ):
        for _ in range(2):
            assert double(array).tolist() == (array * 2).tolist()


def test_any_byte_but_zero_is_true(jit):
    flags = np.tile(np.array([0, 1, 2, 128, 255], np.uint8), 40).view(bool)
    f = jit(lambda x: (x.sum(), ~x, x == x[1], x.astype(np.int8), x.argmax()))
    plain = flags.view(np.uint8) != 0
    assert [y.tolist() for y in f(flags)] == [y.tolist() for y in f(plain)]
