"""Write dbt's simple and ratio metrics as terms whose meaning is one SQL expression.

The measure `sum` of `fares`, with the filter `{{ Dimension('boat__hull_class') }} = 'C'`, becomes

    SUM(CASE WHEN boats.cls = 'C' THEN crossings.fares END)
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import as_name
from nl2sql.catalog.knowledge.annotations import Annotations, find_column
from nl2sql.catalog.knowledge.dbt.manifest import Element, Input, Manifest, Metric, SemanticModel
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.words import name_words
from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.schema import Table

_AGGREGATES = {
    "sum": "SUM(:rows)",
    "min": "MIN(:rows)",
    "max": "MAX(:rows)",
    "average": "AVG(:rows)",
    "median": "MEDIAN(:rows)",
    "count": "COUNT(:rows)",
    "count_distinct": "COUNT(DISTINCT :rows)",
    "sum_boolean": "COUNT(CASE WHEN :rows THEN 1 END)",
}
_GRAINS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")
_CALL = re.compile(r"\{\{\s*(Dimension|TimeDimension|Entity)\s*\(([^()]*)\)\s*\}\}")


class _LeftOut(Exception):
    """A metric cannot be written as one expression on this source. The message says why."""


def add_metrics(
    path: Path,
    manifest: Manifest,
    tables: Mapping[str, Table],
    catalog: Catalog,
    found: Annotations,
) -> None:
    """Add a term for each metric. `tables` is by node, and `catalog` has the project's keys."""
    writer = _Writer(manifest, tables, catalog)
    for metric in manifest.metrics.values():
        origin = f"{path}, metric {metric.name}"
        try:
            expression = writer.metric(metric, [])
            meaning = expression.sql(catalog.dialect, unsupported_level=sqlglot.ErrorLevel.RAISE)
        except _LeftOut as error:
            found.leave_out(origin, "the metric", str(error))
        except SqlglotError:
            found.leave_out(origin, "the metric", f"it cannot be written for {catalog.dialect}")
        else:
            names = _names(metric, catalog, is_count=isinstance(expression, exp.Count))
            found.terms += [(Term(term=name, meaning=meaning), origin) for name in names]


def _names(metric: Metric, catalog: Catalog, is_count: bool) -> list[str]:
    """Return a metric's name and label, where they differ in more than spelling."""
    tables = {name_words(table.name) for table in catalog.tables}
    name = metric.name.replace("_", " ")
    # As a term, a table's own name would turn "list the orders" into a count.
    own = {
        words: text
        for text in (name, metric.label.replace("_", " "))
        if (words := name_words(text)) and words not in tables
    }
    return list(own.values()) or [f"{'number of' if is_count else 'total'} {name}"]


