"""What came of reading one file."""

from pydantic import BaseModel

from nl2sql.sources.files.ambiguity import Ambiguity
from nl2sql.sources.schema import Table


class Contents(BaseModel):
    tables: list[Table] = []  # named as in the file; a file's only table may have no name
    notices: list[str] = []
    ambiguities: list[Ambiguity] = []  # why a part is not among the tables yet
    failures: list[str] = []  # why a part cannot be

    def add(self, other: "Contents") -> None:
        """Take over what it has to tell."""
        self.notices += other.notices
        self.ambiguities += other.ambiguities
        self.failures += other.failures
