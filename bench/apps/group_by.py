"""The group-by, against NumPy's unbuffered updates."""

from typing import Any

import numpy as np

from group_by import group_by

from .case import Case, Peer


def reference(keys: Any, values: Any, groups: int) -> Any:
    least, greatest = np.full(groups, np.inf, values.dtype), np.full(groups, -np.inf, values.dtype)
    np.minimum.at(least, keys, values)
    np.maximum.at(greatest, keys, values)
    argmax, (best,) = np.full(groups, len(keys)), np.nonzero(values == greatest[keys])
    np.minimum.at(argmax, keys[best], best)
    sizes, totals = np.bincount(keys, None, groups), np.bincount(keys, values, groups)
    return sizes, totals, least, greatest, argmax


def with_jax(keys: Any, values: Any, groups: int) -> Any:
    import jax.numpy as jnp
    from jax.ops import segment_max, segment_min, segment_sum

    rows = len(keys)
    totals, least, greatest = (
        f(values, keys, groups) for f in (segment_sum, segment_min, segment_max)
    )
    candidates = jnp.where(values == greatest[keys], keys, groups)
    argmax = jnp.full(groups, rows).at[candidates].min(jnp.arange(rows), mode="drop")
    return jnp.bincount(keys, length=groups), totals, least, greatest, argmax


def with_torch(keys: Any, values: Any, groups: int) -> Any:
    def reduce(how: str, start: float, keys: Any, values: Any) -> Any:
        return values.new_full([groups], start).scatter_reduce_(0, keys, values, how)

    least, greatest = reduce("amin", np.inf, keys, values), reduce("amax", -np.inf, keys, values)
    best = (values == greatest[keys]).nonzero()[:, 0]
    argmax = reduce("amin", len(keys), keys[best], best)
    return keys.bincount(None, groups), keys.bincount(values, groups), least, greatest, argmax


def case(small: bool) -> Case:
    (rows, groups), rng = (3001, 17) if small else (2**26, 1000), np.random.default_rng(0)
    keys = rng.integers(1, groups, rows, np.int32)  # Group 0 is empty.
    values = rng.integers(0, rows // 100, rows, np.int32).astype(np.float32) / 8  # With ties.
    sizes, totals, *extremes = reference(keys, values, groups)

    def check(found: Any) -> None:
        np.testing.assert_allclose(found[1], totals, rtol=1e-3)
        np.testing.assert_array_equal([found[0], *found[2:]], [sizes, *extremes])

    peers = [
        Peer("JAX", with_jax),
        Peer("PyTorch", with_torch, prepare=lambda keys, *rest: (keys.long(), *rest)),
    ]
    size = f"{rows:,} rows, {groups:,} groups"
    return Case("Group-by", size, group_by, [keys, values, groups], check, peers)
