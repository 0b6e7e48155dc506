"""The manual's pages, and their parts."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def blocks(page, heading=None):
    """The language and text of each fenced block, or of those under one heading."""
    text = page.read_text(encoding="utf-8")
    if heading:
        marks, text = re.split(rf"^(#+) {re.escape(heading)}$", text, flags=re.MULTILINE)[1:]
        text = re.split(rf"^#{{2,{len(marks)}}} ", text, flags=re.MULTILINE)[0]
    return [(kind, textwrap.dedent(code)) for kind, code in _BLOCK.findall(text)]


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def spans(page):
    """What stands between backticks in the prose."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]
