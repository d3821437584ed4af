"""What a mend or a doubt rule is given to judge."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import as_name
from nl2sql.catalog.joins import KeyGraph
from nl2sql.catalog.periods import Period
from nl2sql.checks.analysis.text import Edit, NotInText, QueryText
from nl2sql.checks.analysis.wording import Wording
from nl2sql.checks.probes import Probes
from nl2sql.checks.verdict import Outcome, Verdict
from nl2sql.printable import one_line
from nl2sql.sources.dialects import Dialect, dialect_named
from nl2sql.sources.query_error import QueryError, Span
from nl2sql.sources.schema import Table
from nl2sql.sources.scopes import Relation, Scopes


@dataclass(frozen=True)
class QuestionContext:
    """What a question asks for besides its own words."""

    periods: Sequence[Period] = ()
    earlier_sql: str = ""  # of the answer that it follows up


@dataclass(frozen=True)
class Subject:
    question: str
    sql: str
    tree: exp.Expr  # an empty SELECT where the SQL does not parse
    catalog: Catalog
    probes: Probes
    error: QueryError | None = None  # why it does not run
    context: QuestionContext = field(default_factory=QuestionContext)

    @cached_property
    def dialect(self) -> Dialect:
        """Return the record of the engine, whose traits a rule may ask about."""
        return dialect_named(self.catalog.dialect)

    @cached_property
    def text(self) -> QueryText:
        return QueryText(self.sql, self.catalog.dialect)

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.tree, self.catalog.table)

    @property
    def keys(self) -> KeyGraph:
        return self.catalog.keys

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.question)

    @cached_property
    def unknown_columns(self) -> list[exp.Column]:
        """The innermost first. None unless the engine, which knows more names, missed one too."""
        unknown = [column for column in self.scopes.columns if self.scopes.is_unknown(column)]
        if not any(self.error_names(part.name) for c in unknown for part in c.parts):
            return []
        return sorted(unknown, key=lambda c: -len(list(self.scopes.visible(c))))

    def error_names(self, word: str) -> bool:
        said = str(self.error).partition("\n")[0] if self.error else ""
        return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", said, re.IGNORECASE))

    def spelt(self, name: str) -> str:
        """A real name as this engine needs it written."""
        return as_name(name, self.catalog.dialect)

    def spelt_table(self, table: Table) -> str:
        return ".".join(self.spelt(part) for part in (table.namespace, table.name) if part)

    def qualifier(self, relation: Relation) -> str:
        if relation.qualifier is None:
            raise NotInText
        return self.text.of(relation.qualifier)

    def shown(self, node: exp.Expr) -> str:
        """A part of the query, short enough for a sentence."""
        try:
            written = self.text.of(node)
        except NotInText:
            written = node.sql(self.catalog.dialect)
        return one_line(" ".join(written.split()), 100)

    def mended(self, rule: str, message: str, edits: Iterable[Edit]) -> Verdict | None:
        """None if the edits change nothing. The span is that of the first."""
        edits = sorted(edits, key=lambda edit: edit[0])
        if (sql := self.text.edited(edits)) == self.sql:
            return None
        (start, _), new = edits[0]
        span = (start + len(new) - len(new.lstrip()), start + len(new)) if new else None
        return _verdict("mended", rule, message, sql, span)

    def doubt(self, rule: str, message: str, at: exp.Expr | None = None) -> Verdict:
        return _verdict("doubt", rule, message, self.sql, self.text.mark(at or self.tree))


def _verdict(outcome: Outcome, rule: str, message: str, sql: str, span: Span | None) -> Verdict:
    message = one_line(message)  # Names come from the database, and may hold anything.
    return Verdict(
        layer="execution", outcome=outcome, rule=rule, message=message, sql=sql, span=span
    )
