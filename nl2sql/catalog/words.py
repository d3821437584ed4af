"""Reduce text and names to plain words, so that they match however people type them."""

import re
import unicodedata
from functools import cache, lru_cache

COMMON_WORDS = frozenset(
    """a about after all also an and any are as at be been before between both but by can did do
    does each every find first for from get give had has have how i if in is it its last least less
    list many me more most much my no none not number of on one only or other our over per please
    return show so some tell than that the their them there these they this those to top total
    under us was we were what when where which who whose why with without yes
    you""".split()  # noqa: SIM905
)
# These say what to do, even where a column is named after one.
OPERATION_WORDS = frozenset(
    """amount average change common count different distinct highest lowest max maximum min
    minimum missing month name order ordered percentage rank share sum""".split()  # noqa: SIM905
)


# Other languages have none of the first words, and English has none of the second.
_ONLY_ENGLISH = {word for word in COMMON_WORDS if len(word) > 2} - {
    *("also", "has", "had", "last", "over", "per", "top", "total", "under", "was")
} | set("average best biggest by is month monthly of quarter write year yearly your".split())  # noqa: SIM905
_NEVER_ENGLISH = frozenset(
    """avec che cual cuales cuantas cuantos combien czy da das dei del della der des dla dos een el
    en es est et het hoeveel hur hva hvad hvor il ile ist jak jaka jaki jakie jest jsou kaj kolik
    ktora ktore ktory la las les los mit na och og os podaj por pour qual quais quale quali quanti
    quantos que quel quelle quelles quels sind sont und van viele vilka voor w wat welche welcher
    welke wie z zijn""".split()  # noqa: SIM905
)
_NAME_OR_QUOTE = re.compile(r"""(?<!\w)['"‘“„][^'"‘’“”]+['"’”“](?!\w)|(?<=[^.?!\s] )[A-Z]\w*""")


def is_english(question: str) -> bool:
    """Tell whether a question is in English, whatever language the names in it are in."""
    return _leaning_to_english(question) > 0


def is_foreign(question: str) -> bool:
    """Tell whether a question is in another language. "Top 5 brands" gives no sign."""
    return _leaning_to_english(question) < 0


def _leaning_to_english(question: str) -> int:
    # Where every word has a capital, that marks no name.
    is_cased = any(word.islower() for word in question.split())
    text = _NAME_OR_QUOTE.sub(" ", question) if is_cased else question
    words = re.findall(r"[^\W\d_]+", text.casefold())
    foreign = sum(word in _NEVER_ENGLISH or not word.isascii() for word in words)
    return sum(word in _ONLY_ENGLISH for word in words) - foreign


def fold(text: str) -> str:
    """Return the words of a text without letter case, accents or punctuation."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(c for c in letters if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def singular(word: str) -> str:
    """Strip the ending of a regular English plural from a word in lower case."""
    if word in COMMON_WORDS:
        return word
    word = re.sub(r"(?<=..)ies$", "y", re.sub(r"(?<=ss|ch|sh|.x)es$", "", word))
    return re.sub(r"(?<=.[^s])s$", "", word)


def spaced(name: str) -> str:
    """Write a name as folded words: `OrderItems` and `order_items` are "order items"."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


@cache
def name_words(name: str) -> tuple[str, ...]:
    """Split a name into words in the singular: `OrderItems` gives "order" and "item"."""
    return tuple(map(singular, spaced(name).split()))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Cut a word's ending, so that `shipped`, `shipping` and `shipments` become the same.

    The stem need not be a word, so compare it only with another stem.
    """
    word = re.sub(r"(?<=...)(ing|ed|ment|ion|er|or|e)$", "", singular(word))
    return re.sub(r"(?<=..)(.)\1$", r"\1", word)
