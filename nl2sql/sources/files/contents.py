"""What came of reading one file."""

from dataclasses import replace

from pydantic import BaseModel

from nl2sql.sources.files.ambiguity import Ambiguity
from nl2sql.sources.schema import Table


class Contents(BaseModel):
    label: str = ""  # the file, as each message starts by naming it
    tables: list[Table] = []  # named as in the file; a file's only table may have no name
    notices: list[str] = []
    ambiguities: list[Ambiguity] = []  # why a part is not among the tables yet
    failures: list[str] = []  # why a part cannot be

    def relabelled(self, label: str) -> "Contents":
        """For someone who names the same file from another folder."""

        def told(message: str) -> str:
            return message.replace(self.label, label, 1)

        return Contents(
            label=label,
            tables=self.tables,
            notices=list(map(told, self.notices)),
            ambiguities=[replace(a, question=told(a.question)) for a in self.ambiguities],
            failures=list(map(told, self.failures)),
        )

    def add(self, other: "Contents") -> None:
        """Take over what it has to tell."""
        self.notices += other.notices
        self.ambiguities += other.ambiguities
        self.failures += other.failures
