"""The command lines of the FFT and the MD5 search."""

import hashlib

import numpy as np
import pytest


@pytest.mark.parametrize("length", [1, 21, 32])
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
        ("fft 1 two", "invalid complex value"),
        ("md5_search abcd", "invalid hexadecimal"),
    ],
)
def test_refusals(command, capsys, line, message):
    with pytest.raises(SystemExit):
        command(*line.split())
    assert message in capsys.readouterr().err
