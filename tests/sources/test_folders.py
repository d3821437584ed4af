"""Folders, globs and zip files: what is opened, what is one table, and what keeps its name."""

import io
import json
import sqlite3
import sys
import zipfile
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pytest

from nl2sql.errors import SourceError
from nl2sql.settings import load_settings
from nl2sql.sources.files import archive
from nl2sql.sources.files.ambiguity import AmbiguousSource, remember
from nl2sql.sources.open import file_mounts, folder_listing
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryError

SALES = "FROM (VALUES (2025, 'Köln/NW', 1), (2025, NULL, 2), (2026, 'Oslo', 4)) t(year, city, n)"


def parquet(path, sql):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    duckdb.execute(f"COPY ({sql}) TO '{path}'")


def zipped(name, files):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as packed:
        for inside, content in files.items():
            packed.writestr(inside, content)
    return name


@pytest.mark.parametrize("kind", ["parquet", "csv"])
@pytest.mark.parametrize("name", ["lake/sales", "lake", "lake/sales/**/*.*", "lake/sales/*/*/*"])
def test_a_partitioned_folder_is_one_table(opened, kind, name, home):
    Path("lake").mkdir()
    duckdb.execute(f"COPY ({SALES}) TO 'lake/sales' (FORMAT {kind}, PARTITION_BY (year, city))")
    found = opened(name)
    assert found.table.name == "sales"
    assert found.run("SELECT year, city, n FROM sales ORDER BY n") == [
        [2025, "Köln/NW", 1],
        [2025, None, 2],
        [2026, "Oslo", 4],
    ]
    assert any(home.glob("cache/files/*")) == (kind == "csv")


def test_one_partition_has_its_column_and_the_others_are_not_read(opened):
    duckdb.execute(f"COPY ({SALES}) TO 'sales' (FORMAT parquet, PARTITION_BY year)")
    assert opened("sales/year=2026").run("SELECT year, n FROM sales") == [[2026, 4]]
    with pytest.raises(QueryError, match="Only the opened source"):
        opened("sales/year=2026").run("FROM 'sales/year=2025/data_0.parquet'")


def test_partition_values_get_their_types(opened):
    for month in ("01", "10"):
        parquet(f"t/day=2026-{month}-05/month={month}/zip=0{month}/a.parquet", "SELECT 1 AS n")
    found = opened("t")
    assert [column.type for column in found.table.columns][1:] == ["DATE", "BIGINT", "VARCHAR"]
    assert found.rows[0] == [1, "2026-01-05", 1, "001"]


def test_sparks_parts_may_differ_by_a_later_column_and_keep_their_names(opened, write):
    parquet("rooms.parquet/part-00000.snappy.parquet", "SELECT 1 AS id, 2 AS price")
    parquet(
        "rooms.parquet/part-00001.snappy.parquet", "SELECT 2 AS id, 2.5::DOUBLE AS price, 3 beds"
    )
    for name in ("_SUCCESS", "part-00002.snappy.parquet", "_temporary/0/part-00003.parquet"):
        write(f"rooms.parquet/{name}", "")
    found = opened("rooms.parquet")
    assert found.rows == [[1, 2, None], [2, 2.5, 3]]
    assert found.told == "'rooms': some of its files lack beds, read as NULL."
    assert found.run('SELECT id FROM "part-00001.snappy"') == [[2]]
    by_glob = opened("rooms.parquet/part-*.parquet")
    assert by_glob.run("SELECT count(*) FROM rooms JOIN part USING (source_file)") == [[2]]


@pytest.mark.parametrize("name", ["in", "in/*/*.csv"])
def test_partitions_may_hold_several_tables(opened, write, name):
    for year in (2025, 2026):
        write(f"in/year={year}/orders.csv", "id,day\n1,x\n")
        write(f"in/year={year}/items.csv", "id,day,n\n1,x,2\n")
    found = opened(name)
    assert list(found.tables) == ["items", "orders"]
    assert found.run("SELECT year, n FROM items") == [[2025, 2], [2026, 2]]


def test_a_file_that_keeps_changing_is_left_out_alone(opened, write, monkeypatch):
    daily(write, 5, row="{day},{n}")
    live, report = write("in/live.csv", "x\n"), file_mounts._Mounter._report

    def appending(mounter, file):
        live.write_text(live.read_text() + "1\n")
        report(mounter, file)

    monkeypatch.setattr(file_mounts._Mounter, "_report", appending)
    found = opened("in")
    assert "Left out: in/live.csv cannot be read: it keeps changing" in found.told
    assert found.run("SELECT count(*) FROM sales") == [[5]]


