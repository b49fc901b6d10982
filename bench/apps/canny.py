"""Canny's edges, against SciPy's filters and connected components."""

from typing import Any

import numpy as np
from scipy import ndimage

from canny import GAUSSIAN, TAN_22_5, find_edges

from .case import Case, Peer


def reference(grey: Any, low: float, high: float) -> Any:
    for axis in (1, 0):
        grey = ndimage.correlate1d(grey, np.array([1, 4, 6, 4, 1]) / 16, axis, mode="nearest")
    dy, dx = (ndimage.sobel(grey, axis, mode="nearest") for axis in (0, 1))
    magnitude = np.hypot(dx, dy)
    rows, columns = np.nonzero(magnitude > low)
    sectors = np.rint(np.arctan2(dy, dx)[rows, columns] / (np.pi / 4)).astype(int) % 4
    i, j = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])[sectors].T
    padded = np.pad(magnitude, 1, "edge")
    before, here, after = (padded[rows + 1 + k * i, columns + 1 + k * j] for k in (-1, 0, 1))
    ridges = np.zeros(grey.shape, bool)
    ridges[rows, columns] = (here > before) & (here >= after)
    labels, _ = ndimage.label(ridges, np.ones((3, 3)))
    return np.isin(labels, labels[ridges & (magnitude > high)])


def with_jax(grey: Any, low: float, high: float) -> Any:
    import jax
    import jax.numpy as jnp

    def window(x: Any, reach: int = 1) -> Any:
        padded, span = jnp.pad(x, reach, "edge"), range(-reach, reach + 1)
        rows, columns = x.shape
        return {
            (i, j): padded[reach + i : reach + i + rows, reach + j : reach + j + columns]
            for i in span
            for j in span
        }

    w = window(grey, 2)
    w = window(sum(c * w[0, k] for k, c in GAUSSIAN.items()), 2)
    w = window(sum(c * w[k, 0] for k, c in GAUSSIAN.items()))
    dx = w[-1, 1] + 2 * w[0, 1] + w[1, 1] - (w[-1, -1] + 2 * w[0, -1] + w[1, -1])
    dy = w[1, -1] + 2 * w[1, 0] + w[1, 1] - (w[-1, -1] + 2 * w[-1, 0] + w[-1, 1])
    m = window(jnp.sqrt(dx * dx + dy * dy))
    peaks = {(i, j): (m[0, 0] > m[-i, -j]) & (m[0, 0] >= m[i, j]) for i, j in m}
    is_peak = jnp.where(dx * dy > 0, peaks[1, 1], peaks[1, -1])
    is_peak = jnp.where(abs(dx) <= TAN_22_5 * abs(dy), peaks[1, 0], is_peak)
    is_peak = jnp.where(abs(dy) <= TAN_22_5 * abs(dx), peaks[0, 1], is_peak)
    weak = is_peak & (m[0, 0] > low)

    def promote(_: Any, strong: Any) -> Any:
        return weak & jax.lax.reduce_window(strong, False, jax.lax.max, (3, 3), (1, 1), "SAME")

    def spread(state: Any) -> Any:
        grown = jax.lax.fori_loop(0, 8, promote, state[0], unroll=True)
        return grown, (grown != state[0]).any()

    return jax.lax.while_loop(lambda s: s[1], spread, (is_peak & (m[0, 0] > high), True))[0]


def landscape(rows: int, columns: int) -> Any:
    """Winding borders whose contrast fades in and out, under a little noise."""
    rng = np.random.default_rng(0)

    def hills(width: int) -> Any:
        coarse = rng.random((rows // width + 2, columns // width + 2), np.float32)
        return ndimage.zoom(coarse, width, order=1)[:rows, :columns]

    return (hills(16) > 0.5) * hills(40) * 0.25 + 0.01 * rng.random((rows, columns), np.float32)


def case(small: bool) -> Case:
    rows, columns = (61, 83) if small else (2160, 3840)
    inputs = landscape(rows, columns), 0.1, 0.3
    wanted = reference(*inputs)

    def check(edges: Any) -> None:
        """Rounding decides between magnitudes that are all but equal."""
        np.testing.assert_array_less(np.sum(edges != wanted), wanted.sum() / 1000)

    return Case("Canny", f"{columns}x{rows}", find_edges, inputs, check, [Peer("JAX", with_jax)])
