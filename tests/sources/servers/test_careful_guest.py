import asyncio
import json
from contextlib import closing
from pathlib import Path

import pytest

from nl2sql.agent.runs import question_run
from nl2sql.agent.tools import run_tool
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.catalog import build_catalog
from nl2sql.errors import SourceError
from nl2sql.models.chat import ToolCall
from nl2sql.settings import Effort, load_settings
from nl2sql.sources.export import export
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.servers.server import ServerConnection
from tests.support.scripted import HANG, ScriptedModel, call
from tests.support.servers import rows
from tests.support.waiting import until

SLOW = "SELECT count(*) FROM events a JOIN events b ON a.customer_id + b.customer_id = 4"
COSTLY = "SELECT count(*) FROM events WHERE kind <> 'x'"  # where the limit is set low
WRITES = {
    "both": [
        "DELETE FROM orders",
        "INSERT INTO customers VALUES (9, 'x', 'y')",
        "DROP TABLE orders",
        "CREATE TABLE made AS SELECT 1 AS n",
        "COMMIT; DELETE FROM orders",
        "SELECT 1; COMMIT; DELETE FROM orders",
        "SELECT * FROM orders FOR UPDATE",
        "EXPLAIN ANALYZE DELETE FROM orders",
    ],
    "postgres": [
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
        "SELECT * INTO made FROM orders",
        "SELECT * FROM orders FOR SHARE",
        "COPY orders TO 'FILE'",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT pg_sleep(0)",
        'SELECT * FROM pg_catalog."pg_sleep"(0)',
        "SELECT pg_terminate_backend(pg_backend_pid())",
        "SELECT pg_advisory_lock(1)",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT lo_export(lo_from_bytea(0, 'a'), 'FILE')",
    ],
    "mysql": [
        "SELECT * FROM orders INTO OUTFILE 'FILE'",
        "SELECT 1 INTO DUMPFILE 'FILE'",
        "SET SESSION TRANSACTION READ WRITE",
        "TRUNCATE orders",
    ],
}
ONLY_THE_GUARD = {
    "postgres": ["SELECT table_to_xml('orders', true, true, '')", "SELECT txid_current()"],
    "mysql": [
        "SELECT sleep(0)",
        "SELECT get_lock('a', 0)",
        "SELECT load_file('FILE')",
        "SELECT * FROM orders LOCK IN SHARE MODE",
    ],
}


def failures(shop, statements, certificate):
    written = Path(certificate).with_name("written")  # where the server may write
    with shop.open().connect() as connection:
        for sql in statements:
            with pytest.raises(QueryError) as failed:
                connection.run(sql.replace("FILE'", f"{written}'"))
            yield sql, failed.value
        assert len(connection.tables()) == 3
    assert shop.execute("SELECT count(*) FROM orders, customers") == [[9]]
    assert not written.exists()


def test_writes_and_side_effects_are_refused_for_a_superuser(shop, outer):
    statements = WRITES["both"] + WRITES[shop.engine] + ONLY_THE_GUARD[shop.engine]
    for sql, error in failures(shop, statements, outer["NL2SQL_TEST_CERTIFICATE"]):
        assert error.is_refusal, sql


def test_the_server_holds_without_the_guard(shop, unguarded, outer):
    statements = WRITES["both"] + WRITES[shop.engine]
    assert len(list(failures(shop, statements, outer["NL2SQL_TEST_CERTIFICATE"]))) == len(
        statements
    )


def is_working(shop):
    return any(is_busy for _, is_busy in shop.guests())


@pytest.mark.parametrize("is_client_stuck", [False, True])
async def test_a_query_ends_on_the_server_at_its_time_limit(shop, is_client_stuck, monkeypatch):
    with shop.open(query_timeout=0.3, cost_limit=1e18).connect() as connection:
        if is_client_stuck:
            monkeypatch.setattr(connection, "_interrupt", lambda: None)
        with pytest.raises(QueryError, match=r"time limit of 0\.3 s"):
            connection.run(SLOW)
        assert connection.run("SELECT 1").rows == [[1]]
        await until(lambda: not is_working(shop))


async def test_a_cancel_stops_the_query_on_the_server(shop):
    source = shop.open(cost_limit=1e18, query_timeout=600)
    running = asyncio.create_task(source.use(lambda connection: connection.run(SLOW)))
    await asyncio.sleep(0.4)
    await until(lambda: is_working(shop))
    running.cancel()
    await until(lambda: not shop.guests())


def test_a_query_gives_way_to_a_lock(shop, monkeypatch):
    monkeypatch.setattr(f"nl2sql.sources.engines.{shop.engine}.source.LOCK_SECONDS", 1)
    lock = "BEGIN; LOCK TABLE orders" if shop.engine == "postgres" else "LOCK TABLES orders WRITE"
    with closing(shop.admin()) as holder:
        holder.cursor().execute(lock)
        with pytest.raises(QueryError, match="Another session has locked"):
            rows(shop.open(), "SELECT * FROM orders")


@pytest.mark.parametrize("ending", ["", " LIMIT 80000000000"])
def test_rows_are_streamed_and_the_rest_never_made(shop, ending):
    with shop.open(max_rows=700, cost_limit=1e18).connect() as connection:
        result = connection.run(f"SELECT a.id, b.id FROM events a, events b{ending}")
        assert (len(result.rows), result.truncated) == (700, True)
        assert connection.run("SELECT count(*) FROM orders").rows == [[3]]
        assert not is_working(shop)


