"""Hold one SELECT on the flat view while the passes rewrite it, and answer questions about it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count, islice

from sqlglot import exp

from nl2sql.semantics.compiler.asked import Asked
from nl2sql.semantics.things import NotExpressibleError, Thing
from nl2sql.semantics.view import FLAT_TABLE, Field, FlatView
from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.schema import Column

# Each flat SELECT has a tag, which is its table's alias. It starts with this, as no real name does.
TAG = "\0"
ROWS_OF = "rows_of"  # in the `meta` of a flat table: a thing whose rows must be among those joined
_CLAUSES = ("distinct", "where", "group", "having", "order", "qualify")
_MOST_NODES = 1_000  # in one expression, where a long query has some 100 in all
_KEEPS_NULL = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Abs, exp.Round, exp.Paren, exp.Cast),
    *(exp.Extract, exp.TimeToStr, exp.DateDiff, exp.DPipe, exp.Lower, exp.Upper),
)


@dataclass
class Compilation:
    """The passes share this. `notes` tells the user what the compiler decided."""

    view: FlatView
    asked: Asked
    notes: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)  # the notes that chose among readings
    _numbers: Iterator[int] = field(default_factory=count)

    @property
    def sorts_nulls_first(self) -> bool:
        """Return whether the engine puts NULL first in an ascending order."""
        return dialect_named(self.view.dialect).grammar.NULL_ORDERING == "nulls_are_small"

    def note(self, sentence: str) -> None:
        """Record a decision, once."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def assume(self, sentence: str) -> None:
        """Record a decision that the user might have made otherwise."""
        self.note(sentence)
        if sentence not in self.assumptions:
            self.assumptions.append(sentence)

    def flat_table(self) -> exp.Table:
        """Return the flat table under a new tag."""
        alias = exp.TableAlias(this=exp.to_identifier(f"{TAG}{next(self._numbers)}"))
        return exp.Table(this=exp.to_identifier(FLAT_TABLE), alias=alias)


class FlatSelect:
    """This is one SELECT from the flat table, whose columns are bound to fields."""

    def __init__(self, select: exp.Select, compilation: Compilation) -> None:
        self.select = select
        self.compilation = compilation
        self.view, self.asked, self.note = compilation.view, compilation.asked, compilation.note
        self.table: exp.Table = select.args["from_"].this
        self.tag = self.table.alias

    @property
    def required(self) -> Thing | None:
        """Return the thing whose rows must be among those joined, if the query names one."""
        name = self.table.meta.get(ROWS_OF)
        return self.view.thing(name) if name else None

    def column(self, field: Field) -> exp.Column:
        """Return a reference to a field."""
        return exp.column(field.name, self.tag)

    def field(self, node: exp.Expr | None) -> Field | None:
        """Return the field that a node is, if it is just one of this SELECT's columns."""
        node = node.unalias().unnest() if node else None
        is_own = isinstance(node, exp.Column) and node.table == self.tag
        return self.view.field(node.name) if node and is_own else None

    def columns(self, *nodes: exp.Expr) -> list[exp.Column]:
        """Return this SELECT's columns inside some nodes, or else all of them."""
        found = (c for node in nodes or [self.select] for c in node.find_all(exp.Column))
        return [column for column in found if column.table == self.tag]

    def fields(self, *nodes: exp.Expr) -> list[Field]:
        """Return the fields that some nodes read."""
        return [self.view.field(column.name) for node in nodes for column in self.columns(node)]

    def things(self, *nodes: exp.Expr) -> list[Thing]:
        """Return the things that some nodes read."""
        return list(dict.fromkeys(t for f in self.fields(*nodes) for t in self.view.things_in(f)))

    def is_total(self, node: exp.Expr) -> bool:
        """Return whether a node holds an aggregate or a measure."""
        return bool(aggregates(node)) or any(f.kind == "measure" for f in self.fields(node))

    def is_period(self, node: exp.Expr) -> bool:
        """Return whether a node is a date or a part of one."""
        fields = self.fields(node)
        return bool(fields) and all(
            f.kind in ("date", "period") or f.name.endswith(("year", "quarter", "month"))
            for f in fields
        )

    @property
    def shown(self) -> list[exp.Expr]:
        """Return the selected expressions that are the same for a whole group of rows."""
        plain = (each.unalias() for each in self.select.expressions)
        return [
            e for e in plain if self.columns(e) and not self.is_total(e) and not e.find(exp.Window)
        ]

    @property
    def groups(self) -> list[exp.Expr]:
        return groups_of(self.select)

    def group_by(self, keys: Iterable[exp.Expr]) -> None:
        """Replace the GROUP BY clause."""
        unique = [key.copy() for key in dict.fromkeys(keys)]
        self.select.set("group", exp.Group(expressions=unique) if unique else None)

    def settles(self, keys: Iterable[exp.Expr], thing: Thing) -> bool:
        """Return whether rows that share these keys are all about one row of a thing."""
        fields = filter(None, map(self.field, keys))
        return any(
            f.kind in ("key", "label") and f.thing and thing in f.thing.reach for f in fields
        )

    def another(self, *selected: exp.Expr, where: Iterable[exp.Expr] = ()) -> "FlatSelect":
        """Return a new SELECT from the flat table, made of copies of this one's expressions."""
        select = exp.Select(expressions=[each.copy() for each in selected])
        select.set("from_", exp.From(this=self.compilation.flat_table()))
        set_conditions(select, "where", [each.copy() for each in where])
        other = FlatSelect(select, self.compilation)
        for column in self.columns(select):
            column.set("table", exp.to_identifier(other.tag))
        return other


