"""Say once what would be said of each of many like files."""

import re
from collections import defaultdict

from nl2sql.sources.files.alike_files import FEW_FILES

# A message starts with its file. After that, these are what differs from one file to the next.
_PARTICULARS = re.compile(r"^.*?(?=: | cannot be read| is ambiguous)|(?<!column )'[^']*'|\d[\d,.]*")


def without_repeats(messages: list[str]) -> list[str]:
    """Keep the first of many messages that differ only in names and numbers, and count the rest."""
    kinds = defaultdict(list)
    for message in messages:
        kinds[_PARTICULARS.sub("", message)].append(message)
    kept = []
    for first, *rest in kinds.values():
        is_many = len(rest) >= FEW_FILES
        kept += [f"{first} There are {len(rest):,} more like this."] if is_many else [first, *rest]
    return kept