def test_a_zipped_database_has_the_rows_of_its_log(opened):
    with closing(sqlite3.connect("a.db", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS n")
        zipped("a.zip", {name: Path(name).read_bytes() for name in ("a.db", "a.db-wal")})
    assert opened("a.zip").rows == [[1]]


def test_whole_numbers_are_never_stacked_as_a_float(opened):
    parquet("t/part-0.parquet", "SELECT 16777217::BIGINT AS n")
    parquet("t/part-1.parquet", "SELECT 0.5::FLOAT AS n")
    found = opened("t")
    assert list(found.tables) == ["part-0", "part-1"]
    assert "column 'n' differs in type or unit" in found.told


def test_a_delta_table_gets_a_warning(opened, write):
    parquet("t/part-0.parquet", "SELECT 1 AS n")
    write("t/_delta_log/0.json", "{}")
    assert "is a Delta table, whose log is not read" in opened("t").told


def test_subfolders_are_opened_and_the_top_files_keep_their_names(opened, write, database):
    write("in/sales.csv", "item,n\nPen,1\n")
    write("in/old/sales.csv", "thing\nInk\n")
    write("in/old/deep/shops.json", '[{"town": "Oslo"}]')
    write("in/sales.txt", "a\tb\n1\t2\n")
    write("in/.git/x.csv", "n\n1\n")
    write("in/node_modules/package.json", "{}")
    write("in/README.txt", "a, b\nc, d\n")
    write("in/letter.txt", "Dear Ann,\nHere are the files.\n")
    database("in/backup/all.db", "CREATE TABLE t (n)")
    zipped("in/sent.zip", {"a.csv": "n\n1\n"})
    found = opened("in")
    assert list(found.tables) == ["old_sales", "sales", "shops", "txt_sales"]
    assert found.run("FROM sales") == [["Pen", 1]]
    assert "Not opened: letter.txt, sent.zip, backup/all.db." in found.told
    assert "Opened from subfolders: old/sales.csv, old/deep/shops.json." in found.told


def test_a_folders_one_database_stays_in_its_own_engine(opened, write, database):
    database("in/shop.db", "CREATE TABLE t (n)")
    write("in/out/a.csv", "n\n1\n")
    found = opened("in")
    assert found.source.dialect == "sqlite"
    assert "Not opened: out/a.csv" in found.told


def test_too_many_files_in_subfolders_are_named_and_not_opened(opened, write, monkeypatch):
    monkeypatch.setattr(folder_listing, "MAX_FILES", 2)
    for name in ("a.csv", "deep/b.csv", "deep/c.csv", "deep/d.csv"):
        write(f"in/{name}", "n\n1\n")
    found = opened("in")
    assert list(found.tables) == ["a"]
    assert "Not opened: deep. They hold over the limit" in found.told


def test_our_own_folder_is_no_part_of_the_users(opened, write):
    write("in/a.csv", "n\n1\n")
    for _ in range(2):
        found = opened("in", home=Path("in/own"))
        assert list(found.tables) == ["a"]
    assert found.source.fingerprint() == found.source.fingerprint()


def test_a_folder_of_text_files(opened, write):
    write("feed/stops.txt", 'stop_id,stop_name\n1,"Quay, North"\n2,Elm\n')
    write("feed/stop_times.txt", "stop_id,arrival\n1,25:10:00\n2,08:00:00\n")
    write("feed/calendar_dates.txt", "service_id,date\n")
    sql = "SELECT stop_name FROM stops JOIN stop_times USING (stop_id) WHERE arrival > '24:00:00'"
    found = opened("feed")
    assert (len(found.tables), found.run(sql)) == (3, [["Quay, North"]])


@pytest.mark.parametrize("name", ["in", "in/shop.sql.gz", "in.zip"])
def test_a_dump_says_how_to_load_it(opened, write, name):
    write("in/shop.sql.gz", "")
    zipped("in.zip", {"shop.sql": "CREATE TABLE t (n);"})
    with pytest.raises(SourceError, match=r"sqlite3 new\.db < FILE.*psql -f FILE"):
        opened(name)


def daily(write, days, row="{day:%d/%m/%Y},{n}", head="day,sold", end=""):
    for n in range(days):
        day = date(2026, 2, 1) + timedelta(days=n)
        write(f"in/sales_{day}.csv", f"{head}\n{row.format(day=day, n=n)}\n{end}")


@pytest.mark.parametrize("batch", [500, 13])
@pytest.mark.parametrize("name", ["in", "in/sales_*.csv"])
def test_daily_exports_are_one_table_and_settle_each_others_dates(
    opened, write, monkeypatch, name, batch
):
    monkeypatch.setattr(file_mounts, "_BATCH_FILES", batch)
    daily(write, 31)
    for _ in range(2):
        found = opened(name)
        assert list(found.tables) == ["sales"]
        assert found.run("SELECT count(*), sum(sold), max(day), min(source_file) FROM sales") == [
            [31, 465, "2026-03-03", "sales_2026-02-01.csv"]
        ]
        assert found.run('FROM "sales_2026-03-02"') == [["2026-03-02", 29]]


def test_a_few_like_files_are_listed_beside_their_table(opened, write):
    for name, n in (("sales_jan", 1), ("sales_feb", 2), ("sales_feb (1)", 2), ("returns_jan", 4)):
        write(f"in/{name}.csv", f"item,n\nPen,{n}\n")
    write("in/colours.csv", "id,name\n1,red\n")
    write("in/sizes.csv", "id,name\n1,small\n")
    found = opened("in")
    assert [name for name, table in found.tables.items() if table.comment] == ["sales"]
    assert found.run("SELECT sum(n) FROM sales") == [[5]]
    assert "sales_feb (1).csv may be a copy" in found.told


def test_like_files_with_unlike_names_are_a_table_named_by_their_folder(opened, write):
    write("shops/oslo.csv", "zip,n\n0150,1\n")
    write("shops/lund.csv", "zip,n\n22100,2.5\n")
    assert list(opened("shops").tables) == ["lund", "oslo"]
    write("shops/rome.csv", "zip,n\n")
    found = opened("shops")
    assert found.run("FROM shops") == [["22100", 2.5, "lund.csv"], ["0150", 1, "oslo.csv"]]
    assert found.run("SELECT zip + 1 FROM lund") == [[22101]]
    assert "column 'zip' is text, since it is in oslo.csv" in found.told


def test_a_file_of_the_series_with_other_columns_is_named(opened, write):
    daily(write, 14)
    write("in/sales_2026-03-01.csv", "day,sold,tax\n2026-03-01,1,2\n")
    found = opened("in")
    assert list(found.tables) == ["sales", "sales_2026-03-01"]
    assert "lacks sales_2026-03-01.csv, whose columns or tables differ" in found.told


def test_two_series_with_the_same_columns_stay_apart(opened, write):
    for n in range(14):
        write(f"in/sales/{n}.csv", "n\n1\n")
        write(f"in/returns/{n}.csv", "n\n2\n")
    found = opened("in")
    assert list(found.tables) == ["in", "returns", "sales"]
    assert found.run("SELECT sum(n) FROM sales UNION ALL SELECT sum(n) FROM returns") == [
        [14],
        [28],
    ]


def test_many_files_are_asked_about_and_told_of_once(opened, write):
    daily(write, 20, row="01/02/2026,{n}", head="Report\nday,sold")
    with pytest.raises(AmbiguousSource) as stopped:
        opened("in")
    [ambiguity] = stopped.value.ambiguities
    remember(load_settings(), ambiguity, ambiguity.choices[1])
    found = opened("in")
    assert found.run("SELECT DISTINCT day FROM sales") == [["2026-01-02"]]
    assert found.told.count("left out as a title") == 1
    assert "There are 19 more like this." in found.told


def test_a_total_in_one_of_many_files_is_found(opened, write):
    daily(write, 20, row="a,5\nb,6\nc,{n}", head="item,sold")
    write("in/sales_2026-02-09.csv", "item,sold\na,5\nb,6\n,11\n")
    with pytest.raises(AmbiguousSource, match=r"last row of sales_2026-02-09\.csv"):
        opened("in")
    found = opened("in", total_row="drop")
    assert found.run("SELECT count(*), count(item) FROM sales") == [[59, 59]]


def test_one_odd_file_among_many_is_left_out_or_read_its_own_way(opened, write):
    daily(write, 20, row="{day};{n}.5", head="day;sold")
    write("in/sales_2026-02-08.csv", "day;sold\n2026-02-08;7,5\n")
    write("in/sales_2026-02-09.csv", 'day;sold\n"2026')
    found = opened("in")
    assert found.run("SELECT count(*), sum(sold) FROM sales") == [[19, 191.5]]
    assert "Left out: in/sales_2026-02-09.csv cannot be read: line 2" in found.told


def test_reading_many_files_shows_progress(write, monkeypatch):
    monkeypatch.setattr(file_mounts, "_FIRST_REPORT_SECONDS", -1)
    daily(write, 20)
    told = []
    open_source(["in"], load_settings(), told.append)
    assert told[0] == "Reading file 1 of 20: in/sales_2026-02-01.csv"


def test_many_unlike_files_can_all_be_queried(opened, write):
    for n in range(45):
        write(f"in/T{n}.csv", f"c{n}\n{n}\n")
    found = opened("in")
    assert len(found.tables) == 45
    assert found.run("WITH a AS (FROM t44) SELECT c44 + c7 FROM a, main.T7") == [[51]]


def test_what_is_hidden_in_a_file_is_hidden_in_the_table_of_all(opened, write):
    daily(write, 14)
    one = '"sales_2026-02-13"'
    found = opened("in", exclude=["sales_2026-02-13"])
    assert len(found.tables) == 13
    for table in ("sales", one):
        with pytest.raises(QueryError, match="hidden"):
            found.run(f"FROM {table}")
    for pattern in ("sales.sold", "sales_*.sold"):
        found = opened("in", exclude=[pattern])
        assert (found.names, found.run(f"FROM {one}")) == (["day", "source_file"], [["2026-02-13"]])


def test_a_zip_file_is_read_like_a_folder(opened, write):
    files = {"export/stops.txt": "id,name\n1,Quay\n", "export/more/lines.json": '[{"n": 2}]'}
    found = opened(
        zipped("a.zip", files | {"__MACOSX/export/._stops.txt": "x", "export/a.png": ""})
    )
    assert found.run("SELECT name, n FROM stops, lines") == [["Quay", 2]]
    assert (found.source.name, found.source.paths) == ("a", [Path("a.zip").absolute()])
    before = found.source.fingerprint()
    zipped("a.zip", {"stops.csv": "name\nElm\n"})
    assert found.source.fingerprint() != before
    assert opened("a.zip").run("FROM stops") == [["Elm"]]


def test_zipped_parquet_databases_and_series(opened, database):
    parquet("p.parquet", "SELECT 1 AS n")
    parts = {f"sales/year={year}/p.parquet": Path("p.parquet").read_bytes() for year in (1, 2)}
    assert opened(zipped("lake.zip", parts)).run("FROM sales") == [[1, 1], [1, 2]]
    stored = database("shop.db", "CREATE TABLE t (n)").read_bytes()
    assert opened(zipped("b.zip", {"shop.db": stored})).source.dialect == "sqlite"
    for n in (1, 2):
        zipped(f"day{n}.zip", {"a.csv": f"n\n{n}\n"})
    assert opened("day*.zip").run("FROM day") == [[1, "day1.zip/a.csv"], [2, "day2.zip/a.csv"]]


def test_a_piped_zip_file_is_read(cli, monkeypatch):
    data = Path(zipped("a.zip", {"t.csv": "n\n7\n"})).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert json.loads(cli("sql", "FROM t", "-s", "-", "--format", "json").out)["rows"] == [[7]]


def test_an_answer_about_a_zipped_file_outlasts_a_new_zip(opened):
    with pytest.raises(AmbiguousSource, match=r"a\.zip/t\.csv is ambiguous") as stopped:
        opened(zipped("a.zip", {"t.csv": "day\n01/02/2026\n"}))
    [ambiguity] = stopped.value.ambiguities
    remember(load_settings(), ambiguity, ambiguity.choices[0])
    assert opened(zipped("a.zip", {"t.csv": "day\n03/04/2026\n"})).rows == [["2026-04-03"]]


def test_a_zip_file_unpacks_nowhere_but_in_the_cache(opened, home):
    outside = Path("outside.csv").absolute()
    found = opened(zipped("a.zip", {"../../../../../up.csv": "a\n1\n", str(outside): "b\n2\n"}))
    assert found.run("FROM up, outside") == [[1, 2]]
    assert not outside.exists()
    assert all("unpacked" in path.parts for path in home.parent.rglob("up.csv"))


def test_a_bad_zip_file_names_its_cause(opened, write, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_MB", 1)
    whole = Path(zipped("good.zip", {"t.csv": "n\n" + "1\n" * 99})).read_bytes()
    flags = whole.rindex(b"PK\x01\x02") + 8
    write("locked.zip", whole[:flags] + b"\x01" + whole[flags + 1 :])
    write("cut.zip", whole[:40])
    for name, cause in {
        zipped("large.zip", {"t.csv": bytes(2 << 20)}): "more than the limit of 1 MB",
        zipped("pictures.zip", {"a.png": ""}): "holds no database or data file",
        zipped("twice.zip", {"a.csv": "", "A.csv": ""}): "two files of one name",
        "locked.zip": "has a password",
        "cut.zip": "not a sound zip file",
    }.items():
        with pytest.raises(SourceError, match=f"{name}.*{cause}"):
            opened(name)
