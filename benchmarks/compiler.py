"""Time the flat view on a schema of 30 tables: building it, its prompt, and compiling queries.

    python benchmarks/compiler.py

No model is needed. Each figure is this process's CPU time, so a busy machine changes it little.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.semantics.compiler.expand import expand
from nl2sql.semantics.definitions import bind_definitions
from nl2sql.semantics.examples import flat_examples
from nl2sql.semantics.listing import flat_ddl
from nl2sql.semantics.view import FlatView
from nl2sql.sources.dialects import dialects
from nl2sql.sources.schema import Column, Reference, Table

REPEATS = 7
# Each table is followed by those that it points at. "origin=depot" is a key with its own name.
SCHEMA = """
    country; region country; city region; segment; customer city segment; store city; department;
    employee store department manager=employee; supplier country; brand; family; category family;
    product brand category supplier; channel; campaign channel; promotion campaign; currency;
    order customer store employee currency; line order product promotion; method;
    payment order method; reason; refund line reason; depot city; carrier; stock depot product;
    shipment order carrier origin=depot destination=depot; review product customer;
    purchase supplier depot; ticket customer employee
"""
TERMS = [
    Term(term="revenue", meaning="SUM(lines.line_units * lines.line_amount)"),
    Term(term="big order", meaning="orders.order_amount > 100"),
]
# The view's own examples are compiled too. These take more work than most of those.
QUERIES = [
    "SELECT region_name, SUM(revenue), SUM(order_amount), SUM(payment_amount) FROM data GROUP BY 1",
    "SELECT brand_name, SUM(order_amount) FROM data WHERE is_big_order GROUP BY brand_name",
    "SELECT product_name FROM data WHERE line_id IS NULL AND order_year = 2024",
    "SELECT family_name, SUM(refund_amount) / SUM(revenue) FROM data GROUP BY family_name",
    "SELECT origin_name, destination_name, COUNT(shipment_id) FROM data GROUP BY 1, 2",
    "SELECT manager_name, order_month, GROWTH(SUM(revenue)) FROM data GROUP BY 1, 2",
    "SELECT carrier_name, AVG(review_units) FROM data GROUP BY carrier_name",
    "SELECT store_name FROM data GROUP BY store_name HAVING COUNT(order_id) < 3",
]


def table_of(word: str, *keys: str) -> Table:
    columns = [Column(name=f"{word}_id", type="INTEGER", primary_key=True)]
    for key in keys:
        role, _, parent = key.rpartition("=")
        target = Reference(table=f"{parent}s", column=f"{parent}_id")
        columns.append(Column(name=f"{role or parent}_id", type="INTEGER", references=target))
    types = {"name": "VARCHAR", "status": "VARCHAR", "remark": "VARCHAR", "date": "DATE"}
    types |= {"units": "INTEGER", "amount": "DECIMAL(8, 2)"}
    columns += [Column(name=f"{word}_{name}", type=kind) for name, kind in types.items()]
    return Table(name=f"{word}s", columns=tuple(columns), row_count=100 * 10 ** len(keys))


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        began = time.process_time()
        work()
        times.append((time.process_time() - began) * 1000)
    return statistics.median(times)


def report(dialect: str, tables: list[Table]) -> None:
    samples = {(t.name, c.name): ["one", "two"] for t in tables for c in t.columns if c.is_text}
    catalog = Catalog(dialect, tables, samples)
    build = partial(FlatView, catalog, bind_definitions(TERMS, catalog).bound)

    def prompted() -> object:
        view = build()
        return flat_ddl(view), flat_examples(view)

    view = build()
    asked = [(example.sql, example.question) for example in flat_examples(view)]
    asked += [(sql, "") for sql in QUERIES]
    times = [milliseconds(partial(expand, sql, view, question)) for sql, question in asked]
    print(
        f"{dialect}: {len(view.fields)} fields; the view {milliseconds(build):.0f} ms, "
        f"with its prompt {milliseconds(prompted):.0f} ms; compiling {len(times)} queries, "
        f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms",
        flush=True,
    )


if __name__ == "__main__":
    schema = [table_of(*line.split()) for line in SCHEMA.split(";")]
    print(f"{len(schema)} tables, {sum(len(table.columns) for table in schema)} columns")
    for engine in dialects():
        report(engine.name, schema)
