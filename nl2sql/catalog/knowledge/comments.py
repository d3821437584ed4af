"""Cut a description down to the one short line that the model reads beside a name.

Every token of a prompt costs time, so what the name already says is left out.
"""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz

from nl2sql.catalog.ddl import LONGEST_COMMENT, LONGEST_LISTING
from nl2sql.catalog.words import name_words, spaced, stem

ONE_OF = "one of "  # This starts a list of all the values that a column may hold.

_FILLER = frozenset(
    """a an and are column contain data each field for hold in is it its of one record row s table
    that the their this value""".split()  # noqa: SIM905
)
# These add nothing to the name of a key, though "number" does to that of another column.
_KEY_FILLER = frozenset(
    """foreign id identifier identify identifying key map number primary reference to
    unique""".split()  # noqa: SIM905
)
_SAME_WORD = 85  # as "color" is to "colour", out of 100
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{3}[.!?])\s+(?=[A-Z])|(?<=[)\d][.!?])\s+(?=[A-Z])")
_CODE = re.compile(
    r"""["'“‘]([^"'“”‘’]{1,40})["'”’]\s*(?::?\s*(?:stands for|means)|[:=])\s*(?=\w)"""
)
_LISTED = re.compile(r"'[^']+'(?:=|,|$)|(?:^|[;,] )\w{1,12} ?[:=]")
_PREAMBLE = re.compile(r"\bcommon ?sense (evidence|reasoning) ?:", re.I)  # BIRD's files have these.


def short_comment(names: Sequence[str], descriptions: Sequence[str], values: str = "") -> str:
    """Return what the descriptions add to `names`, which are a table's and perhaps a column's.

    `values` tells what the column holds. A list of codes is kept at greater length than prose.
    """
    known = [word for name in names for word in name_words(name)]
    is_key = len(names) > 1 and name_words(names[-1])[-1:] in (("id",), ("key",))
    values = _flattened(values)
    codes = values if values.startswith(ONE_OF) else _CODE.sub(r"'\1'=", values)
    is_listing = values.startswith(ONE_OF) or len(_LISTED.findall(codes)) > 1
    kept: list[str] = []
    is_essay = len(_SENTENCE_END.split(values)[0]) > LONGEST_COMMENT  # Half of it would not help.
    for text in [*map(_flattened, descriptions), "" if is_listing or is_essay else values]:
        for sentence in _SENTENCE_END.split(text):
            sentence = re.sub(r"^(the|an?) (?=[a-z]{2})", "", sentence.rstrip(". "), flags=re.I)
            if not _adds_to(known, sentence, is_key):
                continue
            if kept and len("; ".join([*kept, sentence])) > LONGEST_COMMENT:
                break
            kept.append(sentence)
            known += name_words(sentence)
    said = _cut("; ".join(kept), LONGEST_COMMENT)
    return _cut("; ".join(filter(None, [said, codes])), LONGEST_LISTING) if is_listing else said


def _flattened(text: str) -> str:
    """Put a text on one line. A line that was only wrapped goes on after a space."""
    text = _PREAMBLE.sub("", text.replace("：", ": "))
    lines = [" ".join(line.split()).lstrip("•") for line in text.splitlines()]
    joined = ""
    for line in filter(None, (line.strip("; ") for line in lines)):
        goes_on = joined.endswith((".", ":", ",")) or (line[0].islower() and ":" not in line)
        joined += f"{' ' if goes_on else '; '}{line}" if joined else line
    return joined


def _adds_to(known: Sequence[str], sentence: str, is_key: bool) -> bool:
    filler = _FILLER | _KEY_FILLER if is_key else _FILLER
    stems = set(map(stem, known))
    if "".join(name_words(sentence)) in known:  # as "first name" is in `firstname`
        return False
    words = zip(spaced(sentence).split(), name_words(sentence), strict=True)
    return bool(re.search(r"[%$€£<>]", sentence)) or any(
        not {word, single} & filler
        and stem(word) not in stems
        and not (word.isalpha() and any(fuzz.ratio(single, k) >= _SAME_WORD for k in known))
        for word, single in words
    )


def _cut(text: str, width: int) -> str:
    """Cut a text at the end of a part or a word, and show that there was more."""
    if len(text) <= width:
        return text
    start = text[: width - 1]
    ends = (start.rfind(mark, width // 2) for mark in ("; ", "', ", " "))
    end = next((end for end in ends if end > 0), len(start))
    return start[: end + 1].rstrip("; ") + "…"
