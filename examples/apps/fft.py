"""Prints the discrete Fourier transform of some numbers, by Stockham's form of the FFT."""

import argparse
from typing import Any

import numpy as np

import acc


def merge(re: Any, im: Any, length: int, done: int, radix: int) -> Any:
    """Makes transforms of `done * radix` samples, each out of `radix` of `done` samples.

    Term k of the transform of every n-th sample from the j-th on lies at `k * n + j`.
    """
    stride = length // (done * radix)

    def term(row: Any, i: Any) -> Any:
        k, j = divmod(i, stride)
        angle = k.astype(re.dtype) * (-2 * acc.pi / (done * radix))
        cos, sin = acc.cos(angle), acc.sin(angle)
        at = [(k % done * radix + part) * stride + j for part in range(radix)]
        x, y = re[row, at[-1]], im[row, at[-1]]
        for each in reversed(at[:-1]):  # Horner's rule, in the root of unity.
            x, y = x * cos - y * sin + re[row, each], x * sin + y * cos + im[row, each]
        return x, y

    return acc.generate((re.shape[0], length), term)


@acc.jit(contract=True, static_argnames=["length"])
def fft(re: Any, im: Any, length: int) -> Any:
    """Transforms the first `length` samples of each row, given as real and imaginary parts."""
    if length.bit_count() != 1:
        raise ValueError(f"the length must be a power of two, not {length}")
    done = 1
    while done < length:
        radix = min(8, length // done)
        re, im = merge(re, im, length, done, radix)
        done *= radix
    return re, im


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=complex, nargs="*", default=[1, 2, 3, 4], help="as 1+2j")
    samples = np.array([parser.parse_args().samples], complex)
    try:
        re, im = fft(samples.real, samples.imag, samples.size)
    except ValueError as error:
        parser.error(str(error))
    for x, y in zip(re.tolist()[0], im.tolist()[0], strict=True):
        print(f"{complex(x, y):.6g}")


if __name__ == "__main__":
    main()
