import csv
import gzip
import io
import re
from datetime import date

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nl2sql.errors import SourceError, UsageError
from nl2sql.sources.files import delimited, text_file
from nl2sql.sources.files.ambiguity import AmbiguousSource
from nl2sql.sources.files.fields import Syntax, split_rows

CLEAN = "id,city,price\n1,Zürich,1234.50\n2,São Paulo,0.25\n3,Köln,-7\n"
ROWS = [[1, "Zürich", 1234.5], [2, "São Paulo", 0.25], [3, "Köln", -7]]
SAME_AS_CLEAN = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "german": CLEAN.replace(",", ";").replace("1234.50", "1.234,50").replace("0.25", "0,25"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "old-mac": CLEAN.replace("\n", "\r"),
    "mixed-line-ends": CLEAN.replace("\n", "\r\n", 2),
    "decomposed": CLEAN.replace("ü", "u\u0308"),
    "padded": CLEAN.replace(",", " , "),
    "title": "Prices 2026,,\n,,\n" + CLEAN,
    "title-with-commas": "Prices, all shops, 2026, net\n\n" + CLEAN,
    "details": "Exported:,2026-01-05\nBy:,Ann\n" + CLEAN,
    "comments": "# made by a script\n# at night\n" + CLEAN,
    "sep-line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty-rows": CLEAN.replace("\n2", "\n\n  \n,,\n2") + ",,\n\n",
    "empty-columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing-separator": CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "some-trailing-separators": CLEAN.replace("0.25", "0.25,,"),
    "note": CLEAN + "\nSource: the till\n",
    "header-again": CLEAN.replace("\n3", "\nid,city,price\n3"),
    "units": CLEAN.replace("\n1,", "\n-,,[€]\n1,"),
    "full-width": CLEAN.replace("1234.50", "１２３４．５０").replace("\n3", "\n３"),
    "padding-after-quotes": CLEAN.replace("Zürich", '"Zürich"\t').replace("0.25", '"0.25"  '),
    "padding-before-quotes": CLEAN.replace("Zürich", '\t"Zürich"')
    .replace("1234", '\t"1,234')
    .replace(".50", '.50"'),
    "tabs-as-padding": "Statement\n" + CLEAN.replace(",", "\t,"),
    "formula-headers": CLEAN.replace("id,city,price", '="id",="city",="price"'),
    "quoted-formula-headers": CLEAN.replace("city,", '"=""city""",'),
    "many-details": "".join(f"Detail {n}: a, b\n" for n in range(20)) + "\n" + CLEAN,
    "details-with-quotes": '"Shop" statement\nAccount: "7"\n----\n' + CLEAN,
    "details-and-trailing-separator": "Export\nRows: 3\n"
    + CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "details-in-pairs": "Account,DE12\nOwner,Ann\n\n" + CLEAN,
    "code-fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_reads_as_the_clean_file(read, content):
    found = read(content)
    assert (found.names, found.rows) == (["id", "city", "price"], ROWS)


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("#,name\n#1,Ann\n#2,Bo\n", ["#", "name"], [["#1", "Ann"], ["#2", "Bo"]]),
        ("land,2024,2025\nNO,5,6\n", ["land", "2024", "2025"], [["NO", 5, 6]]),
        ("2024,2025\n5,6\n7,9\n", ["2024", "2025"], [[5, 6], [7, 9]]),
        ("Sales\nland,2024,2025\nNO,5,6\n", ["land", "2024", "2025"], [["NO", 5, 6]]),
        ("a,,A,a_2\n1,2,3,4\n", ["a", "column2", "A_3", "a_2"], [[1, 2, 3, 4]]),
        (",name\n0,Ann\n1,Bo\n", ["column1", "name"], [[0, "Ann"], [1, "Bo"]]),
        ('order,"a (b) [c]",城市\n1,2,北京\n', ["order", "a (b) [c]", "城市"], [[1, 2, "北京"]]),
        ("Ann,2.5\nBo,3.5\n", ["column1", "column2"], [["Ann", 2.5], ["Bo", 3.5]]),
        ("price\n1,5\n2,25\n", ["price"], [[1.5], [2.25]]),
        ("who\nLee, Ann\nNg, Bo\n", ["who"], [["Lee, Ann"], ["Ng, Bo"]]),
        ("Staff\nwho,town\nAnn,Oslo\n", ["who", "town"], [["Ann", "Oslo"]]),
        ('a\tb\n"Big" Jo\t1\n', ["a", "b"], [['"Big" Jo', 1]]),
        ('a,b\n"5\\" nail",1\n', ["a", "b"], [['5" nail', 1]]),
        ('a,b\n"x\ny ""z""",1\n', ["a", "b"], [['x\ny "z"', 1]]),
        ("a,b\nUp,2009\nTotal Recall,1990\n", ["a", "b"], [["Up", 2009], ["Total Recall", 1990]]),
        ('a\tb\n"x\ny"\t1\n', ["a", "b"], [["x\ny", 1]]),
        ("a,b\n", ["a", "b"], []),
        ('a;b\n"Rent "May" 26";1\n', ["a", "b"], [['Rent "May" 26', 1]]),
        (
            'a,b\n"Big" Jo,1\n"Lee, A" and "B",2\n',
            ["a", "b"],
            [['"Big" Jo', 1], ['"Lee, A" and "B"', 2]],
        ),
        (
            'a,b,c\n"x"\t,"y\nz ""q"""\t,1\nx,y,2\n',
            ["a", "b", "c"],
            [["x", 'y\nz "q"', 1], ["x", "y", 2]],
        ),
        ('="a,b",c\n="x,y",1\n', ["a,b", "c"], [["x,y", 1]]),
        ('"a";"b"\n"1,5";"2,5"\n', ["a", "b"], [[1.5, 2.5]]),
        (
            "Staff\nAs of today\nwho,town,job\nAnn,Oslo,cook\n",
            ["who", "town", "job"],
            [["Ann", "Oslo", "cook"]],
        ),
        ("rowid,c0\n7,1\n8,5\n9,2\n2,4\n", ["rowid", "c0"], [[7, 1], [8, 5], [9, 2], [2, 4]]),
        ("a,b\n\u200b,é\n", ["a", "b"], [["\u200b", "é"]]),
    ],
)
def test_finds_the_header_and_the_fields(read, content, names, rows):
    found = read(content)
    assert (found.names, found.rows) == (names, rows)


