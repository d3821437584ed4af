"""Hold what every reader of a data file is given, and what it has found in the end."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from nl2sql.errors import SourceError, unusable_file_error
from nl2sql.printable import one_line
from nl2sql.settings import Settings
from nl2sql.sources.files.ambiguity import Ambiguity, AmbiguousSource, Choice, answer_key
from nl2sql.sources.query_error import QueryCancelled
from nl2sql.sources.schema import Table

# These are the settings that change what is read from a file.
OPTIONS = (
    "date_order",
    "decimal_mark",
    "ragged_rows",
    "total_row",
    "header_row",
    "delimiter",
    "encoding",
    "missing",
)

# Past these, a file could exhaust the machine.
MAX_COLUMNS = 2_000
MAX_CELL_CHARACTERS = 10_000_000
MAX_LINE_CHARACTERS = 2 * MAX_CELL_CHARACTERS
MAX_JSON_DEPTH = 100
MAX_JSON_DOCUMENT_MB = 256
MAX_UNPACKED_MB = 1_024
MAX_SHEET_CELLS = 50_000_000

# In a table that holds the rows of several files, this column has each row's `relative` path.
FILE_COLUMN = "nl2sql_file"


@dataclass(frozen=True)
class DataFile:
    """A data file is a file that is being read, with the user's options and answers about it."""

    path: Path  # where its bytes are
    origin: Path  # where the user has it, which may be inside a zip file
    relative: str  # its path from the folder that was opened
    label: str  # the file, and the sheet in it, as messages name them
    settings: Settings
    answers: Mapping[str, str]
    progress: Callable[[str], None]
    cancelled: threading.Event
    part: str = ""  # the sheet or table, in a file that holds several

    def settle(self, option: str, question: str, labels: dict[str, str], column: str = "") -> str:
        """Return the key of `labels` that the user chose, by a setting or else an earlier answer.

        If there is neither, raise AmbiguousSource with the question.
        """
        subject = self.subject(column)
        remembered = self.answers.get(answer_key(option, subject))
        for answer in (getattr(self.settings, option), remembered):
            if str(answer) in labels:
                return str(answer)
        choices = [Choice(label, value) for value, label in labels.items()]
        question = f"{self.label} is ambiguous: {question}"
        raise AmbiguousSource([Ambiguity(question, choices, option, self.origin, subject)])

    def subject(self, column: str) -> str:
        """Return what an answer about one column of this part is stored under."""
        return f"{self.part}/{column}"

    def refusal(self, cause: str, next_step: str) -> SourceError:
        """Return the error that says why the file cannot be read, and what to do next."""
        return SourceError(f"{self.label} cannot be read: {cause}. {next_step}.")

    def check_columns(self, count: int) -> None:
        """Refuse the file if a table of it has too many columns."""
        if count > MAX_COLUMNS:
            raise self.refusal(
                f"it has more than the limit of {MAX_COLUMNS:,} columns",
                "Export fewer columns, or swap rows and columns",
            )

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise QueryCancelled


def shown(value: str) -> str:
    """Quote a value from a file, cut short enough for a message."""
    return f"'{one_line(value, 60)}'"


class StoredTable(BaseModel):
    """A stored table is one of a file's tables, in our copy of it."""

    table: Table  # named as its sheet or list is; a text file's has no name
    stored_as: str
    suffix: str = ""  # tells it from the main table of the same sheet
    shared_by: int = 0  # the number of files whose rows it holds, if it has a `FILE_COLUMN`


class FileContents(BaseModel):
    """A file's contents are its tables, and what the user must be told or asked about it."""

    label: str = ""  # the file, as each message starts by naming it
    tables: list[StoredTable] = []
    parts: int = 0  # the number of its sheets or lists that are not empty
    formats: dict[str, str] = {}  # the answers that its own values give, such as its order of dates
    notices: list[str] = []
    ambiguities: list[Ambiguity] = []  # why a part is not among the tables yet
    failures: list[str] = []  # why a part cannot be read

    def relabelled(self, label: str) -> "FileContents":
        """Return a copy whose messages call the file `label`, its name from another folder."""

        def relabel(message: str) -> str:
            return message.replace(self.label, label, 1)

        return self.model_copy(
            update={
                "label": label,
                "notices": list(map(relabel, self.notices)),
                "ambiguities": [replace(a, question=relabel(a.question)) for a in self.ambiguities],
                "failures": list(map(relabel, self.failures)),
            }
        )

    def add_failure(self, error: SourceError | OSError) -> None:
        cause = unusable_file_error(error) if isinstance(error, OSError) else error
        self.failures.append(str(cause))

    def add(self, other: "FileContents") -> None:
        """Add the notices, ambiguities and failures of `other`, but not its tables."""
        self.notices += other.notices
        self.ambiguities += other.ambiguities
        self.failures += other.failures
