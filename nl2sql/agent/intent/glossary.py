"""Find the user's terms in a question, leaving out those that no longer fit the source."""

from collections.abc import Callable, Iterable
from functools import cached_property

from nl2sql.agent.intent.own_measures import OwnMeasure, money_measures, own_measures
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Term, terms_in
from nl2sql.catalog.knowledge.meanings import Meanings
from nl2sql.catalog.knowledge.staleness import why_term_is_stale
from nl2sql.semantics.definitions import bind_definitions


class Glossary:
    """The glossary holds a source's terms for one run.

    `is_usable` is called once for each term that a question uses, with why it is stale or None.
    """

    def __init__(
        self, terms: Iterable[Term], catalog: Catalog, is_usable: Callable[[Term, str | None], bool]
    ) -> None:
        self._meanings = Meanings(terms, catalog)
        self._is_usable = is_usable
        self._judged: dict[Term, bool] = {}

    @cached_property
    def measures(self) -> list[OwnMeasure]:
        """Return the user's measures, in the order in which they were defined."""
        meanings = self._meanings
        return own_measures(bind_definitions(meanings.terms.values(), meanings.catalog).bound)

    @cached_property
    def money_terms(self) -> list[Term]:
        """Return the terms that "earned" may mean: measures, or else "revenue" in plain words."""
        if measures := money_measures(self.measures):
            return [each.definition.term for each in measures]
        named = (self._meanings.terms.get(key) for key in ("revenue", "turnover"))
        return [term for term in named if term and not why_term_is_stale(term, self._meanings)]

    def meanings_in(self, question: str) -> dict[str, str]:
        """Return the meaning of each term in a question, by the question's own words for it."""
        return {phrase: term.meaning for phrase, term in self._usable_in(question)}

    def names_money(self, question: str) -> bool:
        """Return whether a question names a measure that could be what was earned or spent."""
        named = {part for _, term in self._usable_in(question) for part in self._with_parts(term)}
        figures = (each.definition.term for each in self.measures if each.kind != "count")
        return not named.isdisjoint([*figures, *self.money_terms])

    def with_parts(self, meanings: dict[str, str]) -> dict[str, str]:
        """Add the terms that those of a question are built on, which a model must know too."""
        named = [term for phrase in meanings for _, term in self._usable_in(phrase)]
        parts = (part for term in named for part in self._with_parts(term) if part not in named)
        return meanings | {part.term: part.meaning for part in parts}

    def _with_parts(self, term: Term) -> list[Term]:
        found = [term]
        for each in found:  # The list grows as the terms are followed.
            found += [part for part in self._meanings.parts(each) if part not in found]
        return found

    def _usable_in(self, question: str) -> list[tuple[str, Term]]:
        used = terms_in(question, self._meanings.terms.values())
        for _, term in used:
            if term not in self._judged:
                self._judged[term] = self._is_usable(term, why_term_is_stale(term, self._meanings))
        return [(phrase, term) for phrase, term in used if self._judged[term]]
