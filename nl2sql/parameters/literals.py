"""Find what each literal of a query is compared with, and write new ones in their places."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.checks.analysis.text import Edit, NotInText, QueryText
from nl2sql.errors import UsageError
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.schema import quote
from nl2sql.sources.scopes import Scopes

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike)
_WORD = re.compile(r"[A-Z]?[a-z]+\d?(?!\d)|[A-Z]+\d?(?![a-z\d])|[^\W\d_]+|\d+")


class CannotChange(UsageError):
    """A parameter cannot be given this value in this query."""


class Query:
    """A parsed query collects edits to its literals, and applies them all at once to its text."""

    def __init__(self, sql: str, catalog: Catalog) -> None:
        self.catalog = catalog
        self.tree = guard(sql, catalog.dialect)
        self.scopes = Scopes(self.tree, catalog.table)
        self._text = QueryText(sql, catalog.dialect)
        self._edits: dict[int, Edit] = {}
        self._relabelled: dict[str, str] = {}

    @cached_property
    def literals(self) -> list[exp.Literal]:
        """Return the literals, except those of intervals, which are lengths and not values."""
        return [n for n in self.tree.find_all(exp.Literal) if not n.find_ancestor(exp.Interval)]

    def meaning_of(self, side: exp.Expr) -> list[exp.Expr]:
        """Return an expression, and those that its columns are aliases of."""
        names = {column.name.casefold() for column in side.find_all(exp.Column)}
        aliases = self.tree.find_all(exp.Alias)
        return [side, *(each.this for each in aliases if each.alias.casefold() in names)]

    def replace(self, node: exp.Literal, value: str | int | Decimal) -> None:
        """Have a literal say `value`. The parser writes it, so no value can become SQL."""
        if node.is_string:
            written = exp.Literal.string(value).sql(self.catalog.dialect)
        else:
            number = Decimal(value)
            written = f"({number:f})" if number < 0 else f"{number:f}"
        try:
            self._edits[id(node)] = (self._text.span(node), written)
        except NotInText:
            raise CannotChange(f"{node.name} is written in a way that cannot be changed.") from None

    def relabel(self, words: Mapping[str, str]) -> None:
        """Have aliases and labels follow, so that `revenue_2017` does not head 2018's figures."""
        self._relabelled |= {old.casefold(): new for old, new in words.items() if old != new}

    def rewritten(self) -> tuple[str, dict[str, str]]:
        """Return the SQL with every edit made, and the new name of each alias that changed."""
        aliases = {each.alias for each in self.tree.find_all(exp.Alias)}
        stored = {c.name.casefold() for table in self.scopes.tables for c in table.columns}
        names = {a: self._renamed(a, is_name=True) for a in aliases if a.casefold() not in stored}
        names = {old: new for old, new in names.items() if old != new}
        by_key = {old.casefold(): new for old, new in names.items()}
        for node in self.literals:
            is_new_label = is_label(node) and id(node) not in self._edits
            if is_new_label and (label := self._renamed(node.name, is_name=False)) != node.name:
                self.replace(node, label)
        edits = list(self._edits.values())
        for name in self.tree.find_all(exp.Identifier):
            is_output = name.arg_key == "alias" or isinstance(name.parent, exp.Column)
            if is_output and name.arg_key != "table" and (new := by_key.get(name.name.casefold())):
                is_bare = not name.quoted and re.fullmatch(r"[A-Za-z]\w*(?:_\w+|\d)", new, re.A)
                written = new if is_bare else quote(new, self.catalog.dialect)
                edits.append((self._text.span(name), written))
        return self._text.edited(edits), names

    def _renamed(self, text: str, is_name: bool) -> str:
        """Replace whole words in a name or a label, whatever joins them, in a single pass."""
        words, pieces, position = list(_WORD.finditer(text)), [], 0
        for first, word in enumerate(words):
            for old, new in self._relabelled.items():
                run = words[first : first + len(wanted := _WORD.findall(old))]
                if wanted and word.start() >= position and [w[0].casefold() for w in run] == wanted:
                    is_snake = is_name and text == text.lower() and " " not in text
                    new = re.sub(r"\W+", "_", new.lower()) if is_snake else new
                    is_capital = word[0][0].isupper()
                    pieces += [text[position : word.start()], _capital(new) if is_capital else new]
                    position = run[-1].end()
        return "".join([*pieces, text[position:]])


def _capital(word: str) -> str:
    return word[:1].upper() + word[1:]


def comparison_of(literal: exp.Expr) -> tuple[exp.Expr, exp.Expr] | None:
    """Return the test that a literal takes part in, and what it is compared with there."""
    node = literal
    while (parent := node.parent) and not isinstance(parent, exp.Query | exp.Alias | exp.AggFunc):
        if isinstance(parent, _COMPARISONS):
            return parent, parent.expression if node is parent.this else parent.this
        if isinstance(parent, exp.In | exp.Between) and node is not parent.this:
            return parent, parent.this
        if isinstance(parent, exp.If | exp.Case):
            case = parent.parent
            is_tested = node is parent.this and isinstance(case, exp.Case) and case.this
            return (case, case.this) if case and is_tested else None
        if parent.find(exp.Column) and not isinstance(parent, exp.Tuple):
            return None  # It is a part of a formula, such as a date's format.
        node = parent
    return None


def is_label(literal: exp.Literal) -> bool:
    """Tell whether a string is shown in the result, as `THEN '2017 total'` is."""
    is_chosen = literal.arg_key in ("true", "false", "default")
    return literal.is_string and (is_chosen or isinstance(literal.parent, exp.Alias | exp.Select))
