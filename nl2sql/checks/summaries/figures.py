"""Tell the figures of a result from its labels, and write each with its name and its unit."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import name_words, singular, spaced
from nl2sql.checks.analysis.conditions import slot
from nl2sql.checks.analysis.grouping import (
    definition_of,
    determined_slots,
    group_terms,
    resolved_term,
)
from nl2sql.checks.analysis.periods import spans_of
from nl2sql.sources.rows.result import NUMERIC_KINDS, QueryResult, Row, number_in, with_places
from nl2sql.sources.schema import Column
from nl2sql.sources.scopes import Scopes, from_entries

_OF_A_LABEL = re.compile(
    r"id|key|code|no|nr|number|zip|zipcode|postcode|phone|rank|sku|isbn|ean"
    r"|year|yr|quarter|month|week|weekday|hour"
)
_YEARS = frozenset(map(str, range(1000, 2200)))
_OF_A_PERCENTAGE = re.compile(r"\b(?:share|proportion|fraction|pct|percent|percentage|growth)\b")
_OF_A_FRACTION = re.compile(r"\b(?:rate|margin|change)\b")
_AGGREGATES = {"sum": "total", "avg": "average", "min": "lowest", "max": "highest"}
_UNITS = frozenset("days hours minutes seconds ms kg km cm mm miles".split())  # noqa: SIM905
_DEEPEST = 4  # subqueries through which a column is followed


@dataclass(frozen=True)
class Figure:
    """A figure is a column of a result whose numbers measure something."""

    name: str  # as a sentence would have it
    values: list[float | None]
    cells: Row
    unit: str = ""
    scale: int = 1  # 100 for a fraction that is shown as a percentage
    adds_up: bool = False  # whether a sum of its rows means anything

    @property
    def is_plural(self) -> bool:
        """Tell whether its name is one such as "late orders"."""
        last = self.name.rpartition(" ")[2]
        return singular(last) != last and not re.search(r" of |^(?:num|avg|average) ", self.name)

    def written(self, row: int) -> str:
        """Write one row's number as a report would."""
        cell, value = self.cells[row], (self.values[row] or 0) * self.scale
        if isinstance(cell, int) and self.scale == 1:
            text = f"{cell:,}"
        elif 0 < abs(value) < 1:
            text = f"{value:.3g}"
        elif self.unit == "%":
            text = with_places(value, 1).removesuffix(".0")
        else:
            text = with_places(value, 2).removesuffix(".00")
        return text + (self.unit if self.unit == "%" else f" {self.unit}".rstrip())


def figures_in(
    result: QueryResult, tree: exp.Expr | None = None, catalog: Catalog | None = None
) -> dict[int, Figure]:
    """Return a result's figures by their columns. Its query tells their names and units."""
    scopes = Scopes(tree, catalog.table) if tree and catalog else None
    outputs = tree.selects if isinstance(tree, exp.Query) and not tree.is_star else []
    periods, found = spans_of(result)[0], {}
    for index, (heading, kind) in enumerate(zip(result.columns, result.kinds, strict=True)):
        cells = [row[index] for row in result.rows]
        numbers = (number_in(cell, kind) for cell in cells)
        values = [None if n is None or not math.isfinite(n) else float(n) for n in numbers]
        if kind not in NUMERIC_KINDS or index in periods or not any(v is not None for v in values):
            continue
        output = outputs[index] if scopes and len(outputs) == len(result.columns) else None
        parts = _parts_of(output, scopes) if output and scopes else []
        is_computed = any(isinstance(part, exp.Sum | exp.Count | exp.Avg) for part in parts)
        stored = _stored_column(heading, output, scopes)
        is_key = stored is not None and (stored.primary_key or stored.references is not None)
        if is_computed or not (is_key or _is_label(heading, cells)):
            name = _name_of(heading, output)
            unit, scale = _unit_of(name, values, parts, scopes)
            name = re.sub(" (?:percent|pct)$", "", name) if unit == "%" else name
            found[index] = Figure(
                name, values, cells, unit, scale, _adds_up(parts, scopes, catalog)
            )
    return found


def main_figure(
    figures: dict[int, Figure], tree: exp.Expr, catalog: Catalog
) -> tuple[int, Literal["ascending", "descending"] | None]:
    """Return the figure that the rows are sorted by and in which order, or else the last one."""
    order = tree.args.get("order")
    if order and isinstance(tree, exp.Select):
        key = order.expressions[0]
        term = resolved_term(key.this, Scopes(tree, catalog.table))
        for index, output in enumerate(tree.selects):
            if index in figures and output.unalias() == term:
                return index, "descending" if key.args.get("desc") else "ascending"
    return max(figures), None


def _stored_column(heading: str, output: exp.Expr | None, scopes: Scopes | None) -> Column | None:
    """Return the stored column that is shown as it is. After `SELECT *`, its name must tell."""
    if scopes and output:
        return found.column if (found := scopes.stored(output.unalias())) else None
    return next(filter(None, (t.column(heading) for t in scopes.tables)), None) if scopes else None


