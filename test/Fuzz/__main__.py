"""Lets `python test/Fuzz` find this package and the harness beside it."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from Fuzz.cli import main

    sys.exit(main())
