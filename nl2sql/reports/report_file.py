"""Read and edit the TOML file of a report."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any, Literal

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from tomlkit.exceptions import TOMLKitError

from nl2sql.catalog.knowledge.entries import question_key
from nl2sql.errors import UsageError
from nl2sql.parameters.changing import Value
from nl2sql.presentation.charts import Chart
from nl2sql.printable import valid_text
from nl2sql.settings import Settings
from nl2sql.sources.export import target_path
from nl2sql.sources.open.source_names import STANDARD_INPUT
from nl2sql.sources.servers.address import names_a_server, storable
from nl2sql.storage import file_lock, read_text, write_text

VERSION = 1
MOST_SECTIONS = 200
NO_CHART: Literal["none"] = "none"

_LONGEST_LIST = 80  # characters, past which each item gets a line


class Section(BaseModel):
    """A section is one pinned answer: what to run, how to draw it, and what was known of it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    question: str = Field(min_length=1, max_length=30_000)
    note: str = ""
    sql: str = Field(min_length=1)
    chart: Chart | Literal["none"] | None = None  # None draws the one that suits the rows
    parameters: dict[str, Value] = {}  # the values that the question and the SQL are written with
    pinned_on: date | None = None  # the day from which its "last month" was worked out
    confidence: str = ""
    doubts: list[str] = []
    assumptions: list[str] = []
    # A question about why a figure changed is analysed again, with these terms.
    analysis: bool = False
    terms: dict[str, str] = {}


