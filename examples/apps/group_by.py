"""For each key in a column of a CSV file: the count, sum, least and argmax of another column."""

import argparse
import csv
import math
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import acc


class Summary(NamedTuple):
    size: Any
    total: Any
    least: Any
    greatest: Any
    argmax: Any


def merge(a: Summary, b: Summary) -> Summary:
    wins = (a.greatest > b.greatest) | ((a.greatest == b.greatest) & (a.argmax < b.argmax))
    best = acc.where(wins, (a.greatest, a.argmax), (b.greatest, b.argmax))
    return Summary(a.size + b.size, a.total + b.total, acc.minimum(a.least, b.least), *best)


@acc.jit
def group_by(keys: Any, values: Any, groups: int) -> Any:
    """Reads the rows once. No value is NaN. The argmax of an empty group is the count of rows."""
    rows = keys.shape[0]
    zero, high, low = (acc.full(groups, x, values.dtype) for x in (0, acc.inf, -acc.inf))
    empty = Summary(zero.astype(acc.int32), zero, high, low, acc.full(groups, rows, acc.int32))
    singles = Summary(1, values, values, values, acc.arange(rows, dtype=acc.int32))
    return acc.permute(merge, empty, keys, singles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="in UTF-8, with a header")
    parser.add_argument("key", help="the name of the column to group by")
    parser.add_argument("value", help="the name of a column of numbers")
    parser.add_argument(
        "--delimiter", choices=list(",;|\t"), default=",", help="a comma by default"
    )
    o = parser.parse_args()
    numbers: dict[str, int] = {}
    keys, values = [], []
    try:
        with o.file.open(newline="", encoding="utf-8-sig") as file:
            reader = csv.DictReader(file, delimiter=o.delimiter, skipinitialspace=True, strict=True)
            if not {o.key, o.value} <= set(names := reader.fieldnames or []):
                raise csv.Error(f"needs {o.key} and {o.value}, but --delimiter gives {names}")
            for row in reader:
                if None in row or None in row.values():
                    raise csv.Error(f"the row does not have the header's {len(names)} fields")
                keys.append(numbers.setdefault(row[o.key], len(numbers)))
                values.append(float(row[o.value]))
                if math.isnan(values[-1]):
                    raise csv.Error(f"{o.value} is not a number")
    except (OSError, UnicodeError) as error:
        sys.exit(f"cannot read {o.file} as UTF-8: {error}")
    except (csv.Error, ValueError) as error:
        sys.exit(f"{o.file}:{reader.reader.line_num}: {error}")
    found = group_by(np.array(keys, np.int32), np.array(values, float), len(numbers))
    columns = found.size, found.total, found.least, found.argmax
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([o.key, "count", "sum", "min", "argmax"])
    writer.writerows(zip(numbers, *(column.tolist() for column in columns), strict=True))


if __name__ == "__main__":
    main()
