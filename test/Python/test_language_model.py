"""examples/language_model.py learns what the same model in plain PyTorch does."""

import itertools
import sys

import pytest
import torch
from torch.testing import assert_close

from harness import REPOSITORY

sys.path.append(str(REPOSITORY))

from bench.models import recurrences
from examples import language_model


def in_a_loop(forget, value, gate):
    states = [torch.zeros_like(value[:, 0])]
    for keep, new in zip(forget.sigmoid().unbind(1), value.unbind(1), strict=True):
        states.append(keep * states[-1] + (1 - keep) * new)
    return torch.stack(states[1:], 1) * torch.nn.functional.silu(gate)


def test_its_losses_are_those_of_plain_pytorch(torch_device):
    def losses(recurrence):
        torch.manual_seed(0)
        model = language_model.make_model(32, 2, recurrence).to(torch_device)
        steps = language_model.train(model, language_model.read_text().to(torch_device), 4, 21)
        return torch.stack([*itertools.islice(steps, 25)])

    expected = losses(in_a_loop)
    assert expected[-1] < expected[0] - 1
    assert_close(losses(language_model.gated_recurrence), expected, rtol=1e-4, atol=0)
    assert_close(losses(recurrences.by_doubling), expected, rtol=1e-4, atol=0)


def test_torch_compile_takes_it_as_one_graph(torch_device):
    model = language_model.make_model(32, 2, language_model.gated_recurrence).to(torch_device)
    tokens = language_model.read_text()[None, :21].to(torch_device)
    assert_close(torch.compile(model, backend="eager", fullgraph=True)(tokens), model(tokens))


def test_its_command_line(tmp_path, monkeypatch, capsys):
    text, picture = tmp_path / "text", tmp_path / "loss.png"
    arguments = [text, "--output", picture, "--steps=3", "--width=32", "--batch=4", "--length=21"]
    monkeypatch.setattr(sys, "argv", ["language_model.py", *map(str, arguments)])

    text.write_text("Too short.")
    with pytest.raises(SystemExit, match="the text has 10 bytes"):
        language_model.main()
    text.write_text("All work and no play. " * 5)
    language_model.main()
    assert "3/3" in capsys.readouterr().err
    assert picture.read_bytes().startswith(b"\x89PNG")
