"""Tell whether a question and its query account for each other, word for word.

A misfit is no doubt, since a right query often says a thing in other words than its question. But
a query that fits is seldom wrong, so it counts towards the top level of confidence.
"""

import calendar
import re
from collections.abc import Iterator
from functools import cached_property

from sqlglot import exp

from nl2sql.catalog.stored_forms import units_per_second
from nl2sql.catalog.words import COMMON_WORDS, OPERATION_WORDS, fold, spaced, stem
from nl2sql.checks.analysis.conditions import RANGES, sides, text_filters
from nl2sql.checks.analysis.grouping import aggregates, bare_columns, is_aggregate
from nl2sql.checks.analysis.periods import spans_of
from nl2sql.checks.analysis.request import without_hint
from nl2sql.checks.analysis.wording import EXTREMES, Wording
from nl2sql.checks.subject import Subject
from nl2sql.checks.summaries.figures import figures_in
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import StoredColumn


def _stems(*texts: str) -> set[str]:
    return {stem(word) for text in texts for word in spaced(text).split()}


_MOST_READ = 5000  # rows
_GENERIC = _stems("id key code number name title first last full on at")
_PLAIN = (
    _stems(*COMMON_WORDS, *OPERATION_WORDS - {"order"}, "date day time year quarter") | _GENERIC
)
_MONTHS = "|".join(name.casefold() for name in calendar.month_name[1:])
_UNITS = {"year": r"year\w*|annual\w*", "quarter": r"quarter\w*", "month": r"month\w*"}
_OF_TIME = (
    rf"{'|'.join(_UNITS.values())}|{_MONTHS}|\d{{4}}|q[1-4]|when|dates?|days?|daily|week\w*"
    r"|recent\w*|latest|earliest|today|yesterday|over time"
)
_RANKS = rf"{EXTREMES}|top|bottom|best|worst|(?:weak|strong|busi|fast|slow|new)est|number one"
_EACH = r"each|every|per|by|\w+ly|annual|over time|split|breakdown|across"
_DIVIDES = r"average|avg|mean|share|percent\w*|proportion|fraction|ratio|divided?"
_SUBTRACTS = r"change[ds]?|difference|minus|gr[eo]w\w*|(?:in|de)creas\w+|r[io]se|f[ae]ll|up or down"
_ACCUMULATES = r"cumulative\w*|running|(?:to date|ytd) .*(?:each|by) \w+"
# Each has the words that ask for an operation, and what does it.
_OPERATIONS: list[tuple[str, tuple[type[exp.Expr], ...]]] = [
    (_RANKS, (exp.Limit, exp.Fetch, exp.Rank, exp.DenseRank, exp.RowNumber, exp.Max, exp.Min)),
    (_DIVIDES, (exp.Div, exp.Avg)),
    (_SUBTRACTS, (exp.Sub,)),
    (_ACCUMULATES, (exp.Window,)),
    (r"than|above|below|at (?:least|most)|(?:over|under) \d+|exceed\w*", (*RANGES, exp.Between)),
    (r"no|not|never|without|except|excluding", (exp.Not, exp.NEQ, exp.Is, exp.Except)),
    (r"how many|number of", (exp.Count, exp.Sum, exp.Avg, exp.CountIf)),
]


def misfit(subject: Subject, result: QueryResult) -> str:
    """Return the first way in which a query may differ from its question, or "" if it fits."""
    if not subject.is_in_english:
        return "Only a question in English can be held against its query, word for word."
    return next(_Fit(subject, result).misfits(), "")


