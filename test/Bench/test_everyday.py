"""The suite of drawn programs, at small sizes on the CPU."""

import numpy as np
import pytest
from test_bench import command, python

from bench.everyday import draw
from bench.everyday.checking import check, reference
from bench.everyday.kinds import KINDS
from bench.everyday.program import F32, Input, Program
from bench.everyday.spellings.plain import Plain
from bench.everyday.worker import Worker
from bench.machine import Machine
from bench.measuring import Effort
from bench.results import Outcome, Result, Run
from bench.suites import SMALL_SIZE, SUITES


def test_a_program_of_each_kind_is_right(tmp_path):
    finished = command("everyday", "--seed=2", "--count=9", f"--json={tmp_path}/run.json")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    results = Run.load(tmp_path / "run.json").results
    assert [result.name.split("/")[0] for result in results] == list(KINDS)
    for (ours,) in (result.ours for result in results):
        assert ours.ms > 0
        assert ours.result_bytes <= ours.footprint.peak_bytes
    assert "| all | 9 | 0 |" in python("bench.report", tmp_path / "run.json").stdout


def test_a_seed_fixes_the_programs():
    assert draw(SMALL_SIZE, 3) == draw(SMALL_SIZE, 3)
    assert set(draw(SMALL_SIZE, 3, 10)) < set(draw(SMALL_SIZE, 3))
    assert [p.source for p in draw(SMALL_SIZE, 3)] != [p.source for p in draw(SMALL_SIZE, 4)]


def test_every_form_is_within_its_tolerance_in_numpy():
    machine = Machine()
    for program in draw(SMALL_SIZE):
        stored = program.store(machine)
        results = program.define(Plain())["program"](*program.views(np, stored))
        for found, wanted in zip(results, reference(program, machine, stored), strict=True):
            assert check(program, found, wanted)[1], program.name


def test_a_program_that_fails_leaves_the_others():
    def program(name, statement):
        source = f"def program(x):\n    {statement}\n    return xp.results(x + 1)\n"
        return Program(name, 0, source, (Input(F32, (9,)),))

    in_acc = "if type(xp).__name__ == 'Ours':"
    programs = [
        program("raises", f"{in_acc} 1 / 0"),
        program("wrong", f"{in_acc} x = x * 1.01"),
        program("crashes", f"{in_acc} raise SystemExit"),
        program("right", "pass"),
    ]
    worker = Worker(programs, "cpu", ["NumPy"], patience=60)
    try:
        outcomes = [worker.measure_next(Effort(samples=1, sample_ms=0.1)) for _ in programs]
    finally:
        worker.close()
    faults = [ours.fault.partition(":")[0] for ours, _ in outcomes]
    assert faults == ["ZeroDivisionError", "wrong result", "the process crashed", ""]
    assert all(peer.ms and not peer.fault for _, peer in outcomes)


def test_the_means_include_losses_and_show_failures():
    def result(name, ours):
        return Result(name, 0, [ours], [Outcome("JAX", 4)], {"Inputs": "", "Seed": "0"})

    results = [
        result("scan/0-wins", Outcome("", 2)),
        result("scan/1-loses", Outcome("", 32)),
        result("axes/0-fails", Outcome("", fault="wrong")),
    ]
    text = SUITES["everyday"].summary(Run("everyday", "", {}, 100, results))["everyday"]
    assert "| all | 3 | 1 | 1 | 0.50 | 0.12 | 2.00 |" in text
    assert "| axes/0-fails |  | **failed** |" in text


@pytest.mark.parametrize("arguments", [("table", "--seed=2"), ("everyday", "--count=0")])
def test_a_bad_drawing_is_refused(arguments):
    assert command(*arguments).returncode == 2
