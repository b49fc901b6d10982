"""What acc, JAX and NumPy spell alike."""

from collections.abc import Callable
from typing import Any

from ...machine import Array

Axes = int | tuple[int, ...]

DTYPES = "float16", "float32", "float64", "uint8", "int32"
_SAME = (
    *("abs", "exp", "log", "sqrt", "sin", "tanh", "maximum", "minimum", "where", "clip", "copy"),
    *("sum", "mean", "var", "max", "min", "argmax", "cumprod"),
    *("transpose", "moveaxis", "concatenate", "stack", "flip", "roll", "pad"),
)


def count_up(first: int, end: int, body: Callable[[int, Any], Any], carry: Any) -> Any:
    for i in range(first, end):
        carry = body(i, carry)
    return carry


def repeat_while(test: Callable[[Any], Any], body: Callable[[Any], Any], carry: Any) -> Any:
    while test(carry):
        carry = body(carry)
    return carry


def recurrence_by_doubling(a: Array, b: Array, axis: int, join: Callable[..., Array]) -> Array:
    """`h[t] = a[t] * h[t - 1] + b[t]`, for a library that has no general scan."""
    reach, whole = 1, (slice(None),) * axis
    while reach < a.shape[axis]:
        done, late = (*whole, slice(reach)), (*whole, slice(reach, None))
        early = *whole, slice(-reach)
        b = join([b[done], b[late] + a[late] * b[early]], axis)
        a = join([a[done], a[late] * a[early]], axis)
        reach *= 2
    return b


class Common:
    """The functions that PyTorch has natively compute narrow floats in f32, as it does."""

    def __init__(self, library: Any, bfloat16: Any) -> None:
        self.np, self.bfloat16 = library, bfloat16
        for name in DTYPES + _SAME:
            setattr(self, name, getattr(library, name))

    def results(self, *arrays: Array) -> tuple[Array, ...]:
        return arrays

    def astype(self, x: Array, dtype: Any) -> Array:
        return x if x.dtype == dtype else x.astype(dtype)

    def _wide(self, x: Array) -> Array:
        return x.astype(self.np.float32) if x.dtype.itemsize < 4 else x

    def fill(self, like: Array, shape: tuple[int, ...], value: float) -> Array:
        return self.np.full(shape, value, like.dtype)

    def rsqrt(self, x: Array) -> Array:
        return 1 / self.np.sqrt(x)

    def relu(self, x: Array) -> Array:
        return self.np.maximum(x, 0)

    def sigmoid(self, x: Array) -> Array:
        return 1 / (1 + self.np.exp(-x))

    def silu(self, x: Array) -> Array:
        z = self._wide(x)
        return self.astype(z / (1 + self.np.exp(-z)), x.dtype)

    def gelu(self, x: Array) -> Array:
        z = self._wide(x)
        inner = 0.7978845608028654 * (z + 0.044715 * z * z * z)
        return self.astype(0.5 * z * (1 + self.np.tanh(inner)), x.dtype)

    def count(self, mask: Array) -> Array:
        return mask.sum()

    def norm(self, x: Array, axis: int) -> Array:
        return self.np.sqrt((x * x).sum(axis, keepdims=True))

    def var_mean(self, x: Array, axes: Axes) -> tuple[Array, Array]:
        return x.var(axes), x.mean(axes)

    def _shifted(self, x: Array, axis: int) -> Array:
        z = self._wide(x)
        return z - z.max(axis, keepdims=True)

    def softmax(self, x: Array, axis: int) -> Array:
        e = self.np.exp(self._shifted(x, axis))
        return self.astype(e / e.sum(axis, keepdims=True), x.dtype)

    def log_softmax(self, x: Array, axis: int) -> Array:
        z = self._shifted(x, axis)
        return self.astype(z - self.np.log(self.np.exp(z).sum(axis, keepdims=True)), x.dtype)

    def logsumexp(self, x: Array, axis: int) -> Array:
        most = x.max(axis, keepdims=True)
        return self.np.log(self.np.exp(x - most).sum(axis)) + self.np.squeeze(most, axis)

    def cross_entropy(self, x: Array, labels: Array) -> Array:
        return self.logsumexp(x, 1) - x[self.np.arange(x.shape[0]), labels]

    def _standardised(self, x: Array, axes: Axes) -> Array:
        z = self._wide(x)
        return (z - z.mean(axes, keepdims=True)) * self.rsqrt(z.var(axes, keepdims=True) + 1e-5)

    def layer_norm(self, x: Array, weight: Array, bias: Array) -> Array:
        z = self._standardised(x, -1) * self._wide(weight) + self._wide(bias)
        return self.astype(z, x.dtype)

    def group_norm(self, x: Array, groups: int) -> Array:
        grouped = x.reshape(x.shape[0], groups, x.shape[1] // groups, *x.shape[2:])
        return self.astype(self._standardised(grouped, (2, 3, 4)), x.dtype).reshape(x.shape)

    def cumsum(self, x: Array, axis: int) -> Array:
        """Integers keep their type."""
        return self.np.cumsum(x, axis, dtype=x.dtype)

    def take(self, table: Array, ids: Array) -> Array:
        return table[ids]

    def column(self, x: Array, i: Any) -> Array:
        return x[:, i]

    def set_at(self, x: Array, key: Any, values: Array) -> Array:
        return x.at[key].set(values)

    def add_at(self, x: Array, ids: Array, values: Array) -> Array:
        return x.at[ids].add(values)

    def max_at(self, x: Array, ids: Array, values: Array) -> Array:
        return x.at[ids].max(values)

    def bincount(self, keys: Array, bins: int, weights: Array = None) -> Array:
        if weights is None:
            return self.add_at(self.np.zeros(bins, self.np.int32), keys, 1)
        return self.add_at(self.np.zeros(bins, weights.dtype), keys, weights)

    def sort(self, x: Array, axis: int) -> Array:
        return self.np.sort(x, axis)

    def argsort(self, x: Array, axis: int) -> Array:
        """It is stable."""
        return self.np.argsort(x, axis)

    def matmul(self, a: Array, b: Array) -> Array:
        return a @ b

    def einsum(self, subscripts: str, a: Array, b: Array) -> Array:
        return self.np.einsum(subscripts, a, b)

    def linear(self, x: Array, weights: Array, bias: Array) -> Array:
        return self.matmul(x, weights.T) + bias

    def nearest(self, points: Array, centres: Array) -> Array:
        return ((centres * centres).sum(1) - 2 * self.matmul(points, centres.T)).argmin(1)
