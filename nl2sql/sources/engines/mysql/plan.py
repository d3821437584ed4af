"""Work out from MySQL's EXPLAIN how many rows a query reads."""

import math
from collections.abc import Sequence
from typing import Any

import sqlglot
from sqlglot import exp

from nl2sql.sources.servers.server import Estimate

Step = dict[str, Any]

_FIELDS = {"id", "select_type", "type", "rows", "Extra"}


def estimate_of(steps: Sequence[Step], sql: str) -> Estimate:
    """Estimate a query's work from EXPLAIN's rows. A SELECT's steps are nested loops, in order."""
    if not steps or not steps[0].keys() >= _FIELDS:
        return Estimate(0, 0, 0)  # With no plan that we can read, only the query's limits hold it.
    query = sqlglot.parse_one(sql, read="mysql")
    given: dict[Any, float] = {}  # by SELECT: the rows that its steps so far give
    outer = total = 0.0
    for step in steps:
        is_repeated = str(step["select_type"]).startswith(("DEPENDENT", "UNCACHEABLE"))
        repeats = given.get(step["id"], max(outer, 1) if is_repeated else 1)
        # MariaDB writes "12 (80%)" where a second index filters the rows.
        rows = float(str(step["rows"] or 1).partition(" ")[0])
        if step["select_type"] == "DERIVED" and not _may_read_all_first(step):
            rows = min(rows, _rows_derived(query))
        kept = rows * float(step.get("filtered") or 100) / 100
        if _is_joined_by_key(step, query):
            total, given[step["id"]] = total + rows, max(repeats, kept)
        else:
            total, given[step["id"]] = total + repeats * rows, repeats * kept
        outer = given[steps[0]["id"]]
    if (
        len(given) > 1
        or query.find(exp.AggFunc, exp.Window)
        or any(map(_may_read_all_first, steps))
    ):
        return Estimate(total, total, outer)
    # EXPLAIN takes no notice of a LIMIT.
    returned = min(outer, _rows_asked(query))
    return Estimate(0, total * returned / max(outer, 1), returned)


def _is_joined_by_key(step: Step, query: exp.Expr) -> bool:
    """Tell whether a hash join has a key. Without one it tries every pair, under the same name."""
    if not (_says(step, "hash join") and _says(step, "Using where")):
        return False
    pairs = ((test.this, test.expression) for test in query.find_all(exp.EQ))
    has_equality = any(all(side.find(exp.Column) for side in pair) for pair in pairs)
    # The equality may be in a view or a USING. MySQL expects one to keep a tenth at most.
    return has_equality or float(step.get("filtered") or 100) <= 10


def _may_read_all_first(step: Step) -> bool:
    """Tell whether a step may read everything before it gives its first rows."""
    is_search = step["type"] in ("ALL", "index") and _says(step, "Using where")
    return is_search or _says(step, "Using filesort") or _says(step, "Using temporary")


def _says(step: Step, words: str) -> bool:
    return words in (step["Extra"] or "")


def _rows_asked(query: exp.Expr) -> float:
    """Return the query's LIMIT plus its OFFSET, or infinity if it has no plain limit."""
    clauses = [query.args.get("limit"), query.args.get("offset")]
    numbers = [clause.expression for clause in clauses if clause]
    is_limited = clauses[0] and all(number and number.is_int for number in numbers)
    return sum(int(number.name) for number in numbers) if is_limited else math.inf


def _rows_derived(query: exp.Expr) -> float:
    """Return the most rows that any subquery reads, if each only takes a table's first rows."""
    inner = [select for select in query.find_all(exp.Select) if select is not query]
    stops_early = not any(
        select.find(exp.AggFunc, exp.Window, exp.Join, exp.Where, exp.Group, exp.Distinct)
        for select in inner
    )
    return max(map(_rows_asked, inner)) if inner and stops_early else math.inf
