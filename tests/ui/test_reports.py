import tomllib
from pathlib import Path

import openpyxl

BY_STATUS = "SELECT status, count(*) AS n FROM orders WHERE year(ordered_on) = 2025 GROUP BY 1"


def sections():
    return tomllib.loads(Path("review.toml").read_text())["sections"]


async def test_answers_are_pinned_edited_and_exported(using, fake_ollama):
    fake_ollama(BY_STATUS)
    async with using(effort="fast") as user:
        await user.press("escape", "P")
        await user.sees("There is no run yet")
        await user.press("i")
        await user.enter("How many orders in each status in 2025?")
        await user.sees("esc, then + - mark  P pin  T terms")
        await user.press("escape", "3", "v", "P")
        await user.enter("review")
        await user.enter("A [b]note")
        await user.sees("Pinned as section 1 of review.toml, with year=2025.")
        await user.run_sql("SELECT count(*) FROM stores")
        await user.press("P")
        await user.enter("How many stores?")
        await user.press("enter")
        assert sections()[0]["chart"]["kind"] == "line"
    async with using() as user:
        await user.press("escape", "W")
        await user.sees("Note: A [b]note")
        await user.press("J")
        assert sections()[0]["question"] == "How many stores?"
        await user.press("up", "enter", "3")
        await user.enter("SELECT gone FROM stores")
        await user.press("t")
        await user.enter("Orders in 2025")
        await user.press("w")
        await user.enter("year=soon")
        await user.sees("year takes a year")
        await user.enter("year=2024")
        await user.enter("review.xlsx")
        await user.sees("Section 1 failed", "conversation")
        await user.press("W", "d", "2")
    assert [section["note"] for section in sections()] == ["A [b]note"]
    book = openpyxl.load_workbook("review.xlsx")
    assert book["Overview"]["A1"].value == "Orders in 2024"
    assert book.worksheets[2]["A1"].value == "How many orders in each status in 2024?"


async def test_an_answer_from_another_source_asks_for_another_report(using):
    Path("pets.csv").write_text("name,legs\ncat,4\n")
    Path("report.toml").write_text('version = 1\n[[sections]]\nquestion = "a"\nsql = "SELECT 1"')
    async with using("pets.csv") as user:
        await user.run_sql("FROM pets")
        await user.press("P", "enter")
        await user.sees("report.toml is about the demo")
