"""Terms that are SQL are bound to the source's columns, and the rest are left to the model."""

import pytest

from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.catalog import Catalog, build_catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.knowledge.meanings import Meanings
from nl2sql.catalog.knowledge.staleness import why_term_is_stale
from nl2sql.catalog.knowledge.store import Knowledge
from nl2sql.semantics.definitions import bind_definitions
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.schema import Column, Table

REVENUE = "SUM(order_lines.quantity * order_lines.unit_price)"
UNITS = "SUM(order_lines.quantity)"
KNOWN = {
    "revenue": "sum(quantity * unit_price)",
    "units sold": "sum(quantity)",
    "line value": "quantity * unit_price",
    "open order": "status = 'pending' OR shipped_on IS NULL",
    "late delivery": "shipped_on - ordered_on > 7",
    "unités vendues": "sum(quantity)",
    "VIP": "someone whom the owner knows",
}


@pytest.fixture(scope="module")
def catalog(demo_file):
    with open_source([str(demo_file)], load_settings()).connect() as connection:
        return build_catalog(connection, "duckdb")


def terms(meanings):
    return [Term(term=name, meaning=meaning) for name, meaning in meanings.items()]


def tried(meaning, catalog, others=KNOWN):
    """Return a meaning's kind and SQL if it binds, the problems, and why it is stale."""
    every = terms(others | {"it": meaning})
    found = bind_definitions(every, catalog)
    own = [(each.kind, each.expression.sql()) for each in found.bound if each.term.term == "it"]
    stale = why_term_is_stale(every[-1], Meanings(every, catalog))
    return next(iter(own), None), list(found.problems), stale


@pytest.mark.parametrize(
    ("meaning", "kind", "sql"),
    [
        ("sum(quantity * unit_price)", "measure", REVENUE),
        ("SUM(Order_Lines.QUANTITY);", "measure", UNITS),
        ("count(DISTINCT orders.customer_id)", "measure", "COUNT(DISTINCT orders.customer_id)"),
        (
            "count(*) FILTER (WHERE stars = 5)",
            "measure",
            "COUNT(*) FILTER(WHERE reviews.stars = 5)",
        ),
        ("stars >= 4 (as we see it here).", "filter", "reviews.stars >= 4"),
        ("shipped_on > ordered_on", "filter", "orders.shipped_on > orders.ordered_on"),
        ("email = 'ann.lee' OR email = 'a b.cd'", "filter", None),
        ("status = 'open order'", "filter", "orders.status = 'open order'"),
        ("quantity * unit_price", "value", "order_lines.quantity * order_lines.unit_price"),
        ("products.price", "value", "products.price"),
        # The other columns say which table's `country` is meant.
        ("country = 'Peru' AND email IS NULL", "filter", None),
        ("country = 'Peru' AND suppliers.supplier_id > 1", "filter", None),
        # These are built on other terms.
        ("revenue", "measure", REVENUE),
        ("revenue / units sold", "measure", f"{REVENUE} / {UNITS}"),
        ("revenue / Unités vendues", "measure", f"{REVENUE} / {UNITS}"),
        ("Revenue / units_sold", "measure", f"{REVENUE} / {UNITS}"),
        ("avg(line value)", "measure", "AVG((order_lines.quantity * order_lines.unit_price))"),
        ("1 / line value", "value", "1 / (order_lines.quantity * order_lines.unit_price)"),
        (
            "open orders AND NOT late deliveries",
            "filter",
            "(orders.status = 'pending' OR orders.shipped_on IS NULL) "
            "AND NOT (orders.shipped_on - orders.ordered_on > 7)",
        ),
        # These are worded as a kept clarification is.
        ("the total of order_lines.quantity * order_lines.unit_price", "measure", REVENUE),
        ("by the highest average of reviews.stars", "measure", "AVG(reviews.stars)"),
        ("by the lowest number of orders", "measure", "COUNT(orders.order_id)"),
        ("by the highest units sold", "measure", UNITS),
    ],
)
def test_sql_is_bound(catalog, meaning, kind, sql):
    bound, problems, stale = tried(meaning, catalog)
    assert (bound[0], problems, stale) == (kind, [], None)
    assert sql in (None, bound[1])


