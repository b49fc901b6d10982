"""The sizes at which kernels change their behaviour."""

import math


def around_powers_of_two(capacity):
    """Warps, tiles and groups of tiles are all powers of two."""
    powers = (2**k for k in range(7, capacity.bit_length()))
    return [power + step for power in powers for step in (-1, 0, 1)]


def sweep(capacity):
    return [*range(71), *around_powers_of_two(capacity)]


def few(capacity):
    sizes = [0, 1, 2, 31, 33, 64, 257, 1024, 4099, 20011, 2**16, 1000003]
    return [size for size in sizes if size <= capacity]


def rows_by_length(capacity):
    """Crosses each strategy: a thread, part of a warp, a warp, a block or blocks for each row."""
    counts = [0, 1, 2, 7, 33, 260, 4099, 70001]
    lengths = [0, 1, 2, 3, 4, 8, 15, 32, 33, 64, 127, 256, 513, 1024, 2049, 4096, 16385, 2**18 + 4]
    shapes = [(count, length) for count in counts for length in lengths]
    return [shape for shape in shapes if max(*shape, math.prod(shape)) <= capacity]