def flat_selects(tree: exp.Expr) -> list[exp.Select]:
    """Return the SELECTs that still read the flat table, the outer ones first."""
    tables = (table for table in tree.find_all(exp.Table) if table.alias.startswith(TAG))
    return [select for table in tables if (select := table.parent_select)]


def own_nodes(node: exp.Expr) -> Iterator[exp.Expr]:
    """Yield a node and all inside it, but for what belongs to a subquery."""
    return node.walk(prune=lambda inner: inner is not node and isinstance(inner, exp.Query))


def clauses(select: exp.Select) -> list[exp.Expr]:
    """Return a SELECT's expressions, and its clauses that may hold columns."""
    windows = select.args.get("windows") or []
    return [*select.expressions, *filter(None, map(select.args.get, _CLAUSES)), *windows]


def is_aggregate(node: exp.Expr) -> bool:
    """Return whether a node aggregates a group's rows, unlike the function of a window."""
    if not isinstance(node, exp.AggFunc | exp.WithinGroup):
        return False
    if isinstance(node.parent, exp.WithinGroup):  # Its ORDER BY holds what is aggregated.
        return False
    outer = node.parent if isinstance(node.parent, exp.Filter | exp.IgnoreNulls) else node
    return not (isinstance(outer.parent, exp.Window) and outer.arg_key == "this")


def aggregates(node: exp.Expr) -> list[exp.Expr]:
    """Return the aggregates in a node, the outer ones first, but for those of a subquery."""
    if isinstance(node, exp.Subquery):
        return []
    return [each for each in own_nodes(node) if is_aggregate(each)]


def arguments(node: exp.Expr) -> list[exp.Expr]:
    """Return what an aggregate reads from each row, without the words around it."""
    wrappers = exp.Distinct | exp.Order | exp.Ordered
    found: list[exp.Expr] = []
    for each in node.iter_expressions():
        is_wrapped = isinstance(each, wrappers) or isinstance(node, exp.WithinGroup)
        found += arguments(each) if is_wrapped else [each]
    return found


def main_argument(aggregate: exp.Expr) -> exp.Expr | None:
    """Return the argument whose NULL makes an aggregate skip a row, unlike a separator's."""
    given = arguments(aggregate)
    return next((each for each in given if each.find(exp.Column)), next(iter(given), None))


