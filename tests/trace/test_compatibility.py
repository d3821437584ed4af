"""The traces in format_1/ were written by release 0a58e11, with a scripted model."""

import json
from pathlib import Path

import nl2sql
from nl2sql.trace.comparison import candidates_of
from nl2sql.trace.files import read_trace
from nl2sql.trace.moment import Moment
from nl2sql.trace.steps import steps_of
from tests.release.test_stored import holds, lines

OLD = Path(__file__).with_name("format_1")
NEW = Path(__file__).parents[1] / "release" / "stored" / "2" / "traces"
BUSY = "busy-and-undone.jsonl"


def test_old_verdicts_open_as_the_events_that_they_stood_for():
    old, new = read_trace(OLD / BUSY), read_trace(NEW / BUSY)
    assert [step.label for step in steps_of(old)] == [step.label for step in steps_of(new)]
    assert [event.kind for event in old] == [event.kind for event in new]
    assert {"wait_began", "model_switched", "revision_undone"} <= {event.kind for event in old}


def test_an_old_undone_revision_brings_back_the_query_before_it():
    events = read_trace(OLD / BUSY)
    undone = next(event for event in events if event.kind == "revision_undone")
    moment = Moment.after(events[0], events[: undone.seq + 1])
    assert "store_name = 'Lyon'" in moment.sql and moment.failure is None
    assert candidates_of(events)[1].sql == moment.sql


def test_a_program_gets_an_old_trace_whole_as_it_was_stored(cli):
    printed = json.loads(cli("trace", "show", OLD / BUSY, "--format", "json").out)
    assert holds(printed, lines(OLD / BUSY))


def test_a_program_still_gets_a_wait_as_a_verdict(fake_ollama, home):
    fake_ollama((503, "busy", "0"), "SELECT count(*) FROM stores")
    with nl2sql.connect(effort="fast", summary=False, doubts=False) as session:
        streamed = list(session.stream("How many stores?"))
    assert all(isinstance(event, nl2sql.Event) for event in streamed)
    wait = next(event for event in streamed if event.kind == "verdict_given")
    assert (wait.verdict.rule, wait.verdict.outcome) == ("wait", "skipped")
    stored = read_trace(home / "traces" / f"{streamed[0].run_id}.jsonl")[wait.seq]
    assert (stored.kind, stored.message) == ("wait_began", wait.verdict.message)


def test_an_old_question_about_which_table_still_leads_on_to_how_it_is_measured(cli, fake_ollama):
    fake_ollama()
    ran = cli("ask", "--continue", OLD / "best-of-what.jsonl", "1")
    assert ran.code == 3 and 'How should "best" be measured?' in ran.err
