"""Progress and its estimates, with a clock that the test moves."""

import os

from nl2sql.cli.console import ProgressReport
from nl2sql.models.chat import WORK_ENDED, Progress
from nl2sql.models.estimate import with_estimate


def test_the_estimate_follows_the_pace_of_each_piece_of_work(monkeypatch):
    told = []
    report = with_estimate(told.append)
    for now, done in (0, 0), (10, 100), (20, 900), (500, 0), (501, 300):
        monkeypatch.setattr("nl2sql.models.estimate.monotonic", lambda now=now: now)
        report(Progress("Reading", done, 900, "tokens"))
    assert [each.amount.removesuffix(" left") for each in told] == [
        "0 of 900 tokens",
        "100 of 900 tokens, about 80 s",
        "900 of 900 tokens",
        "0 of 900 tokens",
        "300 of 900 tokens, about 2 s",
    ]
    assert Progress("", 10**6, 10**9, seconds_left=290).amount == "1 of 1,000 MB, about 5 min left"


def test_a_log_gets_one_line_for_a_countdown(capsys):
    report = ProgressReport()
    for left in 3, 2, 0:
        report(Progress("Loading m", total=0, seconds_left=left))
    report(WORK_ENDED)
    assert capsys.readouterr().err == "Loading m, about 3 s left\n"


def test_a_terminal_gets_a_bar_that_fits_and_is_taken_down(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("sys.stderr.fileno", lambda: 2)
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((70, 24)))
    report = ProgressReport()
    report(Progress("Downloading " + "long/" * 20, 10**8, 10**9, seconds_left=9))
    report(WORK_ENDED)
    _, bar, last = capsys.readouterr().err.split("\r\x1b[K")
    assert len(bar) == 69 and bar.endswith("░ 100 of 1,000 MB, about 9 s left") and last == ""
