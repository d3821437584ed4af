import pytest

from nl2sql.catalog.knowledge.note_files import read_notes
from nl2sql.errors import UsageError


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Prices are in €. Dona 👩\u200d💻 ✅\nKöln is our head office.", "utf-8"),
        ("Prices are in €.\0\nKöln is our head office.", "utf-8"),
        ("Zürich\n東京", "utf-8-sig"),
        ("Zürich\n東京", "utf-16"),
        ("Zürich, in €", "cp1252"),
    ],
)
def test_notes_read_as_they_were_written(tmp_path, text, encoding):
    path = tmp_path / "notes.md"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_notes(path).text == text


def test_missing_notes_are_named(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.md cannot be read"):
        read_notes(tmp_path / "absent.md")


def test_binary_data_is_not_taken_for_notes(tmp_path):
    (tmp_path / "notes.md").write_bytes(bytes(range(256)))
    with pytest.raises(UsageError, match=r"notes\.md is not text"):
        read_notes(tmp_path / "notes.md")


def test_each_term_knows_its_file_and_line(tmp_path):
    (tmp_path / "a.md").write_text("\n\n# Terms\n- one: 1\n  more\n- two: 2\n\nthree: 3\nfour: 4")
    (tmp_path / "b.md").write_text("| Term | Meaning |\n|--|--|\n| five | 5 |\n| one | 6 |")
    origins = read_notes(tmp_path).origins
    assert {key: origin.removeprefix(f"{tmp_path}/") for key, origin in origins.items()} == {
        "one": "b.md, line 4",
        "two": "a.md, line 6",
        "three": "a.md, line 8",
        "four": "a.md, line 9",
        "five": "b.md, line 3",
    }
