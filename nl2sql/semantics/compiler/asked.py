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
_LONGEST_PHRASE = 3  # words, as in "late online orders"


class Asked:
    """This is a question, as far as the compiler looks at it. An empty one settles nothing."""

    def __init__(self, question: str, view: FlatView) -> None:
        self.text = fold(question.replace("%", " percent "))
        self._question = question
        self._view = view

    def says(self, pattern: str) -> bool:
        """Return whether the question has whole words that match a pattern."""
        return bool(re.search(rf"\b(?:{pattern})\b", self.text))

    @cached_property
    def values(self) -> list[Mention]:
        """Return the stored values that it names."""
        return mentions(self._question, self._view.catalog)

    @cached_property
    def stems(self) -> set[str]:
        return set(map(stem, self.text.split()))

    @cached_property
    def counted(self) -> list[Thing]:
        """Return the things that it counts, as in "how many orders" or "per order"."""
        return [*self.after(_COUNTS), *self.after("per")]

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

    def after(self, pattern: str) -> list[Thing]:
        """Return the thing that is named just after each match of a pattern."""
        found = []
        for match in re.finditer(rf"\b(?:{pattern}){_SKIPPED}(?= (.*))", self.text):
            words = [singular(word) for word in match[1].split()]
            for start in range(min(len(words), _LONGEST_PHRASE)):
                if things := self._starting(words[start:]):
                    found.append(things[0])
                    break
        return found

    def _starting(self, words: list[str]) -> list[Thing]:
        """Return the things whose name starts the words, the longest name first."""
        named = [(name_words(n), t) for t in self._view.things for n in (t.name, *t.other_names)]
        fitting = [(name, thing) for name, thing in named if tuple(words[: len(name)]) == name]
        return [thing for _, thing in sorted(fitting, key=lambda pair: -len(pair[0]))]
