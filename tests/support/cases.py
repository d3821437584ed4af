"""Test cases that are kept as data."""

import tomllib

import pytest


def cases_by_engine(path, table):
    """A case runs on both engines, unless it is `on` one."""
    return [
        pytest.param(case, dialect, id=f"{case.get('rule', table)}-{number}-{dialect}")
        for number, case in enumerate(tomllib.loads(path.read_text(encoding="utf-8"))[table])
        for dialect in ("sqlite", "duckdb")
        if case.get("on", dialect) == dialect
    ]
