"""Decide each column's type, and ask the user where two formats fit its values."""

import re
from dataclasses import dataclass, replace

from duckdb import BinderException, ConversionException, DuckDBPyConnection, InvalidInputException

from nl2sql.sources.files.ambiguity import Ambiguity, AmbiguousSource
from nl2sql.sources.files.column_fit import ColumnFit, disagreement, fit_columns
from nl2sql.sources.files.data_file import DataFile, shown
from nl2sql.sources.files.dates import DAY_NUMBERS, TWO_DIGIT_YEARS, look_like_day_numbers
from nl2sql.sources.files.grid import NESTED, STORED_NUMBER, Grid
from nl2sql.sources.files.spelling import NULL_WORDS, Spelling
from nl2sql.sources.schema import literal

_OPTION_LABELS = {
    "point": "decimal point",
    "comma": "decimal comma",
    "dmy": "day first",
    "mdy": "month first",
    "ymd": "year first",
}
_KINDS = {
    "DATE": "dates",
    "TIMESTAMP": "dates",
    "TIME": "times",
    "BOOLEAN": "true or false",
    "VARCHAR": "other values",
}


@dataclass(frozen=True)
class TypedColumn:
    """A typed column holds the SQL that turns a column of text into values of its type."""

    value: str  # SQL over the column of text
    note: str = ""  # what its values mean, where the type does not say
    may_be_empty: bool = False


def type_columns(
    db: DuckDBPyConnection, file: DataFile, grid: Grid, rows: str, names: list[str]
) -> list[TypedColumn]:
    """Decide the type of each column, and add how it was read to the grid's facts and notices.

    `rows` is SQL that has the text trimmed as c0, c1... and untrimmed as raw_c0, raw_c1...
    """
    open_columns = [index for index in range(len(names)) if index not in grid.types]
    fitted = fit_columns(db, rows, [f"c{index}" for index in open_columns])
    fits = dict(zip(open_columns, fitted, strict=True))
    chosen = _choose_spellings(db, file, rows, fits, names)
    columns = []
    for index, name in enumerate(names):
        cell = f"c{index}"
        if index in grid.types:
            columns.append(TypedColumn(_declared_type_sql(db, rows, cell, grid.types[index])))
        elif spelling := chosen.get(index):
            if look_like_day_numbers(name, fits[index].seen):
                spelling = replace(spelling, note=DAY_NUMBERS)
            _report_spelling(grid, name, spelling, fits[index])
            # Every cell is known to fit, bar the marks of a missing value.
            read = spelling.value_of if fits[index].missing_example else spelling.unchecked_value_of
            columns.append(TypedColumn(read(cell), spelling.note))
        else:
            _report_stray(grid, name, fits[index])
            if grid.is_laid_out and (word := fits[index].missing_example) in NULL_WORDS:
                grid.facts.append(f"{name}: '{word}' as missing")
            text = _text_sql(cell, grid.is_laid_out)
            columns.append(TypedColumn(text, may_be_empty=not fits[index].seen))
    return columns


def _choose_spellings(
    db: DuckDBPyConnection, file: DataFile, rows: str, fits: dict[int, ColumnFit], names: list[str]
) -> dict[int, Spelling]:
    """Pick each column's spelling, or raise AmbiguousSource where only the user can."""
    chosen = {index: fit.likely[0] for index, fit in fits.items() if fit.spellings}
    # One file is written in one way, so an unambiguous column settles those that are ambiguous.
    unambiguous = [fit.likely[0] for fit in fits.values() if len(fit.likely) == 1]
    ambiguities: list[Ambiguity] = []
    for index, fit in fits.items():
        if len(fit.spellings) < 2:
            continue
        option = chosen[index].option
        if asked := [s for s in fit.spellings if s.option_value == getattr(file.settings, option)]:
            chosen[index] = asked[0]
            continue
        if not (found := disagreement(db, rows, fit.cell, fit.likely)):
            continue
        cell, values = found
        by_option_value = {spelling.option_value: spelling for spelling in fit.likely}
        labels = {
            option_value: f"{_OPTION_LABELS[option_value]}: {value}"
            for option_value, value in zip(by_option_value, values, strict=True)
        }
        question = f"column {shown(names[index])} holds {shown(cell)}, and no row shows its format."
        try:
            chosen[index] = by_option_value[file.settle(option, question, labels, names[index])]
        except AmbiguousSource as error:
            elsewhere = {
                spelling.option_value for spelling in unambiguous if spelling.option == option
            }
            if len(elsewhere) == 1 and elsewhere <= by_option_value.keys():
                chosen[index] = by_option_value[elsewhere.pop()]
            else:
                ambiguities += error.ambiguities
    if ambiguities:
        raise AmbiguousSource(ambiguities)
    return chosen


