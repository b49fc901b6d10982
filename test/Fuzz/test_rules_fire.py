"""Random programs reach the rules that leave a mark of their own in the fused code."""

import re
import subprocess

import pytest

from harness import BIN_DIR

from .generator import generate
from .printer import to_mlir

SEEDS = range(500)

LINE = r"[^\n]*"
# After a line whose indentation is group 1: any lines of its region, and the start of one more.
WITHIN = rf"{LINE}\n(?:\1  {LINE}\n)*?\1  {LINE}"
FIRST_REGION = rf"{LINE}\n(?:{LINE}[^{{]\n)*?{LINE}"
MARKS = {
    "whole rows": r"(?s)acc\.kernel\.fold .*?acc\.kernel\.map",
    "fold into fold": rf"^( +)\S{LINE}acc\.kernel\.fold{WITHIN}acc\.kernel\.fold",
    "scan into permute": rf"^( +)\}} write {WITHIN}acc\.update",
    "scan into fold": r"\} reduce ",
    "scan across rows": rf"acc\.kernel\.loop{FIRST_REGION}acc\.kernel\.scan",
    "through time": rf"^( +)\S{LINE}scf\.for {LINE}step %c[2-8]\b{WITHIN}acc\.shift",
    # A shift of what was computed, rather than of what was read.
    "stencil chain": rf"^( +)(%\d+) = arith{LINE}\n(?:\1{LINE}\n)*?\1%\d+ = acc\.shift \w+ \2 ",
}


@pytest.mark.heavy
def test_each_rule_fires():
    missing = dict(MARKS)
    for seed in SEEDS:
        command = [BIN_DIR / "acc-opt", "--acc-fuse"]
        fused = subprocess.check_output(command, input=to_mlir(generate(seed)), text=True)
        for rule, mark in list(missing.items()):
            if re.search(mark, fused, re.MULTILINE):
                del missing[rule]
        if not missing:
            return
    pytest.fail(f"no program reached: {', '.join(missing)}")