class _Fit:
    def __init__(self, subject: Subject, result: QueryResult) -> None:
        self._subject = subject
        self._tree, self._scopes = subject.tree, subject.scopes
        self._result = result
        self._spans = [span for span in spans_of(result)[1] if span]
        # The shape is read from the user's own words, and the names from their meanings too.
        self._own = Wording(without_hint(subject.question).replace("%", " percent "))
        self._asked = _stems(subject.question, subject.spelt_out, subject.wording.folded)
        self._asked |= _stems(subject.context.earlier_sql)  # A follow-up need not say it again.
        self._in_schema = _stems(*subject.catalog.words) - _PLAIN

    def misfits(self) -> Iterator[str]:
        for node, stored in self._read:
            if not self._is_asked_for(node, stored):
                yield f"The query reads {stored}, which the question does not name."
        for part in self._unasked_parts():
            yield f"The query has {self._subject.shown(part)}, which the question does not ask for."
        for phrase in self._unused_words():
            yield f'Nothing in the query plainly stands for "{phrase}".'
        for phrase in self._missing_groups():
            yield f'The answer may lack a row for "{phrase}".'
        yield from self._other_shape()

    @cached_property
    def _read(self) -> list[tuple[exp.Column, StoredColumn]]:
        """Return the stored columns that the query reads for more than a join."""
        found = ((node, self._scopes.stored(node)) for node in self._scopes.columns)
        return [(node, stored) for node, stored in found if stored and self._matters(node, stored)]

    def _matters(self, node: exp.Column, stored: StoredColumn) -> bool:
        """Tell whether a column bears on what is asked. A key does if it is counted or filtered."""
        if isinstance(node.parent, exp.EQ):
            return bool(node.parent.find(exp.Literal))
        is_counted = isinstance(node.find_ancestor(exp.Count, exp.Select), exp.Count)
        is_key = self._subject.keys.is_key(stored.table, stored.column)
        return not is_key or is_counted or node in self._labels

    @cached_property
    def _labels(self) -> list[exp.Column]:
        """Return the columns that the answer shows as they are."""
        outputs = self._tree.selects if isinstance(self._tree, exp.Query) else []
        return [column for each in outputs if not aggregates(each) for column in bare_columns(each)]

    def _words_of(self, stored: StoredColumn) -> tuple[set[str], set[str]]:
        """Return a column's own words, and those of the things that it belongs or points to."""
        keys = self._subject.keys
        target = keys.target(stored.column)
        things = _stems(stored.table.name, target[0].name if target else "")
        # A key to its table may give that another name, as `buyer_id` does to people.
        ends = (link.end.column(link.pairs[0][1]) for link in keys.links(stored.table))
        roles = _stems(*(column.name for column in ends if column and column.references))
        return _stems(stored.column.name) - things - _GENERIC, things | (roles - _GENERIC)

    def _is_asked_for(self, node: exp.Column, stored: StoredColumn) -> bool:
        (own, things), column = self._words_of(stored), stored.column
        described = _stems(column.comment or "") - things - _PLAIN
        test = node.find_ancestor(exp.Predicate)
        values = [b.name for _, b in sides(test) if isinstance(b, exp.Literal)] if test else []
        is_date = column.is_date or stem("date") in own or units_per_second(column)
        return bool(
            ((own or things) | described | _stems(*values)) & self._asked
            or (is_date and self._own.says(_OF_TIME))
            or (not own and self._own.says("who|whom|everyone"))
        )

    def _unasked_parts(self) -> Iterator[exp.Expr]:
        """Yield the filters on a value, and the arithmetic, that the question has no word for."""
        named = {each.value for each in self._subject.named_values}
        for each in text_filters(self._tree, self._scopes):
            words = {word for word in _stems(each.literal.name) if word.isalpha()}
            if words and not words & self._asked and each.literal.name not in named:
                yield each.test
        defined = " ".join(self._subject.context.meanings.values())
        if "-" not in defined and not self._own.says(f"{_SUBTRACTS}|days|how long|between|vs"):
            yield from self._tree.find_all(exp.Sub)
        sums = (w for w in self._tree.find_all(exp.Window) if isinstance(w.this, exp.Sum))
        if not self._own.says(_ACCUMULATES):
            yield from (window for window in sums if window.args.get("order"))

    def _unused_words(self) -> Iterator[str]:
        """Yield the names, values, dates and operations in the question that the query lacks."""
        subject, request = self._subject, self._subject.request
        literals = [each.name for each in self._tree.find_all(exp.Literal)]
        names = [t.name for t in self._scopes.tables] + [c.name for c in self._scopes.columns]
        used = _stems(*literals, *names, request.described, *subject.context.meanings)
        used = used.union(*(self._words_of(stored)[1] for _, stored in self._read))
        for word in request.wording.folded.split():
            if stem(word) in self._in_schema and not any(stem(word) in each for each in used):
                yield word
        written = fold(" ".join([*literals, *map(str, self._spans)]))
        for each in subject.named_values:
            if not _stems(each.phrase) <= used and fold(each.value) not in written:
                yield each.phrase
        yield from (y for y in re.findall(r"\b(?:19|20)\d\d\b", request.text) if y not in written)
        numbers = {int(each) for each in re.findall(r"\d+", written)}
        for said in re.findall(rf"\b(?:q[1-4]|{_MONTHS})\b", self._own.folded):
            month = 3 * int(said[1]) - 2 if said[0] == "q" else _MONTHS.split("|").index(said) + 1
            # "May" is also a verb, and a range may end with the first day of the next month.
            if said not in written and said != "may" and not {month, month % 12 + 1} & numbers:
                yield said
        for words, done_by in _OPERATIONS:
            if (said := self._own.says(words)) and not self._tree.find(*done_by):
                yield said[0]

    def _missing_groups(self) -> Iterator[str]:
        """Yield each phrase such as "per store" for which the answer has no column."""
        says, terms = self._own.says, _stems(*self._subject.context.meanings)
        shown = _stems(*(node.name for node in self._labels), *(s.unit for s in self._spans[:1]))
        shown |= _stems(*(a.alias for n in self._labels if (a := n.find_ancestor(exp.Alias))))
        for stored in filter(None, map(self._scopes.stored, self._labels)):
            shown = shown.union(*self._words_of(stored))
        # One LIMIT cannot keep the best of each group.
        is_cut = len(self._result.rows) == 1 or (self._tree.args.get("limit") and says(_RANKS))
        for found in re.finditer(r"\b(each|every|per|by) (?=(\w+)( \w+)?)", self._own.folded):
            words = _stems(found[2], found[3] or "") & (self._in_schema | _stems(*_UNITS))
            is_measure = stem(found[2]) in terms or (found[1] == "per" and says(_DIVIDES))
            is_order = found[1] == "by" and (found[2] == "the" or says(f"{_RANKS}|sorted|ordered"))
            if words and not is_measure and not is_order and (is_cut or not words & shown):
                yield f"{found[1]} {found[2]}"

    def _other_shape(self) -> Iterator[str]:
        says, rows = self._own.says, len(self._result.rows)
        if self._tree.args.get("limit") and not says(rf"{_RANKS}|first|last|\w+est|\d{{1,3}}"):
            yield "The query keeps only its first rows, and the question may want them all."
        if rows > 1 and self._spans and not says(f"{_UNITS[self._spans[0].unit]}|over time"):
            yield f"The answer is by {self._spans[0].unit}, which the question does not ask for."
        if rows > 1 and says("how many|how much") and not says(_EACH):
            yield "The question asks for one figure, and the answer has several rows."
        figures = figures_in(self._result).values() if rows <= _MOST_READ else ()
        if figures and all(_says_nothing(figure.values) for figure in figures):
            yield "Its figures are all zero or all alike, as those of a wrong query often are."
        is_total = any(map(is_aggregate, self._tree.walk()))
        if is_total and not self._labels and says("^(?:which|who|list|name)"):
            yield "The question asks which, and the answer names nothing."


def _says_nothing(values: list[float | None]) -> bool:
    return not any(values) or (len(values) > 2 and len(set(values)) == 1)
