import pytest

from nl2sql.agent.conversation import Request
from nl2sql.agent.learning import mark_run
from nl2sql.agent.runs import forked_run, question_run
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.knowledge.entries import SavedExample
from nl2sql.models.chat import Reply
from nl2sql.settings import Effort, load_settings
from nl2sql.trace.compatibility import as_public
from nl2sql.trace.files import read_trace
from nl2sql.trace.steps import steps_of
from tests.agent.conftest import Talk
from tests.support.events import of_kind
from tests.support.scripted import ScriptedModel
from tests.support.waiting import until

NOTES = "Prices are in euros.\n\n## Terms\n- **takings**: `sum(order_lines.quantity * unit_price)`"
QUESTION = "Show the takings of each store"
FLAT = "SELECT store_name, SUM(takings) FROM data GROUP BY store_name"
REAL = (
    "SELECT store_name, sum(quantity * unit_price) FROM order_lines JOIN orders USING (order_id) "
    "JOIN stores USING (store_id) GROUP BY store_name"
)


@pytest.fixture(autouse=True)
def with_flat_view(home, monkeypatch):
    monkeypatch.delenv("NL2SQL_FLAT_VIEW")
    monkeypatch.setenv("NL2SQL_SUMMARY", "false")


async def asked(*replies, question=QUESTION, effort="fast", names=(), **abilities):
    workspace = await Workspace.open(names, load_settings(), NOTES)
    model = ScriptedModel(*replies, **abilities)
    run = question_run(workspace, question, model.models, Effort(effort))
    return await run.execute(), run, model, workspace


def text_of(request):
    return "\n".join(message.content for message in request.messages)


async def test_the_model_writes_no_join_and_the_answer_has_the_compiled_sql():
    answer, run, model, _ = await asked(FLAT)
    assert (answer.flat_sql, len(answer.rows), answer.doubts) == (FLAT, 4, [])
    assert "order_lines.quantity * order_lines.unit_price" in answer.sql and "JOIN" in answer.sql
    [prompt] = map(text_of, model.requests)
    assert "CREATE TABLE data" in prompt and "Prices are in euros." in prompt
    assert "JOIN" not in prompt and "order_lines.quantity" not in prompt
    kinds = [step.kind for step in steps_of(read_trace(run.path))]
    assert kinds[2:6] == ["model", "flat", "expand", "sql"]


async def test_a_flat_query_that_fits_its_question_needs_no_second_call():
    answer, _, model, _ = await asked(FLAT, REAL, effort="balanced")
    assert (answer.confidence.level, len(model.requests)) == ("high", 1)


async def test_a_flat_query_that_the_model_hesitated_over_is_cross_checked():
    answer, _, model, _ = await asked(Reply(text=FLAT, logprob=-8), REAL, effort="balanced")
    assert str(answer.agreement) == "2 of 2 candidates agree"
    assert ["CREATE TABLE data" in text_of(each) for each in model.requests] == [True, False]
    assert len({each.context_tokens for each in model.requests}) == 1


async def test_what_the_view_cannot_express_is_sent_back_once_and_then_to_the_real_tables():
    wrong = "SELECT turnover FROM data"
    answer, run, model, _ = await asked(wrong, wrong, REAL)
    assert (answer.sql, answer.flat_sql) == (REAL, None)
    assert "no column turnover" in model.requests[1].messages[-1].content
    assert [step.word for step in steps_of(run.events) if step.kind == "expand"] == ["FAILED"] * 2


async def test_a_reply_on_the_real_tables_runs_as_it_is_and_a_write_is_refused():
    answer, *_ = await asked(REAL)
    assert (answer.sql, answer.flat_sql) == (REAL, None)
    answer, *_ = await asked("```sql\nDELETE FROM orders\n```")
    assert answer.status == "refused"


@pytest.mark.parametrize(
    ("kind", "sql", "flat_sql"),
    [
        ("expand_requested", "SELECT COUNT(DISTINCT store_id) FROM data", True),
        ("check_requested", "SELECT count(*) FROM stores", False),
    ],
)
async def test_either_query_can_be_edited_and_forked(kind, sql, flat_sql):
    _, parent, _, workspace = await asked(FLAT)
    edit = of_kind(parent, kind)[0].model_copy(update={"sql": sql, "edited": True})
    model = ScriptedModel()
    fork = forked_run(workspace, read_trace(parent.path), edit, model.models)
    answer = await fork.execute()
    assert (answer.rows, answer.flat_sql, model.requests) == ([[4]], sql if flat_sql else None, [])
    assert read_trace(fork.path) == fork.events


async def test_programs_get_only_the_kinds_of_event_that_they_know():
    _, run, *_ = await asked(FLAT)
    public = [as_public(event) for event in run.events]
    assert not any(event.kind.startswith("expand") for event in public)
    assert any(FLAT in e.verdict.message for e in public if e.kind == "verdict_given")


async def test_a_stored_value_is_one_filter_in_the_views_names():
    *_, model, _ = await asked(FLAT, question="Takings from customers in Portugal")
    turn = model.requests[0].messages[-1].content
    assert "customer_country = 'Portugal'" in turn and "supplier" not in turn
    assert "Today" not in turn


