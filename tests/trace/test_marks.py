import json

import pytest

from nl2sql.errors import Nl2sqlError
from nl2sql.settings import load_settings
from nl2sql.trace.marks import delete_mark, marked_runs, read_mark, write_mark


async def test_a_mark_can_be_changed_and_removed_and_leaves_the_trace_alone(scripted_run, home):
    run, _ = await scripted_run("SELECT count(*) FROM stores")
    await run.execute()
    settings, run_id, trace = load_settings(), run.start.run_id, run.path.read_bytes()
    assert read_mark(settings, run_id) is None
    for right in (True, False):
        write_mark(settings, run_id, right)
        assert read_mark(settings, run_id) is right
    stored = json.loads((home / "marks" / f"{run_id}.json").read_text())
    assert stored == {"version": 1, "right": False}
    delete_mark(settings, run_id)
    delete_mark(settings, run_id)
    assert (read_mark(settings, run_id), run.path.read_bytes()) == (None, trace)


@pytest.mark.parametrize("text", ["", '{"version": 1, "ri', '{"version": 2, "right": true}'])
def test_a_damaged_or_newer_mark_counts_as_none(home, text):
    write_mark(load_settings(), "run", True)
    (home / "marks" / "run.json").write_text(text)
    assert read_mark(load_settings(), "run") is None


def test_the_id_in_a_foreign_trace_cannot_name_a_path(home):
    write_mark(load_settings(), "../config", True)
    assert marked_runs(load_settings()) == ["../config"]
    assert not (home / "config.json").exists()


def test_a_mark_that_cannot_be_saved_says_why(home):
    (home / "marks").write_text("in the way")
    with pytest.raises(Nl2sqlError, match=r"cannot be saved .* set NL2SQL_HOME"):
        write_mark(load_settings(), "run", True)
