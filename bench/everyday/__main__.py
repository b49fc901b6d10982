"""Prints the inputs and the source of the programs that `python -m bench everyday` draws."""

import argparse

from ..__main__ import select
from ..suites.everyday import SUITE
from . import COUNT, draw


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.everyday", description=__doc__)
    parser.add_argument("--rows", default="*", help="names or patterns, such as 'scan/*'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=COUNT)
    options = parser.parse_args()
    for program in select(draw(SUITE.size, options.seed, options.count), options.rows.split(",")):
        print(f"# {program.name}: {program.signature}\n{program.source}\n")


if __name__ == "__main__":
    main()
