"""Finds the word of lowercase letters that has a given MD5 digest, by trying them all."""

import argparse
import math
import sys
from typing import Any

import numpy as np

import acc

INITIAL = tuple(np.array([0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476], np.uint32))
SHIFTS = (7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21)
ROUNDS: Any = (  # How each mixes the state, and in which order it takes the block's words.
    (lambda b, c, d: (b & c) | (~b & d), lambda i: i),
    (lambda b, c, d: (d & b) | (~d & c), lambda i: 5 * i + 1),
    (lambda b, c, d: b ^ c ^ d, lambda i: 3 * i + 5),
    (lambda b, c, d: c ^ (b | ~d), lambda i: 7 * i),
)


def md5(message: list[Any]) -> list[Any]:
    """The four words of the digest of up to 55 bytes, as in RFC 1321."""
    block: list[Any] = [0] * 14 + [8 * len(message), 0]
    for k, byte in enumerate([*message, 0x80]):
        block[k // 4] |= byte << 8 * (k % 4)
    a, b, c, d = map(acc.asarray, INITIAL)
    for i in range(64):
        mix, word = ROUNDS[i // 16]
        total = a + mix(b, c, d) + int(2**32 * abs(math.sin(i + 1))) + block[word(i) % 16]
        a, b, c, d = d, b + acc.rotate_left(total, SHIFTS[i // 16][i % 4]), b, c
    return [x + initial for x, initial in zip((a, b, c, d), INITIAL, strict=True)]


def spell(number: Any, length: int) -> list[Any]:
    return [number // 26**k % 26 + ord("a") for k in range(length)]


@acc.jit(static_argnames=["length"])
def search(digest: Any, length: int) -> Any:
    """The number of the first word whose digest is these four numbers, else the count of words."""
    count = 26**length

    def attempt(number: Any) -> Any:
        a, b, c, d = md5([letter.astype(acc.uint32) for letter in spell(number, length)])
        is_match = (a == digest[0]) & (b == digest[1]) & (c == digest[2]) & (d == digest[3])
        return acc.where(is_match, number, count)

    return acc.map(attempt, acc.arange(count, dtype=np.min_scalar_type(count))).min()


def main() -> None:
    def hexadecimal(text: str) -> Any:
        return tuple(np.frombuffer(bytes.fromhex(text), "<u4").reshape(4))

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("digest", type=hexadecimal, help="32 digits, as md5sum prints them")
    parser.add_argument("--longest", type=int, choices=range(1, 10), default=5)
    options = parser.parse_args()
    for length in range(1, options.longest + 1):
        number = int(search(options.digest, length))
        if number < 26**length:
            print(bytes(spell(number, length)).decode())
            return
    sys.exit(f"no word of 1 to {options.longest} lowercase letters has that digest")


if __name__ == "__main__":
    main()
