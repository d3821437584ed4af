import gc
import io
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

from nl2sql.agent.workspace import Workspace
from nl2sql.errors import SourceError
from nl2sql.settings import load_settings
from nl2sql.sources.files import cache, conversion
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryCancelled, QueryError

SHOP = """
    CREATE TABLE users (id BIGINT PRIMARY KEY, name TEXT);
    CREATE TABLE orders (user_id BIGINT REFERENCES users (id), total DOUBLE, day DATE);
    INSERT INTO users VALUES (9007199254740993, '007');
    INSERT INTO orders VALUES (9007199254740993, 1.234, '2026-02-01');
    CREATE VIEW sums AS SELECT sum(total) AS total FROM orders;
"""


def test_a_folder_of_mixed_kinds_with_one_bad_file(opened, write, database):
    write("all/a.csv", "n\n1\n")
    write("all/b.jsonl", '{"n": 2}')
    write("all/bad.parquet", "not Parquet")
    write("all/~$open.xlsx", "a lock")
    duckdb.execute("COPY (SELECT 4 AS n) TO 'all/c[1].parquet'")
    database("all/d.db", "CREATE TABLE d AS SELECT 8 AS n")
    before = sorted(Path("all").iterdir())
    found = opened("all")
    assert found.run('SELECT a.n + b.n + c.n + d.n FROM a, b, "c[1]" c, d') == [[15]]
    [notice] = found.source.notices
    assert notice.startswith("Left out: all/bad.parquet cannot be read")
    assert len(found.source.paths) == 5
    assert sorted(Path("all").iterdir()) == before


def test_a_glob_of_like_files_is_one_table_and_of_unlike_files_several(opened, write):
    write("[x]/sales_1.csv", "n\n1\n")
    write("[x]/sales_2.csv", "n\n2.5\n")
    assert opened("[x]/sales_*.csv").run("FROM sales") == [[1, "sales_1.csv"], [2.5, "sales_2.csv"]]
    write("[x]/shops.csv", "name\nOslo\n")
    found = opened("[x]/*.csv")
    assert list(found.tables) == ["sales", "sales_1", "sales_2", "shops"]
    assert "separate tables, since shops.csv has other columns" in found.told


def test_a_glob_stacks_by_name_and_past_empty_columns_but_not_across_units(opened, write):
    write("m1.txt", "n,paid\n1,\n")
    write("m2.txt", "Paid,n\n$5,2\n")
    write("m3.txt", "n,paid\n")
    assert opened("m*.txt").run("SELECT n, paid + 1 FROM m") == [[1, None], [2, 6]]
    write("m4.txt", "n,paid\n3,€5\n")
    assert "column 'paid' differs in type or unit" in opened("m*.txt").told


