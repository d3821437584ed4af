import os
import tomllib
from datetime import date
from pathlib import Path

import pytest

from nl2sql.catalog.periods import periods_in


def page(cli, *flags, file="review.toml", code=0):
    ran = cli("report", file, "--out", "out.md", *flags)
    assert ran.code == code, ran.err
    return Path("out.md").read_text()


def add(report, question, sql):
    report.write_text(
        f'{report.read_text()}\n[[sections]]\nquestion = "{question}"\nsql = "{sql}"\n'
    )


def test_a_pinned_answer_is_a_readable_section(review):
    stored = tomllib.loads(review.read_text())
    [section] = stored.pop("sections")
    assert stored == {"version": 1, "title": "Review", "sources": ["sales.csv"]}
    assert section["parameters"] == {"year": 2017, "top": 3}
    assert section["chart"] == {"kind": "bar", "x": "brand", "y": ["sales_2017"]}
    assert section["note"] == "Good year." and "\nFROM sales\nWHERE" in review.read_text()


def test_it_runs_on_todays_data_from_any_folder_with_no_model(
    cli, review, sales, monkeypatch, dead_host
):
    monkeypatch.setenv("OLLAMA_HOST", dead_host)
    sales.write_text(sales.read_text() + "2017-05-01,Surly,9000\n")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    text = page(cli, file="../review.toml")
    assert "| Surly | 9,500.00 |\n| Trek | 3,000.25 |" in text
    assert f"Run on sales at {date.today()}" in text and "**Note:** Good year." in text


def test_parameters_change_the_rows_the_question_the_headings_and_the_title(cli, review):
    review.write_text(review.read_text().replace('"Review"', '"Sales in 2017"'))
    text = page(cli, "--set", "year=2016", "--set", "top=1")
    for said in ("# Sales in 2016", "Top 1 brands by amount in 2016", "| Brand | Sales 2016 |"):
        assert said in text
    assert "| Trek | 100.50 |" in text and "Surly" not in text and "No chart" not in text
    assert "Note for year=2017, top=3:" in text


def test_a_value_is_found_in_any_letter_case_and_never_becomes_sql(cli, asked):
    asked("Total amount of Trek", "SELECT sum(amount) AS total FROM sales WHERE brand = 'Trek'")
    cli("pin", "last", "--to", "review.toml")
    assert "amount of O'Neil\n\nThe total is 250." in page(cli, "--set", "brand=o'neil")
    text = page(cli, "--set", "brand=x' OR '1'='1")
    assert "was not found in sales.brand" in text and "| *NULL* |" in text


def test_last_month_is_worked_out_again(cli, asked):
    [month] = periods_in("last month", date.today())
    sql = (
        f"SELECT count(*) AS n FROM sales WHERE sold_on BETWEEN '{month.first}' AND '{month.last}'"
    )
    asked("How many sales last month?", sql)
    cli("pin", "last", "--to", "review.toml")
    text = page(cli, "--set", "today=2017-03-09")
    assert '"last month" is 2017-02-01 to 2017-02-28' in text and "| 2 |" in text
    assert "BETWEEN '2017-02-01' AND '2017-02-28'" in text


def test_a_change_is_analysed_again_with_the_terms_that_it_had(cli, fake_ollama):
    fake_ollama()
    assert cli("ask", "Why did revenue drop from Q2 to Q3 2025?").code == 0
    cli("pin", "last", "--to", "review.toml")
    asked = cli("ask", "Why did revenue drop from Q2 to Q3 2024?", "--format", "json").out
    summary = page(cli, "--set", "year=2024").split("2024?\n\n")[1].splitlines()[0]
    assert "in Q3 2024" in summary and summary.replace("\\", "") in asked


def test_doubts_stay_with_their_answer(cli, asked):
    assert "Doubt: " in (
        told := asked("Sales of Giant", "SELECT * FROM sales WHERE brand = 'Giant'").err
    )
    cli("pin", "last", "--to", "review.toml")
    assert "Giant" in told and "- **Doubt:** " in page(cli) and "Low confidence" in page(cli)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [("SELECT gone FROM sales", '"gone" not found'), ("DELETE FROM sales", "read-only")],
)
def test_a_section_that_fails_says_why_and_the_rest_run(cli, review, sales, sql, cause):
    before = sales.read_bytes()
    add(review, "Broken", sql)
    add(review, "After it", "SELECT count(*) AS n FROM sales")
    text = page(cli, code=1)
    assert "1 of 3 sections failed" in text and cause in text and "| 6 |" in text
    assert sales.read_bytes() == before


