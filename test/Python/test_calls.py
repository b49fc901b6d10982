"""Arguments, captures, caches, threads, pickling and streams of calls."""

import ctypes
import itertools
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest

import acc

ROOT = Path(__file__).resolve().parents[2]


@acc.jit
def dot(a, b):
    return (a * b).sum()


def test_two_compiles_serve_all_sizes(jit):
    f = jit(dot.__wrapped__)
    for n in (0, 1, 2, 5000):
        assert f(np.ones(n), b=np.ones(n)).item() == n
    traces, compiles, disk_hits = f.cache_info()
    assert (traces, compiles + disk_hits) == (1, 2)


def test_a_program_does_not_depend_on_its_caller():
    first = acc.jit(dot.__wrapped__).mlir(np.ones(2), np.ones(2))
    assert acc.jit(dot.__wrapped__).mlir(np.ones(2), np.ones(2)) == first


def test_views(jit):
    x, total = np.arange(1025, dtype=np.float32), jit(acc.sum)
    views = x[1:], x[::-1], x[::2], np.broadcast_to(x[2], 5), x.astype(">f4")
    assert [total(view).item() for view in views] == [524800, 524800, 262656, 10, 524800]


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f2", "f8"])
def test_a_warm_function_takes_every_layout(jit, dtype):
    f = jit(acc.transpose)
    x = (np.arange(12).reshape(3, 4) % 5).astype(dtype)
    misaligned = np.frombuffer(b"." + x.tobytes(), dtype, offset=1).reshape(x.shape)
    read_only = np.frombuffer(x.tobytes(), dtype).reshape(x.shape)
    swapped = x.astype(x.dtype.newbyteorder())
    for view in (x, x, misaligned, read_only, swapped, x.T, x[:, :2], x[:1], x[:0], x[:, 1:2]):
        np.testing.assert_array_equal(f(view), view.T.astype(dtype), strict=True)
    with pytest.raises(TypeError, match="object is not supported"):
        f(x.astype(object))


def test_strided_dlpack(jit):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    x = np.arange(24).reshape(4, 6)
    for view in (x.T, x[::-1, 1::2], np.broadcast_to(x[1], (3, 6))):
        result = jit(acc.positive)(Foreign(view))
        np.testing.assert_array_equal(np.from_dlpack(result, device="cpu"), view)


def test_negative_strides_as_cupy_exports_them():
    x = np.arange(9)[::-2]
    capsule = x.__dlpack__()
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    strides = ctypes.c_void_p.from_address(tensor + 32).value
    ctypes.c_int64.from_address(strides).value = (2**64 - 16) // 8
    foreign = SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=x.__dlpack_device__)
    assert acc.jit(acc.positive)(foreign).tolist() == x.tolist()


def test_results_are_shared_but_never_alias_inputs():
    x = np.arange(4.0)
    result = acc.jit(lambda x: x, target="cpu")(x)
    assert np.shares_memory(np.asarray(result), np.from_dlpack(result))
    assert not np.shares_memory(np.asarray(result), x)


def test_captures_are_never_stale(jit):
    table, c = np.zeros(2), 1
    f = jit(lambda x: 1 / (x * c) + table)
    for c in (1, 2, 1, 0.0, -0.0):
        table += 1
        with np.errstate(divide="ignore"):
            np.testing.assert_array_equal(f(np.ones(2)), 1 / (np.ones(2) * c) + table)


def test_static_arguments():
    f = acc.jit(lambda x, axis: x.sum(axis), static_argnames="axis")
    assert [f(np.ones((1, 2)), axis).tolist() for axis in (0, 1)] == [[1, 1], [2]]
    with pytest.raises(TypeError, match="static_argnames"):
        dot("a", 1.5)


def test_threads(jit):
    f = jit(acc.cumsum)
    with ThreadPoolExecutor(4) as pool:
        ends = pool.map(lambda n: f(np.ones(n, int)).tolist()[-1], range(1, 40))
    assert list(ends) == list(range(1, 40))


def test_pickling():
    c = 3
    assert pickle.loads(pickle.dumps(dot)) is dot
    tripled = pickle.loads(cloudpickle.dumps(acc.jit(lambda x: x * c)))
    assert pickle.loads(pickle.dumps(tripled(np.arange(2)))).tolist() == [0, 3]


def test_stream_is_lazy_and_bounded(jit):
    counter, f = itertools.count(), jit(dot.__wrapped__)
    results = f.stream((np.ones(n), np.full(n, 2.0)) for n in counter)
    assert [r.item() for r in itertools.islice(results, 10)] == list(range(0, 20, 2))
    assert next(counter) == 12
    assert sum(f.cache_info()[1:]) == 2


def test_stream_needs_room_for_an_item():
    with pytest.raises(ValueError, match="depth must be at least 1, got 0"):
        dot.stream([], depth=0)


def test_stream_reports_errors_in_order(jit):
    results = jit(lambda x: 6 // x).stream(np.array([n]) for n in (3, 0, 1))
    assert next(results).tolist() == [2]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_a_new_process_compiles_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("ACC_CACHE_DIR", str(tmp_path))
    code = "import acc; f = acc.jit(lambda x: x + 1); print(f(1).item(), *f.cache_info())"
    runs = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert runs == ["2 1 1 0\n", "2 1 0 1\n"]


def test_dask_example():
    pytest.importorskip("distributed")
    command = [sys.executable, ROOT / "examples/dask_scan.py", "--size=10000"]
    assert "match NumPy" in subprocess.check_output(command, text=True)
