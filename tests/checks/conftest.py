import sqlite3
from contextlib import ExitStack, closing
from datetime import date
from functools import cache

import duckdb
import pytest

from nl2sql.catalog.catalog import build_catalog
from nl2sql.catalog.periods import periods_in
from nl2sql.checks.checked import check_as_written
from nl2sql.checks.execution import check_query
from nl2sql.checks.subject import QuestionContext
from nl2sql.settings import load_settings
from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.open.opener import open_source

TODAY = date(2011, 6, 15)
HARBOUR = """
CREATE TABLE ports (id INTEGER PRIMARY KEY, name TEXT, country TEXT, "Berth Count" INTEGER);
CREATE TABLE ships (
    ship_id INTEGER PRIMARY KEY, ship_name TEXT, flag TEXT, tonnage INTEGER, crew TEXT,
    built DATE, sold TEXT, home_id INTEGER REFERENCES ports (id)
);
CREATE TABLE voyages (
    voyage_id INTEGER PRIMARY KEY, ship_id INTEGER REFERENCES ships (ship_id), cargo TEXT,
    days INTEGER, prior_id INTEGER REFERENCES voyages (voyage_id)
);
CREATE TABLE ferries (
    ferry_id INTEGER PRIMARY KEY, owner TEXT, fare TEXT, launched TEXT, left_at BIGINT,
    from_id INTEGER REFERENCES ports (id), to_id INTEGER REFERENCES ports (id)
);
INSERT INTO ports VALUES (1, 'Bergen', 'Norway', 4), (2, 'St John''s', 'Canada', 2),
    (3, 'Cádiz', 'Spain', 7);
INSERT INTO ships VALUES (1, 'Tern', 'Malta', 300, '9', '2001-05-01', '03/01/2021', 1),
    (2, 'Skua', 'Malta', 500, '12', '2010-07-01', '11/02/2019', 2),
    (3, 'Auk', 'Panama', 100, '30', '2010-09-01', NULL, NULL);
INSERT INTO voyages VALUES (10, 1, 'coal', 5, NULL);
INSERT INTO voyages VALUES (11, 1, 'grain', 8, 10), (12, 2, 'coal', 3, NULL);
INSERT INTO ferries VALUES (1, 'Canada', '12', '2019-04-01', 1767225000000, 1, 2),
    (2, 'Fjord Ltd', '15', '2020-05-01', 1767312000000, 1, 3),
    (3, 'Fjord Ltd', 'free', 'unknown', 1770000000000, 2, 3);
"""


@pytest.fixture(scope="session")
def harbours(tmp_path_factory):
    files = {name: tmp_path_factory.mktemp(name) / f"a.{name}" for name in ("sqlite", "duckdb")}
    with closing(sqlite3.connect(files["sqlite"])) as lite, duckdb.connect(files["duckdb"]) as duck:
        lite.executescript(HARBOUR)
        duck.execute(HARBOUR)
    return files


@pytest.fixture(scope="session")
def checker(harbours, new_database):
    """Give a function that checks SQL on the harbour database in one engine.

    Checks only read, so each engine's connection and catalog serve all the tests.
    """
    with ExitStack() as stack:

        @cache
        def on(dialect):
            if dialect in harbours:
                source = open_source([str(harbours[dialect])], load_settings())
            else:
                script = HARBOUR.replace('"', dialect_named(dialect).name_quote)
                source = new_database(dialect, script).open()
            connection = stack.enter_context(source.connect())
            catalog = build_catalog(connection, dialect)
            catalog.values.fill(connection, catalog.tables)

            def check(sql, question="", as_written=False, today=TODAY, **switches):
                if as_written:
                    return check_as_written(connection, dialect, sql, catalog)
                context = QuestionContext(periods_in(question, today))
                checked = check_query(
                    connection, catalog, question, sql, context=context, **switches
                )
                assert "skipped" not in [verdict.outcome for verdict in checked.verdicts]
                return checked

            return check

        yield on
