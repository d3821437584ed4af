"""Describe tables and columns as an engine declares them, and quote names and text for SQL."""

import re
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from nl2sql.printable import counted
from nl2sql.sources.dialects import find_dialect


class Reference(BaseModel):
    """A reference names the column that a foreign key points at."""

    model_config = ConfigDict(frozen=True)

    table: str
    column: str
    inferred: bool = False  # from names and values, where the source declares none


class Column(BaseModel):
    """A column has a name and a type, and may be part of a key."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: str
    primary_key: bool = False
    references: Reference | None = None
    note: str | None = None  # what its values mean, where the type does not say: "in €"
    comment: str | None = None  # as stored in the database

    @property
    def is_text(self) -> bool:
        # SQLite lets a column go without a type, and then it may hold anything.
        return not self.type or bool(_TEXT_TYPE.fullmatch(self.type))

    @property
    def is_number(self) -> bool:
        return bool(_NUMBER_TYPE.fullmatch(self.type))

    @property
    def is_date(self) -> bool:
        return bool(_DATE_TYPE.match(self.type))

    @property
    def key(self) -> str:
        """Describe the keys that the column is part of, as in "PK" or "→ shops.id"."""
        target = f"→ {self.references.table}.{self.references.column}" if self.references else ""
        inferred = " (inferred)" if self.references and self.references.inferred else ""
        return f"{'PK' if self.primary_key else ''} {target}{inferred}".strip()


class Table(BaseModel):
    """A table or a view has columns, and facts about its size and where it is from."""

    model_config = ConfigDict(frozen=True)

    name: str
    columns: tuple[Column, ...]
    namespace: str | None = None  # None in the default schema
    is_view: bool = False
    row_count: int | None = None
    read_as: str | None = None  # how a data file was read, in words
    origin: str | None = None  # the file that it is from, where a source has several
    comment: str | None = None
    is_remote: bool = False  # on a server, where we read samples and never scan
    is_estimate: bool = False  # `row_count` is from the server's statistics
    dialect: str = ""  # that of its server; empty for a table that is queried locally

    @property
    def full_name(self) -> str:
        return f"{self.namespace}.{self.name}" if self.namespace else self.name

    @property
    def sql_name(self) -> str:
        """Return the full name, quoted for use in SQL."""
        return ".".join(quote(part, self.dialect) for part in (self.namespace, self.name) if part)

    @property
    def facts(self) -> str:
        """Describe the table in one line: its kind, its size, how it was read and its comment."""
        rows = "rows not counted" if self.row_count is None else counted(self.row_count, "row")
        rows = f"about {rows}" if self.is_estimate else rows
        kind = "view" if self.is_view else ""
        return "; ".join(filter(None, [kind, rows, self.read_as, self.comment]))

    @property
    def names(self) -> list[str]:
        """Return the table's name, followed by those of its columns."""
        return [self.name, *(column.name for column in self.columns)]

    def column(self, name: str) -> Column | None:
        """Return the column of that name, in any letter case, or None."""
        return next((c for c in self.columns if c.name.casefold() == name.casefold()), None)


class ColumnStatistics(NamedTuple):
    """These are a server's estimates for one column, with its values as text."""

    rows: int
    nulls: int
    distinct: int
    commonest: list[tuple[str, int]]  # values with their counts
    others: list[str]  # further values, from the server's histogram

    @property
    def values(self) -> list[str]:
        return [*(value for value, _ in self.commonest), *self.others]


_NUMBER_TYPE = re.compile(r"\w*(int(eger)?\d*|real|float\d*|double|dec\w*|num\w*)\b[^\[]*", re.I)
_DATE_TYPE = re.compile("date|timestamp", re.I)
_TEXT_TYPE = re.compile(r"[\w ]*(char|text|clob|string|enum)[\w ]*(\(.*\))?", re.I | re.S)


def quote(name: str, dialect: str = "") -> str:
    """Write a name as an SQL identifier, in standard SQL unless the dialect is a known one."""
    engine = find_dialect(dialect) if dialect else None
    mark = engine.name_quote if engine else '"'
    return mark + name.replace(mark, 2 * mark) + mark


def literal(text: str, dialect: str = "") -> str:
    """Write text as an SQL string, in standard SQL unless the dialect is a known one."""
    engine = find_dialect(dialect) if dialect else None
    if engine and engine.backslash_escapes:
        text = text.replace("\\", "\\\\")
    return "'" + text.replace("'", "''") + "'"


class Schema(BaseModel):
    """A schema lists the tables of a source, as `schema --format json` prints them."""

    source: str
    dialect: str
    tables: list[Table]
