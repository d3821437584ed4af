import sqlite3
from contextlib import ExitStack, closing

import duckdb
import pytest

from nl2sql.catalog.catalog import build_catalog
from nl2sql.checks.checked import check_as_written
from nl2sql.checks.execution import check_query
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source

HARBOUR = """
CREATE TABLE ports (id INTEGER PRIMARY KEY, name TEXT, country TEXT, "Berth Count" INTEGER);
CREATE TABLE ships (
    ship_id INTEGER PRIMARY KEY, ship_name TEXT, flag TEXT, tonnage INTEGER, crew TEXT,
    built DATE, sold TEXT, home_id INTEGER REFERENCES ports (id)
);
CREATE TABLE voyages (
    voyage_id INTEGER PRIMARY KEY, ship_id INTEGER REFERENCES ships (ship_id), cargo TEXT,
    days INTEGER
);
INSERT INTO ports VALUES (1, 'Bergen', 'Norway', 4), (2, 'St John''s', 'Canada', 2),
    (3, 'Cádiz', 'Spain', 7);
INSERT INTO ships VALUES (1, 'Tern', 'Malta', 300, '9', '2001-05-01', '03/01/2021', 1),
    (2, 'Skua', 'Malta', 500, '12', '2010-07-01', '11/02/2019', 2),
    (3, 'Auk', 'Panama', 100, '30', '2010-09-01', NULL, NULL);
INSERT INTO voyages VALUES (10, 1, 'coal', 5), (11, 1, 'grain', 8), (12, 2, 'coal', 3);
"""


@pytest.fixture(scope="session")
def harbours(tmp_path_factory):
    files = {name: tmp_path_factory.mktemp(name) / f"a.{name}" for name in ("sqlite", "duckdb")}
    with closing(sqlite3.connect(files["sqlite"])) as lite, duckdb.connect(files["duckdb"]) as duck:
        lite.executescript(HARBOUR)
        duck.execute(HARBOUR)
    return files


@pytest.fixture
def checker(harbours):
    """A function that checks SQL on the harbour database in one engine."""
    with ExitStack() as stack:

        def on(dialect):
            source = open_source([str(harbours[dialect])], load_settings())
            connection = stack.enter_context(source.connect())
            catalog = build_catalog(connection, dialect)
            catalog.values.fill(connection, catalog.tables)

            def check(sql, question="", as_written=False, **switches):
                if as_written:
                    return check_as_written(connection, dialect, sql, catalog)
                checked = check_query(connection, catalog, question, sql, **switches)
                assert "skipped" not in [verdict.outcome for verdict in checked.verdicts]
                return checked

            return check

        yield on
