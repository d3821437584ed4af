"""Write the flat queries of the analysis, in the dialect of the source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from nl2sql.semantics.change.measures import Measure, noun_of
from nl2sql.semantics.change.periods import Pair
from nl2sql.semantics.change.question import Condition
from nl2sql.semantics.things import snake
from nl2sql.semantics.view import FLAT_TABLE, Field
from nl2sql.sources.dialects import Server, dialect_named
from nl2sql.sources.schema import literal, quote

_HEADINGS = ("before", "after", "change", "share_percent")


def span_query(day: Field) -> str:
    """Return the query for the data's first and last day, and the number of days with rows."""
    return (
        f"SELECT MIN({day.name}) AS first_day, MAX({day.name}) AS last_day, "
        f"COUNT(DISTINCT CAST({day.name} AS DATE)) AS days FROM {FLAT_TABLE}"
    )


@dataclass(frozen=True)
class Queries:
    """These are the queries about one measure in two periods."""

    measure: Measure
    day: Field
    pair: Pair
    conditions: Sequence[Condition]
    dialect: str

    def totals(self) -> str:
        """Return the query for the measure in each period, with its rows and its days there."""
        days = f"COUNT(DISTINCT CASE WHEN {{test}} THEN CAST({self.day.name} AS DATE) END)"
        shown = [
            self._both(self.measure.sql, "total"),
            self._both(self._rows, "rows"),
            self._both(days, "days"),
        ]
        return f"SELECT {', '.join(shown)} {self._source}"

    def survey(self, fields: Sequence[Field]) -> str:
        """Return the query that counts each column's different values, with NULL as one."""
        counts = (
            f"COUNT(DISTINCT {f.name}) + MAX(CASE WHEN {f.name} IS NULL THEN 1 ELSE 0 END) "
            f"AS {f.name}"
            for f in fields
        )
        rows = f"SELECT DISTINCT {', '.join(f.name for f in fields)} {self._source}"
        return f"SELECT {', '.join(counts)} FROM ({rows}) AS seen"

    def segments(self, dimension: Field) -> str:
        """Return the query for the measure in each period, for every value of a dimension."""
        shown = [f"{_as_text(dimension)} AS segment", self._both(self.measure.sql, "total")]
        shown += [] if self.measure.adds_up else [self._both(self._rows, "rows")]
        return f"SELECT {', '.join(shown)} {self._source} GROUP BY 1"

    def whole(self, places: int | None) -> str:
        """Return the query for an answer that has no segments."""
        parts = f"SELECT {self._both(self._filled, 'total')} {self._source}"
        return f"WITH parts AS ({parts}) SELECT {self._figures(places)} FROM parts"

    def answer(
        self,
        dimension: Field,
        named: Sequence[str | None],
        others: str | None,
        places: int | None,
        has_shares: bool,
        is_fall: bool,
    ) -> str:
        """Return the query for the `named` segments, and for the rest together as `others`."""
        segment = _as_text(dimension)
        order = [f"total_after - total_before {'ASC' if is_fall else 'DESC'} NULLS LAST", "segment"]
        if others:
            rest = literal(others, self.dialect)
            listed = ", ".join(literal(name, self.dialect) for name in named if name is not None)
            tests = [f"{segment} IN ({listed})"] if listed else []
            tests += [f"{dimension.name} IS NULL"] if None in named else []
            segment = f"CASE WHEN {' OR '.join(tests)} THEN {segment} ELSE {rest} END"
            order.insert(0, f"CASE WHEN segment = {rest} THEN 1 ELSE 0 END")
        totals = self._both(self._filled, "total")
        parts = f"SELECT {segment} AS segment, {totals} {self._source} GROUP BY 1"
        heading = snake(noun_of(dimension))
        shown = [f"segment AS {self._name('segment' if heading in _HEADINGS else heading)}"]
        shown.append(self._figures(places))
        if has_shares:
            share = "100.0 * (total_after - total_before) / SUM(total_after - total_before) OVER ()"
            shown.append(f"{self._rounded(share, 1)} AS {_HEADINGS[-1]}")
        return (
            f"WITH parts AS ({parts}) SELECT {', '.join(shown)} FROM parts "
            f"ORDER BY {', '.join(order)}"
        )

    @property
    def _rows(self) -> str:
        return f"COUNT(CASE WHEN {{test}} THEN {self.day.name} END)"

    @property
    def _filled(self) -> str:
        """Return the measure with 0 for a sum of no rows. An average of none stays NULL."""
        sql = self.measure.sql
        return f"COALESCE({sql}, 0)" if self.measure.adds_up and sql.startswith("SUM") else sql

    @property
    def _source(self) -> str:
        before, after, day = self.pair.before, self.pair.after, self.day.name

        def between(first: date, end: date) -> str:
            return f"{day} >= {self._date(first)} AND {day} < {self._date(end)}"

        tests = [between(before.first, after.end)]
        if before.end != after.first:
            tests.append(f"NOT ({between(before.end, after.first)})")
        tests += [condition.sql for condition in self.conditions]
        return f"FROM {FLAT_TABLE} WHERE {' AND '.join(tests)}"

    def _both(self, total: str, name: str) -> str:
        """Select a total for each period. No other rows are read, so one day tells them apart."""
        day, turn = self.day.name, self._date(self.pair.after.first)
        before, after = (total.replace("{test}", f"{day} {sign} {turn}") for sign in ("<", ">="))
        return f"{before} AS {name}_before, {after} AS {name}_after"

    def _figures(self, places: int | None) -> str:
        figures = ("total_before", "total_after", "total_after - total_before")
        return ", ".join(
            f"{self._rounded(figure, places)} AS {self._name(heading)}"
            for figure, heading in zip(figures, _HEADINGS, strict=False)
        )

    def _rounded(self, number: str, places: int | None) -> str:
        if places is None:
            return number
        needs_cast = dialect_named(self.dialect).rounds_only_decimals
        exact = f"CAST({number} AS DECIMAL)" if needs_cast else number
        return f"ROUND({exact}, {places})"

    def _date(self, day: date) -> str:
        opens = dialect_named(self.dialect).opens
        is_typed = isinstance(opens, Server) and opens.needs_typed_literals
        return f"DATE '{day}'" if is_typed else f"'{day}'"

    def _name(self, name: str) -> str:
        return quote(name, self.dialect)


def _as_text(field: Field) -> str:
    """Return a dimension as text, so that "all others" can stand among its values."""
    is_text = field.column and re.search("char|text|string", field.column.type, re.I)
    return field.name if is_text else f"CAST({field.name} AS TEXT)"
