import json
from contextlib import closing

import pytest

from nl2sql.catalog.catalog import build_catalog
from nl2sql.catalog.ddl import as_name, schema_ddl
from nl2sql.settings import load_settings
from nl2sql.sources.engines.mysql.plan import estimate_of
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryError
from tests.support.servers import rows

VARIED = r"""
    SET sql_mode = '';
    CREATE TABLE `old notes` (
        id bigint unsigned PRIMARY KEY, `key` varchar(20) COMMENT 'What it is filed under',
        size enum('S', 'L'), day date, at datetime, took time, facts json, price decimal(30, 10)
    ) CHARSET utf8mb4 COMMENT 'From the first system';
    INSERT INTO `old notes` VALUES (
        18446744073709551615, '寿司🍣 a\\b', 'L', '0000-00-00', '2024-00-00 00:00:00', '30:00:01',
        '{"a": 1}', 12345678901234567890.0123456789
    );
    CREATE TABLE shelves (shelf_id int PRIMARY KEY); INSERT INTO shelves VALUES (1), (2);
    CREATE TABLE stock (shelf_id int) ENGINE MyISAM; INSERT INTO stock VALUES (1), (1), (2);
    CREATE VIEW large AS SELECT id FROM `old notes` WHERE size = 'L';
    CREATE FUNCTION take() RETURNS int DETERMINISTIC BEGIN DELETE FROM stock; RETURN 1; END;
"""


@pytest.fixture(scope="module")
def varied(new_database):
    return new_database("mysql", VARIED)


def test_the_model_reads_the_schema_in_mysqls_own_quotes(varied):
    with varied.open().connect() as connection:
        catalog = build_catalog(connection, "mysql")
        [match] = catalog.values.search(connection, catalog.tables, "寿司🍣 a\\b")
    ddl = schema_ddl(catalog)
    assert "CREATE TABLE `old notes` ( -- From the first system\n id bigint unsigned PRIMARY" in ddl
    assert " `key` varchar(20), -- What it is filed under; e.g. '寿司🍣 a\\b'\n" in ddl
    assert "CREATE TABLE stock (\n shelf_id int REFERENCES shelves(shelf_id)" in ddl
    assert catalog.table("large").facts == "view; 1 row"
    assert (match.column, match.value) == ("key", "寿司🍣 a\\b")


def test_utf8mb4_zero_dates_and_long_numbers_arrive_exactly(varied, cli):
    sql = 'SELECT * FROM `old notes` WHERE `key` LIKE "%🍣%"; -- the only one'
    assert json.loads(cli("sql", sql, "-s", varied.url, "--format", "json").out)["rows"] == [
        [
            18446744073709551615,
            "寿司🍣 a\\b",
            "L",
            "0000-00-00",
            "2024-00-00 00:00:00",
            "30:00:01",
            '{"a": 1}',
            "12345678901234567890.0123456789",
        ]
    ]


def test_a_stored_function_cannot_write_even_to_a_table_without_transactions(varied):
    with pytest.raises(QueryError, match=r"Refused \(read-only\)"):
        rows(varied.open(), "SELECT take()")
    assert varied.execute("SELECT count(*) FROM stock") == [[3]]


def test_a_comment_that_the_server_would_act_on_is_refused(varied):
    source = varied.open()
    for sql in ("SELECT 1 /*! , 2 */", "SELECT 1 /*M!100000 , 2 */", "SELECT /*+ BKA(t) */ 1"):
        with pytest.raises(QueryError, match="active-comment"):
            rows(source, sql)
    assert rows(source, "SELECT '/*! a */', 1--1, 1.5, x'41' # why") == [
        ["/*! a */", 2, "1.5", "0x41"]
    ]


def test_without_a_database_all_that_the_user_may_read_is_listed(varied):
    role = varied.reader(of=["shelves"])
    url = varied.url_as(role, "reading").removesuffix(varied.name)
    with open_source([url], load_settings()).connect() as connection:
        [table] = connection.tables()
        assert connection.run(f"SELECT count(*) FROM {table.sql_name}").rows == [[2]]
    assert table.full_name == f"{varied.name}.shelves"


def test_a_plan_is_read_where_a_second_index_filters_the_rows():
    step = {"id": 1, "select_type": "SIMPLE", "type": "ref|filter", "rows": "12 (80%)", "Extra": ""}
    assert estimate_of([step], "SELECT id FROM stock").in_all == 12


def test_an_account_with_only_select_can_query_a_view(varied, unguarded):
    url = varied.url_as(varied.reader(of=["large"]), "reading")
    with open_source([url], load_settings()).connect() as connection:
        assert build_catalog(connection, "mysql").table("large").facts == "view; 1 row"
        sql = r"SELECT count(*), 'it''s \\' FROM large"
        assert connection.run(sql).rows == [[1, "it's \\"]]
        with pytest.raises(QueryError, match="Unknown column 'nope'"):
            connection.bind("SELECT nope FROM large")
        with pytest.raises(QueryError, match=r"Refused \(read-only\)|INTO"):
            connection.run("SELECT id FROM large INTO @kept")


def test_a_plan_of_an_unknown_form_gives_no_estimate():
    assert estimate_of([{"EXPLAIN": "-> Table scan on stock"}], "SELECT 1").in_all == 0


def test_a_join_on_columns_without_an_index_is_not_taken_for_every_pair(new_database):
    database = new_database("mysql", "")
    database.execute(f"CREATE TABLE t AS SELECT n FROM {database.numbers(1000)}; ANALYZE TABLE t")
    is_hashed = "MariaDB" not in database.execute("SELECT version()")[0][0]
    source = database.open(cost_limit=100_000 if is_hashed else 10_000_000)
    for join in ("ON a.n = b.n", "USING (n)", "ON a.n + 1 = b.n + 1"):
        assert rows(source, f"SELECT count(*) FROM t a JOIN t b {join}") == [[1000]]
    with pytest.raises(QueryError, match="expensive"):
        rows(database.open(cost_limit=100_000), "SELECT count(*) FROM t a JOIN t b ON a.n < b.n")


def test_every_keyword_of_the_server_can_be_a_name(varied):
    words = [
        word.lower() for [word] in varied.execute("SELECT word FROM information_schema.keywords")
    ]
    assert len(words) > 600
    with closing(varied.admin()) as db, db.cursor() as cursor:
        for word in words:
            name = as_name(word, "mysql")
            cursor.execute(f"SELECT {name} FROM (SELECT 7 AS `{word}`) {name} ORDER BY {name}")
            assert cursor.fetchall() == ((7,),), word
