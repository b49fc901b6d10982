"""Copies fused IR to standard output, without the second branch of any `scf.if` on the host."""

import sys


def depth_of(line):
    return len(line) - len(line.lstrip())


def fast_path(lines):
    kernel_depth = None
    for line in lines:
        if kernel_depth is not None and depth_of(line) < kernel_depth:
            kernel_depth = None
        if kernel_depth is None and line.strip() == "} else {":
            line = next(end for end in lines if depth_of(end) == depth_of(line))
        elif "acc.kernel [" in line:
            kernel_depth = depth_of(line) + 1
        yield line


sys.stdout.writelines(fast_path(sys.stdin))
