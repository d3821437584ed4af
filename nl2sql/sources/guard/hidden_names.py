"""Hide tables and columns by the user's include and exclude patterns."""

import re
from collections.abc import Sequence
from fnmatch import translate

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.guard.narrowing import Narrowed, with_narrowed_tables
from nl2sql.sources.guard.read_only import ROW_MAKERS, called_name
from nl2sql.sources.query_error import HIDDEN, QueryError, refusal
from nl2sql.sources.schema import Column, Table
from nl2sql.sources.scopes import stored_tables

_BY_PATTERNS = "by the include and exclude patterns"


class _Patterns:
    """Each pattern names tables or columns, with or without a schema. `a.b` is tried both ways."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._parts = {
            pattern: [re.compile(translate(part), re.I) for part in pattern.split(".")]
            for pattern in patterns
        }
        self.unused = dict.fromkeys(patterns)

    def match(self, schema: str, *names: str) -> bool:
        """Tell whether any pattern matches a table or a column, and mark those that do as used."""
        found = [
            pattern
            for pattern, parts in self._parts.items()
            for path in (names, (schema, *names))
            if len(parts) == len(path) and all(map(re.Pattern.match, parts, path))
        ]
        for pattern in found:
            self.unused.pop(pattern, None)
        return bool(found)


class HiddenNames:
    """This lists the tables and columns that the user left visible, and keeps queries to them."""

    def __init__(
        self,
        tables: Sequence[Table],
        include: Sequence[str],
        exclude: Sequence[str],
        dialect: str,
        default_namespace: str,
        stacks: Sequence[tuple[Table, list[Table]]] = (),
    ) -> None:
        """Apply the patterns. Each of `stacks` is a table with those whose rows it holds."""
        listed = {table.full_name for table in tables}
        unlisted = {t.full_name: t for whole, parts in stacks for t in (whole, *parts)}
        tables = [*tables, *(table for name, table in unlisted.items() if name not in listed)]
        self._dialect, self._default = dialect, default_namespace
        wanted, barred = _Patterns(include), _Patterns(exclude)
        self._shown: dict[str, tuple[Column, ...]] = {}  # by table
        self._named: dict[str, list[Table]] = {}
        excluded: dict[str, set[str]] = {}  # the columns, by table
        for table in tables:
            path = (table.namespace or default_namespace, table.name)
            is_wanted, is_barred = not include or wanted.match(*path), barred.match(*path)
            self._named.setdefault(table.name.casefold(), []).append(table)
            kept = [c for c in table.columns if wanted.match(*path, c.name) or is_wanted]
            dropped = {c.name for c in table.columns if barred.match(*path, c.name) or is_barred}
            self._shown[table.full_name] = tuple(c for c in kept if c.name not in dropped)
            excluded[table.full_name] = {name.casefold() for name in dropped}
        self._exclude_from_stacks(stacks, excluded, listed)
        self.unused_patterns = [*wanted.unused, *barred.unused]
        known = {(t.casefold(), c.name.casefold()) for t, cs in self._shown.items() for c in cs}
        shown = [t for t in tables if self._shown[t.full_name] and t.full_name in listed]
        self.visible = [self._visible_part(table, known) for table in shown]

    def _exclude_from_stacks(
        self,
        stacks: Sequence[tuple[Table, list[Table]]],
        excluded: dict[str, set[str]],
        listed: set[str],
    ) -> None:
        """Hide in a stacked table what is excluded from any of its parts, and the other way round.

        Where nothing is left of it, its parts are added to `listed`.
        """

        def exclude(table: Table, names: set[str]) -> None:
            own = self._shown[table.full_name]
            self._shown[table.full_name] = tuple(c for c in own if c.name.casefold() not in names)

        for whole, parts in stacks:
            for part in parts:
                excluded[part.full_name] |= excluded[whole.full_name]
                exclude(part, excluded[part.full_name])
        for whole, parts in stacks:
            is_part_gone = any(_names_of(part) <= excluded[part.full_name] for part in parts)
            in_parts = set[str]().union(*(excluded[part.full_name] for part in parts))
            exclude(whole, _names_of(whole) if is_part_gone else in_parts)
            if not self._shown[whole.full_name]:
                listed.update(part.full_name for part in parts)

    def _visible_part(self, table: Table, known: set[tuple[str, str]]) -> Table:
        """Return the table without its hidden columns, and without keys that involve one.

        A foreign key would give a hidden name away, and part of a primary key would pass for the
        whole.
        """
        shown = self._shown[table.full_name]
        has_key = sum(c.primary_key for c in shown) == sum(c.primary_key for c in table.columns)
        columns = []
        for column in shown:
            key = column.references
            if key and (key.table.casefold(), key.column.casefold()) not in known:
                column = column.model_copy(update={"references": None})
            columns.append(column if has_key else column.model_copy(update={"primary_key": False}))
        return table.model_copy(update={"columns": tuple(columns)})

    def restricted_sql(self, sql: str, tree: exp.Expr) -> str:
        """Refuse a query that names something hidden, or else return the SQL to run.

        In that SQL, a table with hidden columns is replaced by a subquery of its visible ones. So
        `*`, a whole row and a column's position cannot reach what a name cannot.
        """
        for cte in tree.find_all(exp.CTE):
            if any(map(self._has_hidden, self._named.get(cte.alias.casefold(), ()))):
                raise refusal(HIDDEN, f"A CTE may not be named {cte.alias} here. Rename it.")
        if self._has_short_form(sql, tree):
            raise refusal(HIDDEN, "Here a table may be read only by SELECT … FROM. Write it so.")
        self._check_called_tables(tree)
        read = [(node, self._table(node)) for node in stored_tables(tree, self._dialect)]
        self._check_columns(tree, [table for _, table in read])
        narrowed = [
            Narrowed(node, table.namespace or self._default, self._shown[table.full_name])
            for node, table in read
            if self._has_hidden(table)
        ]
        return with_narrowed_tables(sql, tree, narrowed, self._dialect) if narrowed else sql

    def _check_called_tables(self, tree: exp.Expr) -> None:
        """Refuse `t('word')` where t has a hidden column, since that searches all its columns."""
        dialect = dialect_named(self._dialect)
        for node in tree.find_all(exp.Table) if dialect.calls_tables else ():
            name = called_name(node.this, dialect) if isinstance(node.this, exp.Func) else None
            if name and name not in ROW_MAKERS and self._has_hidden(self._table(exp.table_(name))):
                reason = f"A column of {name} is hidden {_BY_PATTERNS}, so it cannot be searched."
                raise refusal(HIDDEN, f"{reason} Use LIKE.")

    def _has_short_form(self, sql: str, tree: exp.Expr) -> bool:
        """Tell whether the query reads a table with no FROM, as `TABLE t` and `x IN t` do."""
        dialect = dialect_named(self._dialect)
        if any(token.token_type == TokenType.TABLE for token in dialect.grammar.tokenize(sql)):
            return True
        tests = tree.find_all(exp.In)
        return dialect.reads_table_after_in and any(test.args.get("field") for test in tests)

    def _has_hidden(self, table: Table) -> bool:
        return len(self._shown[table.full_name]) < len(table.columns)

    def _table(self, node: exp.Table) -> Table:
        """Return the table that a node names, or raise an error if it is hidden or not listed.

        One that is not listed, such as a system view or a partition, could show hidden data.
        """
        named = self._named.get(node.name.casefold(), [])
        schema = (node.db or self._default).casefold()
        found = [t for t in named if (t.namespace or self._default).casefold() == schema]
        found = found or ([] if node.db else named)
        if not found:
            raise QueryError("bind", "bind", f"no such table: {node.name}")
        if not all(self._shown[table.full_name] for table in found):
            raise refusal(HIDDEN, f"The table {node.name} is hidden {_BY_PATTERNS}. Do without it.")
        return max(found, key=lambda table: (self._has_hidden(table), table.name == node.name))

    def _check_columns(self, tree: exp.Expr, tables: list[Table]) -> None:
        """Refuse a hidden column by name, where the engine would say that it does not exist."""
        hidden = {column.name.casefold() for table in tables for column in table.columns}
        hidden -= {c.name.casefold() for table in tables for c in self._shown[table.full_name]}
        hidden -= {alias.alias.casefold() for alias in tree.find_all(exp.Alias)}
        for column in tree.find_all(exp.Column):
            if column.name.casefold() in hidden:
                raise refusal(
                    HIDDEN, f"The column {column.name} is hidden {_BY_PATTERNS}. Do without it."
                )


def _names_of(table: Table) -> set[str]:
    return {column.name.casefold() for column in table.columns}
