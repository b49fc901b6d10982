"""The command lines of the radix sort, the FFT and the MD5 search, and the sort's .mlir file."""

import hashlib

import numpy as np
import pytest


def test_radix_sort_command(command):
    assert command("radix_sort", 2**32 - 1, 7, 0, 7) == f"0 7 7 {2**32 - 1}\n"


def test_radix_sort_in_mlir(acc_run):
    keys = np.random.default_rng(0).integers(0, 2**32, 300, np.uint32)
    np.testing.assert_array_equal(acc_run("radix_sort", keys), np.sort(keys))


@pytest.mark.parametrize("length", [1, 32])
def test_fft_command(command, length):
    samples = np.arange(length) ** 2 + 1j
    found = list(map(complex, command("fft", *samples).split()))
    np.testing.assert_allclose(found, np.fft.fft(samples), rtol=1e-5)


def test_md5_search_command(command):
    digest = hashlib.md5(b"zz").hexdigest()
    assert command("md5_search", digest.upper()) == "zz\n"
    with pytest.raises(SystemExit, match="no word"):
        command("md5_search", digest, "--longest=1")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("radix_sort 3 -1", "from 0 to"),
        ("fft 1 2 3", "power of two, not 3"),
        ("md5_search abcd", "invalid hexadecimal"),
    ],
)
def test_refusals(command, capsys, line, message):
    with pytest.raises(SystemExit):
        command(*line.split())
    assert message in capsys.readouterr().err
