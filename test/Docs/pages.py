"""The manual's pages, read as Markdown: their code blocks, links and anchors."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from harness import REPOSITORY

FENCE = re.compile(r"^( *)```(\S*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
SPAN = re.compile(r"`([^`]+)`")


@dataclass(frozen=True)
class Block:
    language: str
    code: str


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self):
        return self.path.name

    @property
    def blocks(self):
        fences = FENCE.findall(self.path.read_text())
        return [Block(language, textwrap.dedent(code)) for _, language, code in fences]

    def code(self, *languages):
        return [block.code for block in self.blocks if block.language in languages]

    @property
    def prose(self):
        return FENCE.sub("", self.path.read_text())

    @property
    def spans(self):
        """The code within its sentences and tables."""
        return SPAN.findall(self.prose)

    @property
    def links(self):
        """The file and the anchor of each relative link or picture."""
        targets = re.findall(r'(?:\]\(|src=")([^)"\s]+)', SPAN.sub("", self.prose))
        parts = [target.partition("#") for target in targets if "://" not in target]
        return [(self.path.parent / (file or self.path.name), anchor) for file, _, anchor in parts]

    @property
    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings}


PAGES = [Page(path) for path in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]]
