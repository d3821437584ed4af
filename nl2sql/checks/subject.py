"""Give a mend or a doubt the query to judge, and the means to state its verdict."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import as_name
from nl2sql.catalog.joins import KeyGraph
from nl2sql.catalog.mentions import mentions
from nl2sql.catalog.periods import Period
from nl2sql.catalog.values import Mention
from nl2sql.catalog.words import (
    COMMON_WORDS,
    OPERATION_WORDS,
    fold,
    is_english,
    is_foreign,
    name_words,
    singular,
)
from nl2sql.checks.analysis.request import Request, without_hint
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
    """The context holds what is known about a question besides its own words."""

    periods: Sequence[Period] = ()  # the dates of phrases such as "last month"
    earlier_sql: str = ""  # of the answer that it follows up
    is_compiled: bool = False  # The joins and the grain are the compiler's, and not a model's.
    meanings: Mapping[str, str] = field(default_factory=dict)  # of the user's terms in it


@dataclass(frozen=True)
class Subject:
    """A subject is the query that a rule judges, with its question and its database."""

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
        """Return the query's text, in which a rule can find the parts of `tree`."""
        return QueryText(self.sql, self.catalog.dialect)

    @cached_property
    def scopes(self) -> Scopes:
        """Return the query's scopes, which say what table each column belongs to."""
        return Scopes(self.tree, self.catalog.table)

    @property
    def keys(self) -> KeyGraph:
        return self.catalog.keys

    @cached_property
    def wording(self) -> Wording:
        """Return the words of the question, with its terms' meanings and any hint."""
        return Wording(self.spelt_out)

    @cached_property
    def spelt_out(self) -> str:
        """Return the question with its terms' meanings, so that a query is held to them."""
        question = self.question
        for phrase, meaning in self.context.meanings.items():
            question = question.replace(phrase, meaning)
        return question

    @cached_property
    def request(self) -> Request:
        """Return what is asked, for the doubts that read the question."""
        return Request(self.spelt_out, self.tree, self.scopes)

    @cached_property
    def named_values(self) -> list[Mention]:
        """Return the stored values that the request names."""
        return mentions(self.request.text, self.catalog)

    @cached_property
    def is_in_english(self) -> bool:
        """Tell whether the question is in English. A terse one is, if most words are familiar."""
        asked = without_hint(self.question)
        words = [singular(word) for word in fold(asked).split() if word.isalpha()]
        terms = (word for term in self.context.meanings for word in name_words(term))
        familiar = {*COMMON_WORDS, *OPERATION_WORDS, *self.catalog.words, *terms}
        is_terse = 2 * sum(word in familiar for word in words) > len(words)
        return is_english(asked) or (is_terse and not is_foreign(asked))

    @cached_property
    def unknown_columns(self) -> list[exp.Column]:
        """Return the columns that no table in reach has, the innermost first.

        The engine knows more names than the catalog does, so the list is empty unless its error
        mentions one of them.
        """
        unknown = [column for column in self.scopes.columns if self.scopes.is_unknown(column)]
        if not any(self.error_mentions(part.name) for c in unknown for part in c.parts):
            return []
        return sorted(unknown, key=lambda c: -len(list(self.scopes.visible(c))))

    def error_mentions(self, word: str) -> bool:
        """Tell whether the first line of the query's error has `word`, in any letter case."""
        said = str(self.error).partition("\n")[0] if self.error else ""
        return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", said, re.IGNORECASE))

    def spelt(self, name: str) -> str:
        """Return a real name as this engine needs it written, in quotes if it must be."""
        return as_name(name, self.catalog.dialect)

    def spelt_table(self, table: Table) -> str:
        """Return a table's full name as this engine needs it written."""
        return ".".join(self.spelt(part) for part in (table.namespace, table.name) if part)

    def qualifier(self, relation: Relation) -> str:
        """Return the alias or name, as written, that goes before a relation's columns."""
        if relation.qualifier is None:
            raise NotInText
        return self.text.of(relation.qualifier)

    def shown(self, node: exp.Expr) -> str:
        """Return a part of the query as text that is short enough for a message."""
        try:
            written = self.text.of(node)
        except NotInText:
            written = node.sql(self.catalog.dialect)
        return one_line(" ".join(written.split()), 100)

    def mended(self, rule: str, message: str, edits: Iterable[Edit]) -> Verdict | None:
        """Make the edits and return a "mended" verdict, or None if they change nothing.

        The verdict marks the first edit in the new SQL.
        """
        edits = sorted(edits, key=lambda edit: edit[0])
        if (sql := self.text.edited(edits)) == self.sql:
            return None
        (start, _), new = edits[0]
        span = (start + len(new) - len(new.lstrip()), start + len(new)) if new else None
        return _verdict("mended", rule, message, sql, span)

    def doubt(self, rule: str, message: str, at: exp.Expr | None = None) -> Verdict:
        """Return a "doubt" verdict that marks the part `at`, or else the whole query."""
        return _verdict("doubt", rule, message, self.sql, self.text.span_to_show(at or self.tree))


def _verdict(outcome: Outcome, rule: str, message: str, sql: str, span: Span | None) -> Verdict:
    message = one_line(message)  # Names come from the database, and may hold anything.
    return Verdict(
        layer="execution", outcome=outcome, rule=rule, message=message, sql=sql, span=span
    )
