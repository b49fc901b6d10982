"""Prints the discrete Fourier transform of some numbers."""

import argparse
from typing import Any

import numpy as np

import acc


@acc.jit(contract=True)
def fft(signals: Any) -> Any:
    """Transforms each row. It may have any length."""
    return np.fft.fft(signals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=complex, nargs="*", default=[1, 2, 3, 4], help="as 1+2j")
    for term in fft(np.array(parser.parse_args().samples, complex)):
        print(f"{term:.6g}")


if __name__ == "__main__":
    main()
