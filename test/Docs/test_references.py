"""What the manual links to or names is there."""

import re
import subprocess

import pytest

from harness import BIN_DIR, REPOSITORY

from .pages import PAGES, Page

DIRECTORIES = [
    ".ci",
    "bench",
    "cmake",
    "docs",
    "examples",
    "include",
    "lib",
    "python",
    "test",
    "tools",
    "utils",
]
FILES = [str(path) for name in DIRECTORIES for path in (REPOSITORY / name).rglob("*")]

FROM_ROOT = re.compile(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, DIRECTORIES))})/[\w/.*-]*[\w*]")
# A source file by the end of its path, such as `Fusion/Cost.h`, but no placeholder like `NAME.h`.
BY_ENDING = re.compile(r"(\w+/)*\w*[a-z]\w*\.(cpp|h|hpp|td|py)")


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in page.links
        if not file.exists() or (anchor and anchor not in Page(file).anchors)
    ]
    assert not broken


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_paths_exist(page):
    code = "\n".join([*page.spans, *(block.code for block in page.blocks)])
    missing = [path for path in FROM_ROOT.findall(code) if not any(REPOSITORY.glob(path))]
    for name in filter(BY_ENDING.fullmatch, page.spans):
        if not any(file.endswith(f"/{name}") for file in FILES):
            missing.append(name)
    assert not missing


def test_every_page_can_be_reached():
    linked = {file.resolve() for page in PAGES for file, _ in page.links}
    assert not [str(page) for page in PAGES[1:] if page.path not in linked]


def test_acc_run_has_the_options_of_its_page():
    usage = subprocess.check_output([BIN_DIR / "acc-run", "--help"], text=True)
    table = Page(REPOSITORY / "docs/acc-run.md").prose
    options = re.findall(r"^  (--[a-z-]+)", usage, re.MULTILINE)
    assert re.findall(r"^\| `(--[a-z-]+)", table, re.MULTILINE) == options
