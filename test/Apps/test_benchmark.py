"""`python -m bench.apps`, without peers and at the small sizes."""

import json
import subprocess
import sys

from bench.apps import contest, table


def test_writes_figures_that_give_the_same_table(tmp_path):
    def run(*arguments):
        return subprocess.check_output([sys.executable, "-m", "bench.apps", *arguments], text=True)

    printed = run("mandelbrot", "--small", "--no-peers", "--json=figures.json")
    (row,) = json.loads((tmp_path / "figures.json").read_text())
    assert (row["launches"], row["peers"]) == (1, [])
    assert row["peak_bytes"] >= 75 * 75 * 4
    assert "| Mandelbrot |" in printed
    assert run("--show=figures.json") == printed


def test_the_mean_takes_the_fastest_peers_vendors_too():
    def row(vendor, *times):
        peers = [{"library": "JAX", "vendor": vendor, "ms": ms} for ms in times]
        counts = {"lines": 1, "launches": 1, "peak_bytes": 0}
        return {"title": "", "size": "", **counts, "ms": 2, "peers": peers}

    text = table.summary([row("", 50, 4), row("", 16), row("cuFFT", 1), row("")])
    assert "| JAX (cuFFT) | 1.00 | 0.50 |" in text
    assert text.endswith("Over all 3, the geometric mean of the ratios is 2.00.")


def test_counts_only_the_lines_of_the_program():
    program = """@acc.jit\ndef f(x):\n  "A docstring."\n\n  # A comment.\n  return x"""
    source = f"import acc\n{program}\ndef main():\n  f(1)\n"
    assert contest.count_lines(source) == 3


def test_goes_on_without_peers_that_are_late():
    line = [sys.executable, "-m", "bench.apps", "mandelbrot", "--small", "--patience=0.001"]
    run = subprocess.run(line, capture_output=True, text=True, check=False)
    assert run.returncode == 1
    assert "| Mandelbrot |" in run.stdout
    assert "mandelbrot: with peers, it crashed or was not ready" in run.stderr
