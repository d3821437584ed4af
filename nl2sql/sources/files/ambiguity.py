"""Describe what is ambiguous in a data file, and store the user's answers.

This imports no engine.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nl2sql.errors import SourceError
from nl2sql.folders import make_private
from nl2sql.settings import Settings
from nl2sql.storage import write_text

ANSWERS_VERSION = 1


@dataclass(frozen=True)
class Choice:
    """A choice is one possible answer to an ambiguity."""

    label: str
    value: str  # as the option takes it


@dataclass(frozen=True)
class Ambiguity:
    """An ambiguity is a question about a file that only the user can settle, such as date order."""

    question: str  # names the file, the column or line, and the value
    choices: list[Choice]
    option: str  # the setting that settles it
    path: Path
    subject: str  # which sheet and column of the file an answer is for

    @property
    def message(self) -> str:
        """Return the question with the flags that settle it, for a user who cannot be asked."""
        flag = "--" + self.option.replace("_", "-")
        ways = " or ".join(f"`{flag} {choice.value}` ({choice.label})" for choice in self.choices)
        return f"{self.question} Settle it with {ways}."


class AmbiguousSource(SourceError):
    """A source cannot be opened until the user has settled its ambiguities."""

    def __init__(self, ambiguities: Sequence[Ambiguity]) -> None:
        super().__init__("\n".join(ambiguity.message for ambiguity in ambiguities))
        self.ambiguities = list(ambiguities)


def remember(settings: Settings, ambiguity: Ambiguity, choice: Choice) -> None:
    """Store an answer, so that the file opens with it from now on."""
    answers = recall(settings, ambiguity.path)
    answers[answer_key(ambiguity.option, ambiguity.subject)] = choice.value
    stored = {"version": ANSWERS_VERSION, "file": str(ambiguity.path), "answers": answers}
    target = answers_file(settings, ambiguity.path)
    try:
        make_private(target.parent)
        write_text(target, json.dumps(stored, indent=2))
    except OSError as error:
        raise SourceError(
            f"The answer cannot be stored in {target.parent} ({error.strerror}). "
            "Check its permissions, or set NL2SQL_HOME."
        ) from None


def recall(settings: Settings, path: Path) -> dict[str, str]:
    """Return the answers that the user has given about a file, each under its `answer_key`."""
    target = answers_file(settings, path)
    try:
        match json.loads(target.read_bytes()):
            case {"version": version, "answers": dict(answers)} if version == ANSWERS_VERSION:
                return {key: str(value) for key, value in answers.items()}
    except FileNotFoundError:
        return {}
    except ValueError:
        pass
    raise SourceError(
        f"{target} does not hold answers of version {ANSWERS_VERSION}. "
        "Upgrade nl2sql, or delete that file to be asked again."
    )


def answer_key(option: str, subject: str) -> str:
    return f"{option}:{subject}"


def answers_file(settings: Settings, path: Path) -> Path:
    """Return where the answers about a file are stored.

    Each of the user's files has its own, so that two instances seldom write the same one.
    """
    name = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:24]
    return settings.folders.readings / f"{name}.json"
