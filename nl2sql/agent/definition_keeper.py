"""Bind a source's definitions on its engine, and remember the outcome for the next question."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.errors import SourceError
from nl2sql.semantics.definitions import Definition, Definitions, bind_definitions
from nl2sql.sources.query_error import LIMIT_RULES, QueryError
from nl2sql.sources.schema import quote
from nl2sql.sources.source import Source


class DefinitionKeeper:
    """The keeper leaves out the definitions that the engine refuses. It asks once about each."""

    def __init__(self, source: Source, catalog: Catalog) -> None:
        self._source = source
        self._catalog = catalog
        self._refusals: dict[str, str | None] = {}  # the engine's words, by the query that it got
        self._last: tuple[object, Definitions] = (None, Definitions())

    def bound(self, terms: Sequence[Term], origins: Mapping[str, str]) -> Definitions:
        """Return the terms that bind, and a problem for each one that is SQL and does not."""
        asked, found = self._last
        if asked != (terms, origins):
            found = self._checked(bind_definitions(terms, self._catalog, origins), origins)
            self._last = (terms, origins), found
        # A caller may build a query around an expression, which changes its tree.
        copies = [replace(each, expression=each.expression.copy()) for each in found.bound]
        return replace(found, bound=copies)

    def _checked(self, found: Definitions, origins: Mapping[str, str]) -> Definitions:
        queries = [self._query(each) for each in found.bound]
        self._ask_engine([sql for sql in queries if sql not in self._refusals])
        bound, problems = [], list(found.problems)
        for each, sql in zip(found.bound, queries, strict=True):
            if refusal := self._refusals.get(sql):
                place = f"{origins[each.term.key]}: the" if each.term.key in origins else "The"
                what = f"{place} term '{each.term.term}' is left to the model"
                problems.append(f"{what}, since the database refuses it ({refusal}). Correct it.")
            else:
                bound.append(each)
        return replace(found, bound=bound, problems=problems)

    def _query(self, definition: Definition) -> str:
        """Return a query that uses a definition. It is never run, so its tables need no join."""
        dialect = self._catalog.dialect
        tables = list(filter(None, map(self._catalog.table, definition.tables)))
        rows = ", ".join(
            f"{table.sql_name} AS {quote(table.full_name, dialect)}"
            for table in tables or self._catalog.tables[:1]
        )
        sql = definition.expression.sql(dialect, identify=True)
        is_filter = definition.kind == "filter"
        return f"SELECT 1 FROM {rows} WHERE {sql}" if is_filter else f"SELECT {sql} FROM {rows}"

    def _ask_engine(self, queries: Sequence[str]) -> None:
        if not queries:
            return
        try:
            with self._source.connect() as connection:
                for sql in dict.fromkeys(queries):
                    try:
                        connection.bind(sql)
                        self._refusals[sql] = None
                    except QueryError as error:
                        if error.rule not in LIMIT_RULES:
                            self._refusals[sql] = str(error).partition("\n")[0].rstrip(".")
        except SourceError:
            return  # It is no fault of a definition's. The next query meets it, and reports it.
