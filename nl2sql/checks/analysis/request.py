"""Set what a question asks beside what its query uses, for the rules that compare the two."""

import re
from functools import cached_property

from sqlglot import exp

from nl2sql.catalog.words import COMMON_WORDS, fold, spaced, stem
from nl2sql.checks.analysis.conditions import sides
from nl2sql.checks.analysis.wording import Wording
from nl2sql.sources.scopes import Scopes, StoredColumn

_HINT = re.compile(r"^\W*(?:hint|note)s?\s*:", re.I | re.M)
# In a formula, MAX is not a driver's name, and LIKE is no part of a title.
_CODE = re.compile(r"\b\w+(?=\()|\b(?:AND|BETWEEN|IN|IS|LIKE|NOT|NULL|OR|WHERE)\b(?!['\"])")


def without_hint(question: str) -> str:
    """Return a question without the lines from one that starts with "Hint:" or "Note:"."""
    return _HINT.split(question)[0]


class Request:
    """A request is a question, less any hint on the lines after it.

    A hint says how something may be computed, and often more than is needed. So it can excuse
    what a query does, but the query is not held to it.
    """

    def __init__(self, question: str, tree: exp.Expr, scopes: Scopes) -> None:
        asked, *hints = _HINT.split(question)
        self.text = _CODE.sub(lambda code: code[0].lower(), asked)
        self.hint = " ".join(hints)
        self._tree = tree
        self._scopes = scopes

    @cached_property
    def wording(self) -> Wording:
        """Return its words, but not those of a value, as "not" is in the title "Not Yet"."""
        text = self.text
        for value in self._tree.find_all(exp.Literal):
            if value.is_string and " " in (name := value.name.strip("% ")) and not name.islower():
                text = text.replace(name, "thing")
        return Wording(text)

    @cached_property
    def described(self) -> str:
        """Return the folded names and descriptions of the columns that the query reads."""
        read = filter(None, map(self._scopes.stored, self._scopes.columns))
        parts = (f"{spaced(each.column.name)} {fold(each.column.comment or '')}" for each in read)
        return " ".join(dict.fromkeys(parts))

    def is_described(self, phrase: str) -> bool:
        """Tell whether the columns that the query reads have a phrase's words, and so cover it."""
        known = {stem(word) for word in self.described.split()}
        words = [word for word in spaced(phrase).split() if word not in COMMON_WORDS]
        return bool(words) and all(stem(word) in known for word in words)

    def hint_on(self, phrase: str) -> str:
        """Return the parts of the hint that have a phrase, and so say what it stands for."""
        parts = re.split(r"[;\n]", self.hint)
        return " ".join(part for part in parts if Wording(part).has_phrase(phrase))

    def is_hinted(self, phrase: str) -> bool:
        """Tell whether the hint explains a phrase by a column that the query reads."""
        hint = Wording(self.hint_on(phrase))
        return any(hint.names(column.name) for column in self._scopes.columns)

    @cached_property
    def codes(self) -> list[tuple[StoredColumn, str]]:
        """Return the filters on values that it does not name, which may stand for other words."""
        asked = Wording(self.text)
        return [
            (stored, value.name)
            for test in self._tree.find_all(exp.EQ, exp.In, exp.Like, exp.ILike)
            for tested, value in sides(test)
            if isinstance(value, exp.Literal) and (stored := self._scopes.stored(tested))
            if not asked.has_phrase(value.name)
        ]
