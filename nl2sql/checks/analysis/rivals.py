"""Find the columns that could stand in place of one which a query uses, and try them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.catalog.words import COMMON_WORDS, name_words, stem
from nl2sql.checks.probes import select_column, with_replaced
from nl2sql.checks.subject import Subject
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.schema import Column, Table
from nl2sql.sources.scopes import Relation, StoredColumn, select_of

_SAYS_NOTHING = frozenset(map(stem, [*COMMON_WORDS - {"from", "to"}, "id", "code", "key", "name"]))
_MOST_TRIED = 3


@dataclass(frozen=True)
class Rival:
    """A rival is a column of one of a query's tables, or of a table that its key points at."""

    table: Table
    column: Column
    relation: Relation  # in the query
    key: Column | None = None  # of that relation, if the rival is one step from it

    def __str__(self) -> str:
        return f"{self.table.full_name}.{self.column.name}"

    def as_sql(self) -> exp.Expr:
        """Write what gives the rival's value for each row of the query."""
        own = exp.column((self.key or self.column).name, self.relation.qualifier, quoted=True)
        if not self.key or not self.key.references:
            return own
        lookup = select_column(self.table, self.column)
        lookup.args["from_"].this.set("alias", exp.TableAlias(this=exp.to_identifier("rival")))
        theirs = exp.column(self.key.references.column, "rival", quoted=True)
        return lookup.where(theirs.eq(own)).subquery()


def columns_in_reach(subject: Subject, node: exp.Expr) -> Iterator[Rival]:
    """Yield the columns that the query around `node` could read, and does not."""
    scopes = subject.scopes
    used = {str(each) for each in map(scopes.stored, scopes.columns) if each}
    relations = scopes.relations(select_of(node))
    tables = [(relation, relation.table) for relation in relations if relation.table]
    found = [Rival(table, c, relation) for relation, table in tables for c in table.columns]
    for near in list(found):
        parent, column = subject.keys.target(near.column) or (None, None)
        is_one_row = parent and column and (column.name,) in subject.keys.unique_keys(parent)
        if parent and is_one_row and all(parent is not table for _, table in tables):
            found += [Rival(parent, c, near.relation, near.column) for c in parent.columns]
    yield from (rival for rival in found if str(rival) not in used)


def telling_rival(
    subject: Subject, result: QueryResult, node: exp.Expr, rivals: Iterable[Rival]
) -> Rival | None:
    """Return a rival that gives another answer in place of `node`, if the question allows one.

    It rules a rival out by having a word of the query's own column that the rival lacks.
    """
    if not (used := subject.scopes.stored(node)):
        return None
    asked = {stem(word) for word in subject.wording.folded.split()}
    open_rivals = [rival for rival in rivals if not (_words(used) - _words(rival)) & asked]
    open_rivals.sort(key=lambda rival: -len(_words(rival) & asked))
    for rival in open_rivals[:_MOST_TRIED]:
        changed = with_replaced(subject.tree, node, rival.as_sql())
        found = subject.probes.other_rows(changed, result)
        if found and any(value for row in found.rows for value in row):
            return rival
    return None


def _words(place: StoredColumn | Rival) -> set[str]:
    words = name_words(place.table.name) + name_words(place.column.name)
    return set(map(stem, words)) - _SAYS_NOTHING
