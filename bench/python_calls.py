"""Times a dot product of 1,024 floats on a GPU: the first call, and warm ones."""

import importlib
import os
import time
import timeit
from collections.abc import Callable
from typing import Any

import acc

CALLS = 5000


def dot(a: Any, b: Any) -> Any:
    return (a * b).sum()


def first_call(call: Callable[[], Any]) -> str:
    start = time.perf_counter()
    call().item()
    return f"{(time.perf_counter() - start) * 1e3:.0f} ms"


def main() -> None:
    os.environ.update(
        ACC_CACHE_DIR="", CUDA_CACHE_DISABLE="1", XLA_PYTHON_CLIENT_PREALLOCATE="false"
    )
    torch, jax = map(importlib.import_module, ("torch", "jax"))
    x = torch.ones(1024).cuda()
    y = jax.device_put(x.cpu().numpy()).block_until_ready()
    ours, theirs = acc.jit(dot), jax.jit(dot)
    print("first call, acc:", first_call(lambda: ours(x, x)))
    print("first call, JAX:", first_call(lambda: theirs(y, y)))
    for name, call in {"acc": lambda: ours(x, x), "PyTorch": lambda: dot(x, x)}.items():
        seconds = min(timeit.repeat(call, torch.cuda.synchronize, number=CALLS, repeat=7))
        print(f"warm call, {name}: {seconds / CALLS * 1e6:.1f} us")


if __name__ == "__main__":
    main()