@pytest.mark.parametrize("data", [b"n;m\n1;2\n", b'[{"n": 1, "m": 2}]'])
def test_standard_input_is_read_and_not_kept(cli, monkeypatch, home, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert cli("sql", "SELECT n + m AS s FROM stdin", "-s", "-", "--format", "csv").out == "s\n3\n"
    gc.collect()
    assert list((home / "cache" / "files").iterdir()) == []


@pytest.mark.parametrize("name", ["shop.db", "shop.duckdb"])
def test_a_database_joins_a_file_and_keeps_its_values_and_keys(opened, write, database, name):
    found = opened(database(name, SHOP), write("crm/users.csv", "id,tier\n9007199254740993,gold\n"))
    assert list(found.tables) == ["crm_users", "orders", "shop_users", "sums"]
    assert found.tables["orders"].column("user_id").key == "→ shop_users.id"
    assert found.run(
        "SELECT name, tier, sums.total, day + 1 FROM shop_users JOIN crm_users USING (id) "
        "JOIN orders ON user_id = id, sums"
    ) == [["007", "gold", 1.234, "2026-02-02"]]


def test_sqlite_columns_of_mixed_storage_lose_nothing(opened, write, database):
    script = "CREATE TABLE t (a, b, c); INSERT INTO t VALUES (1, 'x', x'00ff'), (2.5, 1.5, NULL)"
    found = opened(database("odd.db", script), write("n.csv", "n\n1\n"))
    assert found.run("FROM t") == [[1, "x", "0x00ff"], [2.5, "1.5", None]]


def test_files_of_one_name_in_one_folder_are_told_apart(opened, write):
    write("in/a.csv", "n\n1\n")
    write("in/a.json", '[{"n": 2}]')
    assert opened("in", "in/a.csv").run("FROM csv_a, json_a") == [[1, 2]]


def test_the_rocket_with_most_missions_is_one_join(cli, public_data):
    folder = public_data / "spacex"
    sql = "SELECT name, reusable FROM launches JOIN vehicle_specs ON vehicle = name "
    sql += "GROUP BY ALL ORDER BY count(*) DESC LIMIT 1"
    sources = ["-s", folder / "spacex_launches.db", "-s", folder / "vehicle_specs.json"]
    ran = cli("sql", sql, *sources, "--format", "json")
    assert json.loads(ran.out)["rows"] == [["Falcon 9", True]]


async def test_changes_on_disk_are_seen_at_the_next_question(write, home):
    path = write("in/a.csv", "n\n1\n")
    workspace = await Workspace.open(["in"], load_settings())
    assert not await workspace.refresh()
    times = path.stat()
    write(path, "n\n2\n")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert await workspace.refresh()
    assert (await workspace.source.use(lambda db: db.run("FROM a"))).rows == [[2]]
    assert len(list((home / "cache" / "files").iterdir())) == 1
    write("in/b.csv", "n\n3\n")
    assert await workspace.refresh()
    path.unlink()
    assert await workspace.refresh()
    assert [table.name for table in workspace.catalog.tables] == ["b"]


def test_parquet_is_read_afresh_after_a_cut_result_and_an_error(opened):
    duckdb.execute("COPY (FROM range(300000)) TO 'a.parquet'")
    found = opened("a.parquet", max_rows=2)
    assert found.run("FROM a") == [[0], [1]]
    with pytest.raises(QueryError):
        found.run("SELECT error('no') FROM a")
    duckdb.execute("COPY (FROM range(7, 8)) TO 'a.parquet'")
    assert found.run("FROM a") == [[7]]


def test_a_file_is_converted_once_with_progress(write, monkeypatch, home):
    monkeypatch.setattr(conversion, "_ANNOUNCED_FROM_BYTES", 0)
    names, told = [str(write("a.csv", "n\n1\n"))], []
    for _ in range(2):
        open_source(names, load_settings(), told.append)
    assert len(told) == 1
    next((home / "cache" / "files").glob("*/contents.json")).write_text("{cut")
    open_source(names, load_settings(), told.append)
    assert len(told) == 2


def test_the_copy_serves_any_working_folder(opened, write, monkeypatch, home):
    path = write("in/a.csv", "Title\nn,m\n1,2\n")
    assert opened(path).told.startswith("in/a.csv: ")
    copies = list((home / "cache" / "files").iterdir())
    monkeypatch.chdir("in")
    assert opened(path).told.startswith("a.csv: ")
    assert list((home / "cache" / "files").iterdir()) == copies


def test_cancelling_a_conversion_leaves_nothing(write, monkeypatch, home):
    monkeypatch.setattr(conversion, "_ANNOUNCED_FROM_BYTES", 0)
    cancelled = threading.Event()
    path = write("a.csv", "n\n" + "1\n" * 5_000)
    with pytest.raises(QueryCancelled):
        open_source([str(path)], load_settings(), lambda _: cancelled.set(), cancelled)
    assert list((home / "cache" / "files").iterdir()) == []


def test_two_instances_may_convert_one_file_at_once(write):
    path = write("a.csv", "n\n" + "1\n" * 50_000)
    command = [sys.executable, "-m", "nl2sql", "sql", "SELECT sum(n) s FROM a", "-s", path]
    with ThreadPoolExecutor() as pool:
        outputs = pool.map(subprocess.check_output, [[*command, "--format", "csv"]] * 2)
    assert [output.split() for output in outputs] == [[b"s", b"50000"]] * 2


@pytest.mark.parametrize("name", ["no.duckdb", "no.db", "no/*.csv", "."])
def test_a_missing_source_creates_nothing(cli, name):
    ran = cli("schema", "-s", name)
    assert ran.code == 2
    assert f"'{name}'" in ran.err
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.db", b"hello"),
        ("a.png", b"\x89PNG"),
        ("a.sqlite", b"SQLite format 3\0" + b"\1" * 200),
        ("a.duckdb", b"12345678DUCK\0\0\0\0"),
    ],
)
def test_what_is_not_a_database_is_named(read, name, content):
    with pytest.raises(SourceError, match=name):
        read(content, name)


def damage(path, how):
    before, data = path.stat(), path.read_bytes()
    middle = len(data) // 2
    damaged = {
        "cut": data[:middle],
        "zeros": bytes(len(data)),
        "late": data[:13_000].ljust(len(data)),
    }
    path.unlink()  # The demo is a link to the one that all tests share.
    path.write_bytes(damaged[how])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("is_summed", [True, False], ids=["small", "large"])
@pytest.mark.parametrize("how", ["cut", "zeros", "late"])
def test_a_damaged_copy_is_made_again(opened, write, home, monkeypatch, how, is_summed):
    monkeypatch.setattr(cache, "_SUMMED_BYTES", 1 << 30 if is_summed else 0)
    opened(write("a.csv", "n\n1\n"))
    damage(next(home.glob("cache/files/*/tables.duckdb")), how)
    assert opened("a.csv").rows == [[1]]


@pytest.mark.parametrize("how", ["cut", "zeros", "late"])
def test_a_damaged_demo_is_made_again(opened, home, how):
    counted = opened().run("SELECT count(*) FROM orders")
    damage(next(home.glob("cache/demo-*")), how)
    assert opened().run("SELECT count(*) FROM orders") == counted


async def test_damage_while_the_source_is_open_is_mended_at_the_next_question(write, home):
    rows = "".join(f"{n * 7919 % 10007}\n" for n in range(60_000))
    workspace = await Workspace.open([str(write("a.csv", f"n\n{rows}"))], load_settings())
    copy = next(home.glob("cache/files/*/tables.duckdb"))
    with copy.open("r+b") as file:
        file.seek(copy.stat().st_size // 2)
        file.write(bytes(9000))
    with pytest.raises(SourceError, match="cached copy of a was damaged"):
        await workspace.source.use(lambda db: db.run("SELECT sum(n) FROM a"))
    assert await workspace.refresh()
    assert await workspace.source.use(lambda db: db.run("SELECT sum(n) FROM a"))


def test_a_damaged_database_of_the_users_is_never_removed(opened, write, database):
    path = database("shop.duckdb", SHOP)
    damage(path, "late")
    for beside in ([], [write("a.csv", "n\n1\n")]):
        with pytest.raises(SourceError, match=r"shop\.duckdb cannot be read"):
            opened(path, *beside)
    assert path.exists()
