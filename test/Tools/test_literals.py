"""Literal and random inputs, and printed results."""

import json
import os
import pty

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("type_", "literal", "printed"),
    [
        ("i32", "-7", "-7"),
        ("index", "-9223372036854775808", "-9223372036854775808"),
        ("i1", "true", "true"),
        ("tensor<f32>", "3", "3.0"),
        ("tensor<?xi1>", "[true, 0, False]", "[true, false, false]"),
        ("tensor<?xi8>", " [ -128 ,127 ] ", "[-128, 127]"),
        ("tensor<?xf32>", "[0.1,-0,1e20,1e-45,1e-60]", "[0.1, -0.0, 1e+20, 1e-45, 0.0]"),
        ("tensor<?xf64>", "[NaN,Infinity,-Infinity]", "[NaN, Infinity, -Infinity]"),
        ("tensor<?xf16>", "[0.1,2049,2051,65519,3e-8]", "[0.1, 2048.0, 2052.0, 65500.0, 6e-08]"),
        ("tensor<?xbf16>", "[0.1,257,259,3e38]", "[0.1, 256.0, 260.0, 3e+38]"),
        ("tensor<2x?xi16>", "[[1,2],[3,4]]", "[[1, 2], [3, 4]]"),
        ("tensor<?xf32>", "[1. 2. 3.]", "[1.0, 2.0, 3.0]"),
        ("tensor<?x?xi32>", "[[ 1 -2]\n [ 3  4]]", "[[1, -2], [3, 4]]"),
        ("tensor<?x?xi32>", "[[1,2,3,],]", "[[1, 2, 3]]"),
        ("tensor<?x?xi32>", "((1,), (2,))", "[[1], [2]]"),
        ("tensor<?xf32>", "array([1., 2.], dtype=float32)", "[1.0, 2.0]"),
        ("tensor<?xf32>", "tensor([1.5, 2.], device='cuda:0')", "[1.5, 2.0]"),
        ("tensor<?xi32>", "[+1, 1e3, 2., 1.e1, -0, \u22125, 0x10]", "[1, 1000, 2, 10, 0, -5, 16]"),
        ("i64", "9007199254740993.0", "9007199254740993"),
        ("i32", "1.e3", "1000"),
        ("tensor<?xi1>", "[ True FALSE]", "[true, false]"),
        ("tensor<?x3xf32>", "[]", "[]"),
        ("tensor<?x?xf32>", "[[],[]]", "[[], []]"),
    ],
)
def test_literal(tool, type_, literal, printed):
    assert tool.echo(type_).prints(f"--input={literal}") == [printed]


def test_unsigned(tool):
    tool.echo("tensor<?xi8>", "i64", unsigned=True)
    assert tool.prints("--input=[255]", f"--input={2**64 - 1}") == ["[255]", str(2**64 - 1)]
    assert "from 0 to 255 (u8), found '-1'" in tool.fails("--input=[-1]", "--input=0")
    assert "argument 1: " in tool.fails("--input=[]", f"--input={2**64}")


@pytest.mark.parametrize(
    ("type_", "literal", "message"),
    [
        ("i8", "128", "from -128 to 127 (i8), found '128'"),
        ("i32", "2.5", "found '2.5'"),
        ("i1", "2", "true or false"),
        ("f16", "65520", "range of f16"),
        ("f32", "1e39", "range of f32"),
        ("f64", "1e999", "range of f64"),
        ("f64", "1.5x", "found '1.5x'"),
        ("f32", "[1]", "a list of rank above 0"),
        ("tensor<?xf32>", "1", "expected tensor<?xf32>"),
        ("tensor<?xf32>", "[1,2", "found the end"),
        ("tensor<?xf32>", "[1,,]", "found ',]'"),
        ("tensor<?xf32>", "[,]", "found ',]'"),
        ("tensor<?xf32>", "[1,5 2,5]", "expected ',' or ']'"),
        ("tensor<?xf32>", "[1 2,5]", "expected no comma"),
        ("tensor<?xf32>", "[0 1 ... 8 9]", "shortened"),
        ("tensor<?xf32>", "array([1], [2])", "expected a keyword"),
        ("i32", "1e-1", "found '1e-1'"),
        ("i32", "1e10", "found '1e10'"),
        ("i32", "nan", "found 'nan'"),
        ("i64", "-9223372036854775809", "found '-9223372036854775809'"),
        ("tensor<?xf32>", "[1] 2", "expected the end"),
        pytest.param("tensor<?xf32>", "[" * 100_000, "rank above 1", id="deep"),
        ("tensor<3xf32>", "[1,2]", "expected tensor<3xf32>, found tensor<2xf32>"),
        ("tensor<?x?xf32>", "[[1,2],[3]]", "ragged"),
        ("tensor<?x?xf32>", "random:4", "expected tensor<?x?xf32>, found tensor<4xf32>"),
        ("tensor<?x?xf32>", "random:4x", "expected a shape"),
        ("tensor<?x?xf32>", "random:4x-1", "expected a shape"),
        ("tensor<?x?xf32>", "random:4294967296x4294967296", "2^48"),
        ("tensor<?xf32>", f"random:{2**46}", "out of memory"),
    ],
)
def test_refused(tool, type_, literal, message):
    error = tool.echo(type_).fails(f"--input={literal}")
    assert "argument 0: " in error
    assert message in error


@pytest.mark.parametrize("width", [16, 32, 64])
def test_floats_round_trip(tool, width):
    bits = np.random.default_rng(0).integers(0, 2**width, 2**16, f"u{width // 8}")
    if width == 16:
        bits = np.arange(2**16, dtype="u2")
    values = bits.view(f"f{width // 8}")
    values = values[~np.isnan(values)]
    if width == 32:
        # Its shortest digits, read as a double, round to another float.
        values[0] = np.uint32(0x15AE43FD).view("f4")
    np.save(tool.directory / "in.npy", values)
    [line] = tool.echo(f"tensor<?xf{width}>").prints("--input=in.npy")
    assert np.array(json.loads(line), values.dtype).tobytes() == values.tobytes()


def test_random_inputs(tool):
    tool.echo("tensor<?x?xf16>", "tensor<?x?xf16>", "i32")
    inputs = ["--input=random:50x200", "--input=random:50x200", "--input=random:"]
    lines = tool.prints(*inputs)
    first, second, integer = (np.array(json.loads(line)) for line in lines)
    assert first.shape == (50, 200)
    assert 0 <= first.min() < 0.01 < 0.99 < first.max() < 1
    assert not np.array_equal(first, second)
    assert 0 <= integer < 100
    assert tool.prints(*inputs) == lines != tool.prints(*inputs, "--seed=1")


def test_shortened_only_on_a_terminal(tool):
    np.save(tool.directory / "in.npy", np.arange(2000))
    tool.echo("tensor<?xi64>")
    assert json.loads(tool.prints("--input=in.npy")[0]) == list(range(2000))
    screen, terminal = pty.openpty()
    tool.run("--input=in.npy", stdout=terminal)
    os.close(terminal)
    assert os.read(screen, 100).strip() == b"[0, 1, 2, ..., 1997, 1998, 1999]"
    os.close(screen)