@pytest.mark.parametrize("name", ["A.CSV", "w[1].csv", "select.csv", "销售 (2).tsv", "it's.csv"])
def test_any_file_name_will_do(read, write, name):
    write("w1.csv", "other\n1\n")
    found = read(CLEAN, name)
    assert (found.table.name, found.rows) == (name[:-4], ROWS)


def test_what_is_left_out_is_told(read):
    told = read("Prices\n" + CLEAN + "Source: the till\n").told
    assert "'Prices'" in told
    assert "line 6: 'Source: the till'" in told


@pytest.mark.parametrize("name", ["export.xls", "export.xlsx"])
@pytest.mark.parametrize("kind", ["tabs", "semicolons", "bom", "utf-16", "title"])
def test_text_with_a_workbooks_name_is_read_as_text(read, name, kind):
    assert read(SAME_AS_CLEAN[kind], name).rows == ROWS


def test_a_web_page_with_a_workbooks_name_says_what_to_do(read):
    with pytest.raises(SourceError, match=r"a web page .* save it as \.xlsx"):
        read("<html><table><tr><td>a, b</td></tr></table></html>", "export.xls")


@pytest.mark.parametrize(
    ("content", "delimiter"),
    [
        ("id::title\n1::Dune: Two\n2::Elm\n", "::"),
        ("id~title\n1~Dune: Two\n2~Elm\n", "~"),
        ("id   title \n 1   Dune\n 2   Elm\n", "space"),
    ],
)
def test_a_rare_delimiter_is_suggested_and_then_works(read, content, delimiter):
    suggested = re.search(r"line 1 .* use `--delimiter '?(.+?)'?`", read(content).told)
    assert suggested[1] == delimiter
    assert read(content, "data.log", delimiter=delimiter).rows[1] == [2, "Elm"]


