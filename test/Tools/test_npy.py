"""Reading and writing .npy files, with NumPy on the other side."""

import io
import resource
import struct

import ml_dtypes
import numpy as np
import pytest


def tensor_type(array):
    kind = "f" if array.dtype.kind == "f" else "i"
    bits = 1 if array.dtype == bool else 8 * array.itemsize
    return f"tensor<{'?x' * array.ndim}{kind}{bits}>"


def encode(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(text):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode() + bytes(64)


def with_shape(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")


def check_round_trip(tool, array, version=None):
    (tool.directory / "in.npy").write_bytes(encode(array, version))
    tool.echo(tensor_type(array), unsigned=array.dtype.kind == "u")
    assert tool.prints("--input=in.npy", "--output=out.npy") == []
    found = np.load(tool.directory / "out.npy")
    np.testing.assert_array_equal(found, array.astype(array.dtype.newbyteorder("=")), strict=True)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", ["b1", "i1", "u1", "i2", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_dtypes(tool, code, order):
    check_round_trip(tool, np.arange(-3, 3).astype(order + code))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (2, 3), (2, 1, 3, 4), (2,) * 8], ids=str)
def test_shapes(tool, shape, order):
    values = np.arange(np.prod(shape, dtype=int), dtype="i2").reshape(shape)
    check_round_trip(tool, values.copy(order))


@pytest.mark.parametrize("major", [1, 2, 3])
def test_versions(tool, major):
    check_round_trip(tool, np.float32([1.5, 2]), (major, 0))


def test_bf16_is_stored_as_f32(tool):
    np.save(tool.directory / "in.npy", np.float32([1.5, 257, 259, 3.4e38, np.nan]))
    tool.echo("tensor<?xbf16>").prints("--input=in.npy", "--output=out.npy")
    expected = np.float32([1.5, 256, 260, np.inf, np.nan])
    np.testing.assert_array_equal(np.load(tool.directory / "out.npy"), expected, strict=True)


def test_bf16_as_numpy_saves_it(tool):
    values = np.array([1.5, -256], ml_dtypes.bfloat16)
    np.save(tool.directory / "in.npy", values)
    assert tool.echo("tensor<?xbf16>").prints("--input=in.npy") == ["[1.5, -256.0]"]
    assert "found tensor<2xbf16>" in tool.echo("tensor<?xf32>").fails("--input=in.npy")


@pytest.mark.parametrize("name", ["X.NPY", "x", "x (1).npy", "x.dat"])
def test_any_name_is_read(tool, name):
    (tool.directory / name).write_bytes(encode(np.int32(7)))
    assert tool.echo("i32").prints(f"--input={name}") == ["7"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("data.npz", ".npz archive"), ("data.CSV", "CSV"), ("data.mat", "a .mat file")],
)
def test_other_formats_are_named(tool, name, message):
    assert "No such file" in tool.echo("tensor<?xf32>").fails(f"--input={name}")
    (tool.directory / name).write_text("1,2\n")
    assert message in tool.fails(f"--input={name}")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.csv", "writes .npy, not .csv"),
        ("out.npz", "writes .npy, not .npz"),
        ("program.mlir", "is an input"),
        ("source.npy", "is an input"),
        ("./in.npy", "is an input"),
        ("notes", "not a .npy file"),
        ("notes.npy", "not a .npy file"),
    ],
)
def test_outputs_destroy_nothing(tool, name, message):
    directory = tool.echo("i32").directory
    np.save(directory / "in.npy", np.int32(7))
    (directory / "notes").write_text("precious")
    (directory / "notes.npy").symlink_to("notes")
    (directory / "source.npy").hardlink_to(tool.program)
    before = {path: path.read_bytes() for path in directory.iterdir()}
    assert message in tool.fails("--input=in.npy", f"--output={name}")
    assert {path: path.read_bytes() for path in directory.iterdir()} == before


@pytest.mark.parametrize("name", ["OUT.NPY", "result", "step.1"])
def test_an_earlier_result_is_replaced(tool, name):
    for value in 1, 2:
        tool.echo("i32").prints(f"--input={value}", f"--output={name}")
    assert np.load(tool.directory / name) == 2


GOOD = encode(np.zeros(4, "f4"))
BAD_FILES = {
    "dtype": (encode(np.zeros(4)), "expected tensor<?xf32>, found tensor<4xf64>"),
    "rank": (encode(np.zeros((2, 2), "f4")), "expected tensor<?xf32>, found tensor<2x2xf32>"),
    "complex": (encode(np.zeros(4, "c8")), "found tensor<4xc64>"),
    "object": (encode(np.zeros(4, object)), "'O'"),
    "fields": (encode(np.zeros(4, "f4,f4")), "no fields"),
    "empty": (b"", "not a .npy file"),
    "version": (GOOD[:6] + b"\x04" + GOOD[7:], "found 4.0"),
    "cut in the length": (GOOD[:9], "truncated"),
    "cut in the header": (GOOD[:40], "truncated"),
    "cut in the elements": (GOOD[:-1], "expected 16 bytes of elements, found 15"),
    "overclaimed header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}", "truncated"),
    "overclaimed elements": (with_shape((2**46,)), "truncated"),
    "overflowing": (with_shape((2**62,)), "2^48"),
    "negative": (with_shape((-1,)), "expected an extent"),
    "rank 9": (with_shape((1,) * 9), "at most 8"),
    "no shape": (with_header("{'descr': '<f4', 'fortran_order': False}"), "lacks 'shape'"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_refused(tool, name):
    contents, message = BAD_FILES[name]
    (tool.directory / "in.npy").write_bytes(contents)
    error = tool.echo("tensor<?xf32>").fails("--input=in.npy")
    assert "argument 0: in.npy: " in error
    assert message in error


def test_unreadable(tool):
    (tool.directory / "folder.npy").mkdir()
    tool.echo("f32")
    assert "not a regular file" in tool.fails("--input=folder.npy")
    assert "No such file" in tool.fails("--input=missing.npy")


def test_results_without_a_file_are_printed(tool):
    tool.echo("i32", "i32", "i32")
    inputs = ["--input=1", "--input=2", "--input=3"]
    assert tool.prints(*inputs, "--output=-", "--output=out.npy") == ["1", "3"]
    assert np.load(tool.directory / "out.npy") == 2


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("missing/b.npy", "No such file"),
        (".", "Is a directory"),
        ("b.npy", "File too large"),
    ],
)
def test_failure_leaves_files_as_they_were(tool, second, message):
    (tool.directory / "a.npy").write_text("precious")
    tool.echo("i32", "tensor<?xf32>")
    arguments = ["--input=1", "--input=random:5000", "--output=a.npy", f"--output={second}"]
    assert message in tool.fails(*arguments, preexec_fn=limit_file_size)
    assert (tool.directory / "a.npy").read_text() == "precious"
    assert {path.name for path in tool.directory.iterdir()} == {"a.npy", "program.mlir"}


def test_one_file_for_two_results(tool):
    arguments = ["--input=1", "--input=2", "--output=a.npy", "--output=./a.npy"]
    assert "two results" in tool.echo("i32", "i32").fails(*arguments)


def test_replacing_keeps_links_and_permissions(tool):
    real, link = tool.directory / "real.npy", tool.directory / "link.npy"
    real.touch(0o600)
    link.symlink_to(real)
    tool.echo("i32").prints("--input=5", "--output=link.npy")
    assert (link.is_symlink(), np.load(real), real.stat().st_mode & 0o777) == (True, 5, 0o600)
