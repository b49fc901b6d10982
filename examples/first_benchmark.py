"""The inclusive scan of 100,000 floats: checked against the CPU, timed with and without copies."""

import argparse
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def scan(acc_run: str, *options: str) -> list[float]:
    """acc-run's times and errors go straight to standard error."""
    command = [acc_run, str(HERE / "prefix_sum.mlir"), "--input=random:100000", *options]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit(1)
    return list(json.loads(done.stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--acc-run", default=str(HERE.parent / "build" / "bin" / "acc-run"))
    parser.add_argument("--target", default="auto")
    arguments = parser.parse_args()
    if not shutil.which(arguments.acc_run):
        parser.error(f"cannot run {arguments.acc_run}; run ./dev build, or give --acc-run")

    sums = scan(arguments.acc_run, f"--target={arguments.target}", "--bench")
    reference = scan(arguments.acc_run, "--target=cpu")
    # The targets group the additions differently, so they round differently.
    for index, (found, expected) in enumerate(zip(sums, reference, strict=True)):
        if not math.isclose(found, expected, rel_tol=1e-5):
            sys.exit(f"element {index} is {found}, but {expected} on the CPU")
    print(f"the scan of {len(sums):,} floats agrees with the CPU")


if __name__ == "__main__":
    main()
