"""Signal and image processing."""

import numpy as np

from .program import program


@program(
    lambda rng, n: (rng.normal(size=n), np.array([0.2, 0.4, 0.2]), np.array([1.0, -0.4, 0.2])),
    small=(30,),
    real=(100_000,),
)
def iir_filter(x, b, a):
    y = np.zeros(len(x))
    for n in range(len(x)):
        total = 0
        for k in range(len(b)):
            if n - k >= 0:
                total += b[k] * x[n - k]
        for k in range(1, min(n + 1, len(a))):
            total -= a[k] * y[n - k]
        y[n] = total / a[0]
    return y


@program(
    lambda rng, n, taps: (rng.normal(size=n), rng.normal(size=n), taps),
    small=(40, 5),
    real=(50_000, 32),
)
def adaptive_filter(x, desired, taps, mu=0.1):
    w = np.zeros(taps)
    error = np.zeros_like(x)
    for n in range(taps, len(x)):
        window = x[n - taps : n][::-1]
        error[n] = desired[n] - w.dot(window)
        w += mu * error[n] * window / (1e-6 + window.dot(window))
    return w, error


@program(lambda rng, n, width: (rng.normal(size=n), width), small=(200, 16), real=(2_000_000, 512))
def welch_spectrum(x, width):
    window = np.hanning(width)
    power = np.zeros(width // 2 + 1)
    count = 0
    for start in range(0, len(x) - width + 1, width // 2):
        segment = x[start : start + width]
        power += np.abs(np.fft.rfft((segment - segment.mean()) * window)) ** 2
        count += 1
    return 10 * np.log10(power / (count * np.sum(window**2)))


@program(
    lambda rng, n, k: (rng.random((n, n + 2)), rng.random((k, k))), small=(9, 3), real=(1500, 7)
)
def blur(image, kernel):
    kh, kw = kernel.shape
    padded = np.pad(image, ((kh // 2, kh // 2), (kw // 2, kw // 2)), mode="edge")
    out = np.zeros_like(image)
    for i in range(kh):
        for j in range(kw):
            out += kernel[i, j] * padded[i : i + image.shape[0], j : j + image.shape[1]]
    return out / kernel.sum()


@program(lambda rng, n: (rng.normal(size=n),), small=(32,), real=(1 << 22,))
def haar_denoise(x, threshold=0.5):
    c = x.copy()
    n = len(c)
    while n > 1:
        even, odd = c[0:n:2].copy(), c[1:n:2].copy()
        n //= 2
        c[:n] = (even + odd) / np.sqrt(2)
        c[n : 2 * n] = (even - odd) / np.sqrt(2)
    c[np.abs(c) < threshold] = 0
    while n < len(c):
        low, high = c[:n].copy(), c[n : 2 * n].copy()
        n *= 2
        c[0:n:2] = (low + high) / np.sqrt(2)
        c[1:n:2] = (low - high) / np.sqrt(2)
    return c


@program(lambda rng, n: (rng.normal(size=n), 0.5, 4), small=(60,), real=(500_000,))
def find_peaks(x, height, distance):
    is_peak = np.zeros(x.shape, dtype=bool)
    last = -distance
    for i in range(1, len(x) - 1):
        if x[i - 1] < x[i] >= x[i + 1] and x[i] > height and not i - last < distance:
            is_peak[i] = True
            last = i
    return is_peak


@program(lambda rng, n, most: (n, most), small=(12, 20), real=(600, 60))
def escape_times(n, max_iter):
    x, y = np.meshgrid(np.linspace(-2, 0.6, n), np.linspace(-1.2, 1.2, n))
    c = x + 1j * y
    z = np.zeros_like(c)
    times = np.zeros(c.shape, dtype=int)
    for i in range(max_iter):
        alive = np.abs(z) < 2
        times[alive] = i
        z[alive] = z[alive] ** 2 + c[alive]
    return times
