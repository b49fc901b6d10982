"""Sorts unsigned integers by two bits at a time. `acc.sort` is a longer and faster relative."""

import argparse
from typing import Any

import numpy as np

import acc


def add(left: Any, right: Any) -> Any:
    return [a + b for a, b in zip(left, right, strict=True)]


@acc.jit
def radix_sort(keys: Any) -> Any:
    """For fewer than 2^32 keys."""

    def split(place: Any, keys: Any) -> Any:
        def classify(key: Any) -> Any:
            return [((key >> 2 * place) & 3 == digit).astype(acc.uint32) for digit in range(4)]

        members = acc.map(classify, keys)
        counts = acc.fold(add, members, [0] * 4)
        starts = [sum(counts[:digit]) for digit in range(4)]
        places, _ = acc.scan(add, members, starts, exclusive=True)
        targets = sum(member * at for member, at in zip(members, places, strict=True))
        return acc.permute(None, acc.zeros_like(keys), targets, keys, unique=True)

    return acc.fori_loop(0, 4 * keys.dtype.itemsize, split, keys)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keys", type=int, nargs="*", default=[170, 45, 75, 90, 2, 802, 24, 66])
    keys = parser.parse_args().keys
    if not all(0 <= key < 2**32 for key in keys):
        parser.error(f"the keys must be from 0 to {2**32 - 1}")
    print(*radix_sort(np.array(keys, np.uint32)).tolist())


if __name__ == "__main__":
    main()
