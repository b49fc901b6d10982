"""Where inputs and references live: in NumPy on the host, or in PyTorch on a GPU."""

import importlib
import math
import os
from contextlib import nullcontext
from typing import Any

import numpy as np

import acc

Array = Any


def namespace(array: Array) -> Any:
    """NumPy or PyTorch. References keep to what the two spell alike."""
    return np if isinstance(array, np.ndarray | np.generic) else importlib.import_module("torch")


def cast(array: Array, dtype: str) -> Array:
    xp = namespace(array)
    owner = acc if xp is np and dtype == "bfloat16" else xp
    return xp.asarray(array, dtype=getattr(owner, dtype))


def is_float(array: Array) -> bool:
    return "float" in str(array.dtype)


def leaves(result: Any) -> list[Array]:
    return list(result) if isinstance(result, tuple | list) else [result]


class Machine:
    """The host. `reset` seeds the data, so that a subset of a suite sees the same inputs."""

    target = "cpu"

    def __init__(self) -> None:
        self.xp: Any = np
        self.name = f"{len(os.sched_getaffinity(0))} CPU cores"
        self.reset()

    def reset(self) -> None:
        self._generator = np.random.default_rng(1)

    def trim(self) -> None:
        """Leaves other libraries the memory that a large reference took."""

    def uniform(self, *shape: int) -> Array:
        """f32 in [0, 1)."""
        return self._generator.random(shape, np.float32)

    def integers(self, limit: int, *shape: int) -> Array:
        """i32 in [0, limit)."""
        return self._generator.integers(limit, size=shape, dtype=np.int32)

    def adopt(self, result: Any) -> Array:
        """Another library's array as one of this machine's."""
        return np.asarray(result)

    def copy(self, source: Array, destination: Array) -> None:
        destination[...] = source

    def wait(self, result: Any = None) -> None:
        """Returns once all work is done. JAX works in the background on the host too."""
        for leaf in leaves(result):
            if hasattr(leaf, "block_until_ready"):
                leaf.block_until_ready()

    def profiled(self) -> Any:
        """A context that a profiler is to record."""
        return nullcontext()

    def offsets(self, lengths: Array, total: int) -> Array:
        """Of segments with the first of these lengths, and a last that takes what is left."""
        ends = cast(lengths, "int64").cumsum(0)
        zero = self.xp.zeros_like(ends[:1])
        return cast(self.xp.concatenate([zero, ends[ends < total], zero + total]), "int32")

    def power_law_offsets(self, total: int) -> Array:
        """Pareto lengths of shape 1.2, from 4 to a 64th of the total. Their mean is about 21."""
        lengths = 4 * (1 - self.uniform(math.ceil(total / 8))) ** (-1 / 1.2)
        return self.offsets(lengths.clip(None, total // 64), total)


class Gpu(Machine):
    target = "cuda"

    def __init__(self) -> None:
        self.xp = importlib.import_module("torch")
        if not self.xp.cuda.is_available():
            raise SystemExit("bench: PyTorch finds no GPU; try --target cpu --small")
        self.name = self.xp.cuda.get_device_name()
        self.reset()

    def reset(self) -> None:
        self.xp.cuda.manual_seed(1)

    def trim(self) -> None:
        if self.xp.cuda.memory_reserved() > 24 << 30:
            self.xp.cuda.empty_cache()

    def uniform(self, *shape: int) -> Array:
        return self.xp.rand(shape, device="cuda")

    def integers(self, limit: int, *shape: int) -> Array:
        return self.xp.randint(limit, shape, dtype=self.xp.int32, device="cuda")

    def adopt(self, result: Any) -> Array:
        return result if self.xp.is_tensor(result) else self.xp.from_dlpack(result).cuda()

    def wait(self, result: Any = None) -> None:
        super().wait(result)
        self.xp.cuda.synchronize()

    def profiled(self) -> Any:
        return self.xp.cuda.profiler.profile()


MACHINES = {"cuda": Gpu, "cpu": Machine}