class Report(BaseModel):
    """A report has a title and sections, and names the sources that they were asked of."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    title: str = ""
    sources: list[str] = []  # none for the demo
    sections: list[Section] = Field(default=[], max_length=MOST_SECTIONS)

    def section_for(self, question: str) -> Section | None:
        """Return the section that has this question, whatever its letter case."""
        key = question_key(question)
        return next((each for each in self.sections if question_key(each.question) == key), None)

    @property
    def parameters(self) -> dict[str, Value]:
        """Return every section's parameters. Of two with one name, the first's value is given."""
        found: dict[str, Value] = {}
        for section in self.sections:
            found |= {name: v for name, v in section.parameters.items() if name not in found}
        return found


class ReportFile:
    """The file holds a report. Edits to it keep the user's comments and layout."""

    def __init__(self, name: str | Path, settings: Settings) -> None:
        self.path = target_path(str(name), (), [".toml"])
        self._settings = settings

    def read(self) -> Report:
        """Return the report, whose sources are named so that they open from any folder."""
        if not self.path.exists():
            raise UsageError(f"There is no report {self.path}. `nl2sql pin` starts one.")
        return self._load()[1]

    def read_if_there(self) -> Report | None:
        return self.read() if self.path.exists() else None

    def is_about(self, report: Report, names: Sequence[str]) -> bool:
        """Tell whether these are the report's sources, by whatever path they were opened."""

        def real(listed: Sequence[str]) -> list[str]:
            return sorted(os.path.realpath(n) if self._is_a_path(n) else n for n in listed)

        return real(report.sources) == real(names)

    def start(self) -> None:
        """Write the file, with no sections yet."""
        with self._editing():
            pass

    def add(self, section: Section, sources: Sequence[str]) -> None:
        """Add a section at the end. The first also gives the report its sources."""
        with self._editing() as (document, report):
            if len(report.sections) >= MOST_SECTIONS:
                raise UsageError(f"A report has at most {MOST_SECTIONS} sections. Start another.")
            if not report.sections:
                document["sources"] = [self._as_stored(name) for name in sources]
            if not document.get("sections"):
                document.pop("sections", None)
            tables = document.setdefault("sections", tomlkit.aot())
            tables.append(_fields(section))
            tables[-1].trivia.indent = "\n"

    def replace(self, old: Section, new: Section) -> None:
        with self._editing() as (document, report):
            table, before = document["sections"][self._place_of(old, report)], _fields(old)
            for name in before.keys() - (after := _fields(new)).keys():
                del table[name]
            table.update({name: item for name, item in after.items() if before.get(name) != item})

    def remove(self, section: Section) -> None:
        with self._editing() as (document, report):
            del document["sections"][self._place_of(section, report)]

    def move(self, section: Section, by: int) -> None:
        """Move a section up or down by so many places, as far as there are any."""
        with self._editing() as (document, report):
            place, tables = self._place_of(section, report), document["sections"]
            table = tables[place]
            del tables[place]
            tables.insert(max(place + by, 0), table)

    def retitle(self, title: str) -> None:
        with self._editing() as (document, _):
            document["title"] = valid_text(title)

    def _place_of(self, section: Section, report: Report) -> int:
        if section not in report.sections:
            raise UsageError(f"{self.path} has been changed meanwhile. Open it again.")
        return report.sections.index(section)

    @contextmanager
    def _editing(self) -> Iterator[tuple[Any, Report]]:
        try:
            with file_lock(self._settings.folders.data / "reports.lock"):
                document, report = self._load()
                yield document, report
                text = f"{tomlkit.dumps(document).rstrip()}\n"
                self._parsed(text)  # What could not be read again is never written.
                write_text(self.path, text)
        except OSError as error:
            raise UsageError(
                f"{self.path} cannot be written ({error.strerror}). Check its folder."
            ) from None

    def _load(self) -> tuple[tomlkit.TOMLDocument, Report]:
        text = read_text(self.path, f"The report {self.path}") if self.path.exists() else ""
        title = re.sub(r"[-_\s]+", " ", valid_text(self.path.stem)).strip()
        title = title[:1].upper() + title[1:]
        new = tomlkit.dumps({"version": VERSION, "title": title})
        document, report = self._parsed(f"{text.rstrip()}\n" if text.strip() else new)
        sources = [self._as_opened(name) for name in report.sources]
        return document, report.model_copy(
            update={"title": report.title or title, "sources": sources}
        )

    def _parsed(self, text: str) -> tuple[tomlkit.TOMLDocument, Report]:
        try:
            document = tomlkit.parse(text)
        except TOMLKitError as error:
            raise self._damaged(f"it is not TOML ({error})") from None
        stored = document.unwrap()
        version = stored.get("version")
        if isinstance(version, int) and version > VERSION:
            raise UsageError(
                f"{self.path} is in report format {version}, and this nl2sql reads up to "
                f"{VERSION}. Upgrade nl2sql to open it."
            )
        if version != VERSION:
            raise self._damaged(f"a report starts with `version = {VERSION}`")
        try:
            return document, Report.model_validate(stored)
        except ValidationError as error:
            raise self._damaged(_problem_in(error)) from None

    def _damaged(self, cause: str) -> UsageError:
        return UsageError(f"{self.path}: {cause}. Correct it; it was left as it is.")

    def _is_a_path(self, name: str) -> bool:
        return name != STANDARD_INPUT and not names_a_server(name, self._settings)

    def _as_stored(self, name: str) -> str:
        """Name a file from the report's folder if it is near, so that a checkout can move."""
        folder, path = self.path.parent, Path(name)
        if (
            not path.is_absolute()
            or len(folder.parents) < 2
            or not path.is_relative_to(folder.parent)
        ):
            return name
        relative = Path(os.path.relpath(path, folder)).as_posix()
        return relative if self._is_a_path(relative) else f"./{relative}"

    def _as_opened(self, name: str) -> str:
        if not self._is_a_path(name):
            return storable(name)  # A password that was typed into the file is never shown.
        return os.path.normpath(self.path.parent / os.path.expanduser(name))  # noqa: PTH111


def _problem_in(error: ValidationError) -> str:
    """Say where the first fault of a report is, and what it is."""
    problem = error.errors()[0]
    place = [part for part in problem["loc"] if part not in ("Chart", "int")]
    section = f"in section {int(place[1]) + 1}, " if place[:1] == ["sections"] and place[1:] else ""
    name = ".".join(map(str, place[2:] if section else place))
    causes = {"extra_forbidden": "is nothing that a report has", "missing": "is missing"}
    cause = causes.get(problem["type"], f"is wrong ({problem['msg']})")
    return f"{section}`{name}` {cause}"


def _fields(section: Section) -> dict[str, Any]:
    return {name: _item(value) for name, value in section.model_dump(exclude_defaults=True).items()}


def _item(value: Any) -> Any:
    """Return a value as TOML that reads well in a diff: SQL in lines, and a chart on one."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, list):
        items = tomlkit.array()
        items.extend(map(valid_text, value))
        return items.multiline(len(str(value)) > _LONGEST_LIST)
    # On one line a carriage return is escaped. On several it would be read back as a line end.
    if isinstance(value, str) and "\n" in value and "\r" not in value:
        # TOML drops the line break after the opening quotes.
        lines = tomlkit.string(valid_text(value), multiline=True).as_string()[3:]
        return tomlkit.value('"""\n' + lines.removeprefix("\n"))
    return valid_text(value) if isinstance(value, str) else value
