"""The suite of forward and backward passes, at small sizes on the CPU."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from test_bench import command, python

from bench.everyday.checking import check
from bench.everyday.contest import Contest
from bench.everyday.entrants import OURS, as_tensor
from bench.machine import Machine
from bench.measuring import Effort
from bench.results import Footprint, Outcome, Result, Run
from bench.suites import SMALL_SIZE, SUITES, training
from bench.training import programs
from bench.training.contest import RULES
from bench.training.layers import FLA, layers

import acc  # isort: skip

LAYERS = {layer.name: layer for layer in layers(SMALL_SIZE)}


def race(row, *names):
    contest = Contest("cpu", RULES)
    for name in names:
        contest.enter(LAYERS[row], name)
    return contest.measure(LAYERS[row], Effort(samples=1, sample_ms=0.1))


@pytest.mark.parametrize("row", LAYERS)
def test_results_and_gradients_are_right(row):
    (ours,) = race(row, OURS)
    assert not ours.fault
    assert ours.footprint.peak_bytes >= ours.result_bytes > 0


def test_the_command_saves_a_run(tmp_path):
    finished = command("training", "--rows=cross-entropy", f"--json={tmp_path}/run.json")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "| cross-entropy | 64x250 |" in python("bench.report", tmp_path / "run.json").stdout


def test_a_right_result_with_a_wrong_gradient_fails(monkeypatch):
    right = programs.recurrence
    monkeypatch.setattr(programs, "recurrence", lambda a, b: right(acc.stop_gradient(a) + 0 * a, b))
    (ours,) = race("recurrence", OURS)
    assert ours.fault.startswith("wrong result")
    assert ours.ms is None


def test_peers_are_checked_and_have_a_peak():
    pytest.importorskip("jax"), pytest.importorskip("torch")
    for peer in race("graph-attention", "JAX", "JAX (recomputing)", "PyTorch"):
        assert not peer.fault
        assert peer.footprint.peak_bytes >= peer.result_bytes > 0


def test_gradients_by_the_logarithms_of_gates_are_converted(monkeypatch):
    torch = pytest.importorskip("torch")

    def hgrn(x, log_gates):
        states = [0]
        for t in range(x.shape[1]):
            states.append(log_gates[:, t].exp() * states[-1] + x[:, t])
        return torch.stack(states[1:], 1), None

    monkeypatch.setitem(sys.modules, "fla.ops.hgrn", SimpleNamespace(chunk_hgrn=hgrn))
    assert not race("recurrence-channel-last", FLA[0])[0].fault


@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
def test_inputs_and_references_are_the_same_in_pytorch_as_on_a_gpu(layer):
    torch = pytest.importorskip("torch")

    class Tensors(Machine):
        def uniform(self, *shape):
            return as_tensor(super().uniform(*shape))

        def integers(self, limit, *shape):
            return as_tensor(super().integers(limit, *shape))

    machines = Tensors(), Machine()
    machines[0].xp = torch
    found, wanted = (RULES.reference(layer, each, layer.store(each)) for each in machines)
    for tensor, array in zip(found, wanted, strict=True):
        assert check(layer, np.asarray(tensor), array)[1]


def test_a_peer_that_is_not_installed_is_left_out(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "liger_kernel", None)
    assert [*training.peers_of(LAYERS["rms-norm"], "cuda")] == [*LAYERS["rms-norm"].peers[:-1]]
    assert capsys.readouterr().out == "Liger is left out of rms-norm, as it is not installed\n"


def test_the_table_has_the_time_and_memory_of_each_right_contender():
    def outcome(name, ms, mebibytes):
        return Outcome(name, ms, footprint=Footprint(0, mebibytes << 20))

    peers = [outcome("JAX", 9, 7), outcome("Liger", 3, 5), Outcome("PyTorch", 1, fault="wrong")]
    result = Result("row", 0, [outcome(OURS, 2, 4)], peers, {"Extents": "8"})
    table = SUITES["training"].summary(Run("training", "", {}, 100, [result]))["training"]
    assert table.endswith("| 2.00 | 4.0 | Liger 3.00 | 5.0 | 1.50 | JAX 9.00 ms, 7.0 MiB |")


def test_the_host_waits_for_results_that_are_computed_in_the_background():
    waited = []
    Machine().wait((np.ones(1), SimpleNamespace(block_until_ready=lambda: waited.append(True))))
    assert waited