@pytest.mark.parametrize(
    "meaning",
    [
        "VIP or staff",
        "year-end",
        "status",
        "orders in 2024",
        "customers in Poland",
        "status is active",
        "buy/sell",
        "42",
        "the total of everything",
        "the number of visits",
        "by the highest praise",
        "[bold]gold[/bold], it's said",
        "VIP AND stars > 3",
        "revenue > 1000",
        "rank() OVER (ORDER BY products.price)",
        "products.price > (SELECT avg(price) FROM products)",
        "stars > 1; DROP TABLE reviews",
        "(" * 2000,
    ],
    ids=lambda meaning: meaning[:30],
)
def test_words_and_what_only_a_query_can_hold_are_left_to_the_model(catalog, meaning):
    assert tried(meaning, catalog) == (None, [], None)


@pytest.mark.parametrize(
    ("meaning", "why"),
    [
        ("sum(order_lines.gone)", "there is no column order_lines.gone"),
        ('sum(order_lines."gone by")', "there is no column order_lines.gone by"),
        ("gone > 5", "there is no column gone"),
        ("sum(lines.quantity)", "there is no column lines.quantity"),
        ("those with orders.gone set", "there is no column orders.gone"),
        ("it * 2", "it is defined in a circle: it → it"),
    ],
)
def test_a_stale_term_is_a_problem_for_the_same_reason(catalog, meaning, why):
    problem = f"The term 'it' is left out, since {why}. Correct it."
    assert tried(meaning, catalog) == (None, [problem], why)


@pytest.mark.parametrize(
    ("meaning", "why"),
    [
        ("country = 'Peru'", "country is in both customers and suppliers"),
        ("count(*)", "it does not say which table's rows it counts"),
        ("avg(revenue)", "one aggregate inside another"),
        ("revenue - unit_price", "unit_price is one row's value"),
        ("price + shipping", "there is no column shipping"),
    ],
)
def test_what_a_model_could_still_use_is_a_problem_but_not_stale(catalog, meaning, why):
    bound, [problem], stale = tried(meaning, catalog)
    assert (bound, stale) == (None, None)
    assert why in problem and "left to the model" in problem


def test_a_circle_and_what_rests_on_it_are_named_with_their_places_and_the_rest_work(catalog):
    every = terms({"net": "gross - 1", "gross": "net + 1", "half": "net / 2", "n": "sum(stars)"})
    found = bind_definitions(every, catalog, {"net": "notes.md, line 4"})
    assert [each.term.term for each in found.bound] == ["n"]
    assert found.problems[0].startswith("notes.md, line 4: the term 'net' is left out")
    circles = [problem.partition("circle: ")[2].partition(".")[0] for problem in found.problems]
    assert circles == ["net → gross → net", "gross → net → gross", "net → gross → net"]


def test_a_term_is_as_stale_as_what_it_is_built_on(catalog):
    _, problems, stale = tried("cost * 2", catalog, {"cost": "sum(products.gone)"})
    assert (len(problems), stale) == (2, "there is no column products.gone, which 'cost' needs")


def test_a_column_wins_over_a_term_of_its_name_and_a_later_term_over_an_earlier(catalog):
    [found] = bind_definitions(terms({"Stars": "avg(stars)", "star": "max(stars)"}), catalog).bound
    assert (found.expression.sql(), found.tables) == ("MAX(reviews.stars)", ["reviews"])


def test_a_ranking_says_which_end_it_wants(catalog):
    every = terms({"worst shops": "by the lowest revenue", "revenue": KNOWN["revenue"]})
    assert [each.ranks for each in bind_definitions(every, catalog).bound] == ["lowest", None]


@pytest.mark.parametrize(("dialect", "name"), [("postgres", '"Net Pay"'), ("mysql", "`Net Pay`")])
def test_names_are_read_in_the_dialect_and_tables_given_in_full(dialect, name):
    table = Table(name="pay", namespace="hr", columns=(Column(name="Net Pay", type="int"),))
    every = terms({"wage bill": f"sum(pay.{name})", "each": "wage bill / count(*)"})
    found = bind_definitions(every, Catalog(dialect, [table], {}))
    assert [(each.kind, each.tables) for each in found.bound] == [("measure", ["hr.pay"])] * 2


async def test_every_term_of_real_notes_is_a_filter_that_runs(public_data):
    source = str(public_data / "spacex/spacex_launches.db")
    workspace = await Workspace.open([source], load_settings())
    found = workspace.definitions(Knowledge())
    assert ([each.kind for each in found.bound], found.problems) == (["filter"] * 5, [])
    with workspace.source.connect() as connection:
        counts = {
            each.term.term: connection.run(f"SELECT * FROM launches WHERE {each.expression}").rows
            for each in found.bound
        }
    assert len(counts["heavy launch"]) == 6 and all(counts.values())
