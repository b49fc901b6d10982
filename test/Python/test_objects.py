"""Methods that keep their state in attributes change the object as they do without `jit`."""

import numpy as np
import pytest

import acc

jit = acc.jit(target="cpu")


class Grid:
    def __init__(self):
        self.u, self.spacing = np.linspace(0, 1, 12) ** 2, 0.5


class Model:
    def __init__(self):
        self.grid, self.velocity = Grid(), np.zeros(12)
        self.time, self.name, self.energy = 0.0, "rod", None

    def relax(self, force):
        u = self.grid.u
        for _ in range(50):
            u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2]) / self.grid.spacing
        return u.sum()

    def fill(self, force):
        self.velocity[1:] = force[1:] * 2 + self.grid.u[:-1]
        return self.velocity.sum()

    def advance(self, force):
        for _ in range(20):
            self.velocity += 0.1 * force
            self.grid.u = self.grid.u + 0.1 * self.velocity
            self.time += 0.125
        self.energy = self.velocity @ self.velocity
        return self.grid.u.max()


@pytest.mark.parametrize("method", [Model.relax, Model.fill, Model.advance])
def test_a_method_changes_its_object(method):
    ours, theirs, compiled = Model(), Model(), jit(method)
    grid, velocity = ours.grid, ours.velocity
    for force in np.random.default_rng(0).random((3, 12)):
        np.testing.assert_allclose(compiled(ours, force), method(theirs, force))
    assert ours.grid is grid
    assert ours.velocity is velocity
    for found, wanted in zip(*(vars(x).values() for x in (ours, theirs)), strict=True):
        assert type(found) is type(wanted)
        assert type(found) in (Grid, str) or found is wanted or np.allclose(found, wanted)
    assert type(grid.u) is np.ndarray
    np.testing.assert_allclose(grid.u, theirs.grid.u)


def test_updates_in_place_are_traced_once():
    model, compiled = Model(), jit(Model.relax)
    for _ in range(3):
        compiled(model, np.ones(12))
    assert compiled.cache_info().traces == 1


def test_an_object_that_is_reached_twice_stays_one():
    model = Model()

    def count(first, second, x):
        first.time += 1
        return x * (second.time + model.time)

    f = jit(count)
    assert f(Model(), Model(), np.ones(1)).tolist() == [0]
    assert f(model, model, np.ones(1)).tolist() == [2]
    assert f(model, Model(), np.ones(1)).tolist() == [2]
    assert model.time == 2


def test_attributes_that_share_memory_go_on_sharing():
    def narrow(model, x):
        model.velocity = model.grid.u[1:]
        return x + 1

    def rename(model, x):
        model.velocity = model.grid.u = model.grid.u + x

    for method in narrow, rename:
        jit(method)(model := Model(), np.ones(12))
        assert np.shares_memory(model.velocity, model.grid.u)
