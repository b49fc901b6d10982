"""examples/embedding, built against the installed tree. It runs on a GPU if there is one."""

import subprocess


def test_embedding_example(build_example):
    built = build_example("embedding")
    assert subprocess.check_output(built / "peaks").split() == b"3 3 4 4 5 5".split()
    n = 20 * 100_000
    assert int(subprocess.check_output(built / "stream")) == (n - 1) * n * (2 * n - 1) // 6
