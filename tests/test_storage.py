import os
import random
import stat
import subprocess
import sys

import pytest

from nl2sql.errors import UsageError
from nl2sql.storage import OWNER_ONLY, atomic_write, read_text, read_toml, write_text


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.txt"


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(path):
    write_text(path, "old")
    with pytest.raises(ZeroDivisionError), atomic_write(path) as draft:
        draft.write_text("half")
        assert path.read_text() == "old"
        raise ZeroDivisionError
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_file_has_the_mode_asked_for_or_else_that_of_any_new_file(path):
    path.touch()
    usual = path.stat().st_mode
    write_text(path, "private", OWNER_ONLY)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    write_text(path, "plain")
    assert path.stat().st_mode == usual


def test_a_durable_file_is_synced_whole_before_it_appears(path, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((os.fstat(fd).st_size, path.exists()))
    )
    write_text(path, "Köln", durable=True)
    write_text(path, "not synced")
    assert synced == [(5, False)]


def test_a_link_is_written_through_only_once_it_is_resolved(path):
    link = path.with_name("link")
    link.symlink_to(path)
    write_text(link.resolve(), "through")
    assert link.is_symlink()
    write_text(link, "in its place")
    assert not link.is_symlink() and path.read_text() == "through"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text", ["", "é", "id|★★★|✅\n1|€ 5|──\n", "東京,Москва,العربية\n", "a\x01bcd\x01efg\n"]
)
def test_text_reads_as_it_was_written(path, text, encoding):
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(path, "It") == text


def test_what_is_not_text_is_refused(path):
    path.write_bytes(random.Random(0).randbytes(1000))
    with pytest.raises(UsageError, match=r"^It is not text\. Save it"):
        read_text(path, "It")


def test_a_file_over_the_limit_is_refused_with_the_callers_advice(path):
    path.write_text("x" * 1_000_001)
    with pytest.raises(UsageError, match=r"^It is over 1 MB\. Split it\.$"):
        read_text(path, "It", max_mb=1, if_too_large="Split it")


def test_toml_may_start_with_a_byte_order_mark(path):
    path.write_text('city = "Köln"', encoding="utf-8-sig")
    assert read_toml(path) == {"city": "Köln"}


@pytest.mark.parametrize(
    "start",
    [
        "from nl2sql.ui.app import make_app; make_app([])",
        "from nl2sql.cli.main import app; app(['sql', 'SELECT 1'], standalone_mode=False)",
    ],
    ids=["first-frame", "sql"],
)
def test_starting_does_not_load_the_detection_of_encodings(start, home):
    (home / "config.toml").write_text("max_rows = 5")
    code = f"import sys; {start}; print('charset_normalizer' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("False\n")
