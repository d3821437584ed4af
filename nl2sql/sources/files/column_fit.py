"""Find the spellings that fit every cell of each column.

The first rows propose them, and the whole file is then searched for a cell that does not fit.
"""

import re
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from nl2sql.sources.files.dates import date_spellings
from nl2sql.sources.files.numbers import number_spellings
from nl2sql.sources.files.spelling import CELL, MISSING, NULL_WORDS, Spelling, is_missing_sql
from nl2sql.sources.files.times import time_spellings

_SAMPLED_ROWS = 300
_LIKE_NUMBER = re.compile(r"^[^a-z]{0,9}[a-z]{0,3}[^a-z]{0,9}[\d-]|^[-+\x1f]*inf", re.I)
_LIKE_DATE = re.compile(r"\d(?:[-/., 年년]|[a-z]{3,9}\d\d|[a-z]{2}[, ])", re.I)
_LIKE_TIME = re.compile(r"^-?\d+(?::| ?[a-z])", re.I)
_LIKE_OTHER = re.compile(r'^(?:true|false|=")', re.I)
_BOOLEAN = Spelling("BOOLEAN", "(?i:true|false)", f"CAST({CELL} AS BOOLEAN)")
# How exports keep a spreadsheet from stripping an id's zeros.
_TEXT_FORMULA = Spelling("VARCHAR", '="[^"]*"', f"nullif({CELL}[3:-2], '')")


@dataclass
class ColumnFit:
    """A fit records which spellings still suit one column, and which values ruled others out."""

    cell: str  # the column, in SQL
    seen: list[str]  # its first values, then those that ruled a spelling out
    spellings: list[Spelling] = field(default_factory=list)  # the best, then any rival to it
    ruled_out: dict[Spelling, str] = field(default_factory=dict)  # with the value that did so
    missing_example: str | None = None  # a cell that is read as missing, such as 'n/a'
    is_all_seen: bool = False  # It has no cell but those in `seen` and empty ones.

    @property
    def likely(self) -> list[Spelling]:
        """Return the spellings that are not rare, or all of them if each is rare."""
        return [spelling for spelling in self.spellings if not spelling.is_rare] or self.spellings

    def propose(self) -> None:
        """Pick the best spelling that fits the values seen, and its rivals for the same setting."""
        self.spellings = []
        for each in self._all_spellings():
            is_rival = each.option and all(
                each.option == own.option and each.option_value != own.option_value
                for own in self.spellings
            )
            is_wanted = (is_rival or not self.spellings) and each not in self.ruled_out
            if is_wanted and all(map(each.matches, self.seen)):
                self.spellings.append(each)

    def _half_have(self, sign: re.Pattern[str]) -> bool:
        return 2 * sum(1 for value in self.seen if sign.search(value)) >= len(self.seen) > 0

    def stray(self) -> tuple[Spelling, str] | None:
        """Return the spelling that most of a text column has, with a value that lacks it."""
        if not (spellings := self._all_spellings()):
            return None
        best = max(spellings, key=lambda spelling: sum(map(spelling.matches, self.seen)))
        misfits = [value for value in self.seen if not best.matches(value)]
        if not misfits:
            return (best, self.ruled_out[best]) if best in self.ruled_out else None
        # Postcodes and ids with leading zeros are meant to be text.
        odd = [value for value in misfits if not (value.isascii() and value.isdigit())]
        return (best, odd[0]) if odd and 2 * len(misfits) <= len(self.seen) else None

    def _all_spellings(self) -> list[Spelling]:
        """Return the spellings that half of the values could have. Each costs time to try."""
        return [
            *(number_spellings(self.seen) if self._half_have(_LIKE_NUMBER) else ()),
            *(date_spellings() if self._half_have(_LIKE_DATE) else ()),
            *(time_spellings() if self._half_have(_LIKE_TIME) else ()),
            *((_BOOLEAN, _TEXT_FORMULA) if self._half_have(_LIKE_OTHER) else ()),
        ]


def fit_columns(db: DuckDBPyConnection, rows: str, cells: list[str]) -> list[ColumnFit]:
    """Return the fit of each column in `cells`, tested on all of `rows`. Both are SQL."""
    if not cells:
        return []
    first = db.execute(f"SELECT {', '.join(cells)} FROM {rows} LIMIT {_SAMPLED_ROWS}").fetchall()
    fits = [
        ColumnFit(cell, [row[i] for row in first if row[i] and row[i].lower() not in MISSING])
        for i, cell in enumerate(cells)
    ]
    for index, fit in enumerate(fits):
        fit.missing_example = next((row[index] for row in first if row[index] in NULL_WORDS), None)
        marks = (row[index] for row in first if row[index] and row[index].lower() in MISSING)
        fit.is_all_seen = len(first) < _SAMPLED_ROWS and not any(marks)
    if len(first) == _SAMPLED_ROWS and (unseen := [fit for fit in fits if not fit.seen]):
        tests = [_example(fit.cell, f"NOT {is_missing_sql(fit.cell)}") for fit in unseen]
        for fit, value in zip(unseen, _aggregate(db, rows, tests), strict=True):
            fit.seen += filter(None, [value])
    unsettled = fits
    while unsettled:
        unsettled = _try_proposals(db, rows, unsettled)
    return fits


def _try_proposals(db: DuckDBPyConnection, rows: str, fits: list[ColumnFit]) -> list[ColumnFit]:
    """Test the proposed spellings in one pass, and return the columns in which one failed."""
    for fit in fits:
        fit.propose()
    tried = [
        (fit, spelling)
        for fit in fits
        for spelling in fit.spellings
        if spelling.can_fail or not fit.is_all_seen
    ]
    # One aggregate finds both: a misfit sorts above a mere marker of a missing value.
    tests = [
        f"max(CASE WHEN {fit.cell} IS NULL OR {spelling.fits(fit.cell)} THEN NULL "
        f"WHEN {is_missing_sql(fit.cell)} THEN '0' || {fit.cell} ELSE '1' || {fit.cell} END)"
        for fit, spelling in tried
    ]
    failed = {}
    for (fit, spelling), found in zip(tried, _aggregate(db, rows, tests), strict=True):
        if found and found[0] == "1":
            fit.ruled_out[spelling] = found[1:]
            fit.seen.append(found[1:])
            failed[fit.cell] = fit
        elif found:
            fit.missing_example = found[1:]
    return list(failed.values())


def disagreement(
    db: DuckDBPyConnection, rows: str, cell: str, spellings: list[Spelling]
) -> tuple[str, list[str]] | None:
    """Find a cell that the spellings read differently, and return it with the value by each."""
    if len(spellings) < 2:
        return None
    values = [spelling.value_of(cell) for spelling in spellings]
    differs = " OR ".join(f"({values[0]}) <> ({other})" for other in values[1:])
    texts = ", ".join(f"CAST({value} AS VARCHAR)" for value in values)
    found = db.execute(f"SELECT {cell}, {texts} FROM {rows} WHERE {differs} LIMIT 1").fetchone()
    return (found[0], list(found[1:])) if found else None


def _example(cell: str, test: str) -> str:
    return f"min(CASE WHEN {test} THEN {cell} END)"


def _aggregate(db: DuckDBPyConnection, rows: str, tests: list[str]) -> tuple[str | None, ...]:
    return db.execute(f"SELECT {', '.join(tests)} FROM {rows}").fetchall()[0] if tests else ()