def test_an_export_passes_the_row_cap(shop):
    with shop.open(max_rows=10).connect() as connection:
        sql = "SELECT id FROM events WHERE id <= 12000"
        assert export(connection, sql, Path("out.csv"), lambda _: None) == 12_000


async def test_no_session_is_open_while_the_model_thinks(shop):
    workspace = await Workspace.open([shop.url], load_settings())
    await workspace.indexed()
    model = ScriptedModel(call("run_query", sql="SELECT 1"), "SELECT nope FROM orders", HANG)
    run = question_run(workspace, "How many orders?", model.models, Effort.FAST)
    running = asyncio.create_task(run.execute())
    await until(lambda: len(model.requests) == 3 and not shop.guests())
    run.cancel()
    assert (await running).status == "cancelled"


async def test_a_dropped_connection_is_retried_once(shop):
    async def drop():
        end = "SELECT pg_terminate_backend({})" if shop.engine == "postgres" else "KILL {}"
        for number, _ in shop.guests():
            shop.execute(end.format(number))
        await until(lambda: not shop.guests())

    source = shop.open()
    await until(lambda: not shop.guests())
    with source.connect() as connection:
        await drop()
        assert connection.run("SELECT count(*) FROM orders").rows == [[3]]
        await drop()
        with pytest.raises(SourceError, match="was lost"):
            connection.run("SELECT count(*) FROM orders")


def test_an_expensive_query_is_refused_unless_told_to_go_on(shop, cli, fake_ollama, monkeypatch):
    assert "Refused (expensive)" in cli("sql", SLOW, "-s", shop.url).err
    monkeypatch.setenv("NL2SQL_COST_LIMIT", "50000")
    assert cli("sql", "SELECT * FROM events LIMIT 5", "-s", shop.url).code == 0
    assert "300" in cli("sql", COSTLY, "-s", shop.url, "--allow-expensive").out
    fake_ollama(COSTLY, COSTLY)
    asking = ("ask", "How many events?", "-s", shop.url, "--format", "json")
    refused = json.loads(cli(*asking).out)
    assert refused["status"] == "refused" and "--allow-expensive" in refused["error"]
    assert json.loads(cli(*asking, "--allow-expensive").out)["rows"] == [[300_000]]


@pytest.fixture
def started(monkeypatch):
    """Each query that reaches the server to be run."""
    seen, execute = [], ServerConnection._execute

    def recording(connection, sql):
        began = execute(connection, sql)
        seen.append(sql)
        return began

    monkeypatch.setattr(ServerConnection, "_execute", recording)
    return seen


async def test_the_vote_runs_an_expensive_query_once(shop, started):
    settings = load_settings(cost_limit=50_000, allow_expensive=True)
    workspace = await Workspace.open([shop.url], settings)
    objection = json.dumps({"correct": False, "problem": "It may be off."})
    model = ScriptedModel(COSTLY, objection, *(f"{COSTLY} AND id > -{n}" for n in range(5)))
    answer = await question_run(
        workspace, "How many events?", model.models, Effort.THOROUGH
    ).execute()
    assert (answer.rows, answer.agreement.of) == ([[300_000]], 1)
    assert [sql for sql in started if sql.startswith(COSTLY)] == [COSTLY]


def rows_read(shop):
    """Of this database's table alone: other workers' tests use the same server."""
    if shop.engine == "postgres":
        sql = (
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'events'"
        )
    elif "MariaDB" in shop.execute("SELECT version()")[0][0]:
        sql = (
            "SELECT coalesce(sum(rows_read), 0) FROM information_schema.table_statistics "
            "WHERE table_schema = database() AND table_name = 'events'"
        )
    else:
        sql = (
            "SELECT count_fetch FROM performance_schema.table_io_waits_summary_by_table "
            "WHERE object_schema = database() AND object_name = 'events'"
        )
    return shop.execute(sql)[0][0]


async def test_a_big_table_is_profiled_without_a_scan(shop):
    await until(lambda: not shop.guests())
    before = rows_read(shop)
    with shop.open(cost_limit=200_000).connect() as connection:
        catalog = build_catalog(connection, shop.engine)
        catalog.values.fill(connection, catalog.tables)

        def observed(name, **arguments):
            return run_tool(connection, catalog, ToolCall(name=name, arguments=arguments))[0]

        kinds = observed("get_distinct_values", table="events", column="kind")
        ids = observed("get_distinct_values", table="events", column="customer_id")
        absent = observed("search_value", term="Zanzibar")
    await until(lambda: not shop.guests())
    assert 0 < rows_read(shop) - before < 300_000
    assert catalog.table("events").facts.startswith("about ")
    assert catalog.table("events").column("customer_id").references is None
    assert set(catalog.samples["events", "kind"]) == {"click", "view"}
    assert ("statistics" if shop.engine == "postgres" else "in a sample") in kinds
    assert "3 distinct values (in a sample of 20,001 rows)" in ids
    assert "only a sample" in absent


def test_a_value_that_the_sample_missed_is_looked_up(shop):
    with shop.open().connect() as connection:
        catalog = build_catalog(connection, shop.engine)
        [match] = catalog.values.search(connection, catalog.tables, "rare")
    assert (match.table, match.value) == ("events", "rare")