def test_a_period_that_cannot_follow_is_never_passed_off_as_the_new_one(cli, review):
    add(review, "Sales in 2017", "SELECT count(*) FROM sales WHERE year(sold_on) = 2017")
    review.write_text(review.read_text().replace("year(sold_on) = 2017\n", "true\n"))
    text = page(cli, "--set", "year=2016", code=1)
    assert "no date of 2017 to change. Correct" in text and "has not been changed" in text


def test_another_source_takes_the_place_of_its_own(cli, review):
    Path("next").mkdir()
    Path("next/sales.csv").write_text("sold_on,brand,amount\n2017-01-01,Haro,7\n")
    assert "| Haro | 7 |" in page(cli, "-s", "next")


def test_a_question_pinned_again_is_replaced_and_comments_are_kept(cli, review, asked):
    review.write_text(review.read_text() + "# Ask finance.\n")
    asked("Sales in 2016", "SELECT count(*) FROM sales WHERE year(sold_on) = 2016")
    assert "section 2 of review.toml, with year_2=2016" in cli("pin", "last", "--to", review).err
    asked("top 3 brands by amount in 2017?", "SELECT brand FROM sales LIMIT 3")
    assert "Replaced section 1" in cli("pin", "last", "--to", review).err
    first, _ = tomllib.loads(review.read_text())["sections"]
    assert (first["note"], first["parameters"]) == ("Good year.", {"top": 3})
    assert "chart" not in first and "# Ask finance." in review.read_text()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("report review.toml --out o.md --set yr=1", "no parameter 'yr'. It has year=2017, top=3"),
        ("report review.toml --out o.md --set year", "NAME=VALUE"),
        ("report review.toml --out o.md --set year=soon", "year takes a year"),
        ("report review.toml --out o.pdf", ".html, .xlsx, .md"),
        ("report review.toml --out no/o.md", "does not exist"),
        ("report review.toml --out book.xlsx -s book.xlsx", "is an opened source"),
        ("report review.toml --out schema.md", "is an opened source"),
        ("report missing.toml --out o.md", "There is no report"),
        ("pin last --to sales.csv", ".toml"),
        ("pin last --to other.toml", "`version = 1`"),
        ("pin vote --to review.toml", "this answer is not"),
    ],
)
def test_what_cannot_be_done_is_refused_and_changes_nothing(cli, review, arguments, said):
    for name in ("book.xlsx", "schema.md", "other.toml"):
        Path(name).write_text("precious = 1")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = cli(*arguments.split())
    assert ran.code == 2 and said in ran.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version = 1", "version = 2", "Upgrade nl2sql"),
        ("note =", "nite =", "in section 1, `nite` is nothing that a report has"),
        ('"bar"', '"pie"', "in section 1, `chart.kind` is wrong"),
        ('"Review"', '"Review', "not TOML"),
    ],
)
def test_a_damaged_report_names_its_fault(cli, review, old, new, said):
    review.write_text(review.read_text().replace(old, new))
    assert said in cli("report", review).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_reads_the_same_however_an_editor_saved_it(cli, review, encoding):
    text = review.read_text().replace("Good year.", "Très bien.")
    review.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert "**Note:** Très bien." in page(cli)


def test_a_write_that_fails_leaves_the_old_file_and_no_other(cli, review, monkeypatch):
    def half(_, path):
        path.write_text("half")
        raise OSError(28, os.strerror(28))

    old = page(cli)
    monkeypatch.setattr("nl2sql.reports.markdown.write_markdown", half)
    assert page(cli, code=2) == old
    assert sorted(path.name for path in Path().iterdir()) == ["out.md", "review.toml", "sales.csv"]


def test_it_runs_on_a_server_whose_password_is_written_nowhere(cli, fake_ollama, shop):
    fake_ollama(*["SELECT count(*) AS n FROM events WHERE kind = 'rare'"] * 3)
    cli("ask", "How many rare events?", "-s", shop.url, "--effort", "fast")
    cli("pin", "last", "--to", "review.toml")
    text = page(cli, "--set", "kind=view")
    assert "| 150,000 |" in text
    assert shop.password not in text + Path("review.toml").read_text()
