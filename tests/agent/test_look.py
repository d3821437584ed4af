"""Tools look up what a query got wrong, before the model writes it again."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from nl2sql.agent.runs import forked_run, question_run
from nl2sql.agent.tools import run_tool
from nl2sql.agent.workspace import Workspace
from nl2sql.models.chat import ToolCall
from nl2sql.settings import Effort, load_settings
from nl2sql.trace.compatibility import as_public
from nl2sql.trace.steps import steps_of
from tests.support.events import observations, of_kind
from tests.support.scripted import ScriptedModel

FOUR = "SELECT count(*) FROM stores"
MISTYPED = "SELECT count(*) FROM stores WHERE city + 1 > 2"
TO_ORDER_LINES = (
    "FROM stores JOIN orders ON stores.store_id = orders.store_id "
    "JOIN order_lines ON orders.order_id = order_lines.order_id"
)


@pytest.mark.parametrize(
    ("sql", "tool", "way_out"),
    [
        ("SELECT sum(quantity) FROM stores", "find_columns", TO_ORDER_LINES),
        ("SELECT sum(l.quantity) FROM stores", "find_columns", TO_ORDER_LINES),
        ("SELECT sum(amount) FROM stores", "find_columns", "quantity * order_lines.unit_price"),
        ("SELECT year, stars FROM products", "find_columns", "stars is in reviews."),
        ("SELECT zzz FROM stores", "find_columns", "stores(store_id, store_name, city, opened_on)"),
        ("SELECT supplier_name FROM stores", "find_columns", "stores(store_id, store_name, city"),
        ("SELECT count(*) FROM zebras", "list_tables", "Leave it out of the query."),
        ("SELECT count(*) FROM product_list", "list_tables", "products(product_id, product_name"),
        ("SELECT count(*) FROM stores, order_lines", "get_join_path", TO_ORDER_LINES),
        (
            "SELECT count(*) FROM stores JOIN order_lines ON store_id = order_id",
            "get_join_path",
            TO_ORDER_LINES,
        ),
        ("SELECT count(*) FROM orders WHERE status = 'sent'", "get_distinct_values", "'delivered'"),
        (f"{FOUR} WHERE store_name = 'Lyon'", "search_value", "stores.city = 'Lyon'"),
    ],
)
async def test_the_observation_holds_the_way_out_and_costs_no_model_call(
    scripted_run, sql, tool, way_out
):
    run, model = await scripted_run(sql, FOUR, mends=False, summary=False)
    assert (await run.execute()).sql == FOUR
    [asked], [observation] = of_kind(run, "tool_requested"), observations(run)
    assert (asked.call.name, asked.by_check, len(model.requests)) == (tool, True, 2)
    assert way_out in observation and observation in model.requests[1].messages[-1].content
    [step] = [step for step in steps_of(run.events) if step.kind == "tool"]
    assert "A check chose this call" in step.body


async def test_money_that_no_column_is_named_for_is_looked_up_first(scripted_run):
    run, model = await scripted_run(FOUR, question="What did each store earn in 2024?")
    await run.execute()
    assert observations(run)[0].splitlines() == [
        "earn is not a column. Use order_lines.quantity * order_lines.unit_price.",
        "date is not a column. Use orders.ordered_on or orders.shipped_on.",
        "Join the tables so:",
        TO_ORDER_LINES,
    ]
    asked = model.requests[0].messages[-1].content
    assert observations(run)[0] in asked and "2024-01-01 to 2024-12-31" in asked


@pytest.mark.parametrize(
    "question",
    [
        "Who manages each sales assistant?",
        "Which sales reps were hired in 2020?",
        "How many sales were there?",
        "How many days do orders spend in a store?",
    ],
)
async def test_a_word_for_money_in_another_sense_is_left_alone(scripted_run, question):
    run, _ = await scripted_run("SELECT sum(store_id) FROM stores", question=question, doubts=False)
    assert ((await run.execute()).assumptions, observations(run)) == ([], [])


async def test_earnings_are_not_taken_for_sales_where_there_are_salaries(tmp_path, talking):
    (tmp_path / "staff.csv").write_text("name,salary,amount\nAnn,5,1\n")
    talk = await talking(tmp_path)
    await talk.say("Who earns the most?", "SELECT name FROM staff ORDER BY salary DESC LIMIT 1")
    assert observations(talk.run) == []


async def test_money_that_the_user_defined_is_not_looked_up(talking):
    talk = await talking(notes="## Terms\n- **revenue**: `sum(order_lines.unit_price)`")
    await talk.say("What was our revenue?", "SELECT sum(unit_price) FROM order_lines")
    assert observations(talk.run) == []


async def test_where_no_check_knows_the_cause_the_model_picks_a_tool(scripted_run):
    picked = json.dumps({"name": "get_columns", "arguments": {"table": "stores"}})
    run, model = await scripted_run(MISTYPED, picked, FOUR, summary=False)
    assert (await run.execute()).sql == FOUR
    look, repair = model.requests[1:]
    names = [form["properties"]["name"]["enum"][0] for form in look.sampling.reply_schema["anyOf"]]
    assert "get_columns" in names and "get_columns(table)" in look.messages[-1].content
    assert "city VARCHAR" in repair.messages[-1].content
    assert not of_kind(run, "tool_requested")[0].by_check
    requests = of_kind(run, "model_requested")
    assert [each.purpose for each in requests] == ["act", "look", "repair"]
    assert [as_public(each).purpose for each in requests] == ["act", "act", "repair"]


async def test_a_query_written_in_place_of_a_call_is_the_repair(scripted_run):
    run, model = await scripted_run(MISTYPED, FOUR, summary=False)
    assert ((await run.execute()).sql, len(model.requests)) == (FOUR, 2)


@pytest.mark.parametrize("sql", [MISTYPED, "SELECT zzz FROM stores"])
async def test_with_no_tool_rounds_nothing_is_looked_up(scripted_run, sql):
    run, _ = await scripted_run(sql, FOUR, tool_rounds=0, summary=False)
    assert ((await run.execute()).sql, observations(run)) == (FOUR, [])
    assert [each.purpose for each in of_kind(run, "model_requested")] == ["act", "repair"]


async def test_a_run_that_repaired_without_a_look_can_still_be_forked():
    workspace = await Workspace.open([], load_settings(summary=False))
    model = ScriptedModel("SELECT zzz FROM stores", FOUR)
    parent = question_run(workspace, "How many stores?", model.models, Effort.FAST)
    await parent.execute()
    without_look = [event for event in parent.events if not event.kind.startswith("tool_")]
    events = [event.model_copy(update={"seq": seq}) for seq, event in enumerate(without_look)]
    last = [event for event in events if event.kind == "check_requested"][-1]
    edit = last.model_copy(update={"sql": "SELECT 7", "edited": True})
    fork = forked_run(workspace, events, edit, ScriptedModel().models)
    assert (await fork.execute()).rows == [[7]]


async def observed(names, tool, **arguments):
    workspace = await Workspace.open(names, load_settings())
    call = ToolCall(name=tool, arguments=arguments)
    said, _ = await workspace.source.use(lambda c: run_tool(c, workspace.catalog, call))
    return workspace, said


async def test_every_path_between_two_tables_of_the_demo_runs():
    workspace, _ = await observed([], "get_columns", table="stores")
    names = [table.name for table in workspace.catalog.tables]
    with workspace.source.connect() as connection:
        for first, second in [(a, b) for a in names for b in names if a != b]:
            call = ToolCall(name="get_join_path", arguments={"tables": f"{first}, {second}"})
            route = run_tool(connection, workspace.catalog, call)[0].splitlines()[0]
            assert re.match(rf"FROM {first} .*JOIN {second} ON", route)
            assert connection.run(f"SELECT count(*) {route}").rows[0][0] > 0


async def test_a_second_key_is_offered_and_a_table_with_none_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        database.executescript(
            """CREATE TABLE ports (id INTEGER PRIMARY KEY); CREATE TABLE notes (said TEXT);
            CREATE TABLE trips ("from" REFERENCES ports(id), goal REFERENCES ports(id));"""
        )
    _, said = await observed([str(tmp_path / "t.db")], "get_join_path", tables="trips,ports,notes")
    assert said.splitlines() == [
        'FROM trips JOIN ports ON trips."from" = ports.id',
        "Another way to ports: JOIN ports ON trips.goal = ports.id",
        "No key leads from trips to notes.",
    ]
