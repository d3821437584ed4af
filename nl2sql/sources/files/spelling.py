"""Describe the ways in which a column's text may spell values of a type, or a missing value."""

import re
from dataclasses import dataclass
from functools import cached_property

from nl2sql.sources.schema import literal

CELL = "«cell»"

# These mark a missing value among numbers or dates. Among text they are text: NA is Namibia.
MISSING = frozenset(
    """null \\n n/a na n.a. n/d n.d. (na) (x) nan none nil - -- --- – — ? 0000-00-00
    . .. ... … : * ** ***
    #n/a #div/0! #value! #ref! #name? #num! #null! #nv""".split()  # noqa: SIM905
) | {"0000-00-00 00:00:00", "\x1fnan"}
# Databases export a missing value as one of these, so they count even among text.
NULL_WORDS = ("NULL", "null", "\\N")


@dataclass(frozen=True)
class Spelling:
    """A spelling is one way to write values of a type, such as `31/12/2024` for a date.

    It has a pattern that recognizes such text, and the SQL that converts it.
    """

    type: str
    pattern: str  # that both Python and DuckDB understand
    value: str  # SQL over CELL
    note: str = ""
    option: str = ""  # the setting that chooses, where a rival spelling may fit as well
    option_value: str = ""  # the value of that setting which picks this spelling
    is_rare: bool = False  # It yields to a rival, unless the user chooses it.
    can_fail: bool = False  # The pattern lets through some non-values, such as 30 February.

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)

    def matches(self, text: str) -> bool:
        return self._compiled.fullmatch(text) is not None

    def value_of(self, cell: str) -> str:
        """Return SQL for the cell's value, which is NULL where it is not spelled this way."""
        return f"CASE WHEN {self._match(cell)} THEN {self.unchecked_value_of(cell)} END"

    def unchecked_value_of(self, cell: str) -> str:
        """Return SQL for the value of a cell that is known to be spelled this way."""
        return self.value.replace(CELL, cell)

    def fits(self, cell: str) -> str:
        """Return SQL that tests whether the cell is a valid value in this spelling."""
        return f"({self.value_of(cell)}) IS NOT NULL" if self.can_fail else self._match(cell)

    def _match(self, cell: str) -> str:
        return f"regexp_full_match({cell}, {literal(self.pattern)})"


def is_missing_sql(cell: str) -> str:
    """Return SQL that tests whether the cell marks a missing value."""
    return f"list_contains([{', '.join(map(literal, sorted(MISSING)))}], lower({cell}))"
