"""Splits a CSV file into fields by a scan of state transitions, and prints each row as JSON.

Whether a comma ends a field depends on all the text before it. But each byte is a function from
the reader's state to its next one, and composing functions is associative.
"""

import argparse
import codecs
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import acc

STATES = START, PLAIN, QUOTED, CLOSED = range(4)


def transition(*next_states: Any) -> Any:
    """A function on the states, packed into two bits for each."""
    return sum(after << 2 * before for before, after in enumerate(next_states))


def apply(function: Any, state: Any) -> Any:
    return (function >> 2 * state) & 3


def compose(first: Any, second: Any) -> Any:
    return transition(*(apply(second, apply(first, state)) for state in STATES))


ON_QUOTE = np.uint8(transition(QUOTED, PLAIN, CLOSED, QUOTED))
ON_BREAK = np.uint8(transition(START, START, QUOTED, START))
ON_OTHER = np.uint8(transition(PLAIN, PLAIN, QUOTED, PLAIN))


@acc.jit
def find_ends(text: Any, delimiter: int) -> Any:
    """The positions of the bytes that end fields, and whether a quote is left open."""
    breaks = (text == delimiter) | (text == ord("\n")) | (text == ord("\r"))
    steps = acc.where(text == ord('"'), ON_QUOTE, acc.where(breaks, ON_BREAK, ON_OTHER))
    before, whole = acc.scan(compose, steps, transition(*STATES), exclusive=True)
    (ends,) = acc.nonzero(breaks & (apply(before, START) != QUOTED))
    return ends, apply(whole, START) == QUOTED


def unquote(field: str) -> str:
    return re.sub(r'^"((?:[^"]|"")*+)"', lambda match: match[1].replace('""', '"'), field)


def read_rows(text: bytes, delimiter: int) -> Iterator[list[str]]:
    """Blank lines give no row, and so neither does the gap within CRLF."""
    text = text.removeprefix(codecs.BOM_UTF8) + b"\n"
    ends, is_open = find_ends(np.frombuffer(text, np.uint8), delimiter)
    row, start = [], 0
    for end in ends.tolist():
        row.append(text[start:end].decode())
        start = end + 1
        if text[end] != delimiter:
            yield from [list(map(unquote, row))] if row != [""] else []
            row = []
    if is_open:
        raise ValueError(f"the quote on line {len(text[: start + 1].splitlines())} is not closed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="in UTF-8")
    parser.add_argument("--delimiter", choices=list(",;|\t"), default=",")
    options = parser.parse_args()
    try:
        rows = list(read_rows(options.file.read_bytes(), ord(options.delimiter)))
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {options.file}: {error}")
    for row in rows:
        print(json.dumps(row))


if __name__ == "__main__":
    main()
