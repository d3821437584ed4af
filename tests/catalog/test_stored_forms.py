import re
import sqlite3
from contextlib import closing

import duckdb
import pytest

from nl2sql.catalog.catalog import build_catalog
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.semantics.compiler.expand import expand
from nl2sql.semantics.listing import flat_ddl
from nl2sql.semantics.view import FlatView
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source

CHAT = """
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, sent_at BIGINT, read_time INTEGER, size BIGINT, hour_start BIGINT,
    extra {json}
);
INSERT INTO messages VALUES
    (1, 1765000000000, 1765000100, 1765000000, 2025010100, '{{"kind": "text", "to": 7}}'),
    (2, 1768000000000, 0, 1768000000, 2025010101, '{{"kind": "image", "a@b.example": 1}}'),
    (3, 1771000000000, NULL, 1771000000, 2025010102, NULL);
"""


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mysql"])
def chat(request, tmp_path):
    dialect, file = request.param, tmp_path / f"chat.{request.param}"
    script = CHAT.format(json={"sqlite": "TEXT", "postgres": "jsonb"}.get(dialect, "JSON"))
    if dialect == "sqlite":
        with closing(sqlite3.connect(file)) as db:
            db.executescript(script)
    elif dialect == "duckdb":
        with duckdb.connect(file) as db:
            db.execute(script)
    if file.exists():
        source = open_source([str(file)], load_settings())
    else:
        source = request.getfixturevalue("new_database")(dialect, script).open()
    with source.connect() as connection:
        yield connection, build_catalog(connection, dialect)


def test_times_as_numbers_and_the_keys_of_json_are_noted(chat):
    assert {c.name: c.note for c in chat[1].tables[0].columns if c.note} == {
        "sent_at": "milliseconds since 1970",
        "read_time": "seconds since 1970",
        "extra": "JSON with the keys kind, to",
    }


def test_what_the_model_is_told_to_write_runs(chat):
    connection, catalog = chat
    ddl = schema_ddl(catalog, samples=False)
    moment = re.search("milliseconds since 1970, so use (.+)", ddl)[1]
    kind = re.search("read as (.+)", ddl)[1]
    sql = f"SELECT {kind} FROM messages WHERE {moment} < '2026-01-01'"
    assert connection.run(sql).rows == [["text"]]
    assert kind in flat_ddl(FlatView(catalog))


@pytest.mark.parametrize(
    ("flat", "rows"),
    [
        ("SELECT COUNT(*) FROM data WHERE sent_at < '2026-01-01'", [[1]]),
        ("SELECT COUNT(*) FROM data WHERE sent_year = 2026", [[2]]),
        ("SELECT sent_month FROM data WHERE id = 3", [["2026-02"]]),
    ],
)
def test_on_the_flat_view_such_a_time_is_a_date(chat, flat, rows):
    connection, catalog = chat
    assert connection.run(expand(flat, FlatView(catalog), "").sql).rows == rows
