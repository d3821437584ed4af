import tomllib
from pathlib import Path

import pytest

from nl2sql.agent.workspace import Workspace
from nl2sql.semantics.compiler.expand import expand
from nl2sql.semantics.examples import flat_examples, nearest_examples
from nl2sql.semantics.listing import flat_ddl
from nl2sql.semantics.things import NotExpressibleError
from nl2sql.semantics.view import FlatView
from nl2sql.settings import load_settings

READINGS = tomllib.loads(Path(__file__).with_name("readings.toml").read_text())


def view_of(workspace):
    return FlatView(workspace.catalog, workspace.definitions(workspace.knowledge.read()).bound)


async def rows_of(workspace, sql):
    result = await workspace.source.use(lambda connection: connection.run(sql))
    return [["NULL" if cell is None else cell for cell in row] for row in result.rows]


async def test_each_flat_query_is_read_as_people_mean_it(ferries):
    view, wrong = view_of(ferries), {}
    for name, case in READINGS.items():
        try:
            expansion = expand(case["sql"], view, case.get("question", ""))
        except NotExpressibleError as error:
            if case.get("refused", "\0") not in str(error):
                wrong[name] = str(error)
            continue
        rows, wanted = await rows_of(ferries, expansion.sql), case.get("rows", [])
        is_same = len(rows) == len(wanted) and all(rows.count(r) == wanted.count(r) for r in wanted)
        if (
            "refused" in case
            or not (rows == wanted if case.get("sorted") else is_same)
            or case.get("lacks", "\0") in expansion.sql
            or case.get("assumes", "") not in " ".join(expansion.assumptions)
        ):
            wrong[name] = (expansion, rows)
    assert wrong == {}


async def test_names_need_no_prefix_and_each_role_has_its_own(ferries):
    view = view_of(ferries)
    listed = {field.name for field in view.fields if field.is_listed}
    assert {"seats", "boat_name", "origin_name", "destination_country", "mentor_name"} <= listed
    assert {"sailed_year", "sailed_quarter", "sailed_month", "sailor_name"} <= listed
    assert {"takings", "fare_per_head", "is_slow_crossing"} <= listed
    assert "name" not in listed and all(name in flat_ddl(view) for name in listed)


async def test_every_example_runs_and_each_shape_has_one(ferries):
    view = view_of(ferries)
    examples = flat_examples(view)
    for question, sql in examples:
        await rows_of(ferries, expand(sql, view, question).sql)
    written = " ".join(sql for _, sql in examples)
    for shape in (" / ", "SHARE(", "GROWTH(", "CHANGE(", "RUNNING(", "HAVING", "LIMIT 1 BY"):
        assert shape in written


@pytest.mark.parametrize(
    ("question", "shape"),
    [
        ("How much did takings grow in 2024, for each boat?", "GROWTH("),
        ("Month-on-month change in fuel", "CHANGE("),
        ("Which boats never sailed?", "IS NULL"),
        ("The best boat in each year", "LIMIT 1 BY"),
        ("Each deck as a % of takings", "SHARE("),
        ("Year-to-date takings for each month of 2023", "RUNNING("),
        ("The slow crossing rate of each boat", "is_slow_crossing)"),
        ("Takings by boat", ""),
    ],
)
async def test_the_example_of_a_questions_shape_is_found(ferries, question, shape):
    near = [sql for _, sql in nearest_examples(question, view_of(ferries))]
    assert [shape in sql for sql in near] == ([True] if shape else [])


async def test_a_single_file_with_awkward_names_is_a_view(tmp_path):
    file = tmp_path / "data.csv"
    file.write_text('Date,Order,"Net ""€""",Größe\n2024-01-05,a,3,S\n2024-02-05,a,4,M */ x\n')
    workspace = await Workspace.open([str(file)], load_settings())
    view = view_of(workspace)
    assert flat_ddl(view).count("*/") == flat_ddl(view).count("/*")
    sql = "SELECT month, RUNNING(SUM(net)) FROM data WHERE data_order = 'a' GROUP BY month"
    assert await rows_of(workspace, expand(sql, view).sql) == [["2024-01", 3], ["2024-02", 7]]


async def test_the_examples_of_many_public_schemas_compile_and_run(public_data):
    files = sorted((public_data / "spider" / "database").glob("*/*.sqlite"))[::16]
    assert files
    for file in files:
        workspace = await Workspace.open([str(file)], load_settings())
        view = view_of(workspace)
        for question, sql in flat_examples(view):
            await rows_of(workspace, expand(sql, view, question).sql)


async def test_a_word_that_names_a_column_asks_for_no_shape(tmp_path):
    (file := tmp_path / "brands.csv").write_text("brand,market_share\nAuk,0.2\nGull,0.8\n")
    view = view_of(await Workspace.open([str(file)], load_settings()))
    assert nearest_examples("What is the market share of each brand?", view) == []


@pytest.fixture
async def nursery(tmp_path):
    (tmp_path / "growers.csv").write_text("grower_id,name,town\n1,Ames,Hull\n2,Birk,Hull\n")
    (tmp_path / "plants.csv").write_text(
        "plant_id,name,plant_family,town,height,grower_id\n"
        "1,Ash,tree,Ely,9,1\n2,Elm,tree,Rye,7,2\n3,Ivy,vine,Rye,2,2\n"
    )
    workspace = await Workspace.open([str(tmp_path / "*.csv")], load_settings())
    await workspace.indexed()
    return workspace


@pytest.mark.parametrize(
    ("question", "sql", "rows"),
    [
        pytest.param(
            "The highest plant in each plant family",
            "SELECT plant_family, plant_name FROM data ORDER BY height DESC LIMIT 1",
            [["tree", "Ash"], ["vine", "Ivy"]],
            id="a column that starts like a thing is not that thing",
        ),
        pytest.param(
            "How many plants are in each town?",
            "SELECT grower_town, COUNT(DISTINCT plant_id) FROM data GROUP BY grower_town",
            [["Ely", 1], ["Rye", 2]],
            id="the town is that of what is named",
        ),
        pytest.param(
            "How many plants come from each town of growers?",
            "SELECT grower_town, COUNT(DISTINCT plant_id) FROM data GROUP BY grower_town",
            [["Hull", 3]],
            id="the model's town stays where both are named",
        ),
    ],
)
async def test_names_that_are_alike_are_told_apart(nursery, question, sql, rows):
    assert sorted(await rows_of(nursery, expand(sql, view_of(nursery), question).sql)) == rows


@pytest.mark.parametrize(
    ("dates", "main"),
    [
        ("BookedDate,VisitDate", "visit_year"),
        ("booked_on,date", "year"),
        ("last_update,seen_on", "seen_year"),
        ("date_of_birth,admitted", "admitted_year"),
        ("booked_on,seen_on", "booked_year"),
    ],
)
async def test_a_tables_own_date_is_the_one_with_periods(tmp_path, dates, main):
    (file := tmp_path / "visits.csv").write_text(f"{dates},fee\n2023-12-20,2024-01-05,30\n")
    view = view_of(await Workspace.open([str(file)], load_settings()))
    assert [f.name for f in view.fields if f.is_listed and f.part == "year"] == [main]
