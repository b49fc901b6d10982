"""The suite of programs in plain NumPy, at small sizes on the CPU."""

import os
import sys

import pytest
import test_bench  # noqa: F401 (it puts the packages on the path)
import unruly

from bench.measuring import Effort
from bench.plain import contest, schedule
from bench.processes import forking
from bench.results import Outcome, Result, Run
from bench.suites import SUITES


def test_a_contender_that_misbehaves_loses_only_that_program(monkeypatch):
    faults = {
        "edit_distance": "",
        "knapsack": "ZeroDivisionError",
        "viterbi": "the process crashed",
        "cholesky": "ValueError: wrong result",
        "ising": "",
        "crout": "over 100 ms",
        "lloyd": "ValueError: wrong result",
        "blur": "not ready",
        "find_peaks": "",
    }
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    monkeypatch.setattr(schedule, "ACC", contest.NUMPY)
    monkeypatch.setattr(schedule, "GRACE_SECONDS", 1)
    context = forking(["unruly", "numpy.testing", "numpy.random"], "cpu")
    setting = schedule.Setting("cpu", "small", Effort(samples=1), 60, 100, 1, context)
    peers = [contest.Contender("unruly", unruly.start)]
    outcomes = dict(schedule.measure(list(faults), peers, setting))
    for name, (_, peer) in outcomes.items():
        assert peer.fault.startswith(faults[name]), name
        assert (peer.ms is None) == bool(faults[name]), name
        assert peer.over_ms == (100 if name == "crout" else None), name
    assert outcomes["ising"][1].compile_ms > 100


CUT_OFF = Outcome("CuPy", fault="over 1,000 ms", over_ms=1000)
LATE = Outcome("torch.compile", fault="not ready in 30 s")
RESULTS = {
    "| 2.00 | CuPy | 16.00 | 8.00 | torch.compile not ready |": (2, Outcome("CuPy", 16), LATE),
    "| 8.00 | torch.compile | 4.00 | 0.50 | CuPy over 1,000 |": (
        8,
        CUT_OFF,
        Outcome("torch.compile", 4),
    ),
    "| 10.00 | CuPy | over 1,000 | over 100.00 |  |": (10, CUT_OFF),
    "| 3,000.00 | CuPy | over 1,000 | unknown |  |": (3000, CUT_OFF),
    "| 5.00 |  |  |  | CuPy fails |": (5, Outcome("CuPy", fault="TypeError")),
    "| **failed** | CuPy | over 1,000 |  |  |": (None, CUT_OFF),
}


@pytest.fixture
def summary():
    results = [
        Result("", 0, [Outcome("", ms, fault="" if ms else "wrong")], peers, {"Field": ""})
        for ms, *peers in RESULTS.values()
    ]
    return SUITES["plain"].summary(Run("plain", "", {}, 100, results))["plain"].splitlines()


def test_the_table_tells_a_bound_from_a_time_and_a_failure(summary):
    for line, ending in zip(summary[2:], RESULTS, strict=False):
        assert line.endswith(ending)


def test_the_mean_takes_no_bounds_and_every_program_is_counted(summary):
    assert summary[-6:] == [
        "Over the 2 that a peer runs too, the geometric mean of the speed-ups is 2.00,"
        " and acc is slower on 1.",
        "On 3, every peer failed, was not ready or was cut off.",
        "On 1 of those, acc is faster than the peers that were cut off,"
        " by over 100.00 times on the geometric mean.",
        "On 1 of those, acc is over the limit too, and may be the slower.",
        "torch.compile was not ready in time on 1, so the speed-ups there leave it out.",
        "acc failed on 1, which no mean includes.",
    ]
