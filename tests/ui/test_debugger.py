import pytest

from nl2sql.trace.files import read_trace
from nl2sql.trace.marks import read_mark
from tests.support.scripted import call

FOUR, SIX = "SELECT count(*) AS n FROM stores", "SELECT count(*) AS n FROM suppliers"
BROKEN = "SELECT cty FROM stores"
LOOK = {"tool_calls": [{"function": {"name": "search_value", "arguments": {"term": "lyon"}}}]}


async def test_step_mode_shows_each_action_before_it_is_taken(using, fake_ollama):
    server = fake_ollama(LOOK, FOUR)
    async with using(effort="fast") as user:
        await user.press("ctrl+t")
        await user.enter("How many stores?")
        await user.sees("PAUSED")
        assert not server.chats
        await user.sees("── system You answer questions", "detail")
        await user.press("s")
        await user.sees('search_value {"term": "lyon"}', "detail")
        assert "stores.city" not in user.pane("detail")
        await user.press("s")
        await user.sees("5 next candidate 1", "trace")
        await user.press("f8")
        await user.sees("6 next 1: SELECT", "trace")
        assert user.pane("results") == ""
        await user.press("c")
        await user.sees("ANSWERED")
        assert "PAUSED" not in user.status


async def test_a_breakpoint_stops_after_a_failed_verdict(using, fake_ollama):
    server = fake_ollama(BROKEN, FOUR)
    async with using(effort="fast") as user:
        await user.press("escape", "b", "4", "i")
        await user.enter("How many stores?")
        await user.sees("PAUSED")
        assert len(server.chats) == 1
        await user.press("f5")
        await user.sees("ANSWERED")


@pytest.fixture
async def recorded(scripted_run):
    replies = (
        call("search_value", term="lyon"),
        BROKEN,
        SIX,
        "<think>Hm, stores.</think>" + FOUR,
        FOUR,
    )
    run, _ = await scripted_run(*replies, effort="balanced")
    await run.execute()
    return run


async def test_a_trace_is_stepped_through_with_no_model_and_no_database(using, recorded):
    async with using(trace=read_trace(recorded.path)) as user:
        assert user.pane("results") == "" and "stores 4" in user.pane("schema")
        await user.press("x")
        assert "FAILED execution layer, rule bind" in user.pane("detail")
        assert BROKEN in user.pane("conversation") and "No rows" in user.pane("results")
        await user.press("}", "l")
        assert "[-cty-] {+count(*) AS n+} FROM [-stores-] {+suppliers+}" in user.pane("detail")
        await user.press("]", "l")
        assert user.pane("results") == "n 6" and "suppliers 6 •" in user.pane("schema")
        assert "900 of 8,192 tokens" in user.pane("detail") and "schema ~" in user.pane("detail")
        await user.press("}", "l")
        assert user.pane("detail") == "Hm, stores."
        await user.press("l")
        assert 'kind: "check_requested"' in user.pane("detail")
        await user.press("c")
        assert user.pane("results") == "n 4"
        assert "replaces candidate 1" in user.pane("conversation")
        await user.press("d", "1")
        await user.sees("1 of 1 row only in candidate 2")
        assert (user.main.state.workspace, user.main.state.provider) == (None, None)


async def test_a_past_run_is_found_forked_and_compared(using, fake_ollama, recorded, home):
    before = recorded.path.read_bytes()
    server = fake_ollama()
    async with using() as user:
        await user.press("ctrl+r", *"scripts nothing")
        await user.sees("0 runs")
        await user.press("ctrl+u", *recorded.start.run_id[-6:], "enter")
        await user.sees("ANSWERED")
        await user.press("x", "e")
        await user.sees("Edit the SQL of candidate 1")
        await user.enter("SELECT count(*) AS n FROM employees")
        await user.sees("The number of employees is 17.")
        assert server.chats == []
        assert "↻ search_value lyon" in user.pane("trace")
        await user.press("d")
        await user.sees("1 of 1 row only in the parent run")
        await user.press("escape", "plus")
        assert read_mark(user.main.state.settings, user.main.runs.view.start.run_id) is True
    assert recorded.path.read_bytes() == before
    assert len(list((home / "traces").glob("*.jsonl"))) == 2


async def test_a_paused_tool_call_is_edited_and_bad_json_is_kept_for_correction(using, fake_ollama):
    fake_ollama(LOOK, FOUR)
    async with using(effort="fast") as user:
        await user.press("escape", "b", "2", "i")
        await user.enter("How many stores?")
        await user.sees("PAUSED")
        await user.press("e")
        await user.enter("{term")
        await user.sees("must be a JSON object")
        await user.enter('{"term": "lisbon"}')
        await user.sees("EDITED search_value lisbon")
        await user.press("c")
        await user.sees("ANSWERED")


async def test_an_edited_question_is_a_linked_run(using, fake_ollama):
    fake_ollama(FOUR, "", SIX)
    async with using(effort="fast") as user:
        await user.enter("How many stores?")
        parent = user.main.runs.view.start.run_id
        await user.press("escape", "4", "g", "e")
        await user.enter("How many suppliers?")
        await user.sees("n 6", "results")
        assert user.main.runs.view.start.parent.run_id == parent


async def test_export_and_marking_wait_for_the_final_result(using, fake_ollama):
    fake_ollama(FOUR, FOUR)
    async with using() as user:
        await user.press("ctrl+t")
        await user.enter("How many stores?")
        await user.sees("PAUSED")
        await user.press("s")
        await user.sees("next   1:")
        await user.press("s")
        await user.sees("candidate 1, provisional")
        await user.press("w")
        await user.sees("Export waits")
        await user.press("plus")
        await user.sees("Marking waits")


async def test_a_flat_query_and_its_expansion_are_steps_that_can_be_edited(using, fake_ollama):
    fake_ollama("SELECT COUNT(DISTINCT store_id) FROM data")
    async with using(effort="fast", flat_view=True, summary=False) as user:
        await user.enter("How many stores?")
        await user.sees("ANSWERED")
        kinds = [step.kind for step in user.main.runs.view.steps]
        await user.press("escape", "4", "g", *["j"] * kinds.index("expand"), "e")
        await user.sees("Edit the SQL of candidate 1")
        await user.press("escape", "k", "e")
        await user.sees("Edit the flat query of candidate 1")
        await user.enter("SELECT COUNT(DISTINCT supplier_id) AS n FROM data")
        await user.sees("n 6", "results")
