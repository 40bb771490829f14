"""The manual's pages and their examples."""

from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


class Example(NamedTuple):
    place: str
    heading: str
    language: str
    text: str


def examples(page):
    """The fenced blocks of a page, which is a path or a name in docs/."""
    path, heading = ROOT / "docs" / page, ""
    tokens = MarkdownIt().parse(path.read_text())
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[at + 1].content
        elif token.type == "fence":
            yield Example(f"{path.name}:{token.map[0] + 1}", heading, token.info, token.content)
