"""Offer a source the terms that were saved for an earlier one with the same tables.

Terms are saved by a source's path, so next month's export starts with none. A file of terms does
not say which tables it is about: the source's traces do, and without any the terms' own SQL must.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from sqlglot import exp

from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.knowledge.meanings import Meanings
from nl2sql.catalog.knowledge.staleness import why_term_is_stale
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.errors import UsageError
from nl2sql.printable import counted, one_line
from nl2sql.semantics.definitions import bind_definitions
from nl2sql.settings import Settings
from nl2sql.sources.schema import Table
from nl2sql.storage import file_lock, write_text
from nl2sql.trace.listing import trace_files

_LEAST_SHARED = 0.8  # of the columns of both, since an export may gain or lose a few
_LEAST_COLUMNS = 2  # that terms must read to vouch for themselves; many sources share one
_NAMED_TERMS = 5
_MOST_TRACES = 5000
_HEAD_BYTES = 8192
_SOURCE_NAMES = re.compile(rb'(?<!\\)"source_names": (\[(?:"(?:[^"\\]|\\.)*"(?:, )?)*\])')


@dataclass(frozen=True)
class Offer:
    """An offer holds the terms of an earlier source that the open one lacks."""

    terms: Sequence[Term]
    origin: str  # where they are from and why they fit, as the end of a sentence

    def __str__(self) -> str:
        names = [f'"{one_line(term.term, 40)}"' for term in self.terms[:_NAMED_TERMS]]
        more = len(self.terms) - len(names)
        listed = ", ".join(names) + (f" and {more} more" if more else "")
        return f"You saved {counted(len(self.terms), 'term')} {self.origin}: {listed}."


class _Answered(BaseModel):
    """These sources have taken or declined an offer, and are not offered another."""

    version: Literal[1] = 1
    sources: list[str] = []  # each by the name of its file of terms


class _Header(BaseModel):
    """This is as much of a trace's first line as is needed here, in any format."""

    source_names: list[str]
    tables: list[Table]


def open_offer(workspace: Workspace) -> Offer | None:
    """Return the offer for a source, unless the user has answered one there."""
    try:
        is_answered = workspace.knowledge.path.name in _answered(workspace.settings).sources
        return None if is_answered else find_offer(workspace)
    except UsageError:  # A damaged file is reported by whatever needs it, and an offer can wait.
        return None


def find_offer(workspace: Workspace) -> Offer | None:
    """Return the most recently saved terms of a source with the same tables, if there are any."""
    settings = workspace.settings
    if settings.knowledge:  # One file then serves every source.
        return None
    own = {term.key for term in workspace.knowledge.read().terms}
    others = dict(_other_terms(workspace))
    # Traces are many, so they are read only for terms that could be of use.
    useful = [path for path, terms in others.items() if _fitting(terms, workspace) - own]
    headers = _last_headers(settings, useful)
    for path in useful:
        terms, header = others[path], headers.get(path)
        missing = [term for term in terms if term.key not in own]
        if header and _are_alike(header.tables, workspace.catalog.tables):
            source = ", ".join(header.source_names) or "the demo"
            return Offer(missing, f"for {source}, which has the same tables")
        if not header and _vouch_for_themselves(terms, workspace):
            return Offer(missing, f"for another source with these columns, in {path}")
    return None


def take_over(workspace: Workspace, offer: Offer) -> None:
    """Copy the offered terms to this source. The earlier source keeps its own."""
    for term in offer.terms:
        workspace.knowledge.put(term)
    stop_offering(workspace)


def stop_offering(workspace: Workspace) -> None:
    """Record that the user has answered the offer on this source."""
    path = _answers_path(workspace.settings)
    try:
        with file_lock(path.with_suffix(".lock")):
            sources = {*_answered(workspace.settings).sources, workspace.knowledge.path.name}
            write_text(path, _Answered(sources=sorted(sources)).model_dump_json(indent=2))
    except OSError as error:
        raise UsageError(
            f"{path} cannot be written ({error.strerror}), so the offer may be repeated. "
            "Check its folder."
        ) from None


def _answers_path(settings: Settings) -> Path:
    return settings.folders.data / "knowledge" / "offers.json"


def _answered(settings: Settings) -> _Answered:
    path = _answers_path(settings)
    try:
        return _Answered.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return _Answered()
    except (OSError, ValueError):
        raise UsageError(
            f"{path} is damaged or from a newer nl2sql. Delete it, or upgrade."
        ) from None


def _other_terms(workspace: Workspace) -> Iterator[tuple[Path, Sequence[Term]]]:
    """Yield the terms of every other source, the most recently changed first."""
    own, changed = workspace.knowledge.path, {}
    for path in own.parent.glob("*.toml"):
        with suppress(OSError):
            changed[path] = path.stat().st_mtime_ns
    for path in sorted(changed.keys() - {own}, key=changed.__getitem__, reverse=True):
        with suppress(UsageError):  # Another source's damaged file is no trouble of this one's.
            file = KnowledgeFile(workspace.settings.model_copy(update={"knowledge": path}), [])
            yield path, file.read().terms


def _fitting(terms: Sequence[Term], workspace: Workspace) -> set[str]:
    """Return the keys of the terms that would not be stale on this source."""
    meanings = Meanings([*workspace.notes.terms, *terms], workspace.catalog)
    return {term.key for term in terms if not why_term_is_stale(term, meanings)}


def _vouch_for_themselves(terms: Sequence[Term], workspace: Workspace) -> bool:
    """Return whether terms all fit this source, and read enough of it for that to be no chance."""
    bound = bind_definitions([*workspace.notes.terms, *terms], workspace.catalog).bound
    expressions = (each.expression for each in bound if each.term in terms)
    columns = {column for each in expressions for column in each.find_all(exp.Column)}
    all_fit = _fitting(terms, workspace) == {term.key for term in terms}
    return all_fit and len(columns) >= _LEAST_COLUMNS


def _last_headers(settings: Settings, wanted: Collection[Path]) -> dict[Path, _Header]:
    """Return the start of the latest run on the source of each file of terms that has a run."""
    found: dict[Path, _Header] = {}
    seen: set[bytes] = set()
    for trace in trace_files(settings.folders.traces)[:_MOST_TRACES] if wanted else ():
        with suppress(OSError, ValueError), Path(trace).open("rb") as file:
            # The first line is long, but names its source near its start.
            head = file.readline(_HEAD_BYTES)
            if not (names := _SOURCE_NAMES.search(head)) or names[1] in seen:
                continue
            path = KnowledgeFile(settings, json.loads(names[1])).path
            if path in wanted and path not in found:
                line = head if head.endswith(b"\n") else head + file.readline()
                found[path] = _Header.model_validate(json.loads(line))
            seen.add(names[1])
        if len(found) == len(wanted):
            break
    return found


def _are_alike(earlier: Sequence[Table], now: Sequence[Table]) -> bool:
    # A lone table is named after its file, whose name often holds the month.
    is_lone = len(earlier) == len(now) == 1 and len(now[0].columns) > _LEAST_COLUMNS
    ours, theirs = (
        {("" if is_lone else t.name.casefold(), c.name.casefold()) for t in each for c in t.columns}
        for each in (earlier, now)
    )
    return bool(ours) and len(ours & theirs) >= _LEAST_SHARED * len(ours | theirs)
