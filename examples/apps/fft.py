"""Prints the discrete Fourier transform of some numbers, by Stockham's form of the FFT."""

import argparse
from typing import Any

import numpy as np

import acc


def merge(re: Any, im: Any) -> Any:
    """Merges each `radix` transforms into one, of `radix` times as many terms.

    The axes are the row, the term, the part to merge, and the transform that they go into.
    """
    rows, terms, radix, transforms = re.shape

    def term(row: Any, lap: Any, k: Any, j: Any) -> Any:
        angle = (lap * terms + k).astype(re.dtype) * (-2 * acc.pi / (terms * radix))
        cos, sin = acc.cos(angle), acc.sin(angle)
        *parts, (x, y) = ((re[row, k, part, j], im[row, k, part, j]) for part in range(radix))
        for a, b in reversed(parts):  # Horner's rule, in the root of unity.
            x, y = x * cos - y * sin + a, x * sin + y * cos + b
        return x, y

    return acc.generate((rows, radix, terms, transforms), term)


@acc.jit(contract=True, static_argnames=["length"])
def fft(re: Any, im: Any, length: int) -> Any:
    """Transforms each row, given as real and imaginary parts. A sample is its own transform."""
    if length.bit_count() != 1:
        raise ValueError(f"the length must be a power of two, not {length}")
    rows, terms = re.shape[0], 1
    while terms < length:
        radix = min(8, length // terms)
        shape = rows, terms, radix, length // (terms * radix)
        re, im = merge(re.reshape(shape), im.reshape(shape))
        terms *= radix
    return re.reshape(rows, length), im.reshape(rows, length)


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
