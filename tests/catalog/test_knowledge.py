import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nl2sql.catalog.knowledge import store
from nl2sql.catalog.knowledge.entries import KeyCorrection, SavedExample, Term
from nl2sql.catalog.knowledge.notes import Notes
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.errors import UsageError
from nl2sql.settings import load_settings

TEXT = st.text(st.characters(exclude_categories=["Cs"]), min_size=1).map(lambda s: f"a{s}z")


@pytest.fixture
def file(tmp_path):
    return KnowledgeFile(load_settings(knowledge=tmp_path / "team.toml"), [])


@given(question=TEXT, sql=TEXT)
@example(question="q", sql="a\r\nz")
def test_any_text_reads_back_as_it_was_saved(file, question, sql):
    file.path.unlink(missing_ok=True)
    file.put(saved := SavedExample(question=question, sql=sql))
    assert file.read().examples == [saved]


def test_an_edit_keeps_the_teams_comments(file):
    file.path.write_text('version = 1\n# ask Finance\n[[terms]]\nterm = "VIP"\nmeaning = "old"\n')
    file.put(Term(term="vips", meaning="new"))
    assert file.read().terms == [Term(term="vips", meaning="new")]
    assert "# ask Finance" in file.path.read_text()
    file.delete(file.read().terms[0])
    assert file.read().entries == []


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('version = 1\n\n[[terms]]\nterm = "a\n', 4),
        ('version = 1\n[[terms]]\nterm = "a"\nmeaning = "b"\n[[terms]]\nterm = "c"\n', 5),
        ("version = 3\n", 1),
        ('version = 2\n[[keys]]\ntable = "a"\ncolumn = "b"\nparent_table = "c"\n', 2),
        ("version = 1\n[[exampels]]\n", 2),
    ],
)
def test_a_damaged_file_is_named_with_its_line_and_left_alone(file, content, line):
    file.path.write_text(content)
    with pytest.raises(UsageError, match=rf"team\.toml, line {line}:"):
        file.put(Term(term="x", meaning="y"))
    assert file.path.read_text() == content


@pytest.mark.parametrize(
    "notes",
    [
        "## Terms\n\n- **VIP**: `total > 100`",
        "# Glossary\nVIP means total > 100",
        "### DOMAIN TERMS\n* VIP - total > 100",
        '| Term | Meaning |\n|---|---|\n| "VIP" | `total > 100` |',
    ],
)
def test_terms_are_read_from_notes_as_people_write_them(notes):
    assert Notes(notes).terms == [Term(term="VIP", meaning="total > 100")]


def test_binary_data_is_refused_by_the_parser(file):
    file.path.write_bytes(bytes(500))
    with pytest.raises(UsageError, match="it is not TOML"):
        file.read()


def test_a_file_has_the_second_version_only_while_it_holds_a_key(file):
    file.path.write_text('version = 1  # ours\n[[terms]]\nterm = "VIP"\nmeaning = "old"\n')
    removal = KeyCorrection(table='a "b"', column="c ")
    file.put(removal.model_copy(update={"parent_table": "d", "parent_column": "e"}))
    file.put(removal)
    assert (file.read().keys, len(file.read().terms)) == ([removal], 1)
    assert file.path.read_text().startswith("version = 2  # ours")
    file.delete(removal)
    assert file.path.read_text().startswith("version = 1  # ours")
    assert "keys" not in file.path.read_text()


@pytest.mark.parametrize("padding", [0, 30_000])
def test_the_file_is_parsed_again_only_when_it_has_changed(file, padding):
    file.put(SavedExample(question="How many?" + "?" * padding, sql="SELECT 1"))
    assert file.read() is file.read()
    file.path.write_text(file.path.read_text().replace("SELECT 1", "SELECT 2"))
    assert file.read().examples[0].sql == "SELECT 2"


def test_a_long_file_is_read_from_its_copy_unless_that_is_damaged(file, home, monkeypatch):
    file.put(Term(term="big", meaning="x" * 30_000))
    file.put(KeyCorrection(table="a ", column="b"))
    first = file.read()
    with monkeypatch.context() as patched:
        patched.setattr(store, "_parsed", None)
        store._parsed_once.cache_clear()
        assert (file.read(), file.read().origins) == (first, first.origins)
    next(home.glob("cache/knowledge/*")).write_text("[cut")
    store._parsed_once.cache_clear()
    assert file.read() == first
