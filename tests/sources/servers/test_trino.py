"""A real Trino server with its tpch catalog. `make test-trino` starts one."""

import asyncio
from urllib.parse import parse_qs, urlsplit

import pytest

from nl2sql.agent.runs import question_run
from nl2sql.agent.workspace import Workspace
from nl2sql.errors import SourceError
from nl2sql.settings import Effort, load_settings
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryError
from tests.support.scripted import ScriptedModel
from tests.support.servers import rows
from tests.support.waiting import until

SLOW = "SELECT sum(quantity) FROM tpch.sf1000.lineitem"  # which has no statistics to warn of it


@pytest.fixture
def url(outer):
    if "NL2SQL_TEST_TRINO_URL" not in outer:
        pytest.skip("No Trino server: run `make test-trino`.")
    return outer["NL2SQL_TEST_TRINO_URL"]


@pytest.fixture
def admin(url):
    import trino

    parts = urlsplit(url)
    login = trino.auth.BasicAuthentication(parts.username, parts.password)
    place = {"host": parts.hostname, "port": parts.port, "http_scheme": "https"}
    with trino.dbapi.connect(**place, user=parts.username, auth=login) as db:
        db._http_session.trust_env = False
        db._http_session.verify = parse_qs(parts.query)["verify"][0]
        yield lambda sql: db.cursor().execute(sql).fetchall()


def opened(*names, **flags):
    return open_source(names, load_settings(**flags))


async def test_a_question_is_grounded_mended_and_answered(url):
    workspace = await Workspace.open([url], load_settings(summary=False))
    await workspace.indexed()
    assert workspace.catalog.table("nation").row_count == 25
    model = ScriptedModel("SELECT count(*) FROM nations WHERE name = 'france'")
    run = question_run(workspace, "How many nations are named france?", model.models, Effort.FAST)
    answer = await run.execute()
    assert (answer.sql, answer.rows) == ("SELECT count(*) FROM nation WHERE name = 'FRANCE'", [[1]])
    assert urlsplit(url).password not in run.path.read_text()


def test_values_arrive_as_json(url):
    sql = "SELECT decimal '1.50', date '2024-02-29', array[1, 2], X'00ff', nan(), NULL"
    assert rows(opened(url), sql) == [["1.50", "2024-02-29", [1, 2], "0x00ff", "NaN", None]]


@pytest.mark.parametrize("is_guarded", [True, False])
def test_nothing_is_written_even_without_the_guard(url, admin, monkeypatch, is_guarded):
    admin("CREATE TABLE IF NOT EXISTS memory.default.kept AS SELECT 1 AS n")
    if not is_guarded:
        monkeypatch.setattr("nl2sql.sources.source.guard", lambda *_: None)
    for sql in ("INSERT INTO memory.default.kept VALUES 2", "DROP TABLE memory.default.kept"):
        with pytest.raises(QueryError):
            rows(opened(url), sql)
    assert admin("SELECT n FROM memory.default.kept") == [[1]]


def test_an_expensive_query_is_refused_and_a_long_result_cut(url):
    with pytest.raises(QueryError, match="allow-expensive"):
        rows(opened(url), "SELECT sum(a.tax * b.size) FROM tpch.sf1.lineitem a, tpch.sf1.part b")
    assert len(rows(opened(url, max_rows=50), "SELECT * FROM tpch.sf1000.lineitem")) == 50


async def test_a_time_limit_and_a_cancel_stop_the_query_on_the_server(url, admin):
    def running():
        return admin(
            f"SELECT 1 FROM system.runtime.queries WHERE query = '{SLOW}' AND \"end\" IS NULL"
        )

    with pytest.raises(QueryError, match="time limit"):
        rows(opened(url, cost_limit=1e30, query_timeout=3), SLOW)
    await until(lambda: not running())
    task = asyncio.create_task(opened(url, cost_limit=1e30).use(lambda c: c.run(SLOW)))
    await until(running)
    task.cancel()
    await until(lambda: not running(), seconds=20)


def test_a_table_joins_a_local_file(url, tmp_path):
    (file := tmp_path / "goals.csv").write_text("nationkey,goal\n6,10\n")
    sql = "SELECT name, goal FROM nation JOIN goals USING (nationkey)"
    assert rows(opened(url, str(file)), sql) == [["FRANCE", 10]]


def test_a_wrong_password_and_an_unknown_catalog_are_told_apart(url):
    with pytest.raises(SourceError, match="password") as refused:
        opened(url.replace(urlsplit(url).password, "mistyped"))
    assert "mistyped" not in str(refused.value)
    with pytest.raises(SourceError, match="no catalog 'absent'"):
        opened(url.replace("/tpch/", "/absent/"))
