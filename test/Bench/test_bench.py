"""The benchmarks at small sizes on the CPU: their results, their reports and their comparisons."""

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

from bench import compare, programs, references, report  # noqa: E402
from bench.apps.contest import count_lines  # noqa: E402
from bench.machine import Machine  # noqa: E402
from bench.measuring import Bench, Effort  # noqa: E402
from bench.peers import Contender  # noqa: E402
from bench.results import Footprint, Outcome, Result, Run  # noqa: E402
from bench.suites import SUITES  # noqa: E402
from bench.workloads import Workload, uniform  # noqa: E402


def python(*arguments):
    return subprocess.run(
        [sys.executable, "-m", *arguments],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(PACKAGE)},
        capture_output=True,
        text=True,
    )


def command(*arguments, peers=False):
    alone = [] if peers else ["--no-peers"]
    return python("bench", "--target=cpu", "--small", *alone, *arguments)


@pytest.fixture
def measure(tmp_path):
    def run(*arguments, peers=False):
        finished = command(*arguments, f"--json={tmp_path}/run.json", peers=peers)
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


def test_every_program_agrees_with_its_unfused_form(measure):
    assert [result.name for result in measure("fusion")] == command(
        "fusion", "--list"
    ).stdout.split()


def test_fusion_saves_launches_and_memory(measure):
    (result,) = measure("fusion", "--rows=fold_then_map", peers=True)
    fused, unfused = result.ours[0].footprint, result.peer("unfused").footprint
    assert (fused.launches, unfused.launches) == (1, 3)
    assert fused.peak_bytes < 4 * 2**14 <= unfused.peak_bytes
    assert result.labels == {"Inputs": "1024x16"}


def test_an_application_is_reported_as_it_was_printed(tmp_path):
    printed = command("apps", "--rows=mandelbrot", f"--json={tmp_path}/run.json").stdout
    (result,) = Run.load(tmp_path / "run.json").results
    assert (result.ours[0].footprint.launches, result.peers) == (1, [])
    assert result.ours[0].footprint.peak_bytes >= 75 * 75 * 4

    page = tmp_path / "performance.md"
    page.write_text("<!-- apps -->\n<!-- end -->\n")
    python("bench.report", tmp_path / "run.json", "--publish", tmp_path)
    (row,) = [line for line in printed.splitlines() if line.startswith("| Mandelbrot |")]
    assert row in page.read_text()


def test_an_application_goes_on_without_peers_that_are_late(measure):
    (result,) = measure("apps", "--rows=mandelbrot", "--patience=0.001", peers=True)
    assert [peer.fault for peer in result.peers] == ["crashed or were not ready in 0.001 s"]


def test_counts_only_the_lines_of_an_application():
    program = """@acc.jit\ndef f(x):\n  "A docstring."\n\n  # A comment.\n  return x"""
    assert count_lines(f"import acc\n{program}\ndef main():\n  f(1)\n") == 3


def test_the_applications_mean_takes_each_fastest_peer():
    def result(name, *times):
        labels = {"Application": "", "Size": "", "Lines": ""}
        ours = Outcome("", ms=2, footprint=Footprint(1, 0))
        return Result("", 0, [ours], [Outcome(name, ms) for ms in times], labels)

    results = [result("JAX", 50, 4), result("JAX", 16), result("JAX (cuFFT)", 1), result("JAX")]
    text = SUITES["apps"].summary(Run("apps", "", {}, 100, results))["apps"]
    assert "| JAX (cuFFT) | 1.00 | 0.50 |" in text
    assert text.endswith("Over all 3, the geometric mean of the speed-ups is 2.00.")


def test_each_tuning_is_timed(measure):
    (result,) = measure("cpu", "--rows=exp", "--tuning=", "--tuning=small-tiles=1")
    assert [ours.name for ours in result.ours] == ["", "small-tiles=1"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--rows=dto", "no row matches 'dto'"),
        ("--tuning=speed=11", "unknown tuning"),
        ("--against=README.md", "cannot read a run from README.md"),
    ],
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


def test_the_speed_up_is_over_the_fastest_peer():
    result = Result("row", 100, [Outcome("", ms=2)], [Outcome("JAX", ms=9), Outcome("CUB", ms=3)])
    table = SUITES["table"].summary(Run("table", "", {}, 100, [result]))["table"]
    assert table.splitlines()[2:] == ["| row | 2.00 | 50% | CUB 3.00 | 1.500 | JAX 9.00 |"]


def test_cliffs_come_worst_first(tmp_path):
    results = [
        Result("fold/axis0/slow", 50, [Outcome("", ms=1)], []),
        Result("fold/axis0/fast", 70, [Outcome("", ms=1)], []),
        Result("histogram/zipf/2", 100, [Outcome("", ms=2)], [Outcome("CUB", ms=1)]),
        Result("scan/axis0/wrong", 100, [Outcome("", 1, math.inf, fault="wrong")], []),
    ]
    Run("sweep", "", {}, 100, results).save(tmp_path / "run.json")
    cliffs = SUITES["sweep"].summary(Run.load(tmp_path / "run.json"))["cliffs"]
    names = [line.split()[1] for line in cliffs.splitlines()[2:]]
    assert names == ["scan/axis0/wrong", "histogram/zipf/2", "fold/axis0/slow"]
    assert "failed" in cliffs.splitlines()[2]


def run_of(machine="", **times):
    """A time of `None` stands for a wrong result."""
    outcomes = {row: Outcome("", ms or 1, fault="" if ms else "wrong") for row, ms in times.items()}
    return Run("table", machine, {}, 100, [Result(row, 0, [o], []) for row, o in outcomes.items()])


@pytest.mark.parametrize(
    ("after", "worse"),
    [
        ([run_of(a=1.019, b=1, new=5)], "none"),
        ([run_of(a=1.021, b=2)], "table a"),
        ([run_of(a=1.5, b=2), run_of(a=1, b=3)], "none"),
        ([run_of(a=1, b=None), run_of(a=1, b=2)], "table b"),
        ([run_of(a=1)], "table b"),
    ],
)
def test_a_comparison_names_the_rows_that_got_worse(after, worse):
    before = compare.least_times([run_of(a=1, b=2)])
    text, is_kept = compare.compare(before, compare.least_times(after))
    assert text.endswith(f"over 2% slower: {worse}.")
    assert is_kept == (worse == "none")


@pytest.mark.parametrize(("earlier_ms", "status"), [(1e6, 0), (1e-6, 1)])
def test_a_slower_row_fails_both_commands(tmp_path, earlier_ms, status):
    before, after = tmp_path / "before.json", tmp_path / "after.json"
    run_of(Machine().name, saxpy=earlier_ms).save(before)
    assert command("--rows=saxpy", f"--against={before}", f"--json={after}").returncode == status
    compared = python("bench.compare", "--before", before, "--after", after)
    assert compared.returncode == status
    assert "| table | saxpy |" in compared.stdout


def test_filling_a_page_leaves_the_rest():
    page = "a\n<!-- x -->\nold\n<!-- end -->\nb\n<!-- y -->\n<!-- end -->\n"
    assert report.fill(page, "x", "new") == page.replace("old", "new")
