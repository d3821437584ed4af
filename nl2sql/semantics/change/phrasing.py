"""Tell whether a question asks why something changed, and keep track of which words were read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.measures import MONEY_WORDS
from nl2sql.catalog.words import fold, singular, stem
from nl2sql.semantics.change.periods import OPEN_ENDED, Said, periods_said

_TAKEN = "\0"
_BROUGHT = r"""(?:['’]s|\s+(?:is|was|are|were|has|had|lies|could|might|may|can))?
    (?:\s+(?:been|have))?\s+(?:drove|drives?|driving|driven|caus(?:e[sd]?|ing)|explain(?:s|ed)?
    |behind|(?:led|contributed)(?:\s+most)?\s+to|account(?:s|ed)?\s+for|responsible\s+for
    |happened\s+(?:to|with)|the\s+(?:main\s+)?(?:reasons?|causes?|drivers?)\s+(?:for|of|behind))"""
# After a `weak` opening, "more" may ask for a ranking, as in "Which store drove more sales?"
_WHY = re.compile(
    rf"""\b(?:why|how\s+come|what{_BROUGHT}
      |(?P<weak>what\s+made|(?P<which>which(?:\s+\w+){{1,2}}?){_BROUGHT})
      |^\W*(?:(?:please|can\s+you|could\s+you)\s+)*(?:explain|(?:reasons?|drivers)\s+(?:for|of))
    )\b""",
    re.I | re.X,
)
_FELL = r"""drop(?:s|ped|ping)?(?:[\s-]off)?|fell
    |(?<!in\s)(?<!in\sthe\s)fall(?:s|en|ing)?|down(?:turn)?
    |(?:declin|decreas|plung|tumbl|collaps|reduc)(?:e[sd]?|ing)|reduction|dip(?:s|ped)?|shr[iau]nk\w*
    |(?:slump|plummet|crash|tank|worsen|slow)(?:s|ed)?|slowdown|s[iau]nk|slid|slip(?:ped)?"""
_ROSE = r"""ris(?:e[sn]?|ing)|rose|gr[eo]w(?:s|n|th|ing)?|up(?:tick|turn)?|doubled?
    |(?:increas|surg|spik|improv)(?:e[sd]?|ing)|improvement|(?:jump|climb|soar|gain)(?:s|ed)?"""
_MOVED = r"chang(?:e[sd]?|ing)|moved?|shift(?:ed)?|swing"
_AMOUNT = r"(?:[\d.]+\s*(?:%|percent\b))"
_VERB = re.compile(
    rf"""(?:\b(?:the|a)\s+{_AMOUNT}\s+)?\b(?:(?P<less>{_FELL})|(?P<more>{_ROSE})|{_MOVED})\b
    (?:\s+(?:by\s+|of\s+)?{_AMOUNT})?""",
    re.I | re.X,
)
_COMPARATIVE = re.compile(
    rf"""(?:{_AMOUNT}\s+)?\b(?:(?P<less>lower|fewer|less|smaller|weaker|worse)
    |(?P<more>higher|more|larger|bigger|greater|stronger|better))\b
    (?!\s+than\s+\W?\d)""",
    re.I | re.X,
)
_ADJECTIVE = re.compile(r"\b(?:(?P<less>low|weak|few|poor)|(?P<more>high|strong|so many))\b", re.I)
_DENIED = rf"(?<={_TAKEN}\s)(?:did|has|have|is|are|was|were|does|do)n['’]?t\b"
_COMPARED = r"(?:than|vs\.?|versus|against|(?:compared?|comparison|relative)(?:\s+(?:with|to))?)"
_LINK = rf"\b{_COMPARED}(?:\s+(?:in|for|during|on|the|it|they|was|were|did))*\s*$"
_OTHER_COMPARISON = re.compile(rf"(?<!other\s)\b{_COMPARED}(?!\w)(?!\s+\W?\d)", re.I)
_USUAL = re.compile(
    r"\bthan\s+(?:before|usual|normal)\b|\b(?:the\s+)?same\s+(?:month|quarter|period|time)\b"
    r"|\b(?:the\s+)?(?:previous|prior)\s+(?:period|one)\b|\bthe\s+(?:period|one)\s+before\b",
    re.I,
)
# These add nothing to a question about a change.
_FILLER = frozenset(
    """a an the and of in on at for from to into by with between during over across did do does is
    are was were be been has have had there it its this that our my their we us you i me s so such
    much go goes going went gone come came get got see saw make made take took sell sold
    place placed receive received total overall all whole please tell explain know understand want
    like would can could help exactly really actually suddenly sharply sharp sudden steep badly
    dramatically significantly significant slightly recently lately then ok okay but why what
    how many show just only which factor factors segment segments""".split()  # noqa: SIM905
)


class Word(NamedTuple):
    """A word is folded and in the singular, and keeps its place in the question."""

    key: str
    start: int
    stop: int


class Words:
    """This is a question from which each reader takes the words that it understands."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.left = text

    def take(self, start: int, stop: int) -> None:
        """Mark a part of the text as understood."""
        self.left = self.left[:start] + _TAKEN * (stop - start) + self.left[stop:]

    def take_match(self, pattern: str, start: int = 0, stop: int | None = None) -> bool:
        """Take the first match in a part of what is left, and return whether there was one."""
        if match := re.search(pattern, self.left[start:stop], re.I):
            self.take(start + match.start(), start + match.end())
        return bool(match)

    @property
    def words(self) -> list[Word]:
        """Return the words that are left. A sign that compares or prices is a word too."""
        found = re.finditer(r"[^\W_]+|[<>≤≥≠%$€£]|!=", self.left)
        return [Word(singular(fold(each[0])) or each[0], *each.span()) for each in found]

    def places(self, keys: Sequence[str]) -> list[tuple[int, int]]:
        """Return each place where some words are left, one straight after another."""
        words = self.words if keys else []
        runs = (words[index : index + len(keys)] for index in range(len(words)))
        spans = [(r[0].start, r[-1].stop) for r in runs if [w.key for w in r] == list(keys)]
        return [(start, stop) for start, stop in spans if self.is_left(start, stop)]

    @property
    def telling(self) -> list[Word]:
        """Return the words that are left and that mean something."""
        return [word for word in self.words if not self._is_filler(self.said(word))]

    def _is_filler(self, said: str) -> bool:
        is_initials = len(said) > 1 and said.isupper() and not self.text.isupper()  # as in "the US"
        return fold(said) in _FILLER and not is_initials

    def tells(self, start: int, stop: int) -> bool:
        """Return whether a part of the text has any word left that means something."""
        return any(start <= word.start < stop for word in self.telling)

    def is_left(self, start: int, stop: int) -> bool:
        """Return whether nothing has been taken from a part of the text."""
        return _TAKEN not in self.left[start:stop]

    def said(self, word: Word) -> str:
        """Return a word as it was typed."""
        return self.text[word.start : word.stop]

    def unread(self, harmless: Iterable[Word] = ()) -> list[str]:
        """Return the phrases that are left. A `harmless` word counts only beside another."""
        runs: list[list[Word]] = []
        for word in self.telling:
            if runs and self.is_left(runs[-1][-1].stop, word.start):
                runs[-1].append(word)
            else:
                runs.append([word])
        spared = set(harmless)
        return [self.text[r[0].start : r[-1].stop] for r in runs if not spared.issuperset(r)]


@dataclass(frozen=True)
class Claim:
    """A claim is what a question takes for granted: that something moved, and when."""

    periods: list[Said]
    direction: int = 0  # -1 for a fall, 1 for a rise, and 0 if it does not say
    is_comparative: bool = False  # "lower" speaks of the period that is named first


def asks_why(question: str) -> bool:
    """Return whether a question asks for a reason, of whatever kind."""
    return bool(_WHY.search(question))


def without_phrasing(text: str, today: date) -> Words:
    """Return a text with its words for the change and the periods taken."""
    words = Words(text)
    _take_phrasing(words, today)
    return words


def claim_in(words: Words, today: date, follows: bool = False) -> Claim | None:
    """Take the words for the change and its periods. Return None if it is about no change.

    With `follows`, an earlier question may have said what this one leaves out.
    """
    claim, is_change = _take_phrasing(words, today)
    if len(claim.periods) < 2 and _OTHER_COMPARISON.search(words.left):
        return None  # It compares two stores, say, and not two periods.
    return claim if is_change or follows else None


def _take_phrasing(words: Words, today: date) -> tuple[Claim, bool]:
    """Return the claim, and whether the words are about a change over time."""
    openings = list(_WHY.finditer(words.left))
    for match in openings:  # "Which brands" stays, since it says what to split by.
        words.take(match.end("which") if match["which"] else match.start(), match.end())
    periods = periods_said(words.left, today)
    is_compared = any(re.search("happened", match[0], re.I) for match in openings) and bool(periods)
    for start, stop in [*((s.start, s.stop) for s in periods), *_spans(_USUAL, words.left)]:
        is_compared |= words.take_match(_LINK, 0, start)
        words.take_match(OPEN_ENDED, 0, start)
        words.take(start, stop)
    verbs = list(_VERB.finditer(words.left))
    # Beside a verb, "high" describes something else, as in "high earners".
    others = [*_COMPARATIVE.finditer(words.left), *reversed([*_ADJECTIVE.finditer(words.left)])]
    moves = verbs or others[:1]
    direction = next((-1 if m["less"] else 1 for m in moves if m["less"] or m["more"]), 0)
    is_denied = words.take_match(_DENIED) if moves else False
    is_denied |= any(words.take_match(r"\bnot\s+(?:go\w*\s+)?$", 0, m.start()) for m in moves)
    for move in moves:
        if not move["less" if direction > 0 else "more"]:
            words.take_match(r"\b(?:big|large|huge|small)\s+$", 0, move.start())
            words.take(*move.span())
    is_compared |= bool(moves and periods)
    is_compared |= len(periods) > 1 and words.take_match(r"\bdiffer(?:s|ed|ent|ence)?\b")
    is_weak = bool(openings) and all(match["weak"] for match in openings)
    # "Why did it not grow?" does not say that it fell.
    claim = Claim(periods, 0 if is_denied else direction, not verbs)
    return claim, bool(verbs) or (is_compared and not is_weak)


def _spans(pattern: re.Pattern[str], text: str) -> list[tuple[int, int]]:
    return [match.span() for match in pattern.finditer(text)]


def asks_why_it_changed(question: str, known: Iterable[str], catalog: Catalog, today: date) -> bool:
    """Return whether a question is for the analysis. `known` has its terms and stored values."""
    if not asks_why(question):
        return False
    words, plain = Words(question), without_phrasing(question, today)
    for phrase in known:
        if (start := question.find(phrase)) >= 0 and plain.tells(start, start + len(phrase)):
            words.take(start, start + len(phrase))
    if not (claim := claim_in(words, today)):
        return False
    # With no period, "Why did Rome fall?" is told from a question about the data by its words.
    return bool(claim.periods) or all(
        stem(word.key) in catalog.stems or re.fullmatch(MONEY_WORDS, fold(words.said(word)))
        for word in words.telling
    )
