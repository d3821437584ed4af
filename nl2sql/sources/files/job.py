"""The reading of one file: its options, the answers given about it, progress and cancel."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nl2sql.errors import SourceError
from nl2sql.printable import one_line
from nl2sql.settings import Settings
from nl2sql.sources.files.ambiguity import Ambiguity, AmbiguousSource, Choice, answer_key
from nl2sql.sources.query_error import QueryCancelled

# The settings that change what is read from a file.
OPTIONS = (
    "date_order",
    "decimal_mark",
    "ragged_rows",
    "total_row",
    "header_row",
    "delimiter",
    "encoding",
)


@dataclass(frozen=True)
class Job:
    path: Path
    label: str  # the file, and the sheet in it, as messages name them
    settings: Settings
    answers: Mapping[str, str]
    progress: Callable[[str], None]
    cancelled: threading.Event
    part: str = ""  # the sheet or table, in a file that holds several

    def settle(self, option: str, question: str, labels: dict[str, str], column: str = "") -> str:
        """The user's choice among `labels`: by option first, then as remembered."""
        subject = f"{self.part}/{column}"
        remembered = self.answers.get(answer_key(option, subject))
        for answer in (getattr(self.settings, option), remembered):
            if str(answer) in labels:
                return str(answer)
        choices = [Choice(label, value) for value, label in labels.items()]
        question = f"{self.label} is ambiguous: {question}"
        raise AmbiguousSource([Ambiguity(question, choices, option, self.path, subject)])

    def refusal(self, cause: str, next_step: str) -> SourceError:
        return SourceError(f"{self.label} cannot be read: {cause}. {next_step}.")

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise QueryCancelled


def shown(value: str) -> str:
    """A value from a file, short enough for a message."""
    return f"'{one_line(value, 60)}'"
