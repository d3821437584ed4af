"""Test cases that are kept as data."""

import tomllib

import pytest


def cases_by_engine(path, table):
    """A case runs on SQLite and DuckDB, unless it is `on` one engine, which may be a server's."""
    return [
        pytest.param(case, dialect, id=f"{case.get('rule', table)}-{number}-{dialect}")
        for number, case in enumerate(tomllib.loads(path.read_text(encoding="utf-8"))[table])
        for dialect in ([case["on"]] if "on" in case else ["sqlite", "duckdb"])
    ]
