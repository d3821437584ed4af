import sqlite3
from collections import Counter
from contextlib import closing

import duckdb
import pytest

from nl2sql.catalog.examples.bank import bank, nearest_examples, shape_of

LIBRARY = """
CREATE TABLE authors (id INTEGER, name TEXT);
CREATE TABLE books (
    id INTEGER, title TEXT, author_id INTEGER, genre TEXT, year INTEGER, pages INTEGER, price REAL
);
CREATE TABLE members (id INTEGER, name TEXT, town TEXT, referrer_id INTEGER);
CREATE TABLE loans (id INTEGER, book_id INTEGER, member_id INTEGER, lent_on DATE, fee REAL);
INSERT INTO authors VALUES (1, 'Ada Quill'), (2, 'Bo Reed'), (3, 'Cy Vane');
INSERT INTO books VALUES (1, 'The Sea', 1, 'Poetry', 2019, 400, 30),
    (2, 'Hills', 1, 'Poetry', 2020, 90, 10), (3, 'Maps', 2, 'Travel', 2019, 200, 22),
    (4, 'Anon', NULL, 'Poetry', 2021, 50, NULL);
INSERT INTO members VALUES (1, 'Di', 'Ely', NULL), (2, 'Ed', 'Ely', 1), (3, 'Fay', 'Rye', 2);
INSERT INTO loans VALUES (1, 1, 1, '2021-01-05', 0), (2, 1, 1, '2021-02-05', 2),
    (3, 2, 1, '2021-02-06', 1), (4, 3, 2, '2022-03-01', 0);
"""
NAMES = ["ships", "ports", "voyages", "ship_name", "tonnage", "flag"]


@pytest.fixture(scope="module")
def engines():
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        lite.executescript(LIBRARY)
        duck.execute(LIBRARY)
        yield {"sqlite": lite, "duckdb": duck}


def rows(engine, sql):
    def plain(value):
        return round(float(value), 3) if isinstance(value, int | float) else str(value)

    return Counter(tuple(map(plain, row)) for row in engine.execute(sql).fetchall())


@pytest.mark.parametrize("example", bank(), ids=lambda example: example.name)
def test_a_pattern_gives_the_same_rows_on_both_engines_and_its_pitfall_others(engines, example):
    lite, duck = (rows(engine, example.sql_in(name)) for name, engine in engines.items())
    assert lite and lite == duck
    if example.avoid:
        assert rows(engines["sqlite"], example.avoid_in_full) != lite


def test_a_shape_keeps_the_operation_and_drops_the_topic():
    shape = shape_of("Which ships from Port Said have the highest tonnage?", NAMES, ["Port Said"])
    assert shape == "which thing from x have the highest thing"


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("Which ports have at least 3 ships?", "filter on a group's size"),
        ("What percentage of ships have a flag?", "percentage"),
        ("Show the running total of voyages over time", "running total"),
    ],
)
async def test_words_find_the_pattern_without_embeddings(question, name):
    found = await nearest_examples(question, NAMES, [], None, 5)
    assert (found.examples[0].name, found.by_meaning) == (name, False)


async def test_a_question_like_none_of_them_gets_none():
    assert (await nearest_examples("Wie viele Schiffe?", NAMES, [], None, 5)).examples == []