def test_a_delimiter_that_cannot_be_one_says_what_can(read):
    with pytest.raises(UsageError, match="`tab`, `space` or one to four characters"):
        read(CLEAN, delimiter="semicolon")


@pytest.mark.parametrize(
    "content",
    [
        'Statement\nday,ref,amount\n2026-01-05,"A17,4.50\n2026-01-06,A18,3.00\n',
        "Statement\nAnn,Oslo,cook\nBo,Lund\nCy\nDi,Rome,clerk,x\n",
        "Statement\n1,Ann,2.5\n2,Bo,3.5\n",
        "who\nAnn;Oslo\nBo\nCy\n",
    ],
)
def test_lines_with_fields_are_never_one_column_in_silence(read, content):
    try:
        said = read(content).told
    except SourceError as error:
        said = str(error)
    assert re.search(r"line \d", said)


def test_a_true_single_column_gets_no_notice(read):
    for content in ("name\nAnn Lee\nBo Ng\n", "price\n1,5\n1.234,50 €\n", 'who\n"Lee, Ann"\n'):
        assert read(content).told == ""


def test_advice_on_an_encoding_leaves_out_the_one_that_failed(read):
    content = "日付,名前・区分\n2026/1/5,会議、契約\n".encode("cp932")
    for flags in ({}, {"encoding": "windows-1252"}):
        with pytest.raises(SourceError, match="`--encoding cp932`") as refused:
            read(content, **flags)
        assert "cp1252" not in str(refused.value)


def test_an_encoding_that_shows_only_after_the_start_is_asked_for(read, monkeypatch):
    monkeypatch.setattr(text_file, "_START_BYTES", 4)
    with pytest.raises(SourceError, match="--encoding cp1252"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("utf-16")).rows == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("sampled", range(4, 48, 4))
def test_the_encoding_is_found_wherever_the_sample_ends(read, monkeypatch, encoding, sampled):
    monkeypatch.setattr(text_file, "_START_BYTES", sampled)
    content = "\ufeffcity,n\n東京,1\n上海,22\nÉvry,3\nÅre,4é".encode(encoding)
    assert [city for city, _ in read(content).rows] == ["東京", "上海", "Évry", "Åre"]


def test_other_encodings_are_named_by_option(read):
    content = "город,n\nМосква,1\n".encode("cp1251")
    assert "--encoding" in read(content).told
    assert read(content, encoding="cp1251").rows == [["Москва", 1]]


def test_utf_16_with_no_mark_gets_a_notice_and_is_read_once_it_is_named(read):
    content = CLEAN.encode("utf-16-le")
    assert "use `--encoding`" in read(content).source.notices[0]
    assert read(content, encoding="utf-16-le").rows == read(CLEAN).rows


def test_a_control_character_may_be_the_delimiter(read):
    content = "id\1name\1n\n" + "".join(f"{n}\1Ada\1{n % 7}\n" for n in range(50))
    assert read(content, delimiter="\1").rows[8] == [8, "Ada", 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('a,b\n1,"open\n2,x\n3,"y"\n', "line 2 has a quote"),
        (gzip.compress(CLEAN.encode())[:-12], "gzip data is damaged"),
        (bytes(range(256)), "not text"),
        (",".join(f"c{n}" for n in range(2001)), "2,000 columns"),
        ("a,b\n1," + "x" * 10_000_001, "10,000,000 characters"),
    ],
    ids=["empty", "quote", "gzip", "binary", "columns", "cell"],
)
def test_bad_input_names_its_cause(read, content, cause):
    with pytest.raises(SourceError, match=rf"data\.csv cannot be read.*{cause}"):
        read(content)


def test_a_large_cell_is_read_whole(read):
    assert read("a,b\n1," + "é" * 3_000_000).run("SELECT length(b) FROM data") == [[3_000_000]]


def large(odd_row="", ending=""):
    rows = [f"{n},shop {n:020},{n % 7}\n" for n in range(1, 40_001)]
    return "".join(["id,shop,sold\n", *rows[:-50], odd_row, *rows[-50:], ending])


