"""The options and fixtures that choose where tests run. See docs/testing.md."""

import os

import pytest

from harness import Target, has_gpu

# Tests, and the processes that they start, leave the user's disk cache alone.
os.environ["ACC_CACHE_DIR"] = ""

TARGET_NAMES = ("cpu", "sim", "cuda")

# The most elements that a sweep gives a target.
CAPACITIES = {"cpu": 2**20 + 1, "sim": 2**16 + 1, "cuda": 2**24 + 1}


def target_names(text):
    names = text.split(",")
    if not set(names) <= set(TARGET_NAMES):
        raise ValueError(text)
    return names


def pytest_addoption(parser):
    group = parser.getgroup("acc")
    group.addoption(
        "--targets",
        type=target_names,
        help="some of cpu,sim,cuda; if cuda is named, a missing GPU is a failure",
    )
    group.addoption("--huge", action="store_true", help="also run the tests that need a large GPU")
    group.addoption("--rebuild", action="store_true", help="also run tests that build acc again")
    group.addoption(
        "--light",
        action="store_true",
        help="leave out big and repeated runs, as for compute-sanitizer",
    )


def target_of(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return next((value for value in parameters.values() if isinstance(value, Target)), None)


def is_wanted(config, item):
    target, names = target_of(item), config.option.targets
    if target and names and target.name not in names:
        return False
    if item.get_closest_marker("rebuild"):
        return config.option.rebuild
    if item.get_closest_marker("huge"):
        return config.option.huge and not config.option.light
    return not (config.option.light and item.get_closest_marker("heavy"))


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(config, item)])
    items[:] = [item for item in items if is_wanted(config, item)]


def available(request):
    if request.param.name == "cuda" and not has_gpu():
        (pytest.fail if request.config.option.targets else pytest.skip)("no CUDA device")
    return request.param


@pytest.fixture(params=[Target("cpu"), Target("sim", small_tiles=True), Target("cuda")], ids=str)
def target(request):
    """The CPU, the simulator with small tiles, and the GPU."""
    return available(request)


@pytest.fixture(
    params=[Target(name, small) for name in TARGET_NAMES for small in (False, True)], ids=str
)
def tiled_target(request):
    """Every target, with its default tiles and with small ones."""
    return available(request)


@pytest.fixture(params=[Target("cpu"), Target("cuda")], ids=str)
def device(request):
    """The name of a device on which PyTorch or JAX keeps arrays."""
    return available(request).name


@pytest.fixture(params=[Target("cuda")], ids=str)
def gpu(request):
    return available(request)


@pytest.fixture
def capacity(request):
    """The most elements that are worth giving to this test's target."""
    target = target_of(request.node)
    is_slow = request.config.option.light or target.small_tiles
    return CAPACITIES["sim" if is_slow else target.name]