def values(node: exp.Expr) -> list[exp.Expr]:
    """Return the parts of an expression that give its value, without their conditions."""
    if isinstance(node, exp.Case | exp.If):
        branches = [each.args.get("true") for each in node.args.get("ifs") or [node]]
        branches += [node.args.get("default"), node.args.get("false")]
        return [value for each in branches if each for value in values(each)]
    return values(node.this) if isinstance(node, exp.Paren) else [node]


def null_makers(node: exp.Expr) -> list[exp.Column]:
    """Return the columns of which any one, being NULL, surely makes an expression NULL."""
    if isinstance(node, exp.Column):
        return [node]
    inner = node.iter_expressions() if isinstance(node, _KEEPS_NULL) else ()
    return [column for each in inner for column in null_makers(each)]


def stored_column(node: exp.Expr, view: FlatView) -> Column | None:
    """Return the stored column that a node is, once fields have been replaced with those."""
    is_stored = isinstance(node, exp.Column) and node.db.startswith(TAG)
    return view.thing(node.text("table")).table.column(node.name) if is_stored else None


def unused_name(name: str, taken: Iterable[str]) -> str:
    """Return a name, with a number after it if it is taken in any letter case."""
    folded = set(map(str.casefold, taken))
    names = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(each for each in names if each.casefold() not in folded)


def aggregate_around(node: exp.Expr) -> exp.Expr | None:
    """Return the nearest aggregate that a node is inside, within its own SELECT."""
    above = node.parent
    while above and not isinstance(above, exp.Query):
        if is_aggregate(above):
            return above
        if isinstance(above, exp.Filter) and node.arg_key == "expression":
            return above
        node, above = above, above.parent
    return None


def groups_of(select: exp.Select) -> list[exp.Expr]:
    """Return the expressions of a GROUP BY clause."""
    group = select.args.get("group")
    return list(group.expressions) if group else []


def conditions(select: exp.Select, clause: str) -> list[exp.Expr]:
    """Return the conditions that WHERE or HAVING joins with AND."""

    def split(node: exp.Expr) -> list[exp.Expr]:
        inner = node.this if isinstance(node, exp.Paren) else node
        if isinstance(inner, exp.And):
            return [*split(inner.this), *split(inner.expression)]
        return split(inner) if isinstance(inner, exp.Paren) else [inner]

    found = select.args.get(clause)
    return split(found.this) if found else []


def set_conditions(select: exp.Select, clause: str, parts: list[exp.Expr]) -> None:
    """Replace WHERE or HAVING."""
    kind = exp.Where if clause == "where" else exp.Having
    select.set(clause, kind(this=exp.and_(*parts, copy=False)) if parts else None)


def copied(node: exp.Expr) -> exp.Expr:
    """Return a copy, for a rewriting that repeats a node and so could double it again and again."""
    if next(islice(node.walk(), _MOST_NODES, None), None):
        raise NotExpressibleError("It is nested too deeply to write out.")
    return node.copy()


def bracketed(node: exp.Expr) -> exp.Expr:
    """Return a node so that it can stand as the operand of any operator."""
    is_loose = isinstance(node, exp.Binary | exp.Not | exp.Between | exp.In)
    return exp.Paren(this=node) if is_loose else node


def put(old: exp.Expr, new: exp.Expr) -> exp.Expr:
    """Put one node in place of another, in brackets if its place needs them."""
    is_operand = isinstance(old.parent, exp.Binary | exp.Not | exp.Neg | exp.Between | exp.In)
    if isinstance(old.parent, exp.Connector | exp.Predicate) and isinstance(new, exp.DPipe):
        is_operand = False
    if isinstance(old.parent, exp.Connector) and isinstance(new, exp.Predicate):
        is_operand = False
    placed: exp.Expr = old.replace(bracketed(new) if is_operand else new)
    return placed
