"""Check a model's summary against the rows: its numbers, its names, and who it says is highest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from nl2sql.catalog.values import ValueIndex
from nl2sql.catalog.words import COMMON_WORDS, OPERATION_WORDS, fold, is_foreign, singular
from nl2sql.checks.analysis.periods import spans_of
from nl2sql.checks.summaries.figures import Figure, figures_in
from nl2sql.checks.summaries.prose import (
    BEST,
    HIGH,
    LOW,
    MONTH_NAMES,
    NOT_FIRST,
    NUMBER,
    WORST,
    month_named,
    readings,
    states,
)
from nl2sql.sources.rows.result import QueryResult, as_text

_WORD = re.compile(r"[^\W\d_]+")
_SPELLED = "two three four five six seven eight nine ten eleven twelve"
_SPELLED_NUMBERS = {word: number for number, word in enumerate(_SPELLED.split(), 2)}
_OPENERS = frozenset("according across among based during here out overall while".split())  # noqa: SIM905
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+")
_CLAUSE_END = re.compile(r",\s|\s(?=(?:while|whereas|but|followed by|compared|ahead of|than)\b)")
_AND = re.compile(r"\s(?:and|und|et|y|i|a)\s")


@dataclass(frozen=True)
class _Said:
    """This is a name or a number in a summary, with the rows that it may be about."""

    text: str
    rows: frozenset[int]
    is_name: bool


class Claims:
    """The claims of a summary are held against a result, and the question that it answers."""

    def __init__(self, question: str, result: QueryResult, count: int, values: ValueIndex) -> None:
        """`result` may hold only the first of `count` rows. `values` are those of the source."""
        self._count = count
        self._question = question
        self._result = result
        self._values = values
        self._figures = figures_in(result)
        self._spans = spans_of(result)[1]

    def fault_in(self, summary: str) -> str | None:
        """Return what a summary says that the rows do not, as the end of a sentence, or None."""
        if claim := self._unknown_number(summary) or self._unknown_name(summary):
            return f"says '{claim}', which the rows do not"
        for sentence in _SENTENCE_END.split(summary) if len(self._result.rows) > 1 else ():
            if fault := self._mismatch(sentence) or self._false_extreme(sentence):
                return fault
        return None

    @cached_property
    def _known(self) -> str:
        result = self._result
        cells = (as_text(value) for row in result.rows for value in row)
        # One row holding 41 must not pass for "there is 1 customer".
        count = [str(self._count)] if self._count != 1 else []
        spans = (str(span) for span in self._spans if span)
        return "\n".join([self._question, *count, *result.columns, *cells, *spans])

    @cached_property
    def _numbers(self) -> set[Decimal]:
        asked = (n for found in NUMBER.finditer(self._question) for n, _ in readings(found))
        return {*asked, *map(Decimal, re.findall(r"\d+(?:\.\d+)?", self._known))}

    def _unknown_number(self, summary: str) -> str | None:
        for found in NUMBER.finditer(summary):
            # "In 2017 300 were sold" has two numbers, and "2 017" has one.
            parts = [NUMBER.fullmatch(part) for part in found[0].split(" ")]
            if not any(states(found, number) for number in self._numbers) and not (
                parts[1:]
                and all(p and Decimal(p[0].replace(",", ".")) in self._numbers for p in parts)
            ):
                return found[0]
        return None

    def _unknown_name(self, summary: str) -> str | None:
        """Return a name that the rows lack. Outside English, a capital letter marks no name."""
        words = set(map(singular, fold(self._known).split()))
        months = {span.first.month for span in self._spans if span and span.unit == "month"}
        # A month may also be a number in a column of its own, or a part of a date.
        for index, heading in enumerate(self._result.columns):
            pattern = r"(?:\d{4}-)?(\d\d?)\b" if "month" in heading.casefold() else r"\d{4}-(\d\d)"
            found = (re.match(pattern, as_text(row[index])) for row in self._result.rows)
            months |= {int(each[1]) for each in found if each}
        marks_names = not is_foreign(self._question)
        for word in _WORD.findall(summary):
            folded = fold(word)
            month = month_named(folded)
            if singular(folded) in words or month in months:
                continue
            if folded in _SPELLED_NUMBERS and _SPELLED_NUMBERS[folded] not in self._numbers:
                return str(word)
            is_plain = folded in COMMON_WORDS | OPERATION_WORDS | _OPENERS | {*_SPELLED_NUMBERS}
            is_stored = len(word) > 3 and (month or self._values.places(folded))
            if word[0].isupper() and not is_plain and (marks_names or is_stored):
                return str(word)
        return None

    @cached_property
    def _names(self) -> dict[str, set[int]]:
        """Return the rows that each name stands for. A name is a pattern of folded words."""
        names: dict[str, set[int]] = {}
        for number, row in enumerate(self._result.rows):
            labels = (c for i, c in enumerate(row) if i not in self._figures and c is not None)
            patterns = [fold(as_text(cell)) for cell in labels]
            if self._spans and (span := self._spans[number]):
                patterns.append(str(span.first.year))
                patterns += [MONTH_NAMES[span.first.month - 1]] if span.unit == "month" else []
                patterns += [f"q{span.first.month // 3 + 1}"] if span.unit == "quarter" else []
            for pattern in patterns:
                # A small number or a letter is too easily something else.
                if len(pattern) > 2 or (pattern[:1].isalpha() and pattern not in COMMON_WORDS):
                    names.setdefault(pattern, set()).add(number)
        return {name: rows for name, rows in names.items() if len(rows) < len(self._result.rows)}

    def _said_in(self, text: str) -> Iterator[_Said]:
        """Yield the names and the figures in a text, in their order."""
        position = 0
        for found in NUMBER.finditer(text):
            rows = frozenset(
                row
                for figure in self._figures.values()
                for row, value in enumerate(figure.values)
                if value is not None and states(found, Decimal(str(abs(value))))
            )
            is_other = found[0] == str(self._count) or fold(found[0]) in self._names
            is_other |= bool(re.search(rf"\b{re.escape(found[0])}\b", self._question))
            is_inside = (
                re.search(r"[\w-]$", text[: found.start()]) and text[: found.start()][-2:] != " -"
            )
            if rows and not is_other and not is_inside:
                yield from self._names_in(text[position : found.start()])
                yield _Said(found[0], rows, is_name=False)
                position = found.end()
        yield from self._names_in(text[position:])

    def _names_in(self, text: str) -> list[_Said]:
        folded, found = fold(text), {}
        for pattern in sorted(self._names, key=len, reverse=True):
            while match := re.search(rf"\b(?:{pattern})\b", folded):
                found[match.start()] = _Said(match[0], frozenset(self._names[pattern]), True)
                folded = folded[: match.start()] + "#" * len(match[0]) + folded[match.end() :]
        names: list[_Said] = []
        for _, name in sorted(found.items()):
            # "March 2017" and "Lyon in 2017" each name one row by two of its labels.
            if names and (both := names[-1].rows & name.rows):
                names[-1] = _Said(f"{names[-1].text} {name.text}", both, True)
            else:
                names.append(name)
        return names

    def _mismatch(self, sentence: str) -> str | None:
        """Tell of a number that stands with another row's name, however the sentence is read."""
        said = list(self._said_in(sentence))
        names, numbers = [s for s in said if s.is_name], [s for s in said if not s.is_name]
        if not names or not numbers:
            return None
        pairings = [_paired(said), _paired(said[::-1])]
        pairings += [list(zip(names, numbers, strict=True))] if len(names) == len(numbers) else []
        wrong = [[(a, b) for a, b in pairs if not a.rows & b.rows] for pairs in pairings if pairs]
        if not all(wrong):
            return None
        name, number = wrong[0][0]
        return f"gives {number.text} to '{name.text}', though it belongs to another row"

    def _false_extreme(self, sentence: str) -> str | None:
        """Tell of a row that is called the highest or the lowest, and is that in no figure."""
        clauses = [
            part
            for clause in _CLAUSE_END.split(sentence)
            for part in (_AND.split(clause) if len(self._ends_in(clause)) > 1 else [clause])
        ]
        for index, clause in enumerate(clauses):
            ends = self._ends_in(clause)
            if len(ends) != 1 or NOT_FIRST.search(fold(clause)):
                continue
            # In "Lyon, with 80, was the lowest", the name is in a clause before.
            near = [clause, *clauses[:index][::-1], *clauses[index + 1 :]]
            said = next(filter(None, (list(self._said_in(each)) for each in near)), [])
            subjects = [each for each in said if each.is_name] or said[:1]
            is_high = ends.pop()
            if (
                subjects
                and self._figures
                and not any(
                    _leads(figure, subjects, is_high, self._peers(subjects[0]))
                    for figure in self._figures.values()
                )
            ):
                end = "highest" if is_high else "lowest"
                return f"calls '{subjects[0].text}' the {end}, which it is not"
        return None

    def _peers(self, subject: _Said) -> list[set[int]]:
        """Return the sets of rows that one may be compared with: all, or those of one label."""
        alike = (rows for rows in self._names.values() if subject.rows < rows)
        return [set(range(len(self._result.rows))), *alike]

    def _ends_in(self, clause: str) -> set[bool]:
        """Return True if a clause speaks of the highest, and False if it speaks of the lowest."""
        folded = fold(clause)
        for pattern in self._names:
            folded = re.sub(rf"\b(?:{pattern})\b", "", folded)  # "Best Buy" is a name.
        ends = {end for end, words in ((True, HIGH), (False, LOW)) if words.search(folded)}
        # In a ranking that starts with the lowest, as one of times may, that one is the best.
        ascends = not self._spans and any(map(_ascends, self._figures.values()))
        judged = {end for end, words in ((True, BEST), (False, WORST)) if words.search(folded)}
        return ends or (set() if ascends else judged)


def _ascends(figure: Figure) -> bool:
    values = [value for value in figure.values if value is not None]
    return values == sorted(values)


def _leads(figure: Figure, subjects: list[_Said], is_high: bool, peers: list[set[int]]) -> bool:
    """Tell whether the first subject is at one end, or as near it as there are subjects."""
    sign, values = 1 if is_high else -1, figure.values
    own = [sign * value for row in subjects[0].rows if (value := values[row]) is not None]
    return bool(own) and any(
        sum(sign * value > max(own) for row in rows if (value := values[row]) is not None)
        < len(subjects)
        for rows in peers
    )


def _paired(said: list[_Said]) -> list[tuple[_Said, _Said]]:
    """Pair each number with the name before it, or return [] if one has none."""
    pairs, name = [], None
    for each in said:
        if each.is_name:
            name = each
        elif name:
            pairs.append((name, each))
        else:
            return []
    return pairs
