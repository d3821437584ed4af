"""The analysis of a change, from the question to the answer, on real databases."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing

import duckdb
import pytest

from nl2sql.agent.conversation import Request
from nl2sql.trace.events import CheckRequested, ExpandRequested, Grounded
from nl2sql.trace.steps import steps_of

TABLES = """
CREATE TABLE shops (shop_id INTEGER PRIMARY KEY, shop_name VARCHAR(40), country VARCHAR(9));
CREATE TABLE teas (tea_id INTEGER PRIMARY KEY, tea_name VARCHAR(40));
CREATE TABLE clerks (clerk_id INTEGER PRIMARY KEY, first_name VARCHAR(9), last_name VARCHAR(9));
CREATE TABLE orders (order_id INTEGER PRIMARY KEY, shop_id INTEGER, clerk_id INTEGER,
    ordered_on DATE, priority VARCHAR(9), FOREIGN KEY (shop_id) REFERENCES shops (shop_id),
    FOREIGN KEY (clerk_id) REFERENCES clerks (clerk_id));
CREATE TABLE items (item_id INTEGER PRIMARY KEY, order_id INTEGER, tea_id INTEGER,
    quantity INTEGER, price FLOAT8, FOREIGN KEY (order_id) REFERENCES orders (order_id),
    FOREIGN KEY (tea_id) REFERENCES teas (tea_id));
