import asyncio
import json

import pytest
from langfuse import Langfuse

from nl2sql.agent.runs import forked_run, question_run, sql_run
from nl2sql.agent.workspace import Workspace
from nl2sql.errors import ModelError
from nl2sql.models.chat import ModelBusy, Reply, ToolCall
from nl2sql.settings import Effort, load_settings
from nl2sql.trace.events import CheckRequested, ModelReplied
from nl2sql.trace.langfuse.destination import trace_id
from nl2sql.trace.marks import write_mark
from nl2sql.trace.steps import steps_of
from tests.support.langfuse_receiver import SPANS
from tests.support.scripted import ScriptedModel, call, review, summary
from tests.support.waiting import until

COUNT = "SELECT count(*) FROM stores"
MICROSECOND = 2e-6


def outline(spans, parent_id="", depth=0):
    return [
        line
        for span in spans
        if span.parent_id == parent_id
        for line in [
            f"{'  ' * depth}{span['type']} {span.name}",
            *outline(spans, span.id, depth + 1),
        ]
    ]


def of_type(spans, kind):
    return [span for span in spans if span["type"] == kind]


@pytest.fixture
async def long_run(receiver, scripted_run, queued, send):
    run, model = await scripted_run(
        call("get_columns", table="stores"),
        "SELECT count(nope) FROM stores",
        Reply(text="SELECT 7 AS n", thinking="Seven.", prompt_tokens=321, reply_tokens=12),
        "SELECT 3 + 4 AS n",
        review(),
        summary("Es sind 7."),
        question="Wie viele Filialen gibt es?",
        effort="balanced",
        review="always",
        doubts=False,
    )
    await queued(run)
    assert send().runs == 1
    return run, model, receiver.spans_of(run.start.run_id)


async def test_a_run_is_one_nested_trace(long_run, receiver):
    run, _, spans = long_run
    assert outline(spans) == [
        "agent question",
        "  retriever ground",
        "  chain candidate 1",
        "    generation act",
        "    tool get_columns",
        "    generation act",
        "    guardrail check",
        "      evaluator bind: failed",
        "    tool find_columns",
        "    generation repair",
        "    guardrail check",
        "      evaluator run: passed",
        "  event provisional result",
        "  chain candidate 2",
        "    generation act",
        "    guardrail check",
        "      evaluator run: passed",
        "  chain review",
        "    generation review",
        "    evaluator review: passed",
        "  event result",
        "  chain explain",
        "    generation explain",
        "    evaluator summary: passed",
    ]
    assert len({span.id for span in spans}) == len(receiver.spans) == 24
    assert spans[0].trace_id == Langfuse.create_trace_id(seed=run.start.run_id)
    assert {(s.attributes["session.id"], s.attributes["langfuse.trace.name"]) for s in spans} == {
        (run.start.conversation_id, "nl2sql question")
    }
    (request,) = (request for request in receiver.requests if request.path == SPANS)
    assert request.headers["x-langfuse-ingestion-version"] == "4"
    assert (spans[0]["input"], spans[0]["output"]) == (
        "Wie viele Filialen gibt es?",
        {"status": "answered", "sql": "SELECT 7 AS n", "summary": "Es sind 7. (1 row)"},
    )


async def test_each_call_has_an_id_that_its_result_repeats(receiver, scripted_run, queued, send):
    calls = [ToolCall(name="get_columns", arguments={"table": t}) for t in ("stores", "orders")]
    run, _ = await scripted_run(
        Reply(tool_calls=calls), "SELECT count(*) FROM stores", tools_first=True
    )
    await queued(run)
    send()
    first, second, *_ = of_type(receiver.spans_of(run.start.run_id), "generation")
    *_, called, stores, orders = second["input"]
    ids = [each["id"] for each in called["tool_calls"]]
    assert ids == [stores["tool_call_id"], orders["tool_call_id"]] and len(set(ids)) == 2
    assert first["output"]["tool_calls"] == called["tool_calls"]


async def test_generations_tools_and_verdicts_say_what_happened(long_run):
    _, model, spans = long_run
    generations = of_type(spans, "generation")
    for span, request in zip(generations, model.requests, strict=True):
        sent = [(message.role, message.content) for message in request.messages]
        assert [(turn["role"], turn["content"]) for turn in span["input"]] == sent
        assert span["model.name"] == "scripted"
        assert span["model.parameters"]["temperature"] == request.sampling.temperature
    (tool_call,) = generations[0]["output"]["tool_calls"]
    assert tool_call["function"] == {"name": "get_columns", "arguments": '{"table": "stores"}'}
    repair = generations[2]
    assert repair["output"] == {
        "role": "assistant",
        "content": "SELECT 7 AS n",
        "thinking": [{"type": "thinking", "content": "Seven."}],
    }
    assert repair["usage_details"] == {"input": 321, "output": 12}

    tool, _ = of_type(spans, "tool")
    assert tool["input"] == {"table": "stores"}
    assert tool["output"].startswith("CREATE TABLE stores")
    failed, passed, _ = of_type(spans, "guardrail")
    assert (failed["level"], passed["level"]) == ("ERROR", "DEFAULT")
    assert passed["output"]["first_rows"] == [[7]]
    assert "nope" in of_type(spans, "evaluator")[0]["status_message"]


