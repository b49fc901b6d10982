"""The radix sort, against NumPy's sort."""

from typing import Any

import numpy as np

from radix_sort import radix_sort

from .case import Case, Peer


def with_jax(keys: Any) -> Any:
    return keys.sort(stable=False)


def case(small: bool) -> Case:
    count = 1001 if small else 2**26
    keys = np.random.default_rng(0).integers(0, 2**32, count, np.uint32)
    wanted = np.sort(keys)

    def check(found: Any) -> None:
        np.testing.assert_array_equal(found, wanted)

    peers = [Peer("JAX", with_jax, "CUB")]
    return Case("Radix sort", f"{count:,} keys", radix_sort, [keys], check, peers)
