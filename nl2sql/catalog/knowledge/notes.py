"""Hold the user's notes on their data, and find the terms and sections in their Markdown."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.annotations import Annotations, Document
from nl2sql.catalog.knowledge.entries import Term, telling_words

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_DEFINES = re.compile(r"\b(terms?|terminology|glossary|definitions?|vocabulary|jargon)\b", re.I)
_DEFINITION = re.compile(r"(.{1,60}?)(?::[*_]*|\s=|\s[-–—]|\smeans)\s+(.+)", re.S)
_MARKS = "`*_\"'“”‘’ "
_LONGEST_SECTION = 1200  # characters


@dataclass(frozen=True)
class Notes:
    """The notes are the user's own description of the data.

    The model reads their Markdown `text`. Their `documents` speak through the catalog.
    """

    text: str = ""
    documents: Sequence[Document] = ()
    files: Sequence[tuple[Path, str]] = ()  # those that `text` is from, each with its own text
    left_out: Sequence[str] = ()  # a sentence for each thing that could not be used
    stated_terms: Sequence[tuple[Term, str]] = ()  # those of the documents, with their origins

    @classmethod
    def of_markdown(cls, path: Path, text: str) -> Notes:
        return cls(text.strip(), files=[(path, text)])

    @classmethod
    def joined(cls, parts: Collection[Notes]) -> Notes:
        """Return the notes of several files as one."""
        return cls(
            "\n\n".join(part.text for part in parts if part.text),
            [document for part in parts for document in part.documents],
            [file for part in parts for file in part.files],
            [sentence for part in parts for sentence in part.left_out],
        )

    def fitted(self, catalog: Catalog) -> tuple[Notes, Catalog]:
        """Return the notes with their documents' terms, and the catalog with the rest."""
        found = Annotations(left_out=dict.fromkeys(self.left_out))
        for document in self.documents:
            document.annotate(catalog, found)
        notes = replace(self, left_out=list(found.left_out), stated_terms=found.terms)
        return notes, found.applied_to(catalog)

    @cached_property
    def words(self) -> frozenset[str]:
        """Return the stems of the uncommon words in the notes."""
        return telling_words(" ".join([self.text, *(term.term for term, _ in self.stated_terms)]))

    @cached_property
    def terms(self) -> list[Term]:
        """Return the documents' terms, and those of a table or a heading such as "Terms"."""
        return [term for term, _ in (*self.stated_terms, *self._written_terms)]

    @cached_property
    def origins(self) -> dict[str, str]:
        """Return where each term is defined, as in "notes.md, line 4", by the term's key."""
        written = {
            term.key: f"{path}, line {line}"
            for path, text in self.files
            for term, line in Notes(text)._written_terms
        }
        return {term.key: origin for term, origin in self.stated_terms} | written

    @cached_property
    def _written_terms(self) -> list[tuple[Term, int]]:
        """Return the terms of the text, each with its line."""
        found = (each for headings, block in self._blocks for each in _defined(headings, block))
        cleaned = (
            (term.strip(_MARKS), " ".join(meaning.replace("`", "").split()), line)
            for term, meaning, line in found
        )
        return [(Term(term=t, meaning=m), line) for t, m, line in cleaned if t and m]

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
    def _sections(self) -> dict[str, frozenset[str]]:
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


def _defined(headings: Sequence[str], block: SyntaxTreeNode) -> Iterator[tuple[str, str, int]]:
    """Yield each term that a block defines, with its meaning and its line."""
    is_glossary = bool(headings and _DEFINES.search(headings[-1]))
    if block.type == "table":
        header, *rows = (row for row in block.walk() if row.type == "tr")
        if is_glossary or _DEFINES.search(_inline(header)[0]):
            for row in rows:
                term, *meanings = _inline(row)
                yield term, "; ".join(filter(None, meanings)), _line_of(row)
    elif is_glossary:
        is_list = block.type.endswith("_list")
        for node in (node for node in block.walk() if node.type == "inline"):
            lines = [node.content] if is_list else node.content.split("\n")
            for number, line in enumerate(lines, _line_of(node)):
                found = _DEFINITION.fullmatch(line)
                if found and len(found[1].split()) <= 5 and not re.match(r"\W*note\b", line, re.I):
                    yield found[1], found[2], number


def _line_of(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1


def _inline(block: SyntaxTreeNode) -> list[str]:
    return [node.content for node in block.walk() if node.type == "inline"]
