"""Read the few things from a question that a flat query can leave open, such as what it counts."""

import re
from functools import cached_property

from nl2sql.catalog.mentions import mentions
from nl2sql.catalog.values import Mention
from nl2sql.catalog.words import fold, name_words, singular, stem
from nl2sql.semantics.things import Thing
from nl2sql.semantics.view import Field, FlatView

SUPERLATIVES = "top|best|most|highest|largest|biggest|worst|(?<!at )least|fewest|lowest|smallest"
_COUNTS = r"how many|(?:number|count|share|percent|percentage|fraction) of|most|fewest|than \w+"
_SKIPPED = r"(?: (?:the|all|our|its|their|different|distinct|unique|total))*"
_STORED = ("key", "label", "column")
_WORDS_BETWEEN = 2  # as in "how many late online orders"


class Asked:
    """This is a question, as far as the compiler looks at it. An empty one settles nothing."""

    def __init__(self, question: str, view: FlatView) -> None:
        self.text = fold(question.replace("%", " percent "))
        self.question = question
        self._view = view

    def says(self, pattern: str) -> bool:
        """Return whether the question has whole words that match a pattern."""
        return bool(re.search(rf"\b(?:{pattern})\b", self.text))

    @cached_property
    def values(self) -> list[Mention]:
        """Return the stored values that it names."""
        return mentions(self.question, self._view.catalog)

    @cached_property
    def stems(self) -> set[str]:
        return set(map(stem, self.text.split()))

    @cached_property
    def counted(self) -> list[Thing]:
        """Return the things that it counts, as in "how many orders" or "per order"."""
        return [*self.after(_COUNTS), *self.after("per")]

    @cached_property
    def flag_of_rate(self) -> Field | None:
        """Return the filter whose rate it asks for, as in "the late order rate"."""
        fields = self._view.fields
        if not self.says("rates?") or any("rate" in name_words(each.name) for each in fields):
            return None
        return next((f for f in fields if f.kind == "filter" and self.says_all(f.phrase)), None)

    @cached_property
    def likeliest_first(self) -> list[Thing]:
        """Return every thing: those that it names first, and then the main facts."""
        return sorted(self._view.by_weight, key=lambda thing: not self.names(thing))

    def names(self, thing: Thing) -> bool:
        """Return whether the question names a thing."""
        return self.says_all(thing.name)

    def names_own_word(self, field: Field) -> bool:
        """Return whether the question has a word of a field's name, other than its thing's."""
        things = name_words(field.thing.name) if field.thing else ()
        own = set(name_words(field.name)) - {*things, "on", "at"}
        return not self.stems.isdisjoint(map(stem, own))

    def says_all(self, name: str) -> bool:
        """Return whether the question has every word of a name, in any form."""
        return self.stems.issuperset(map(stem, name_words(name)))

    def says_any(self, name: str) -> bool:
        """Return whether the question has some word of a name, in any form."""
        return not self.stems.isdisjoint(map(stem, name_words(name)))

    def after(self, pattern: str, words_between: int = _WORDS_BETWEEN) -> list[Thing]:
        """Return the thing that is named just after each match of a pattern."""
        found: list[Thing] = []
        for match in re.finditer(rf"\b(?:{pattern}){_SKIPPED}(?= (.*))", self.text):
            words = match[1].split()
            for start in range(min(len(words), words_between + 1)):
                if names := self._starting(words[start:]):
                    found += filter(None, [self._names[max(names, key=len)]])
                    break
        return found

    def _starting(self, words: list[str]) -> list[tuple[str, ...]]:
        """Return the names with which some words start. "Products cost" names no column."""
        stems = tuple(map(singular, words))
        return [
            name
            for name, thing in self._names.items()
            if stems[: len(name)] == name and (thing or tuple(words[: len(name) - 1]) == name[:-1])
        ]

    @cached_property
    def _names(self) -> dict[tuple[str, ...], Thing | None]:
        """Return the thing that each name stands for.

        A "product line" is not a product, so a column whose name only starts like a thing's
        stands for its own thing if it is the key or the label, and otherwise for none.
        """
        things = reversed(self._view.things)
        names: dict[tuple[str, ...], Thing | None] = {
            name_words(name): thing for thing in things for name in (*thing.other_names, thing.name)
        }
        starts = list(names)
        for field in self._view.fields:
            name = name_words(field.name)
            if field.kind in _STORED and any(name[: len(start)] == start for start in starts):
                names.setdefault(name, field.thing if field.kind != "column" else None)
        return names
