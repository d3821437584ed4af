import zipfile
from datetime import datetime
from html.parser import HTMLParser
from pathlib import Path

import openpyxl
import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.reports.report_file import ReportFile, Section
from nl2sql.settings import load_settings
from nl2sql.sources.export import export
from nl2sql.sources.open.opener import open_source

HOSTILE = ["=1+1", "<script>alert(1)</script>", "<r><t>x</t></r>", "http://a.example/", "a!B2"]
ROWS = ", ".join(f"('{text}', '{text}', {n})" for n, text in enumerate(HOSTILE))
SHARES = (
    "SELECT year(sold_on) AS year, min(sold_on) AS first, sum(amount) AS amount, "
    "sum(amount) / 4000 AS share, 100.0 * sum(amount) / 4000 AS share_percent "
    "FROM sales GROUP BY 1 ORDER BY 1"
)


@pytest.fixture
def written(cli, sales):
    sections = [
        {
            "question": "Shares",
            "sql": SHARES,
            "chart": {"kind": "line", "x": "year", "y": "amount"},
        },
        {
            "question": HOSTILE[1] + "[x]:/\x1b",
            "note": HOSTILE[0],
            "doubts": [HOSTILE[1]],
            "sql": f'FROM (VALUES {ROWS}) t("<img src=x>", "b", "=a!B2")',
            "chart": {"kind": "bar", "x": "<img src=x>", "y": "=a!B2", "series": "b"},
        },
    ]
    report = {"version": 1, "title": HOSTILE[1], "sources": [sales.name], "sections": sections}
    Path("r.toml").write_text(tomlkit.dumps(report))

    def write(name):
        assert cli("report", "r.toml", "--out", name).code == 0
        return Path(name)

    return write


def test_the_page_stands_alone_and_its_data_is_text(written):
    tags, links, texts = [], [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            links.extend(v for name, v in attributes if name.endswith(("href", "src")))

        def handle_data(self, data):
            texts.append(data)

    page = written("r.html").read_text()
    Reader().feed(page)
    assert tags.count("svg") == 2 and not {"script", "img", "link", "iframe"} & set(tags)
    assert links == [] and "url(" not in page and "@import" not in page and "\x1b" not in page
    assert {*HOSTILE, "3,750.25", "93.8%", "2017", SHARES} <= set(texts)


def test_the_workbook_has_typed_cells_formats_and_native_charts(written):
    book = openpyxl.load_workbook(written("r.xlsx"))
    assert book.sheetnames == ["Overview", "1 Shares", "2 script alert 1 script x"]
    row = next(row for row in book["1 Shares"].rows if row[0].value == 2017)
    assert [(cell.value, cell.number_format) for cell in row[:5]] == [
        (2017, "General"),
        (datetime(2017, 1, 15), "yyyy-mm-dd"),
        (3750.25, "#,##0.00"),
        (0.9375625, "#,##0.0%"),
        (93.75625, '#,##0.0"%"'),
    ]
    assert [[chart.tagname for chart in sheet._charts] for sheet in book] == [
        [],
        ["lineChart"],
        ["barChart"],
    ]
    cells = [cell for sheet in book for row in sheet.rows for cell in row if cell.value]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert {*HOSTILE, SHARES, f"Doubt: {HOSTILE[1]}"} <= {cell.value for cell in cells}
    with zipfile.ZipFile("r.xlsx") as parts:
        assert b"a!B2</c:f>" not in parts.read("xl/charts/chart2.xml")
        assert not any(b"External" in parts.read(name) for name in parts.namelist())


def test_markdown_keeps_data_as_text(written):
    prose = written("r.md").read_text().split("```")[::2]
    assert "<script>" not in "".join(prose) and r"| \<script\>alert(1)\</script\> |" in prose[1]


def test_a_result_is_exported_as_a_workbook_with_every_value_exact():
    sql = (
        "SELECT 1.5::DECIMAL(4,2) AS a, 12345678901234567 AS b, '=1+1' AS c, NULL AS d, true AS e, "
        "TIMESTAMP '2017-01-02 03:04:05' AS f, DATE '1850-01-01' AS g, '<r>x</r>' AS h"
    )
    with open_source([], load_settings()).connect() as connection:
        assert export(connection, sql, Path("o.xlsx").absolute(), lambda _: None) == 1
        with pytest.raises(Exception, match="32,767 characters in a cell"):
            export(connection, "SELECT repeat('x', 40000)", Path("p.xlsx").absolute(), print)
    moment = datetime(2017, 1, 2, 3, 4, 5)
    assert list(openpyxl.load_workbook("o.xlsx").active.values) == [
        tuple("abcdefgh"),
        (1.5, "12345678901234567", "=1+1", None, True, moment, "1850-01-01", "<r>x</r>"),
    ]
    assert [path.name for path in Path().iterdir()] == ["o.xlsx"]


@given(
    st.lists(st.text("a\"'\\\n\r\t #[]=\x1b宽", min_size=1), min_size=2, max_size=3, unique=True)
)
def test_any_text_is_read_back_as_it_was_stored_and_moved(texts):
    file = ReportFile("any.toml", load_settings())
    file.path.unlink(missing_ok=True)
    sections = [Section(question=t, sql=t, note=t, doubts=[t], parameters={t: t}) for t in texts]
    for section in sections:
        file.add(section, [])
    file.move(sections[-1], -len(sections))
    assert file.read().sections == [sections[-1], *sections[:-1]]
    for section in sections:
        file.remove(section)
    file.add(sections[0], [])
    assert file.read().sections == sections[:1]
