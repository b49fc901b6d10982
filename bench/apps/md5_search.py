"""The search for a word by its MD5 digest, against hashlib."""

import hashlib
import math
from typing import Any

import numpy as np

from md5_search import INITIAL, ROUNDS, SHIFTS, search, spell

from .case import Case, Peer


def with_jax(digest: Any, length: int) -> Any:
    import jax.numpy as jnp

    numbers = jnp.arange(26**length, dtype=jnp.uint32)
    block: list[Any] = [0] * 14 + [8 * length, 0]
    for k, byte in enumerate([*spell(numbers, length), 0x80]):
        block[k // 4] |= jnp.uint32(byte) << 8 * (k % 4)
    a, b, c, d = map(jnp.asarray, INITIAL)
    for i in range(64):
        (mix, word), shift = ROUNDS[i // 16], SHIFTS[i // 16][i % 4]
        total = a + mix(b, c, d) + np.uint32(2**32 * abs(math.sin(i + 1))) + block[word(i) % 16]
        a, b, c, d = d, b + (total << shift | total >> 32 - shift), b, c
    a, b, c, d = (x + INITIAL[k] == digest[k] for k, x in enumerate((a, b, c, d)))
    return jnp.where(a & b & c & d, numbers, 26**length).min()


def case(small: bool) -> Case:
    word = b"fox" if small else b"zephyr"
    digest = tuple(np.frombuffer(hashlib.md5(word).digest(), "<u4"))

    def check(number: Any) -> None:
        np.testing.assert_equal(bytes(spell(int(number), len(word))), word)

    size = f"{26 ** len(word):,} words"
    return Case("MD5 search", size, search, [digest, len(word)], check, [Peer("JAX", with_jax)])
