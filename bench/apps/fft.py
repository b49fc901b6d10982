"""The FFT, against NumPy's in double precision."""

from typing import Any

import numpy as np

from fft import fft

from .case import Case, Peer, sample


def with_torch(signals: Any) -> Any:
    import torch

    return torch.fft.fft(signals)


def case(small: bool) -> Case:
    rows, length = (3, 128) if small else (8192, 4096)
    parts = np.random.default_rng(0).random((rows, 2 * length), np.float32) - 0.5
    signals = parts.view(np.complex64)

    def check(spectra: Any) -> None:
        at = sample(rows, 200)
        wanted = np.fft.fft(signals[at].astype(complex))
        np.testing.assert_allclose(spectra[at], wanted, rtol=0, atol=1e-5 * length**0.5)

    peers = [Peer("PyTorch", with_torch, "cuFFT")]
    return Case("FFT", f"{rows:,} rows of {length:,}", fft, [signals], check, peers)