async def test_spans_have_the_times_of_their_events(long_run):
    run, _, spans = long_run
    whole = (run.events[0].at, run.events[-1].at)
    assert (spans[0].start, spans[0].end) == pytest.approx(whole, abs=MICROSECOND)
    replies = [event for event in run.events if isinstance(event, ModelReplied)]
    for span, reply in zip(of_type(spans, "generation"), replies, strict=True):
        own = (reply.at - reply.seconds, reply.at)
        assert (span.start, span.end) == pytest.approx(own, abs=MICROSECOND)
    by_id = {span.id: span for span in spans}
    for span in spans[1:]:
        parent = by_id[span.parent_id]
        assert parent.start <= span.start <= span.end <= parent.end


async def test_a_pause_is_not_counted_as_the_models_time(receiver, scripted_run, queued, send):
    run, _ = await scripted_run(COUNT)
    run.debugger.pause()
    running = asyncio.create_task(queued(run))
    await until(lambda: run.debugger.is_paused)
    announced = run.events[-1].at
    await asyncio.sleep(0.05)
    run.debugger.resume()
    await running
    send()
    assert of_type(receiver.spans, "generation")[0].start > announced + 0.04


async def test_a_fork_names_its_parent_and_spends_no_replayed_tokens(receiver, queued, send):
    workspace, model = await Workspace.open([], load_settings()), ScriptedModel(COUNT, "", "Fine.")
    parent = question_run(workspace, "Wie viele Filialen?", model.models, Effort.FAST)
    await queued(parent)
    check = next(event for event in parent.events if isinstance(event, CheckRequested))
    edit = check.model_copy(update={"sql": "SELECT 1", "edited": True})
    fork_id = await queued(forked_run(workspace, parent.events, edit, model.models))
    later_id = await queued(sql_run(workspace, COUNT, "Count"))
    send()

    root, *spans = receiver.spans_of(fork_id)
    assert root["metadata.parent_trace_id"] == trace_id(parent.start.run_id)
    assert [(s["metadata.replayed"], s["usage_details"]) for s in of_type(spans, "generation")] == [
        (True, {"input": 0, "output": 0}),
        (False, {"input": 900, "output": 1}),
    ]
    first, second, third = (
        receiver.spans_of(run_id)[0].attributes["session.id"]
        for run_id in (parent.start.run_id, fork_id, later_id)
    )
    assert first == second != third


async def test_own_sql_has_no_generation_and_keeps_its_odd_values(receiver, queued, send):
    workspace = await Workspace.open([], load_settings())
    sql = f"SELECT {2**100}::HUGEINT, 'nan'::DOUBLE, '東京'"
    run_id = await queued(sql_run(workspace, sql, "Odd values"))
    send()
    assert outline(receiver.spans) == [
        "agent sql",
        "  chain candidate 1",
        "    guardrail check",
        "      evaluator run: passed",
        "  event result",
    ]
    written = receiver.spans[-1].attributes["langfuse.observation.output"]
    (row,) = json.loads(written, parse_constant=pytest.fail)["first_rows"]
    assert (row[0], row[1].lower(), row[2]) == (str(2**100), "nan", "東京")
    assert receiver.scores_of(run_id) == {}


async def test_a_failed_run_is_an_error_with_its_reason(receiver, scripted_run, queued, send):
    run, _ = await scripted_run(ModelError("Ollama stopped."))
    await queued(run)
    send()
    root, (generation,) = receiver.spans[0], of_type(receiver.spans, "generation")
    assert (root["level"], root["output"]["reason"]) == ("ERROR", "Ollama stopped.")
    assert (generation["output"], generation["status_message"]) == (None, "It did not finish.")


async def test_agreement_doubts_and_the_mark_are_scores(receiver, scripted_run, queued, send):
    replies = ["SELECT 1 AS n", "SELECT 2 AS n", "SELECT 1 AS m", review("It counts nothing.")]
    run, _ = await scripted_run(*replies, effort="balanced", doubts=False)
    run_id = await queued(run)
    write_mark(load_settings(), run_id, right=True)
    send()
    scores = receiver.scores_of(run_id)
    assert {name: (s["value"], s["dataType"], s["comment"]) for name, s in scores.items()} == {
        "agreement": (2 / 3, "NUMERIC", "2 of 3 candidates agree"),
        "doubts": (1, "NUMERIC", "review: The model's review objects: It counts nothing."),
        "user_mark": (1, "BOOLEAN", "marked right"),
    }


@pytest.mark.parametrize("send_values", [True, False])
async def test_grounding_holds_what_the_report_shows(receiver, queued, send, send_values):
    notes = "# Stores\nThe best stores are old.\n\n# Other\n" + "Nothing of note. " * 900
    workspace = await Workspace.open([], load_settings(assume=True), notes)
    question = "Which were the best stores last month?"
    run = question_run(workspace, question, ScriptedModel(COUNT).models, Effort.FAST)
    await queued(run, langfuse_send_values=send_values)
    send()
    [ground] = of_type(receiver.spans_of(run.start.run_id), "retriever")
    grounded, step = run.events[1], steps_of(run.events)[1]
    [assumption], [period], [note] = grounded.assumptions, grounded.periods, grounded.notes
    for line in (assumption, str(period), note):
        assert line in step.body and (line in ground["output"]) == send_values
    assert ("\n".join(ground["output"]) == step.body) == send_values
    assert ground["metadata.title"] == (step.title if send_values else "[left out]")


async def test_a_wait_is_an_event_and_no_verdict(receiver, scripted_run, queued, send):
    run, _ = await scripted_run(ModelBusy("The server", 429, "0"), COUNT, summary=False)
    await queued(run)
    send()
    spans = receiver.spans_of(run.start.run_id)
    assert outline(spans)[2:6] == [
        "  chain candidate 1",
        "    generation act",
        "    event wait",
        "    generation act",
    ]
    assert of_type(spans, "event")[0]["output"].startswith("0 s. The server is busy")
