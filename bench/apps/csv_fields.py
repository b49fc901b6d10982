"""The CSV splitter, against the fields that the csv module wrote."""

import csv
import io
import random
from typing import Any

import numpy as np

from csv_fields import ON_BREAK, ON_OTHER, ON_QUOTE, QUOTED, START, apply, compose, find_ends

from .case import Case, Peer


def random_table(rows: int) -> tuple[Any, Any]:
    """The bytes of rows of eight fields, and where each field ends."""
    rng, text, ends = random.Random(0), io.StringIO(), []
    for k in range(8 * rows):
        field = "".join(rng.choices('abc 123,"\n', [9] * 7 + [1] * 3, k=rng.randint(1, 20)))
        csv.writer(text, lineterminator="\n").writerow([field])
        ends.append(text.seek(text.tell() - 1))
        text.write("\n" if k % 8 == 7 else ",")
    return np.frombuffer(text.getvalue().encode(), np.uint8), np.array(ends)


def with_jax(text: Any, delimiter: int, count: int) -> Any:
    """JAX has to be told the count of fields."""
    import jax
    import jax.numpy as jnp

    breaks = (text == delimiter) | (text == ord("\n")) | (text == ord("\r"))
    steps = jnp.where(text == ord('"'), ON_QUOTE, jnp.where(breaks, ON_BREAK, ON_OTHER))
    is_quoted = apply(jax.lax.associative_scan(compose, steps), START) == QUOTED
    return jnp.nonzero(breaks & ~is_quoted, size=count)[0], is_quoted[-1]


def with_torch(text: Any, delimiter: int) -> Any:
    """The parity of the quotes so far. It does less: a quote inside a plain field misleads it."""
    breaks = (text == delimiter) | (text == ord("\n")) | (text == ord("\r"))
    is_quoted = ((text == ord('"')).cumsum(0, dtype=text.dtype) & 1) == 1
    return (breaks & ~is_quoted).nonzero()[:, 0], is_quoted[-1]


def case(small: bool) -> Case:
    rows, copies = (30, 2) if small else (2500, 1000)
    table, ends = random_table(rows)
    wanted = (ends + len(table) * np.arange(copies)[:, None]).ravel()

    def check(found: Any) -> None:
        np.testing.assert_array_equal(found[0], wanted)
        np.testing.assert_array_equal(found[1], False)

    peers = [
        Peer("JAX", with_jax, prepare=lambda *inputs: (*inputs, len(wanted))),
        Peer("PyTorch", with_torch),
    ]
    text = np.tile(table, copies)
    return Case("CSV fields", f"{len(text):,} bytes", find_ends, [text, ord(",")], check, peers)