@pytest.mark.parametrize(
    ("question", "told"),
    [
        ("What is our revenue by store?", '"revenue" means SUM(revenue)'),
        ("How much has each store earned?", '"earned" means SUM(earned)'),
    ],
)
async def test_the_model_is_told_the_column_of_a_proposed_measure(question, told):
    talk = Talk(load_settings())
    await talk.assistant.sources.open([])
    answer = await talk.say(question, f"SELECT store_name, {told.split()[-1]} FROM data")
    assert told in talk.model.requests[0].messages[-1].content
    assert "order_lines.quantity * order_lines.unit_price" in answer.sql


async def test_a_follow_up_builds_on_the_flat_query_and_keeps_a_proposed_measure():
    talk = Talk(load_settings())
    await talk.assistant.sources.open([])
    total = await talk.say("What is our revenue?", "SELECT SUM(revenue) FROM data")
    assert "unit_price" in total.sql and "revenue" in " ".join(total.assumptions)
    split = await talk.say("And by store?", FLAT.replace("takings", "revenue"))
    assert "SELECT SUM(revenue) FROM data" in talk.prompt and total.sql not in talk.prompt
    assert len(split.rows) == 4 and split.flat_sql


async def test_a_saved_flat_answer_is_an_example_on_the_flat_view_until_its_sql_is_edited():
    talk = Talk(load_settings())
    await talk.assistant.sources.open([], NOTES)
    await talk.put(Request("Takings of every store"), FLAT)
    saved = mark_run(talk.assistant.settings, talk.previous, is_right=True)
    knowledge = talk.workspace.knowledge
    assert "version = 2" in knowledge.path.read_text() and knowledge.read().examples == [saved]
    await talk.put(Request(QUESTION), FLAT)
    assert FLAT in talk.model.requests[0].messages[-2].content
    knowledge.put(saved.model_copy(update={"sql": REAL}))
    await talk.put(Request(QUESTION), REAL)
    assert REAL in talk.prompt and FLAT not in talk.prompt


async def test_a_saved_example_keeps_a_question_on_the_real_tables():
    talk = Talk(load_settings())
    await talk.assistant.sources.open([], NOTES)
    talk.workspace.knowledge.put(SavedExample(question="Takings of every store", sql=REAL))
    await talk.say(QUESTION, REAL)
    assert REAL in talk.prompt and "CREATE TABLE data" not in talk.prompt


async def test_a_schema_too_large_for_the_prompt_is_pruned_first(tmp_path):
    (tmp_path / "hens.csv").write_text("hen,eggs\nPia,3\nLou,4\n")
    header = ",".join(f"reading_number_{n}" for n in range(130))
    for number in range(12):
        (tmp_path / f"probe{number}.csv").write_text(f"{header}\n{'1,' * 129}1\n")
    question, reply = "What share of eggs did Pia lay?", "SELECT SUM(eggs) FROM data"
    _, run, model, _ = await asked(reply, question=question, names=[str(tmp_path)])
    assert run.start.prefixes[0].is_pruned and of_kind(run, "check_finished")[0].rows.rows == [[7]]
    assert "eggs" in model.requests[0].messages[1].content
    assert len(text_of(model.requests[0])) < 15_000


async def test_the_flat_view_is_read_again_after_the_real_tables_took_its_place(monkeypatch):
    talk = Talk(load_settings())
    await talk.assistant.sources.open([], NOTES)
    model = ScriptedModel("", FLAT, Reply(text=FLAT, logprob=-8), REAL)

    async def models(*_):
        return model.models

    monkeypatch.setattr(talk.assistant.models, "for_warm_up", models)
    monkeypatch.setattr(talk.assistant.models, "ready", models)
    await talk.assistant.warm_up()
    await talk.assistant.ask(Request(QUESTION), Effort.FAST)
    await talk.assistant.ask(Request(QUESTION), Effort.BALANCED)
    await until(lambda: len(model.requests) == 5)
    assert ["TABLE data" in text_of(each) for each in model.requests] == [*[True] * 3, False, True]


async def test_a_reply_is_started_with_the_short_function_that_the_question_asks_for():
    reply = "SELECT SHARE(SUM(takings)), store_name FROM data GROUP BY store_name"
    answer, _, model, _ = await asked(reply, question="What share of takings does each store have?")
    assert model.requests[0].sampling.first_word == "SELECT SHARE"
    assert answer.columns == ["store_name", "takings_share_percent"]
    assert sum(float(share) for _, share in answer.rows) == pytest.approx(100)


@pytest.mark.parametrize(
    "question",
    ["Takings by store", "New customers per year", "Who reports to them?", "Year-to-date in 2019"],
)
async def test_a_terse_question_reaches_the_model_with_no_date_of_today(question):
    *_, model, _ = await asked(FLAT, question=question)
    turn = model.requests[0].messages[-1].content
    assert "Dates" not in turn and ("Today" not in turn or "to-date" in question)


async def test_with_nothing_to_total_the_real_tables_come_first_except_for_a_share(tmp_path):
    (file := tmp_path / "hens.csv").write_text("hen,eggs\nPia,3\nLou,4\n")
    workspace = await Workspace.open([str(file)], load_settings())
    for question, order in [("List the hens", [0, 1]), ("Each hen's share of eggs", [1, 0])]:
        replies = [["SELECT hen FROM hens", "SELECT hen FROM data"][flat] for flat in order]
        run = question_run(workspace, question, ScriptedModel(*replies).models, Effort.BALANCED)
        await run.execute()
        assert [call.flat for call in of_kind(run, "model_requested")][:2] == order
