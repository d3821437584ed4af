import asyncio
import errno

import pytest

from nl2sql.agent.runs import forked_run, question_run, sql_run
from nl2sql.agent.runtime.debugger import Debugger
from nl2sql.agent.workspace import Workspace
from nl2sql.models.chat import ToolCall
from nl2sql.settings import Effort, load_settings
from nl2sql.trace.files import read_trace
from nl2sql.trace.live import Notice
from tests.support.events import observations, of_kind
from tests.support.scripted import HANG, ScriptedModel, call
from tests.support.waiting import until

FOUR = "SELECT count(*) FROM stores"
LOOK = call("search_value", term="Lyon")


async def test_each_event_is_on_disk_before_anyone_hears_of_it(scripted_run):
    run, _ = await scripted_run(LOOK, "SELECT * FROM orders")
    in_step = []
    run.subscribe(lambda _: in_step.append(read_trace(run.path) == run.events))
    answer = await run.execute()
    assert len(in_step) > 10 and all(in_step)
    kept = of_kind(run, "result_chosen")[-1].rows
    assert (len(answer.rows), kept.count, len(kept.rows)) == (900, 900, 200)


@pytest.mark.parametrize(
    ("reply", "pending"),
    [(HANG, "model_requested"), ("SELECT sleep_ms(600000) FROM stores", "check_requested")],
)
async def test_cancel_stops_a_model_or_a_query_and_ends_the_trace(scripted_run, reply, pending):
    run, _ = await scripted_run(reply, query_timeout=600)
    task = asyncio.create_task(run.execute())
    await until(lambda: of_kind(run, pending))
    run.cancel()
    assert (await task).status == "cancelled"
    assert read_trace(run.path)[-1].answer.status == "cancelled"


async def test_a_fault_of_our_own_still_ends_the_run(scripted_run):
    run, _ = await scripted_run(KeyError("surprise"))
    assert "surprise" in (await run.execute()).error
    assert read_trace(run.path)[-1].answer.status == "failed"


async def test_a_full_disk_is_reported_once_and_the_answer_still_comes(scripted_run, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("nl2sql.agent.runtime.run.append_event", full)
    run, _ = await scripted_run(FOUR)
    heard = []
    run.subscribe(heard.append)
    assert (await run.execute()).rows == [[4]]
    [notice] = [update for update in heard if isinstance(update, Notice)]
    assert "No space left" in notice.message


async def pauses(run, go_on):
    task, seen = asyncio.create_task(run.execute()), []
    while True:
        await until(lambda: run.debugger.is_paused or task.done())
        if task.done():
            return seen
        seen.append(run.events[-1].kind.removesuffix("_requested"))
        go_on()


@pytest.mark.parametrize(
    ("stepping", "breakpoints", "expected"),
    [
        (True, set(), ["model", "tool", "model", "check", "tool", "model", "check"]),
        (False, {"tool"}, ["tool", "tool"]),
        (False, {"sql"}, ["check", "check"]),
        (False, {"failure"}, ["tool"]),
    ],
)
async def test_a_run_pauses_before_its_actions(scripted_run, stepping, breakpoints, expected):
    run, _ = await scripted_run(LOOK, "SELECT nope FROM stores", FOUR)
    run.debugger = Debugger(stepping, breakpoints)
    assert await pauses(run, run.debugger.step if stepping else run.debugger.resume) == expected


@pytest.fixture
async def workspace():
    return await Workspace.open([], load_settings())


async def recorded(workspace, *replies, effort=Effort.FAST):
    run = question_run(workspace, "How many stores?", ScriptedModel(*replies).models, effort)
    await run.execute()
    return run


async def test_a_fork_at_a_query_replays_with_no_model_call_and_leaves_the_original(workspace):
    parent = await recorded(
        workspace,
        LOOK,
        "SELECT count(*) FROM suppliers",
        "SELECT count(*) FROM suppliers",
        effort="balanced",
    )
    before = parent.path.read_bytes()
    edit = of_kind(parent, "check_requested")[1].model_copy(update={"sql": FOUR, "edited": True})
    model = ScriptedModel()
    fork = forked_run(workspace, read_trace(parent.path), edit, model.models)
    answer = await fork.execute()
    assert (answer.rows, answer.summary) == ([[4]], "The number of stores is 4.")
    assert model.requests == []
    assert fork.start.parent.model_dump() == {"run_id": parent.start.run_id, "seq": edit.seq}
    assert [event.seq for event in fork.events if event.replayed] == list(range(1, edit.seq))
    assert parent.path.read_bytes() == before


async def test_an_edit_that_needs_a_repair_is_not_outvoted(workspace):
    other = "SELECT count(*) FROM suppliers"
    parent = await recorded(workspace, other, other, effort="balanced")
    update = {"sql": "SELECT cuont(*) FROM stores", "edited": True}
    edit = of_kind(parent, "check_requested")[0].model_copy(update=update)
    model = ScriptedModel(FOUR, other, other)
    answer = await forked_run(workspace, parent.events, edit, model.models).execute()
    assert (answer.sql, answer.alternatives) == (FOUR, [])


async def test_a_fork_at_a_tool_call_tells_the_model_what_the_new_call_found(workspace):
    parent = await recorded(workspace, LOOK, FOUR)
    changed = ToolCall(name="search_value", arguments={"term": "Lisbon"})
    edit = of_kind(parent, "tool_requested")[0].model_copy(update={"call": changed, "edited": True})
    model = ScriptedModel(FOUR)
    fork = forked_run(workspace, parent.events, edit, model.models)
    await fork.execute()
    assert observations(fork) == ["stores.city = 'Lisbon'"]
    assert '{"term": "Lisbon"}' in model.requests[0].messages[-2].content


async def test_a_replayed_winner_gets_back_the_rows_that_its_trace_left_out(workspace):
    orders = "SELECT * FROM orders"
    parent = await recorded(workspace, orders, LOOK, orders, effort="balanced")
    fork = forked_run(
        workspace,
        read_trace(parent.path),
        of_kind(parent, "tool_requested")[0],
        ScriptedModel(orders).models,
    )
    assert len((await fork.execute()).rows) == 900


async def test_an_edited_query_passes_the_guard(workspace):
    parent = await recorded(workspace, FOUR)
    update = {"sql": "DROP TABLE stores", "edited": True}
    edit = of_kind(parent, "check_requested")[0].model_copy(update=update)
    fork = forked_run(workspace, parent.events, edit, ScriptedModel().models)
    assert (await fork.execute()).status == "refused"
    assert (await sql_run(workspace, "DROP TABLE stores", "mine").execute()).status == "refused"


async def test_a_source_that_changes_on_disk_is_read_again(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    workspace = await Workspace.open([str(tmp_path)], load_settings())
    assert not await workspace.refresh()
    (tmp_path / "t.csv").write_text("a,b\n1,2\n3,4\n")
    assert await workspace.refresh()
    assert workspace.catalog.table("t").row_count == 2