class _Writer:
    def __init__(self, manifest: Manifest, tables: Mapping[str, Table], catalog: Catalog) -> None:
        self._metrics = {metric.name: metric for metric in manifest.metrics.values()}
        self._models = list(manifest.semantic_models.values())
        self._tables, self._catalog = tables, catalog
        adapter = manifest.metadata.adapter_type
        self._written_in = adapter if adapter and sqlglot.Dialect.get(adapter) else catalog.dialect

    def metric(self, metric: Metric, filters: Sequence[str], is_side: bool = False) -> exp.Expr:
        """Return a metric's expression, on the rows that pass `filters` and its own."""
        filters = [*filters, *metric.filter.templates]
        if (given := metric.type_params) is None:
            raise _LeftOut("it is written for a dbt older than 1.6")
        if metric.type == "ratio" and not is_side:
            above, below = (self._side(s, filters) for s in (given.numerator, given.denominator))
            ratio = sqlglot.parse_one("1.0 * :above / NULLIF(:below, 0)", self._catalog.dialect)
            return exp.replace_placeholders(ratio, above=above, below=below)
        if metric.type != "simple":
            raise _LeftOut(f"{metric.name if is_side else 'it'} is a {metric.type} metric")
        if own := given.metric_aggregation_params:
            measure = own.model_copy(update={"name": metric.name, "expr": given.expr})
            places = [(m, measure) for m in self._models if m.name == own.semantic_model]
        else:
            wanted = given.measure.name
            places = [(m, e) for m in self._models for e in m.measures if e.name == wanted]
        if not places:
            raise _LeftOut("its measure is not in the manifest")
        total = self._measure(*places[0], [*filters, *given.measure.filter.templates])
        filling = given.fill_nulls_with if own else given.measure.fill_nulls_with
        return total if filling is None else exp.func("COALESCE", total, exp.convert(filling))

    def _side(self, side: Input, filters: Sequence[str]) -> exp.Expr:
        if side.offset_window or side.offset_to_grain:
            raise _LeftOut(f"it takes {side.name} from another period")
        if side.name not in self._metrics:
            raise _LeftOut(f"the metric {side.name} is not in the manifest")
        return self.metric(self._metrics[side.name], [*filters, *side.filter.templates], True)

    def _measure(self, model: SemanticModel, measure: Element, filters: Sequence[str]) -> exp.Expr:
        if measure.non_additive_dimension:
            raise _LeftOut(f"{measure.name} does not add up over time")
        if (agg := measure.agg) not in _AGGREGATES:
            raise _LeftOut(f"it aggregates by {agg}")
        table = self._table(model)
        if measure.sql in ("1", "*") and agg in ("sum", "count"):
            # Only a column can say which table's rows are counted.
            if not (key := next((c.name for c in table.columns if c.primary_key), None)):
                raise _LeftOut(f"{table.full_name} has no primary key by which to count its rows")
            agg, rows = "count", self._column(table, key)
        else:
            rows = self._sql(table, measure.sql)
        if filters:
            conditions = (self._filter(model, measure, template) for template in filters)
            rows = exp.case().when(exp.and_(*conditions), rows)
        return exp.replace_placeholders(sqlglot.parse_one(_AGGREGATES[agg]), rows=rows)

    def _filter(self, model: SemanticModel, measure: Element, template: str) -> exp.Expr:
        named: dict[str, exp.Expr] = {}

        def stand_in(call: re.Match[str]) -> str:
            named[name := f"__{len(named)}"] = self._called(model, measure, call[1], call[2])
            return name

        sql = _CALL.sub(stand_in, template)
        if "{{" in sql or "{%" in sql:
            raise _LeftOut("its filter holds more than dimensions and entities")
        return self._sql(self._table(model), sql, named)

    def _called(self, model: SemanticModel, measure: Element, kind: str, given: str) -> exp.Expr:
        """Return what a call such as `TimeDimension('order__placed', 'month')` stands for."""
        given, _, entity_path = given.partition("entity_path")
        name, *grains = _strings(given) or [""]
        parts = [*_strings(entity_path), *name.split("__")]
        grains += [parts.pop()] if len(parts) > 2 and parts[-1] in _GRAINS else []
        *entities, name = parts
        if parts[0] == "metric_time":
            grains += parts[1:]
            entities, name = [], measure.agg_time_dimension or model.defaults.agg_time_dimension
        for entity in entities:
            model = self._joined(model, entity)
        elements = model.entities if kind == "Entity" else model.dimensions
        if not (element := next((each for each in elements if each.name == name), None)):
            raise _LeftOut(f"its filter names {name}, which {model.name} lacks")
        value = self._sql(self._table(model), element.sql)
        grain = [*grains, element.type_params.time_granularity][0].lower()
        return self._truncated(value, grain) if grain else value

    def _truncated(self, time: exp.Expr, grain: str) -> exp.Expr:
        if grain not in _GRAINS:
            raise _LeftOut(f"its filter cuts a time to the {grain}")
        dialect = self._catalog.dialect
        if own := dialect_named(dialect).translate_call("date_trunc", [grain, time.sql(dialect)]):
            return sqlglot.parse_one(own, dialect)
        sql = "CAST(:time AS DATE)" if grain == "day" else f"DATE_TRUNC('{grain}', :time)"
        return exp.replace_placeholders(sqlglot.parse_one(sql), time=time)

    def _joined(self, model: SemanticModel, entity: str) -> SemanticModel:
        """Return the model of an entity, if naming its table is enough to say how to join it."""
        if model.identified_by(entity):
            return model
        if not (other := next((m for m in self._models if m.identified_by(entity)), None)):
            raise _LeftOut(f"no semantic model has the entity {entity} as its key")
        start, end = self._table(model), self._table(other)
        links = [link for link in self._catalog.keys.links(start) if link.end is end]
        if len(links) != 1:
            count = "several keys join" if links else "no key joins"
            raise _LeftOut(f"{count} {start.full_name} to {end.full_name}, which its filter needs")
        return other

    def _table(self, model: SemanticModel) -> Table:
        matched = self._tables.get(model.node)
        if not (table := matched and self._catalog.table(matched.full_name)):
            raise _LeftOut(f"the source has no table for {model.name}")
        return table

    def _sql(self, table: Table, sql: str, named: Mapping[str, exp.Expr] = {}) -> exp.Expr:
        """Parse SQL about one table, and put the table's name before each column."""
        try:
            tree = exp.Paren(this=sqlglot.parse_one(sql, self._written_in))
        except (SqlglotError, RecursionError):
            raise _LeftOut(f"`{' '.join(sql.split())}` cannot be read as SQL") from None
        if tree.find(exp.Query, exp.Window):
            raise _LeftOut("it needs a subquery or a window")
        for column in list(tree.find_all(exp.Column)):
            own = named.get(column.name) or self._column(table, column.name)
            is_compound = isinstance(own, exp.Binary | exp.Predicate | exp.Not)
            column.replace(exp.paren(own) if is_compound and column.parent is not tree else own)
        expression: exp.Expr = tree.this.pop()
        return expression

    def _column(self, table: Table, name: str) -> exp.Expr:
        if not (column := find_column(table, name)):
            raise _LeftOut(f"{table.full_name} has no column {name}")
        parts = filter(None, [table.namespace, table.name, column.name])
        dialect = self._catalog.dialect
        return sqlglot.parse_one(".".join(as_name(part, dialect) for part in parts), dialect)


def _strings(arguments: str) -> list[str]:
    return re.findall(r"""["']([^"']*)["']""", arguments)
