"""The patterns of `bank.toml`."""

import re
from functools import cache
from pathlib import Path

import sqlglot
from pydantic import BaseModel, ConfigDict
from sqlglot import exp

from nl2sql.storage import read_toml


class Example(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    question: str
    sql: str
    avoid: str | None = None
    avoid_in_full: str | None = None
    because: str | None = None

    def sql_in(self, dialect: str) -> str:
        """Only dates are spelt differently. A full transpile would add NULLS LAST and casts."""
        return re.sub(
            r"strftime\(.*?\)",
            lambda call: sqlglot.transpile(call[0], "duckdb", dialect)[0],
            self.sql,
        )

    @property
    def names(self) -> list[str]:
        """Of the tables and columns that it uses."""
        return [node.name for node in sqlglot.parse_one(self.sql).find_all(exp.Table, exp.Column)]


@cache
def bank() -> tuple[Example, ...]:
    stored = read_toml(Path(__file__).with_name("bank.toml"))
    return tuple(Example(**entry) for entry in stored["example"])
