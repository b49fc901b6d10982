"""The FFT, against NumPy's in double precision."""

from typing import Any

import numpy as np

from fft import fft

from .case import Case, Peer, sample


def with_torch(signals: Any) -> Any:
    import torch

    spectra = torch.fft.fft(signals)
    return spectra.real, spectra.imag


def case(small: bool) -> Case:
    rows, length = (3, 128) if small else (8192, 4096)
    re, im = np.random.default_rng(0).random((2, rows, length), np.float32) - 0.5

    def check(parts: Any) -> None:
        at = sample(rows, 200)
        wanted = np.fft.fft(re[at] + 1j * im[at].astype(float))
        found = parts[0][at] + 1j * parts[1][at]
        np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-5 * length**0.5)

    peers = [Peer("PyTorch", with_torch, "cuFFT", lambda re, im, _: [re + 1j * im])]
    return Case("FFT", f"{rows:,} rows of {length:,}", fft, [re, im, length], check, peers)