def _is_label(heading: str, cells: Row) -> bool:
    """Tell whether a column's numbers only name things, as years and ids do."""
    words = name_words(heading)
    is_year = all(str(cell).removesuffix(".0") in _YEARS for cell in cells if cell is not None)
    return any(map(_OF_A_LABEL.fullmatch, words[-1:])) or (is_year and "year" in "".join(words))


def _parts_of(node: exp.Expr, scopes: Scopes, depth: int = 0) -> list[exp.Expr]:
    """Return the nodes that compute a value, following its columns into subqueries and CTEs."""
    parts = list(node.dfs(prune=lambda n: isinstance(n, exp.Predicate | exp.From | exp.Order)))
    for part in list(parts) if depth < _DEEPEST else ():
        if output := definition_of(part, scopes):
            parts += _parts_of(output, scopes, depth + 1)
    return parts


def _adds_up(parts: list[exp.Expr], scopes: Scopes | None, catalog: Catalog | None) -> bool:
    calls = [part for part in parts if isinstance(part, exp.AggFunc)]
    if not (scopes and catalog and calls) or any(isinstance(part, exp.Window) for part in parts):
        return False
    if any(isinstance(part, exp.Div) and not part.expression.is_number for part in parts):
        return False
    distincts = (part for part in parts if isinstance(part, exp.Distinct))
    is_apart = all(_is_in_one_group(each.expressions[0], scopes, catalog) for each in distincts)
    return is_apart and all(isinstance(call, exp.Sum | exp.Count) for call in calls)


def _is_in_one_group(counted: exp.Expr, scopes: Scopes, catalog: Catalog) -> bool:
    """Tell whether each value that is counted is in just one group, as an order is in one store."""
    select, own = counted.parent_select, slot(counted, scopes)
    if not select or not own:
        return False
    known = determined_slots({own}, select, scopes, catalog.keys)
    grouped = (c for term in group_terms(select, scopes) for c in term.find_all(exp.Column))
    return all(slot(column, scopes) in known for column in grouped)


def _name_of(heading: str, output: exp.Expr | None) -> str:
    # An alias such as `n` says less than what it stands for.
    if output and len(heading) <= 2 and output.find(exp.AggFunc):
        output = output.unalias()
    if output is None or isinstance(output, exp.Alias | exp.Column):
        return spaced(heading) if re.fullmatch(r"[\w ]+", heading) else heading
    while isinstance(output, exp.Round | exp.Cast | exp.Paren | exp.Coalesce):
        output = output.this
    if isinstance(output, exp.Count):
        tables = from_entries(output.parent_select) if output.parent_select else []
        is_of_rows = output.this is None or output.this.is_star
        is_plural = len(tables) == 1 and tables[0].name.casefold().endswith("s")
        return f"number of {spaced(tables[0].name)}" if is_of_rows and is_plural else "count"
    if output and output.key in _AGGREGATES:
        of = spaced(output.this.name) if isinstance(output.this, exp.Column) else ""
        word = _AGGREGATES[output.key]
        return of if of.startswith(word) else f"{word} {of}".strip()
    return "result"


def _unit_of(
    name: str, values: list[float | None], parts: list[exp.Expr], scopes: Scopes | None
) -> tuple[str, int]:
    """Return a figure's unit, and what its numbers are multiplied by to be in that."""
    divides = any(isinstance(part, exp.Div | exp.Avg) for part in parts)
    is_scaled = any(part.is_number and float(part.to_py()) == 100 for part in parts)
    is_small = all(abs(value or 0) <= 1 for value in values)
    has_quotient = any(isinstance(part, exp.Div) for part in parts)
    is_named = _OF_A_PERCENTAGE.search(name) or _OF_A_FRACTION.search(name)
    if divides and is_scaled and (is_named or (name == "result" and has_quotient)):
        return "%", 1
    stored = [each.column for part in parts if scopes and (each := scopes.stored(part))]
    # An average of a stored percentage is on whatever scale that is.
    is_of_shares = any(_OF_A_PERCENTAGE.search(spaced(column.name)) for column in stored)
    is_mean_of_flags = is_small and all(
        any(isinstance(part, kind) for part in parts) for kind in (exp.Avg, exp.Predicate)
    )
    if (
        (has_quotient or is_mean_of_flags)
        and not is_of_shares
        and is_named
        and (is_small or _OF_A_PERCENTAGE.search(name))
    ):
        return "%", 100
    if has_quotient or any(isinstance(part, exp.Count) for part in parts):
        return "", 1
    noted = {
        c.note.removeprefix("in ") for c in stored if (c.note or "").startswith("in ") if c.note
    }
    named = {spaced(c.name).rpartition(" ")[2] for c in stored[:1] if len(stored) == 1} & _UNITS
    units = noted or named - set(name.split())
    return (units.pop() if len(units) == 1 else ""), 1
