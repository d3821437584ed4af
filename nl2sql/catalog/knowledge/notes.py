"""Read the user's Markdown notes on their data, and find the terms and sections in them."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nl2sql.catalog.knowledge.entries import Term, telling_words
from nl2sql.storage import read_text

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_DEFINES = re.compile(r"\b(terms?|terminology|glossary|definitions?|vocabulary|jargon)\b", re.I)
_DEFINITION = re.compile(r"(.{1,60}?)(?::[*_]*|\s=|\s[-–—]|\smeans)\s+(.+)", re.S)
_MARKS = "`*_\"'“”‘’ "
_LONGEST_SECTION = 1200  # characters


def read_notes(path: Path) -> str:
    path = path.expanduser()
    return read_text(path, f"The notes file {path}").strip()


def notes_beside(source_names: Sequence[str]) -> list[Path]:
    """Find the schema.md, in any letter case, in the folder of each source."""
    named = [path for path in map(Path, source_names) if path.is_absolute()]
    folders = dict.fromkeys(path if path.is_dir() else path.parent for path in named)
    return [file for folder in folders for file in folder.glob("[Ss][Cc][Hh][Ee][Mm][Aa].[Mm][Dd]")]


class Notes:
    """The notes are the user's own description of the data, in Markdown, which the model reads."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.origins: dict[str, str] = {}  # the file and line of each term, by its key

    @cached_property
    def words(self) -> set[str]:
        """Return the stems of the uncommon words in the notes."""
        return telling_words(self.text)

    @cached_property
    def terms(self) -> list[Term]:
        """Return the terms defined under a heading such as "Terms", or in a table of terms."""
        pairs = (pair for headings, block in self._blocks for pair in _defined(headings, block))
        cleaned = (
            (term.strip(_MARKS), meaning.replace("`", "").strip()) for term, meaning in pairs
        )
        return [Term(term=t, meaning=" ".join(m.split())) for t, m in cleaned if t and m]

    def sections_for(self, question: str, characters: int) -> list[str]:
        """Return the sections that share the rarest words with the question, as many as fit."""
        asked = telling_words(question)
        shared = {section: words & asked for section, words in self._sections.items()}
        holders = Counter(word for words in shared.values() for word in words)

        def score(section: str) -> float:
            return sum(math.log(1 + len(shared) / holders[word]) for word in shared[section])

        kept = []
        for section in sorted(filter(score, shared), key=score, reverse=True):
            if len(section) <= characters:
                kept.append(section)
                characters -= len(section)
        return kept

    @cached_property
    def _blocks(self) -> list[tuple[tuple[str, ...], SyntaxTreeNode]]:
        """Return each Markdown block with the headings above it."""
        if not self.text:
            return []  # Most sources have no notes, and the parser is slow to import.
        from markdown_it import MarkdownIt
        from markdown_it.tree import SyntaxTreeNode

        blocks = []
        above: dict[str, str] = {}
        for block in SyntaxTreeNode(MarkdownIt().enable("table").parse(self.text)).children:
            if block.type == "heading":
                above = {tag: text for tag, text in above.items() if tag < block.tag}
                above[block.tag] = _inline(block)[0]
            else:
                blocks.append((tuple(above.values()), block))
        return blocks

    @cached_property
    def _sections(self) -> dict[str, set[str]]:
        """Split the notes by heading and by length, and map each section's text to its stems."""
        lines = [" ".join(line.split()) for line in self.text.split("\n")]
        sections: list[tuple[tuple[str, ...], str]] = []
        for headings, block in self._blocks:
            own = lines[slice(*block.map or (0, 0))]
            is_code = block.type == "fence"  # It stays whole, and with the question above it.
            pieces = ["\n".join(own)] if is_code else [line for line in own if line]
            for piece in pieces:
                is_same = sections and sections[-1][0] == headings
                if is_same and (is_code or len(sections[-1][1] + piece) < _LONGEST_SECTION):
                    piece = f"{sections.pop()[1]}\n{piece}"
                sections.append((headings, piece))
        texts = (f"# {' > '.join(headings[-2:])}\n{body}" for headings, body in sections)
        return {text: telling_words(text) for text in texts}


def _defined(headings: Sequence[str], block: SyntaxTreeNode) -> Iterator[tuple[str, str]]:
    """Yield each term that a block defines, with its meaning."""
    is_glossary = bool(headings and _DEFINES.search(headings[-1]))
    if block.type == "table":
        header, *rows = (_inline(row) for row in block.walk() if row.type == "tr")
        if is_glossary or _DEFINES.search(header[0]):
            yield from ((row[0], "; ".join(filter(None, row[1:]))) for row in rows)
    elif is_glossary:
        is_list = block.type.endswith("_list")
        lines = _inline(block) if is_list else "\n".join(_inline(block)).split("\n")
        for line in lines:
            found = _DEFINITION.fullmatch(line)
            if found and len(found[1].split()) <= 5 and not re.match(r"\W*note\b", line, re.I):
                yield found[1], found[2]


def _inline(block: SyntaxTreeNode) -> list[str]:
    return [node.content for node in block.walk() if node.type == "inline"]