def _report_spelling(grid: Grid, name: str, spelling: Spelling, fit: ColumnFit) -> None:
    facts = [
        _OPTION_LABELS[spelling.option_value] if spelling.option_value not in ("", "point") else "",
        spelling.note,
        f"{shown(_unmarked(fit.missing_example))} as missing" if fit.missing_example else "",
    ]
    if any(facts):
        grid.facts.append(f"{name}: {', '.join(filter(None, facts))}")
    for rival in fit.spellings:
        if rival.is_rare and rival.option_value != spelling.option_value:
            used, other = spelling.option_value, rival.option_value
            grid.notices.append(
                f"column {shown(name)} ({shown(fit.seen[0])}) is read {_OPTION_LABELS[used]}. "
                f"If it is {_OPTION_LABELS[other]}, use `--date-order {other}`."
            )
    if spelling.note == DAY_NUMBERS:
        grid.notices.append(f"column {shown(name)} is read as numbers: {DAY_NUMBERS}.")
    if spelling.note == TWO_DIGIT_YEARS:
        grid.notices.append(f"column {shown(name)} is read with {TWO_DIGIT_YEARS}.")


def _report_stray(grid: Grid, name: str, fit: ColumnFit) -> None:
    if stray := fit.stray():
        spelling, value = stray
        grid.notices.append(
            f"column {shown(name)} is kept as text, since {shown(_unmarked(value))} is not written "
            f"like its {_KINDS.get(spelling.type, 'numbers')}. Correct that to calculate with it."
        )


def _unmarked(value: str) -> str:
    return value.removeprefix(STORED_NUMBER)


def _text_sql(cell: str, is_laid_out: bool) -> str:
    cell = cell if is_laid_out else f"raw_{cell}"
    text = f"if(starts_with({cell}, '{STORED_NUMBER}'), substr({cell}, 2), {cell})"
    if not is_laid_out:
        return text
    # macOS stores an accent apart from its letter, and nobody types it so.
    nulls = ", ".join(map(literal, NULL_WORDS))
    return f"CASE WHEN {cell} NOT IN ({nulls}) THEN nfc_normalize({text}) END"


def _declared_type_sql(db: DuckDBPyConnection, rows: str, cell: str, type_name: str) -> str:
    """Return the SQL that reads a column whose type the file itself declares."""
    if type_name == "BLOB":
        return f"unhex({cell})"
    if type_name == "VARCHAR":
        return cell
    if type_name != NESTED:
        return f"CAST(ltrim({cell}, '{STORED_NUMBER}') AS {type_name})"
    try:
        [(structure, has_long_number)] = db.execute(
            f"SELECT json_group_structure(CAST({cell} AS JSON)), "
            rf"bool_or(regexp_matches({cell}, '[ [-]\d{{16,}}[],}}]')) FROM {rows}"
        ).fetchall()
        if has_long_number and '"DOUBLE"' in structure:
            return f"CAST({cell} AS JSON)"  # It might be rounded.
        # Subtracting unsigned integers overflows.
        signed = re.sub(r'"UBIGINT"(?!:)', '"HUGEINT"', structure)
        value = f"json_transform({cell}, {literal(signed)})"
        db.execute(f"SELECT count({value}) FROM {rows}").fetchall()
    except (BinderException, InvalidInputException, ConversionException):
        return f"CAST({cell} AS JSON)"  # No one structure holds every row.
    return value
