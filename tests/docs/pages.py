"""Finds the examples in the README and the docs."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SHELLS = ("", "sh", "shell", "bash", "console")

_BLOCK = re.compile(
    r"^(?P<needs> *<!-- needs: .*-->\n+)? *```(?P<language>\w*)\n(?P<text>(?s:.*?))^ *```$", re.M
)
_SYNOPSIS = re.compile(r"\b[A-Z]{3,}(?![A-Za-z+]|.*['\"])|\[|\.\.\.|…|\||[<>$]")
_NOT_RUN = {
    "watch",
    "serve",
    "--serve",
    "--cluster",
    "reproduce",
}  # each runs for long, or until it is stopped


class Block(NamedTuple):
    language: str
    text: str
    runs: bool


def blocks_of(page):
    found = _BLOCK.finditer(page.read_text(encoding="utf-8"))
    return [Block(block["language"], block["text"], not block["needs"]) for block in found]


def prose_of(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def commands_of(block):
    lines = block.text.replace("\\\n", " ").splitlines() if block.language in SHELLS else []
    bare = (re.sub(r"\s+#.*", "", line).strip().removeprefix("$ ") for line in lines)
    return [line for line in bare if line.startswith("wardwatch ")]


def can_run(command):
    return not _SYNOPSIS.search(command) and _NOT_RUN.isdisjoint(shlex.split(command))