@pytest.mark.parametrize(
    ("content", "rows", "extra"),
    [
        (large("0,x,1.6\n"), 40_001, 1.6),
        (large("0,x,N/A\n"), 40_001, 0),
        (large('0,x,"1,234.50"\r\n,,\n \n'), 40_001, 1234.5),
        (large('0,"x"\t,"2" \n0,"Big" Jo,3\t\n'), 40_002, 5),
        (large("0,x,3\t\n"), 40_001, 3),
        (large("id,shop,sold\n"), 40_000, 0),
        (large(ending="End of report\n"), 40_000, 0),
        (large("0,Café,2\n").encode("cp1252"), 40_001, 2),
    ],
    ids=[
        "decimal",
        "missing",
        "irregular",
        "quotes",
        "tab",
        "header-again",
        "note",
        "windows-1252",
    ],
)
def test_what_comes_late_in_a_large_file_counts(read, content, rows, extra):
    sold = sum(n % 7 for n in range(1, 40_001)) + extra
    assert read(content).run("SELECT count(*), sum(sold) FROM data") == [
        [rows, pytest.approx(sold, abs=1e-3)]
    ]


@pytest.mark.parametrize("row", ["0,x,1,2\n", "0,Lee, Ann,\n", "0,x\n"])
def test_a_late_ragged_row_in_a_large_file_is_named(read, row):
    with pytest.raises(AmbiguousSource, match="line 39952"):
        read(large(row))


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ("land,shop,n\nNO,Oslo,1\n,Total,1\nSE,Lund,5\n", "data row 2 ('Total')"),
        (large("North Total,,7\n"), "data row 39,951 ('North Total')"),
    ],
    ids=["small", "large"],
)
def test_a_subtotal_is_pointed_out(read, content, place):
    assert f"{place} may be a subtotal" in read(content).told


WORDS = st.text("abcé北 ,;|\t\"'\n", max_size=8).map(lambda text: f"x{text}y")
RECORDS = st.tuples(
    WORDS,
    st.none() | st.integers(-(10**20), 10**20),
    st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    st.dates(date(1900, 1, 1), date(2100, 1, 1)),
)


@settings(max_examples=40, phases=[Phase.generate])
@given(
    records=st.lists(RECORDS, max_size=6),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    dates=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
    is_scanned=st.booleans(),
)
def test_a_table_in_any_dialect_reads_back_equal(
    read, monkeypatch, records, delimiter, quoting, line_end, encoding, marks, dates, is_scanned
):
    monkeypatch.setattr(delimited, "_SCANNED_FROM_BYTES", 0 if is_scanned else 1 << 30)
    records = [*records, ("settles the order", 0, 0.5, date(2026, 1, 31))]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    writer.writerow(["name", "count", "price", "day"])
    for name, count, price, day in records:
        written = f"{price:,.2f}".translate(str.maketrans(",.", marks))
        writer.writerow([name, count, written, day.strftime(dates)])
    expected = [[*record[:3], record[3].isoformat()] for record in records]
    assert read(text.getvalue().encode(encoding)).rows == expected


@settings(max_examples=200)
@given(st.lists(st.lists(WORDS, min_size=1, max_size=4), max_size=4), st.data())
def test_quoted_fields_split_alike_with_any_padding(rows, data):
    def padded(cell):
        before, after = (data.draw(st.sampled_from(["", " ", "\t", " \t"])) for _ in range(2))
        return before + '"' + cell.replace('"', '""') + '"' + after

    # A tab before an opening quote is noticed on a row's first line, so those rows have just one.
    rows = [[cell.replace("\n", "") for cell in row] for row in rows]
    lines = [",".join(map(padded, row)) + "\n" for row in rows]
    assert [row.cells for row in split_rows(lines, Syntax(","))] == rows


def test_the_bike_store_has_its_missing_values(opened, public_data):
    found = opened(public_data / "bikestore" / "csv")
    with (public_data / "bikestore" / "csv" / "orders.csv").open() as file:
        shipped = [row["shipped_date"] for row in csv.DictReader(file)]
    days = [day for day in shipped if day != "NULL"]
    assert len(days) < len(shipped)
    assert found.run("SELECT count(shipped_date), max(shipped_date) + 0 FROM orders") == [
        [len(days), max(days)]
    ]
    assert found.run("SELECT count(*) FROM customers WHERE phone = 'NULL'") == [[0]]
