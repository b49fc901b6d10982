"""Runs the selective scan at the heart of Mamba."""

import argparse
from typing import Any

import numpy as np

import acc
from options import positive_integer


def compose(earlier: Any, later: Any) -> Any:
    """Two steps of the form h -> decay * h + drive, as one."""
    return earlier[0] * later[0], earlier[1] * later[0] + later[1]


@acc.jit(contract=True)
def selective_scan(u: Any, delta: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """y[t] = c[t] . h[t] + d u[t], where h[t] = exp(delta[t] a) h[t-1] + delta[t] b[t] u[t].

    u and delta are batch x channels x length, a is channels x state, b and c are
    batch x state x length, and d has one element for each channel. No h is stored.
    """
    decay = acc.exp(delta[:, :, None] * a[:, :, None])
    drive = (delta * u)[:, :, None] * b[:, None]
    _, h = acc.scan(compose, (decay, drive))
    return (h * c[:, None]).sum(axis=2) + d[:, None] * u


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} Its inputs are random.")
    for name, default in {"batch": 2, "channels": 256, "state": 16, "length": 1024}.items():
        parser.add_argument(f"--{name}", type=positive_integer, default=default)
    o, rng = parser.parse_args(), np.random.default_rng(0)
    u, delta = rng.random((2, o.batch, o.channels, o.length), np.float32)
    b, c = rng.standard_normal((2, o.batch, o.state, o.length), np.float32)
    a, d = -rng.random((o.channels, o.state), np.float32), np.ones(o.channels, np.float32)
    y = np.asarray(selective_scan(u, delta, a, b, c, d))
    print(f"y has the shape {y.shape}, and a root mean square of {np.sqrt((y**2).mean()):.4f}")


if __name__ == "__main__":
    main()
