"""Expressions that must give the same with and without `jit`, one on each line.

`v` and `w` are vectors of n elements, and `u` has m. `a` and `b` are n by m, and `t` is n by m by 3.
`i` holds n indices into `v`, `k` is a traced 2, and `xp` is NumPy or acc.
"""

# ruff: noqa: E501

FAMILIES = {
    "keywords": """
        np.sum(a, 0, None, None, True), a.sum(where=b > 0, initial=3), np.prod(a, 1, where=b > 0)
        a.max(1, initial=2), np.amin(a, initial=5, where=b > 0), np.all(a, 0, where=b > 0)
        a.mean(0, where=b > 0), np.var(a.real, 1, np.float64, ddof=1), np.std(a, where=b > 0)
        np.sum(a, 0, out=np.zeros_like(a.sum(0))), np.median(a, 0, np.zeros_like(u * 1.0))
        np.add(a, b, dtype=np.float64), np.multiply(a, 2.5, np.zeros_like(a), casting="unsafe")
        np.floor_divide(a, b, out=np.ones_like(a // 1), where=b != 0)
        np.clip(a, a_min=0, a_max=2), a.clip(max=1), np.round(a * 1.2345, 2), np.round(a * 7, -1)
        np.maximum(t, [1, 2, 3]), t * [1, 2, 3], np.where(t > 0, [1, 2, 3], 0), np.where(a > 0)
        np.sort(a, axis=0, kind="stable"), np.argsort(a, kind="stable"), np.copy(a, order="F")
        a.ravel("F").copy(), a.reshape(a.shape[::-1], order="F").copy(), a.flatten("F"), a.astype(float, copy=False)
        np.cumulative_sum(a, axis=1, include_initial=True), np.cumulative_prod(v)
        np.zeros_like(a, shape=(2, k)), np.full_like(a, 1, float), np.empty_like(a) * 0 * 0 != 7
        np.concatenate([a, b], axis=1, dtype=float), np.stack([v, w], -1), np.squeeze(a[None])
        np.moveaxis(t, (0, 1), (2, 0)), np.shape(a), np.ndim(a), np.size(a), np.size(a, 1)
    """,
    "ufunc methods": """
        np.add.reduce(a), np.multiply.reduce(a, 1, keepdims=True), np.maximum.reduce(a, None)
        np.subtract.reduce(a, 1), np.logical_or.reduce(a), np.fmin.reduce(a, (0, 1), initial=1)
        np.bitwise_and.reduce(a, 1), np.bitwise_xor.reduce(a, where=b > 0, initial=5)
        np.logaddexp.reduce(a * 1.0, 1), np.hypot.reduce(t * 1.0, (0, 2), initial=2)
        np.add.accumulate(a), np.minimum.accumulate(a, 1), np.subtract.accumulate(v)
        np.subtract.outer(v, a), np.less.outer(v, u)
        np.add.reduceat(a, i), np.maximum.reduceat(a, [1, 2], axis=1)
        after(np.add.at, v, i, w), after(np.maximum.at, a, i, b), after(np.subtract.at, v, i, w[0])
        after(np.multiply.at, a, (i, 0), u[0])
    """,
    "methods": """
        after(lambda x: x.sort(axis=0), a), a.round(1), a.dot(u), a.trace(), a.diagonal(1)
        a.swapaxes(0, 1), a.mT, a.real, a.imag, a.conj(), a.nonzero(), a.itemsize, a.nbytes
        a.flat[1::2], after(lambda x: x.flat.__setitem__(slice(None, None, 3), 1), a)
        a.item(1) * 1.0, a[0, 0].item() * 1.0, a.item(0, 1) + 1.0, v.compress(w > 0), divmod(7.0, v + 0.5)
    """,
    "creation": """
        xp.linspace(0, 1, v.shape[0]), xp.linspace(v, w, 4, axis=1), xp.linspace(1, k, 5, False, True)
        xp.linspace(-3, 9, 7, dtype=int), xp.logspace(0, k, 4), xp.geomspace(-1, -100 * k, 3)
        xp.logspace(0, k, 3, base=[2, 3, 4]), xp.geomspace(1j, 4j * k, 3)
        np.meshgrid(v, u), np.meshgrid(v, u, w, indexing="ij", sparse=True), xp.indices(a.shape)
        xp.fromfunction(lambda x, y: x * 2 + y, a.shape, dtype=int), a[np.ix_(i, u > 0)]
        xp.hanning(v.shape[0]), xp.hamming(k + 3), xp.blackman(k - 1), xp.bartlett(k + 4)
        xp.array([v, w], ndmin=3), xp.array([[k, 1], [2.5, 3]]), xp.asarray(range(3)), xp.ones(k, None)
        xp.eye(*a.shape, k=1), xp.identity(k, int), xp.tri(3, k + 2, -1)
        np.tril(t, 1), np.triu(a, -1), np.triu(v), xp.triu_indices(k + 1, 1), np.tril_indices_from(a)
        np.diag(v), np.diag(v, -2), np.diag(v, k), np.diag(a, 1), np.diagflat(a), xp.diag_indices(k)
        np.diagonal(t, -1, 2, 0), np.trace(t, 1), after(np.fill_diagonal, a, 1)
        after(np.fill_diagonal, a, [1, 0]), xp.r_[0, v, 1:k:3j], xp.c_[v, a], xp.r_[True, v > 0]
        xp.mgrid[:k, 1:4:0.5], xp.ogrid[-1:1:4j, :3], xp.mgrid[0:k]
    """,
    "joining": """
        np.atleast_1d(v.sum()), np.atleast_2d(v, a), np.atleast_3d(v), np.atleast_3d(a)
        np.hstack([v, 1, u]), np.hstack((a, b)), np.vstack([a, u]), np.dstack([a, b])
        np.column_stack([v, a]), np.block([[a, b], [u, u]]), np.append(a, 1), np.append(a, b, 0)
        np.unstack(t, axis=-1), np.array_split(v, 3), np.split(t, 3, 2), np.split(a, [1, k + 1])
        np.hsplit(a, [1]), np.vsplit(a, [2]), np.dsplit(t, 3)
        np.tile(v, k), np.tile(a, (2, 1, k)), np.resize(v, (k, 7))
        np.delete(v, k), np.delete(a, -1, 1), np.delete(a, i, 0), np.delete(v, slice(None, None, 2))
        np.insert(v, 0, 1), np.insert(a, k, u, 0), np.insert(a, [1], 1, 1), np.insert(v, i, w)
        np.insert(v, -1, [1, 0]), np.trim_zeros(np.pad(v, 2)), np.trim_zeros(v * 0, "f")
        np.rollaxis(t, 2, 1), np.flipud(a), np.fliplr(a), np.rot90(a), np.rot90(t, 3, (2, 0))
        xp.ascontiguousarray(a.T).copy(), windows(v, k), windows(a, (2, 3)), windows(a, 2, axis=0)
        [np.pad(a, (1, 7), mode) for mode in ("symmetric", "mean", "maximum")]
        (xp if xp is not np else np.lib.stride_tricks).as_strided(a, (a.size - 1, 2), a.strides[1:] * 2)
        np.apply_along_axis(lambda row: np.outer(row, row), 1, t), np.apply_along_axis(np.sum, 0, a)
    """,
    "selection": """
        np.take(a, i, 0), np.take(v, i * 3 - 4, mode="wrap"), np.take(v, i * 3 - 4, mode="clip")
        np.take_along_axis(a, np.argsort(b, 0, stable=True), 0), np.take_along_axis(a, i, None)
        after(np.put_along_axis, a, b.argmax(1)[:, None], 1, 1), after(np.put, a, [0, -1, 2], [1, 0])
        after(np.putmask, a, b > 0, u), after(np.place, a, b > 0, u), after(np.copyto, a, u)
        after(lambda x: np.copyto(x, b, where=b > 0), a)
        np.flatnonzero(a), np.argwhere(a > 0), np.compress(v > 0, a, 0), np.extract(b > 0, a)
        np.select([a > 1, b > 0], [a, b], 0), np.choose(i % 2, [v, w]), np.choose(i, [1, 2.5], mode="clip")
        np.piecewise(a, [a < 0, a > 2], [lambda x: x * x, 1, np.abs])
        np.unravel_index(i, (2, 3, v.shape[0])), np.unravel_index(i, (2, 99), "F")
        np.ravel_multi_index((i, i), (99, 2), mode=("raise", "wrap"))
    """,
    "products": """
        np.dot(v, w), np.dot(a, u), np.dot(a, b.T), np.dot(2, a), np.dot(a, t), np.inner(a, b)
        np.vdot(a, b), np.vecdot(a, u), np.vecdot(a, b, axis=0), np.outer(v, a), np.kron(a, u)
        np.tensordot(a, t), np.tensordot(t, a, (0, 0)), np.tensordot(v, u, 0), np.kron(a, b)
        np.tensordot(t, t, ([2, 0], [2, 0])), np.cross(t, t[::-1]), np.cross(t.T, t.T[::-1], axis=0)
        np.matvec(a, u), np.vecmat(v, t.transpose(1, 0, 2))
    """,
    "mathematics": """
        np.fabs(a), np.deg2rad(a), np.degrees(a), np.float_power(abs(a), b), np.logaddexp2(a, b)
        np.heaviside(a, b), np.divmod(a, 3), np.modf(a), np.trunc(a), np.sinc(a)
        np.gcd(a * 6, b * 4), np.lcm(a, b)
        np.nextafter(a, b).astype(float).view(int), np.spacing(a).astype(float).view(int)
        np.ldexp(a, i[:, None] * 4 - 5), np.frexp(a), np.frexp(np.ldexp(a * 1.0, -1070))
        np.isposinf(a), np.isneginf(a), np.nan_to_num(a), np.nan_to_num(a, nan=1, neginf=-2)
        np.isclose(a, b, atol=1), np.isclose(a, a, equal_nan=True), np.allclose(a, a), np.allclose(a, b)
        np.array_equal(a, a), np.array_equal(a, a, True), np.array_equal(v, v[1:]), np.array_equal(a, v)
        np.polyval(u, a), np.polyval([1, 2.5, 3], v), np.polyval(np.tile(u, 9), 0.5), np.polyadd(v, u)
        np.polysub(u, v), np.polyder(v, 2), np.polyint(v), np.vander(v, 3), np.vander(u, increasing=True)
    """,
    "searching": """
        np.searchsorted(np.sort(v), a), np.sort(v).searchsorted(w, "right"), np.searchsorted(np.sort(v), 1)
        np.searchsorted(v, 0.5, sorter=np.argsort(v)), np.lexsort((v, w)), np.lexsort(a)
        np.digitize(a, [-1, 0, 2]), np.digitize(a, [2, 0, 0, -1], right=True)
        np.unique(a), np.unique(a, True, True, True), np.unique(v, equal_nan=False)
        np.unique(a[:, :2] > 0, True, True, True, axis=0)
        np.unique_all(v), np.unique_counts(v), np.sort(np.unique_values(v))
        np.isin(a, u), np.isin(v, [1, 2], invert=True), np.union1d(v, u), np.intersect1d(a, u)
        np.intersect1d(v, w, return_indices=True), np.setdiff1d(a, u), np.setxor1d(v, u)
    """,
    "statistics": """
        np.count_nonzero(a), np.count_nonzero(a, 1, keepdims=True), np.ptp(a, 0)
        np.average(a), np.average(a, 0, i + 1, True), np.average(a, weights=abs(b) + 1)
        np.cov(a), np.cov(v, w, bias=True), np.cov(v), np.cov(a, rowvar=False, fweights=i + 1, aweights=i + 2)
        np.corrcoef(v, w), np.corrcoef(a, rowvar=False)
        np.nansum(a, 0), np.nanprod(a, 1), np.nanmean(a), np.nanvar(a, 0, ddof=1), np.nanstd(a, 1)
        np.nanmin(a, 0), np.nanmax(a), np.nanargmin(a, 1), np.nanargmax(a, keepdims=True)
        np.nancumsum(a, 1), np.nancumprod(v)
    """,
    "quantiles": """
        np.median(a), np.median(t, (0, 2), keepdims=True), np.nanmedian(a, 0), np.median(v[1:])
        np.quantile(a, 0.3), np.quantile(t, [0, 0.4, 1], 1, keepdims=True), np.percentile(a, [10, 90], 0)
        np.percentile(v, 35), np.nanquantile(a, [0.2, 0.7], 1), np.nanpercentile(v, 50)
        [np.quantile(u, [0, 0.125, 0.25, 0.4, 0.5, 0.625, 0.9, 1], method=m) for m in METHODS]
    """,
    "histograms": """
        np.histogram(a), np.histogram(a, k + 1, density=True), np.histogram_bin_edges(a, 3)
        np.histogram(a, 6, (-3, 3)), np.histogram(a, [-2, 0, 1, 3], weights=np.nan_to_num(b * 0.5, True, 0, 0, 0))
        np.histogram2d(v, w, (2, 3)), np.histogramdd(a[:, :2], 2, density=True)
        np.histogram2d(v, w, 3, [[-2, 2], [-3, 3]]), np.histogram2d(v, w, [-2, 0, 3])
    """,
    "calculus": """
        np.diff(a), np.diff(a, 2, 0), np.diff(v, prepend=0), np.diff(a, append=b), np.ediff1d(a, v, w)
        np.gradient(a), np.gradient(v, 0.5, edge_order=2), np.gradient(a, np.cumsum(i + 1), axis=0)
        np.gradient(v, np.cumsum(i + 1.0), edge_order=2)
        np.trapezoid(a), np.trapezoid(a, i, axis=0), np.trapezoid(v, dx=0.5), np.trapezoid(a, b)
        np.unwrap(a * 2.0), np.unwrap(v, period=4)
        np.interp(a, np.cumsum(i + 1) - 5, v), np.interp(a, [0, 1], [5, 6], -1, -2)
        np.interp(v, [1, 0, 2], [3, 4, 6], period=3)
        [(np.convolve(v, u, m), np.convolve(u, v, m)) for m in ("full", "same", "valid")]
        [(np.correlate(v, u, m), np.correlate(u, v, m)) for m in ("full", "same", "valid")]
    """,
    "complex numbers": """
        a + 1j * b, a * k * 1j, np.exp(1j * a), np.angle(a), np.angle(a - 1j, True), np.conj(a * 1j), abs(a + 1j)
        np.isreal(a), np.iscomplex(a), np.iscomplexobj(a), (a + 2j).imag, (a * 1j).astype(bool), (k + 1j) ** 2 / k
        (a + 1j) ** 3, (a + 1j) ** b, (a + 1j).var(0), (a * 1j) @ b.T, np.sort(a + 1j * b), (a + 1j * b).max(0)
        (a + 1j).view((a + 1j).real.dtype), np.stack([a, b], -1).astype(float).view(complex), xp.array([1j, 2])
        after(lambda z: setattr(z, "imag", b.real), a + 1j), after(lambda z: z.__imul__(2j), a + 1j)
    """,
    "ufuncs of complex numbers": """
        [getattr(np, f)(a + 0.5j) for f in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt")]
        [getattr(np, f)(a * (1 + 0j)) for f in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "sign", "rint")]
        [getattr(np, "arc" + f)(a + 0.1 + 1j * b) for f in ("sin", "cos", "tan", "sinh", "cosh", "tanh")]
        [getattr(np, f)(a + 1j * b, b + 1j) for f in ("less", "greater_equal", "minimum", "fmax", "divide")]
        np.reciprocal(a + 0.5j), np.logical_and(a * 1j, b), np.isfinite(a + 1j), a + 1j == b + 1j
    """,
    "fft": """
        np.fft.fft(a), np.fft.ifft(v, 8, norm="ortho"), np.fft.fft(a, 3, 0, "forward"), np.fft.rfft(a, axis=0)
        np.fft.irfft(a), np.fft.irfft(v, 7), np.fft.hfft(u), np.fft.ihfft(u), np.fft.ifft2(a)
        np.fft.fftn(t, (2, -1), (2, 0)), np.fft.irfft2(np.fft.rfft2(a), a.shape), np.fft.fftshift(a)
        np.fft.ifftshift(t, (0, 2)), xp.fft.fftfreq(v.shape[0], 0.5), xp.fft.rfftfreq(k + 3)
    """,
    "norms": """
        la.norm(t), la.norm(a, axis=1, keepdims=True), [la.norm(v, p) for p in (0, 1, 3, np.inf, -np.inf)]
        [la.norm(t, p, (2, 0)) for p in ("fro", 1, -1, np.inf)], la.vector_norm(t, axis=(0, 2), ord=1)
        la.matrix_norm(t, keepdims=True), la.trace(t), la.diagonal(t, offset=1), la.outer(v, u)
        la.multi_dot([a, b.T, v]), la.matrix_power(a.T @ b, 3), la.matrix_power(a.T @ b, 0), la.cross(t, t[::-1])
    """,
    "special": """
        [getattr(special, name)(a) for name in ("erf", "erfc", "ndtr", "expit", "log_expit", "exprel", "entr")]
        [getattr(special, name)(a / 4) for name in ("ndtri", "erfinv", "erfcinv", "logit")]
        [getattr(special, name)(a * 3) for name in ("gammaln", "gamma", "gammasgn", "digamma")]
        [getattr(special, name)(a, b) for name in ("xlogy", "xlog1py", "rel_entr", "huber")]
        special.betaln(np.nan_to_num(abs(a), posinf=1) + 1, 2.0)
        sp.softmax(a * 1.0, 1), sp.log_softmax(a * 1.0, 0), sp.logsumexp(a), sp.logsumexp(a, 1, keepdims=True)
    """,
}
