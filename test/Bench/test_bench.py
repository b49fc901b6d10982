"""The benchmarks at small sizes on the CPU: their results, their verdicts and their reports."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = Path(os.environ.get("ACC_BIN_DIR", ROOT / "build/bin")).parent / "python"
sys.path[:0] = [str(PACKAGE), str(ROOT)]

from bench import programs, references, report  # noqa: E402
from bench.machine import Machine  # noqa: E402
from bench.measuring import Bench, Effort  # noqa: E402
from bench.peers import Contender  # noqa: E402
from bench.results import Outcome, Result, Run  # noqa: E402
from bench.suites import SUITES  # noqa: E402
from bench.workloads import Workload, uniform  # noqa: E402


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "bench", "--target=cpu", "--small", "--no-peers", *arguments],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(PACKAGE)},
        capture_output=True,
        text=True,
    )


@pytest.fixture
def measure(tmp_path):
    def run(*arguments):
        finished = command(*arguments, f"--json={tmp_path}/run.json")
        assert finished.returncode == 0, finished.stdout + finished.stderr
        results = Run.load(tmp_path / "run.json").results
        assert all(ours.ms > 0 and not ours.fault for result in results for ours in result.ours)
        return results

    return run


def test_every_row_of_the_table_is_right(measure):
    results = measure()
    assert [result.name for result in results] == command("--list").stdout.split()
    assert results[0].traffic == 3 * 4 * 2**14
    assert results[0].ours[0].cached_ms is not None


def test_each_family_of_the_sweep_is_right(measure):
    rows = "fold/*/u8/*,scan/*/f16/offset/*,scan/segments/2xf32/*,histogram/*,size/dot/*"
    families = {result.name.split("/")[0] for result in measure("sweep", f"--rows={rows}")}
    assert families == {"fold", "scan", "histogram", "size"}


def test_each_tuning_is_timed(measure):
    (result,) = measure("cpu", "--rows=exp", "--tuning=", "--tuning=small-tiles=1")
    assert [ours.name for ours in result.ours] == ["", "small-tiles=1"]


@pytest.mark.parametrize(
    ("option", "message"),
    [("--rows=dto", "no row matches 'dto'"), ("--tuning=speed=11", "unknown tuning")],
)
def test_a_bad_option_fails(option, message):
    finished = command("--rows=saxpy", option)
    assert finished.returncode == 1
    assert message in finished.stdout + finished.stderr


@pytest.mark.parametrize(
    ("found", "wanted", "error"),
    [
        ([1.0, 2.0], [1.0, 2.0], 0),
        ([1.5, 1e9], [1.0, 1e9], 0.5),
        ([math.nan], [1.0], math.inf),
        ([1.0, 1.0], [1.0], math.inf),
        ([10**9 + 1], [10**9], math.inf),
    ],
)
def test_error(found, wanted, error):
    assert references.error([np.array(found)], np.array(wanted), floor=0) == error


def test_wrong_and_broken_peers_do_not_count():
    def peer(program, inputs):
        yield Contender("wrong", lambda: inputs[0])
        yield Contender("broken", lambda: 1 / 0)
        yield Contender("right", lambda: programs.saxpy(*inputs))

    bench = Bench(Machine(), {"peer": peer}, [""], Effort(samples=1, sample_ms=0.1))
    result = bench.run(Workload("saxpy", programs.saxpy, uniform((1000,), (1000,))))
    faults = [outcome.fault.partition(":")[0] for outcome in result.ours + result.peers]
    assert faults == ["", "wrong result", "ZeroDivisionError", ""]
    assert result.fastest_peer.name == "right"


def test_a_target_is_judged_against_the_fastest_peer():
    peers = [Outcome("JAX", ms=9), Outcome("CUB", ms=3)]
    results = [Result("row", target, 100, [Outcome("", ms=2)], peers) for target in (1.5, 1.6)]
    table = SUITES["table"].summary(Run("table", "", {}, 100, results))["table"]
    assert table.splitlines()[2:] == [
        "| row | 2.00 | 50% | CUB 3.00 | 1.500 | 1.5 met | JAX 9.00 |",
        "| row | 2.00 | 50% | CUB 3.00 | 1.500 | 1.6 **missed** | JAX 9.00 |",
    ]


def test_cliffs_come_worst_first(tmp_path):
    results = [
        Result("fold/axis0/slow", None, 50, [Outcome("", ms=1)], []),
        Result("fold/axis0/fast", None, 70, [Outcome("", ms=1)], []),
        Result("histogram/zipf/2", 1, 100, [Outcome("", ms=2)], [Outcome("CUB", ms=1)]),
        Result("scan/axis0/wrong", None, 100, [Outcome("", 1, math.inf, fault="wrong")], []),
    ]
    Run("sweep", "", {}, 100, results).save(tmp_path / "run.json")
    cliffs = SUITES["sweep"].summary(Run.load(tmp_path / "run.json"))["cliffs"]
    names = [line.split()[1] for line in cliffs.splitlines()[2:]]
    assert names == ["scan/axis0/wrong", "histogram/zipf/2", "fold/axis0/slow"]
    assert "failed" in cliffs.splitlines()[2]


def test_filling_a_page_leaves_the_rest():
    page = "a\n<!-- x -->\nold\n<!-- end -->\nb\n<!-- y -->\n<!-- end -->\n"
    assert report.fill(page, "x", "new") == page.replace("old", "new")
