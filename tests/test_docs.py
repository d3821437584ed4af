"""The manual's commands run, and what it names exists."""

import re
import shlex
import shutil
from pathlib import Path

import openpyxl
import pytest
import typer

from nl2sql.cli.main import app
from nl2sql.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
COUNT = "SELECT 1 AS n"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


@pytest.fixture
def samples(demo_file, fake_ollama, monkeypatch):
    """The files that the manual speaks of, a scripted model, and an app that closes at once."""
    fake_ollama(*[COUNT] * 300)
    monkeypatch.setattr("nl2sql.ui.app.Nl2sqlApp.run", lambda _: None)
    monkeypatch.setattr("sys.stdin.isatty", lambda: False)
    monkeypatch.setattr("nl2sql.cli.commands.app.require_terminal", lambda _: None)
    for module in ("trace", "results"):
        monkeypatch.setattr(
            f"nl2sql.cli.commands.{module}.require_terminal", lambda _: None, raising=False
        )
    for name in ("shop.duckdb", "launches.db"):
        shutil.copy(demo_file, name)
    openpyxl.Workbook().save("sales.xlsx")
    Path("orders.csv").write_text("city,ordered\nLyon,3\n")
    Path("vehicles.json").write_text('[{"rocket": "A", "missions": 2, "reusable": true}]')
    Path("terms.md").write_text("A shop is a store.")
    Path("questions.csv").write_text(f"id,question,gold_sql\n7,How many stores?,{COUNT}\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_commands_and_code_run(page, samples, cli):
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("nl2sql ") and "$" not in line:
            ran = cli(*shlex.split(line, comments=True)[1:])
            assert ran.code == (3 if "exits with 3" in line else 0), (line, ran.err)
    for code in blocks(page, "python"):
        exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert anchor in ["", *anchors], (path, anchor)


def test_every_command_flag_and_setting_is_in_it():
    def words(group):
        for name, command in group.commands.items():
            yield from [name, *(opt for p in command.params for opt in p.opts if opt[:2] == "--")]
            yield from words(command) if hasattr(command, "commands") else ()

    assert [word for word in words(typer.main.get_group(app)) if word not in MANUAL] == []
    spelt = MANUAL.lower().replace("-", "_")
    assert [name for name in Settings.model_fields if name not in spelt] == []
