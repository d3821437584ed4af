"""Read and edit the TOML file of a source's terms, examples and corrected keys."""

import hashlib
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import tomlkit
from pydantic import TypeAdapter, ValidationError
from tomlkit.exceptions import TOMLKitError

from nl2sql.catalog.knowledge.entries import Entry, KeyCorrection, SavedExample, Term
from nl2sql.catalog.words import fold
from nl2sql.errors import UsageError
from nl2sql.folders import make_private
from nl2sql.settings import Settings
from nl2sql.storage import file_lock, read_text, write_text
from nl2sql.version import __version__

VERSION = 1
# This adds keys and flat queries. A file with neither stays at the first, which every nl2sql reads.
LATER_VERSION = 2

_CACHED_FROM_CHARACTERS = 20_000

_Saved = Entry | KeyCorrection


@dataclass(frozen=True)
class Knowledge:
    """The knowledge of a source is the terms, examples and keys that the user has saved for it."""

    terms: Sequence[Term] = ()
    examples: Sequence[SavedExample] = ()
    # This holds the file and line of each term, by its key.
    origins: Mapping[str, str] = field(default_factory=dict, compare=False)
    keys: Sequence[KeyCorrection] = ()

    @property
    def entries(self) -> list[Entry]:
        return [*self.terms, *self.examples]


class KnowledgeFile:
    """The file holds a source's knowledge. Edits to it keep the user's comments and layout."""

    def __init__(self, settings: Settings, source_names: Sequence[str]) -> None:
        self._own_folder = settings.folders.data / "knowledge"
        self._cache = settings.folders.cache / "knowledge"
        label = "-".join(fold(Path(source_names[0]).stem).split())[:30] if source_names else "demo"
        digest = hashlib.sha256(ascii(sorted(source_names)).encode()).hexdigest()[:8]
        own = self._own_folder / f"{label}-{digest}.toml"
        self.path = settings.knowledge.expanduser() if settings.knowledge else own

    def read(self) -> Knowledge:
        text = self._text()
        if len(text) < _CACHED_FROM_CHARACTERS:
            return _parsed(text, self.path)
        return _parsed_once(text, self.path, self._cache)

    def put(self, entry: _Saved, instead_of: _Saved | None = None) -> None:
        """Save an entry in place of `instead_of`, and of any that has the same `key`."""
        self._change(instead_of or entry, entry)

    def delete(self, entry: _Saved) -> None:
        self._change(entry, None)

    def _change(self, old: _Saved, new: _Saved | None) -> None:
        try:
            with file_lock(self._own_folder / "lock"):
                text = self._text()
                known, document = _parsed(text, self.path), _document(text, self.path)
                tables = document.setdefault(old.section, tomlkit.aot())
                own: Sequence[_Saved] = getattr(known, old.section)
                places = [i for i, e in enumerate(own) if e.key in (old.key, (new or old).key)]
                if new and places:
                    first = tables[places.pop(0)]
                    for name in first.keys() - _fields(new).keys():
                        del first[name]
                    first.update(_fields(new))
                elif new:
                    tables.append(_fields(new))
                for place in reversed(places):
                    del tables[place]
                has_keys = bool(document.get(KeyCorrection.section))
                if not has_keys:  # A reader of the first version refuses even an empty list.
                    document.pop(KeyCorrection.section, None)
                has_flat = any("flat_sql" in e for e in document.get(SavedExample.section, []))
                document["version"] = LATER_VERSION if has_keys or has_flat else VERSION
                # The path is resolved, so that a symbolic link to a shared file stays a link.
                write_text(self.path.resolve(), tomlkit.dumps(document))
        except OSError as error:
            raise UsageError(
                f"{self.path} cannot be written ({error.strerror}). "
                "Check its folder, or name another file in NL2SQL_KNOWLEDGE."
            ) from None

    def _text(self) -> str:
        label = f"The file of terms and examples {self.path}"
        text = read_text(self.path, label).rstrip() if self.path.exists() else ""
        return f"{text}\n" if text.strip() else f"version = {VERSION}\n"


@lru_cache(maxsize=4)
def _parsed_once(text: str, path: Path, cache: Path) -> Knowledge:
    """Return the knowledge in a long file by way of a copy in JSON, which is far faster to read."""
    copy = cache / f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}.json"
    state = hashlib.sha256(f"{__version__} {text}".encode()).hexdigest()
    form = TypeAdapter(tuple[str, Knowledge])
    with suppress(OSError, ValueError):
        stored_state, stored = form.validate_json(copy.read_bytes())
        if stored_state == state:
            return stored
    knowledge = _parsed(text, path)
    with suppress(OSError, ValueError):
        make_private(cache)
        write_text(copy, form.dump_json((state, knowledge)).decode())
    return knowledge


@lru_cache(maxsize=4)  # Every question reads the file, which seldom changes.
def _parsed(text: str, path: Path) -> Knowledge:
    """Return the knowledge in a file's text, or raise an error that names the line at fault."""
    try:
        stored = tomllib.loads(text)
    except tomllib.TOMLDecodeError:  # It is far faster, but tomlkit writes a later TOML.
        stored = _document(text, path).unwrap()
    if stored.pop("version", None) not in (VERSION, LATER_VERSION):
        known = f"`version = {VERSION}` or {LATER_VERSION}"
        raise _damaged(path, 1, f"this nl2sql reads only files with {known}")
    entries: list[_Saved] = []
    for shape in (Term, SavedExample, KeyCorrection):
        listed = stored.pop(shape.section, [])
        for index, fields in enumerate(listed if isinstance(listed, list) else [None]):
            try:
                entries.append(shape.model_validate(fields))
            except ValidationError as error:
                problem = error.errors()[0]
                name = "".join(map(str, problem["loc"])) or f"[[{shape.section}]]"
                line = _lines_of(text, shape.section, index + 1)[index]
                raise _damaged(path, line, f"`{name}`: {problem['msg']}") from None
    if stored:
        name = next(iter(stored))
        raise _damaged(path, _lines_of(text, name)[0], f"`{name}` is not terms, examples or keys")
    terms = [entry for entry in entries if isinstance(entry, Term)]
    examples = [entry for entry in entries if isinstance(entry, SavedExample)]
    lines = _lines_of(text, Term.section, len(terms))
    origins = {term.key: f"{path}, line {line}" for term, line in zip(terms, lines, strict=True)}
    keys = [entry for entry in entries if isinstance(entry, KeyCorrection)]
    return Knowledge(terms, examples, origins, keys)


def _document(text: str, path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except TOMLKitError as error:
        raise _damaged(path, getattr(error, "line", 1), f"it is not TOML ({error})") from None


def _damaged(path: Path, line: int, cause: str) -> UsageError:
    return UsageError(f"{path}, line {line}: {cause}. Correct it; it was left as it is.")


def _fields(entry: _Saved) -> dict[str, object]:
    # On one line a carriage return is escaped. On several it would be read back as a line end.
    return {
        name: tomlkit.string(value, multiline=True)
        if "\n" in str(value) and "\r" not in value
        else value
        for name, value in entry.model_dump(exclude_defaults=True).items()
    }


def _lines_of(text: str, name: str, count: int = 1) -> list[int]:
    """Return the lines on which the first `count` tables or keys called `name` start.

    Entries that are written inline all get the line of their key.
    """
    start = re.compile(rf"[ \t\[]*{re.escape(name)}\s*[\]=]")
    found = [number for number, line in enumerate(text.split("\n"), 1) if start.match(line)] or [1]
    return [found[min(index, len(found) - 1)] for index in range(count)]