INSERT INTO shops VALUES (1, 'Quay', 'US'), (2, 'O''Hara [b]', 'US'), (3, 'Mill', 'NZ');
INSERT INTO clerks VALUES (1, 'April', 'Moss'), (2, 'Ivo', 'Stone');
"""
TEAS = ["Assam", "Sencha", "all others", "Oolong", "Rooibos", "Mate", "Chai", "Puer", "Mint"]
NOTES = """## Terms
- **revenue**: `sum(items.quantity * items.price)`
- **basket**: `sum(items.quantity) / count(distinct orders.order_id)`
- **ticket**: revenue per order
- **rush order**: `orders.priority = 'High'`
"""


def script(orders):
    """Return a database whose orders are each a day, a shop, and items of (tea, quantity)."""
    heads, items = [], []
    for number, (day, shop, lines) in enumerate(orders, 1):
        priority = "High" if shop == 1 else "Low"
        heads.append(f"({number}, {shop or 'NULL'}, {1 + (shop == 3)}, '{day}', '{priority}')")
        for tea, quantity in lines:
            items.append(f"({len(items)}, {number}, {tea or 'NULL'}, {quantity}, 2.5)")
    teas = [f"({number}, '{name}')" for number, name in enumerate(TEAS, 1)]
    filled = {"teas": teas, "orders": heads, "items": items}
    return TABLES + ";".join(f"INSERT INTO {t} VALUES {', '.join(v)}" for t, v in filled.items())


def steady_but_for_the_quay():
    """Each shop has two orders a month, until the Quay has one from April 2025."""
    return [
        (f"{year}-{month:02}-{day}", shop, [(1, 2), (2, 2)])
        for year in (2024, 2025)
        for month in range(1, 13 if year == 2024 else 8)
        for shop in (1, 2, 3, None)
        for day in ("01", "15")
        if not (shop == 1 and day == "15" and (year, month) >= (2025, 4))
    ]


def database(folder, engine, orders):
    path = folder / f"tea.{engine}"
    if engine == "sqlite":
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(f"BEGIN; {script(orders)}; COMMIT")
    else:
        with duckdb.connect(path) as connection:
            connection.execute(script(orders))
    return path


@pytest.fixture(scope="module")
def tea_file(tmp_path_factory):
    return database(tmp_path_factory.mktemp("tea"), "sqlite", steady_but_for_the_quay())


@pytest.fixture
async def talk(talking, tea_file):
    return await talking(tea_file, notes=NOTES)


async def check_the_quay_is_found(talk):
    answer = await talk.say("Why did revenue drop from Q1 to Q2 2025?")
    assert answer.summary == (
        "Revenue fell by 30 (12.5%), from 240 in Q1 2025 to 210 in Q2 2025. "
        "By shop, 100% of the fall is in Quay (-30)."
    )
    assert answer.columns == ["shop", "before", "after", "change", "share_percent"]
    assert {row[0]: [float(cell) for cell in row[1:]] for row in answer.rows} == {
        "Quay": [60, 30, -30, 100],
        "Mill": [60, 60, 0, 0],
        "O'Hara [b]": [60, 60, 0, 0],
        None: [60, 60, 0, 0],
    }
    assert answer.rows[0][0] == "Quay"
    assert (await talk.assistant.query(answer.sql)).rows == answer.rows
    assert not answer.doubts
    assert not talk.model.requests
    ratio = await talk.say("Why did revenue per order change in Q2 2025 without Mill?")
    assert ratio.summary.startswith("Revenue per order without Mill did not change: it was 10 in")


@pytest.mark.parametrize(("engine", "flat_view"), [("sqlite", False), ("duckdb", True)])
async def test_a_fall_is_traced_to_its_segment(talking, tmp_path, engine, flat_view):
    path = database(tmp_path, engine, steady_but_for_the_quay())
    await check_the_quay_is_found(await talking(path, notes=NOTES, flat_view=flat_view))


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
async def test_a_fall_is_traced_on_a_server(talking, new_database, engine):
    served = new_database(engine, script(steady_but_for_the_quay()))
    await check_the_quay_is_found(await talking(served.url, notes=NOTES))


@pytest.mark.parametrize("seed", range(6))
async def test_the_parts_add_up_to_the_whole(talking, tmp_path, seed):
    draw = random.Random(seed)
    teas, shops = [None, *range(1, len(TEAS) + 1)], [None, 1, 2, 3]
    orders = [
        (
            f"{draw.choice([2023, 2024, 2025])}-{draw.randint(1, 12):02}-{draw.randint(10, 28)}",
            draw.choice(shops),
            [(draw.choice(teas), draw.randint(-2, 9)) for _ in range(draw.randint(0, 4))],
        )
        for _ in range(90)
    ]
    talk = await talking(database(tmp_path, ["sqlite", "duckdb"][seed % 2], orders), notes=NOTES)
    by_tea, counts = Counter(), Counter(day[:4] for day, _, _ in orders)
    for day, _, lines in orders:
        for tea, quantity in lines:
            by_tea[day[:4], tea and TEAS[tea - 1]] += 2.5 * quantity
    revenue = {y: sum(v for (year, _), v in by_tea.items() if year == y) for y in counts}
    for subject, whole in [("orders", counts), ("revenue", revenue), ("revenue by tea", revenue)]:
        answer = await talk.put(Request(f"Why did {subject} change from 2023 to 2025?"))
        totals = [sum(row[i] for row in answer.rows) for i in (-4, -3, -2, -1)]
        expected = [whole["2023"], whole["2025"], whole["2025"] - whole["2023"]]
        assert totals[:3] == pytest.approx(expected)
        assert totals[3] == pytest.approx(100, abs=0.5)
    *named, others = answer.rows
    assert "all others" in others[0]
    assert None in [row[0] for row in named]
    assert all(row[1:3] == [by_tea["2023", row[0]], by_tea["2025", row[0]]] for row in named)


FELL = "fell by 30 (12.5%), from 240 in Q1 2025 to 210 in Q2 2025."
ASKED = {
    "What drove the drop in revenue in Q2 2025?": f"Revenue {FELL}",
    "what's behind the 12% decline in revenue, q2 vs q1 2025": f"Revenue {FELL}",
    "How come we earned less in the second quarter of 2025?": f"Revenue {FELL}",
    "Why was revenue higher in Q1 than in Q2 2025?": f"Revenue {FELL}",
    "Why didn't revenue grow in Q2 2025?": f"Revenue {FELL}",
    "Why did revenue not go up in Q2 2025?": f"Revenue {FELL}",
    "Why did revenue fall at Senchu Docks in Q2 2025?": 'This answer leaves out "Senchu',
    "Why did revenue rise in Q2 2025?": f"Revenue did not rise. It {FELL}",
    "Why did revenue fall in May 2024?": "Revenue did not change: it was 80 in April 2024 and 80",
    "Why did Quay's revenue fall in April 2025?": "Revenue for Quay fell by 10 (50.0%)",
    "Why did revenue fall in the US in April 2025?": "Revenue for US fell by 10 (25.0%)",
    "Why did revenue at Quay or Mill fall in April 2025?": "Revenue for Quay and Mill fell by 10",
    "Why did revenue at shop 1 fall in April 2025?": "Revenue for shop 1 fell by 10 (50.0%)",
    "Why did revenue fall in April 2025, except for Mill?": "Revenue without Mill fell by 10 (16.7",
    "Why did O'Hara [b] revenue fall in April 2025?": "Revenue for O'Hara [b] did not change",
    "Why did Ivo Stone's revenue fall in April 2025?": "Revenue for Ivo Stone did not change",
    "Why did revenue from rush orders fall in April 2025?": "Revenue for rush orders fell by 10",
    "Why did revenue fall in April 2025 without rush orders?": "Revenue without rush orders did",
    "Why did rush orders fall in April 2025?": "The number of rush orders fell by 1 (50.0%)",
    "Why were there fewer High priority orders in April 2025?": "The number of orders for High",
    "Why were there fewer orders in April than in March 2025?": "The number of orders fell by 1 ",
    "Why did the ticket drop in April 2025?": "Revenue per order did not change",
    "Explain the difference in revenue between Q1 and Q2 2025": f"Revenue {FELL}",
    "Why did the number of shops fall in April 2025?": "The number of shops did not change",
    "Why did quantity go down in April 2025?": "Total quantity fell by 4 (12.5%)",
    "Why did the price go up in April 2025?": "The average price did not change: it was 2.50",
    "Why did revenue fall last month?": "There are no rows in January 2026 or February 2026",
    "Why did revenue fall in August 2025?": "There are no rows in August 2025, so revenue cannot",
    "Why did revenue fall on Sundays in Q2 2025?": 'This answer leaves out "Sundays". Revenue fell',
    "Why did revenue and orders fall in Q2 2025?": 'This answer leaves out "orders".',
    "Why did revenue of items over 20% fall in Q2 2025?": 'This answer leaves out "items over 20%"',
}


async def test_the_ways_of_asking_are_understood(talk):
    for question, opening in ASKED.items():
        answer = await talk.put(Request(question))
        assert answer.summary.startswith(opening), question
        assert ("leaves out" in opening) == any(d.rule == "unread-words" for d in answer.doubts)
        assert "caus" not in answer.summary


async def test_other_questions_go_on_as_before(talk):
    for question in [
        "Why is Quay's revenue lower than Mill's in 2025?",
        "Why were some orders rushed in 2024 and 2025?",
        "Which shop drove more revenue in 2025?",
        "Why did revenue differ between shops in 2025?",
        "How did revenue change from 2024 to 2025?",
    ]:
        answer = await talk.put(Request(question), *["SELECT 7"] * 6)
        assert answer.rows == [[7]], question
    assert (await talk.put(Request("Why did the Roman empire fall?"))).status == "off_topic"


async def test_what_does_not_add_up_gets_no_shares(talking, tmp_path):
    orders = [("2024-01-01", 1, [(1, 1), (2, 1)])] * 6 + [("2024-01-01", 2, [(1, 8)])] * 6
    orders += [("2025-12-31", 1, [(1, 1), (2, 1)])] * 6 + [("2025-12-31", 2, [(1, 8)])] * 2
    talk = await talking(database(tmp_path, "duckdb", orders), notes=NOTES)
    unasked = await talk.say("Why did orders fall in 2025?")
    assert unasked.columns[0] == "shop"
    by_tea = await talk.say("Which teas drove the fall in orders in 2025?")
    assert by_tea.rows == [["Assam", 12, 8, -4], ["Sencha", 6, 6, 0]]
    assert "It does not add up by tea, so there are no shares." in by_tea.summary
    ratio = await talk.say("Why did basket fall in 2025?")
    assert ratio.columns[1:] == ["before", "after", "change"]
    assert ratio.summary.startswith("Basket fell by 1.50 (30.0%), from 5 in 2024 to 3.50 in 2025.")
    assert ratio.summary.endswith("so it is the mix of them that changed.")


async def test_an_incomplete_period_is_said_to_be(talk):
    answer = await talk.say("Why did revenue fall in 2025?")
    assert "in 2025 (incomplete)" in answer.summary
    assert [d.message for d in answer.doubts] == [
        "2025 is incomplete: the data ends on 2025-07-15."
    ]


async def test_last_year_counts_back_from_the_other_period(talk):
    answer = await talk.say("Why did revenue fall in Q2 2025 compared with last year?")
    assert answer.assumptions == ['"last year" is taken as Q2 2024.']
    assert not [e for e in talk.run.events if isinstance(e, Grounded)][-1].periods


async def test_the_measure_and_the_periods_are_asked_for(talk):
    asked = (await talk.say("Why was trade weaker in Q2 vs Q1?")).clarification
    assert (asked.question, asked.choices[0]) == ('Which measure is "trade"?', "revenue")
    asked = (await talk.say("1")).clarification
    assert asked.choices == ["from Q1 2025 to Q2 2025", "from Q1 2024 to Q2 2024"]
    assert (await talk.say("1")).summary.startswith(f"Revenue {FELL}")


async def test_every_measure_that_is_offered_can_be_picked(talk):
    asked = (await talk.say("Why did the average sale fall in Q2 2025?")).clarification
    asking = talk.previous
    assert asked.choices[0] == "revenue per order"
    for choice in asked.choices:
        answer = await talk.put(asking.then(choice))
        assert answer.summary.lower().startswith(f"{choice} ")


async def test_assume_takes_the_likeliest_and_says_so(talking, tea_file):
    talk = await talking(tea_file)
    answer = await talk.put(Request("Why did it drop in Q2?", assume=True))
    assert answer.summary.startswith(f"Revenue {FELL}")
    assert answer.assumptions == [
        "The measure is taken as revenue.",
        'Nothing defines "revenue", so it is taken as sum(items.quantity * items.price).',
        "The change is taken to be from Q1 2025 to Q2 2025.",
    ]


@pytest.mark.parametrize(
    ("earlier", "then"),
    [
        ("What was Quay's revenue in April 2025?", "Why?"),
        ("Show Quay's revenue by month in 2025", "Why did it drop in April?"),
        ("What was Quay's revenue in 2024?", "Why did it drop in April 2025?"),
    ],
)
async def test_a_follow_up_takes_its_measure_from_the_question_before(talk, earlier, then):
    await talk.say(earlier, *["SELECT 7"] * 6)
    assert (await talk.say(then)).summary.startswith("Revenue for Quay fell by 10 (50.0%)")


async def test_a_single_file_is_split_by_what_tells_something(talking, tmp_path):
    rows = [
        f"{year}{n},{year}-06-01,Ltd,note {year} {n},{'Web' if n < 4 else 'Phone'},{amount}"
        for year in (2024, 2025)
        for n in range(10)
        for amount in ([] if year == 2025 and n < 3 else [5, 5])
    ]
    path = tmp_path / "export.csv"
    path.write_text("\n".join(["Order ID,Order Date,Firm,Memo,Sales Channel,Amount", *rows]))
    talk = await talking(path)
    answer = await talk.say("Why did the amount fall in 2025?")
    assert answer.rows == [["Web", 40, 10, -30, 100], ["Phone", 60, 60, 0, 0]]
    assert answer.explanation[1] == "Splits it by sales channel."
    assert (await talk.say("Why did orders fall in 2025?")).rows[0] == ["Web", 4, 1, -3, 100]


async def test_data_with_no_date_has_no_change(talking, tmp_path):
    (path := tmp_path / "stock.csv").write_text("tea,quantity\nAssam,3\nMint,4\n")
    answer = await (await talking(path)).say("Why did quantity fall in 2025?")
    assert (answer.status, answer.summary[:12]) == ("unanswerable", "No date puts")


async def test_each_query_is_a_step_that_can_be_forked(talk):
    answer = await talk.say("Why did revenue drop in Q2 2025?")
    events = talk.run.events
    steps = steps_of(events)
    assert not [step for step in steps if step.word in ("EDITED", "DOUBT", "MENDED")]
    flat = [event for event in events if isinstance(event, ExpandRequested)]
    real = [event for event in events if isinstance(event, CheckRequested)]
    assert [step.event for step in steps if step.kind == "flat"] == flat
    assert (flat[-1].sql, real[-1].sql) == (answer.flat_sql, answer.sql)

    async def fork(event, sql):
        edit = event.model_copy(update={"sql": sql, "edited": True})
        return await talk.assistant.fork(events, edit)

    own = await fork(flat[3], "SELECT SUM(revenue) FROM data WHERE shop_name = 'Mill'")
    assert own.rows == [[380]]
    assert (await fork(real[-1], "SELECT 7")).rows == [[7]]
    assert (await fork(flat[1], "SELECT nothing_like_it FROM data")).status == "failed"
    assert (await fork(real[1], "DELETE FROM items")).status == "refused"


def test_the_command_prints_it_for_people_and_as_json(cli, fake_ollama, tea_file):
    fake_ollama()
    question = "Why were there fewer orders in April 2025?"
    shown = cli("ask", question, "-s", tea_file)
    assert "By shop, 100% of the fall is in Quay (-1)." in shown.out
    assert "Assumed: April 2025 is compared with March 2025." in shown.err
    answer = json.loads(cli("ask", question, "-s", tea_file, "--format", "json").out)
    assert answer["rows"][0] == ["Quay", 2, 1, -1, 100]
