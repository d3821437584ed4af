"""SQLite files as applications write them, with their own collations, functions and modules."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from nl2sql.sources.query_error import QueryError

NAMES = [f"{first}{n}" for first in "abCDé" for n in range(200)]
SEARCHABLE = """
    CREATE VIRTUAL TABLE notes USING fts5(title, body);
    INSERT INTO notes VALUES ('One', 'red fox'), ('Two', 'grey owl');
    CREATE VIRTUAL TABLE old USING fts4(body);
    INSERT INTO old VALUES ('red fox');
    CREATE VIRTUAL TABLE boxes USING rtree(id, west, east);
    INSERT INTO boxes VALUES (1, 0, 5), (2, 10, 15);
    CREATE TABLE posts_content (body);
    CREATE VIRTUAL TABLE posts USING fts5(body, content='posts_content');
    CREATE TABLE notes_archive (body);
"""


def made_by_an_application(script):
    with closing(sqlite3.connect("app.db")) as db, db:
        db.create_collation("LOCALIZED", lambda a, b: (a[::-1] < b[::-1]) - (a[::-1] > b[::-1]))
        db.create_function("app_sort", 1, str.lower, deterministic=True)
        db.executescript(script)
        db.executemany("INSERT INTO contacts VALUES (?, ?)", enumerate(NAMES))
    return "app.db"


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE contacts (id INTEGER PRIMARY KEY, name TEXT COLLATE LOCALIZED UNIQUE)",
        'CREATE TABLE contacts (id, name TEXT COLLATE "localized"); '
        "CREATE INDEX i ON contacts (name, app_sort(name))",
        "CREATE TABLE contacts (id, name TEXT COLLATE LOCALIZED PRIMARY KEY) WITHOUT ROWID",
        "CREATE TABLE contacts (id, name TEXT COLLATE LOCALIZED); "
        "CREATE INDEX i ON contacts (name, id) WHERE id >= 0",
    ],
)
def test_an_index_in_an_unknown_order_hides_no_row(opened, script):
    path = made_by_an_application(script)
    before = Path(path).read_bytes()
    found = opened(path)
    for name in NAMES[::97]:
        sql = f"SELECT id FROM main.contacts WHERE name = '{name}' AND id >= 0"
        assert found.run(sql) == [[NAMES.index(name)]]
    in_order = [[name] for name in sorted(NAMES, key=str.casefold)]
    assert found.run("SELECT name FROM contacts GROUP BY name ORDER BY name") == in_order
    assert found.run("SELECT count(*) FROM contacts a JOIN contacts b USING (name)") == [[1000]]
    assert "collation (localized). here such text is equal only if" in found.told.lower()
    assert Path(path).read_bytes() == before


def test_the_word_collate_in_a_default_is_no_collation(opened, database):
    script = "CREATE TABLE t (a COLLATE NOCASE DEFAULT 'collate pages' /* collate later */)"
    assert opened(database("a.db", script)).told == ""


@pytest.mark.parametrize("beside", [[], ["n.csv"]], ids=["alone", "joined"])
def test_a_view_that_cannot_run_is_named(opened, write, beside):
    write("n.csv", "n\n1\n")
    path = made_by_an_application(
        "CREATE TABLE contacts (id, name);"
        "CREATE VIEW shelf AS SELECT app_sort(name) FROM contacts;"
        "CREATE VIEW picked AS SELECT id FROM contacts WHERE name REGEXP 'a'"
    )
    found = opened(path, *beside)
    assert not {"shelf", "picked"} & found.tables.keys()
    assert "app.db: the view 'shelf' is left out" in found.told
    assert "no such function: app_sort" in found.told
    assert "'picked'" in found.told


def test_internal_tables_are_not_listed(opened, database):
    listed = list(opened(database("app.db", SEARCHABLE)).tables)
    assert listed == ["boxes", "notes", "notes_archive", "old", "posts", "posts_content"]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT * FROM notes('fox')", [["One", "red fox"]]),
        ("SELECT title FROM notes WHERE notes MATCH 'owl' ORDER BY rank", [["Two"]]),
        ("SELECT highlight(notes, 1, '<', '>') FROM notes('fox')", [["red <fox>"]]),
        ("SELECT body FROM old WHERE body MATCH 'fox'", [["red fox"]]),
        ("SELECT id FROM boxes WHERE west <= 12 AND east >= 12", [[2]]),
    ],
)  # fmt: skip
def test_full_text_and_spatial_tables_can_be_searched(opened, database, sql, rows):
    assert opened(database("app.db", SEARCHABLE)).run(sql) == rows


@pytest.mark.parametrize("is_guarded", [True, False])
def test_they_cannot_be_written(opened, database, monkeypatch, is_guarded):
    path = database("app.db", SEARCHABLE)
    before, found = path.read_bytes(), opened(path)
    if not is_guarded:
        monkeypatch.setattr("nl2sql.sources.source.guard", lambda sql, dialect: None)
    for sql in (
        "INSERT INTO notes(notes) VALUES ('delete-all')",
        "DELETE FROM boxes",
        "DELETE FROM boxes_node",
        "SELECT * FROM pragma_journal_mode",
        "SELECT * FROM pragma_optimize(-1)",
    ):
        with pytest.raises(QueryError):
            found.run(sql)
    assert path.read_bytes() == before


def test_a_search_cannot_reach_what_is_hidden(opened, database):
    path = database("app.db", SEARCHABLE)
    assert opened(path, exclude=["boxes"]).run("SELECT title FROM notes('fox')") == [["One"]]
    for hidden in ("notes", "notes.body"):
        found = opened(path, exclude=[hidden])
        for sql in ("notes('fox')", "notes_content", "notes WHERE notes MATCH 'fox'"):
            with pytest.raises(QueryError):
                found.run(f"SELECT * FROM {sql}")
