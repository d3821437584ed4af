"""Read a term's meaning as SQL, where it is SQL, and tell which columns and terms it names."""

import re
from collections.abc import Iterable

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.words import fold, name_words, singular
from nl2sql.sources.schema import Table, quote

_REMARK = re.compile(r"\s+\([^()']* [a-z]+ [a-z]+ [^()']*\)$")
# A kept clarification is worded like one of these: "the total of …", "by the highest …".
_RANKING = re.compile(r"by the (highest|lowest) (.+)", re.I | re.S)
_TOTAL = re.compile(r"(?:the )?(total|sum|average|number) of (.+)", re.I | re.S)
_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`"""


def without_remark(meaning: str) -> str:
    """Drop the few words in brackets that often follow the SQL condition in a term's meaning."""
    return _REMARK.sub("", meaning)


def ranked_end(term: Term) -> str | None:
    """Return "highest" or "lowest" if a term ranks things, as "best products" may."""
    ranking = _RANKING.fullmatch(term.meaning)
    return ranking[1].lower() if ranking else None


class Meanings:
    """These are the meanings of a source's terms. Of two terms with one key, the later wins."""

    def __init__(self, terms: Iterable[Term], catalog: Catalog) -> None:
        self.terms = {term.key: term for term in terms}
        self.catalog = catalog
        self.stored_names = {name.casefold() for name in catalog.names}
        spelt = (re.findall(r"[^\W_]+", term.term.lower()) for term in self.terms.values())
        self._phrases = [list(map(singular, words)) for words in spelt if words[1:]]
        self._trees: dict[Term, exp.Expr | None] = {}

    def tree(self, term: Term) -> exp.Expr | None:
        """Return a meaning as it parses, which plain words may do too. The tree is shared."""
        if term not in self._trees:
            text = self._as_sql(without_remark(term.meaning.rstrip(". ;")))
            try:
                self._trees[term] = sqlglot.parse_one(text, read=self.catalog.dialect)
            except (SqlglotError, RecursionError):
                self._trees[term] = None
        return self._trees[term]

    def expression(self, term: Term) -> exp.Expr | None:
        """Return a copy of a meaning's tree, if it is one SQL expression and not words."""
        tree = self.tree(term)
        if not isinstance(tree, exp.Condition | exp.Filter) or tree.find(exp.Query, exp.Window):
            return None
        if any(each.args.get("field") for each in tree.find_all(exp.In)):  # "orders in 2024"
            return None
        columns = list(tree.find_all(exp.Column))
        is_term = [bool(self.term_named(column)) for column in columns]
        is_known = [bool(self.holders(c) or self.term_named(c)) for c in columns]
        is_sql = (
            tree.find(exp.AggFunc)
            or any(self.table_named(column) for column in columns)
            or (columns and tree.find(exp.Predicate) and tree.find(exp.Literal, exp.Null))
            or (columns and tree.find(exp.Predicate) and tree.find(exp.Boolean) and all(is_known))
            # Words such as "VIP or staff" and "year-end" parse too.
            or (any(is_known) and tree.find(exp.Mul, exp.Div, exp.Add))
            or (columns and all(is_known) and tree.find(exp.Sub, exp.Predicate, exp.Func))
            or (any(is_term) and all(is_known))
        )
        return tree.copy() if is_sql else None

    def parts(self, term: Term) -> list[Term]:
        """Return the terms that a term's SQL names."""
        tree = self.expression(term)
        columns = tree.find_all(exp.Column) if tree else ()
        return list(dict.fromkeys(filter(None, map(self.term_named, columns))))

    def table_named(self, column: exp.Column) -> Table | None:
        return self.catalog.table(".".join(filter(None, [column.db, column.table])))

    def term_named(self, column: exp.Column) -> Term | None:
        """Return the term that a bare name stands for. A stored column of that name wins."""
        key = " ".join(map(singular, fold(column.name).split()))
        return None if column.table or self.holders(column) else self.terms.get(key)

    def holders(self, column: exp.Column) -> list[Table]:
        """Return the tables that a column may be in."""
        tables = filter(None, [self.table_named(column)]) if column.table else self.catalog.tables
        return [table for table in tables if table.column(column.name)]

    def _as_sql(self, text: str) -> str:
        """Turn the wording of a kept clarification into SQL, and quote terms of several words."""
        ranking = _RANKING.fullmatch(text)
        total = _TOTAL.fullmatch(ranking[2] if ranking else text)
        if total and total[1].lower() == "number":
            return self._count_of(total[2]) or text
        figure = self._with_terms_quoted(total[2] if total else ranking[2] if ranking else text)
        if not (total or ranking):
            return figure
        # "The total of everything" is words, and names no column that could be missing.
        if not self._names_only_what_is_known(figure):
            return text
        function = "avg" if total and total[1].lower() == "average" else "sum"
        return f"{function}({figure})" if total else figure

    def _names_only_what_is_known(self, text: str) -> bool:
        try:
            columns = list(sqlglot.parse_one(text, read=self.catalog.dialect).find_all(exp.Column))
        except (SqlglotError, RecursionError):
            return False
        return bool(columns) and all(self.holders(c) or self.term_named(c) for c in columns)

    def _count_of(self, things: str) -> str | None:
        """Return the count of a table's rows, by a column that every row has."""
        for table in self.catalog.tables:
            if name_words(table.name) != name_words(things):
                continue
            if key := next((column for column in table.columns if column.primary_key), None):
                names = filter(None, [table.namespace, table.name, key.name])
                return f"count({'.'.join(quote(name, self.catalog.dialect) for name in names)})"
            return "count(*)" if len(self.catalog.tables) == 1 else None
        return None

    def _with_terms_quoted(self, text: str) -> str:
        """Quote each term of several words, except inside a string or a quoted name."""
        phrases = sorted(self._phrases, key=len, reverse=True)
        spelt = "|".join("[ -]".join(map(_either_number, words)) for words in phrases)
        if not spelt:
            return text
        pattern = rf"({_QUOTED})|(?<![\w.])(?:{spelt})\b"
        return re.sub(
            pattern, lambda m: m[1] or quote(m[0], self.catalog.dialect), text, flags=re.I
        )


def _either_number(word: str) -> str:
    """Return a pattern for a word in the singular or the plural."""
    return (
        f"{re.escape(word[:-1])}(?:ys?|ies)" if word.endswith("y") else f"{re.escape(word)}(?:e?s)?"
    )
