"""Decide each column's type, and ask the user where two formats fit its values."""

import re
from dataclasses import dataclass, replace

from duckdb import BinderException, ConversionException, DuckDBPyConnection, InvalidInputException

from nl2sql.sources.files.ambiguity import Ambiguity, AmbiguousSource, answer_key
from nl2sql.sources.files.column_fit import ColumnFit, disagreement, fit_columns
from nl2sql.sources.files.data_file import DataFile, shown
from nl2sql.sources.files.dates import (
    AS_WRITTEN,
    DAY_NUMBERS,
    TWO_DIGIT_YEARS,
    ZONE_AT_END,
    look_like_day_numbers,
    looks_like_a_date,
)
from nl2sql.sources.files.dotted_codes import merged_code
from nl2sql.sources.files.grid import NESTED, STORED_NUMBER, Grid
from nl2sql.sources.files.spelling import NULL_WORDS, Spelling
from nl2sql.sources.files.times import may_be_something_else
from nl2sql.sources.schema import literal

OPTION_LABELS = {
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
    "INTERVAL": "durations",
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
    codes = _keep_codes_as_text(db, grid, rows, fits, names)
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
            if spelling.option and len(fits[index].likely) == 1:
                grid.formats[answer_key(spelling.option, file.subject(name))] = (
                    spelling.option_value
                )
            # Every cell is known to fit, bar the marks of a missing value.
            read = spelling.value_of if fits[index].missing_example else spelling.unchecked_value_of
            columns.append(TypedColumn(read(cell), spelling.note))
        else:
            if index not in codes:
                _report_stray(grid, name, fits[index])
            if grid.is_laid_out and (word := fits[index].missing_example) in NULL_WORDS:
                grid.facts.append(f"{name}: '{word}' as missing")
            text = _text_sql(cell, grid.is_laid_out)
            columns.append(TypedColumn(text, may_be_empty=not fits[index].seen))
    zoned = {f"c{index}": names[index] for index, s in chosen.items() if s.note == AS_WRITTEN}
    _report_offsets(db, grid, rows, zoned)
    return columns


def _keep_codes_as_text(
    db: DuckDBPyConnection, grid: Grid, rows: str, fits: dict[int, ColumnFit], names: list[str]
) -> set[int]:
    """Take the spellings from the columns that only look like numbers or times, and return them."""
    codes = set()
    for index, fit in fits.items():
        name = names[index]
        if not fit.spellings:
            continue
        if may_be_something_else(fit.spellings[0], name, fit.seen):
            codes.add(index)
        elif code := merged_code(db, rows, fit.cell, name, fit.seen):
            codes.add(index)
            grid.notices.append(
                f"column {shown(name)} is kept as text, since {shown(code)} looks like a code, "
                f"and as a number would be {shown(f'{float(code):g}')}."
            )
    for index in codes:
        fits[index].spellings = []
    return codes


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
            option_value: f"{OPTION_LABELS[option_value]}: {value}"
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
        OPTION_LABELS[spelling.option_value] if spelling.option_value not in ("", "point") else "",
        spelling.note,
        f"{shown(_unmarked(fit.missing_example))} as missing" if fit.missing_example else "",
    ]
    if any(facts):
        grid.facts.append(f"{name}: {', '.join(filter(None, facts))}")
    for rival in fit.spellings:
        if rival.is_rare and rival.option_value != spelling.option_value:
            used, other = spelling.option_value, rival.option_value
            grid.notices.append(
                f"column {shown(name)} ({shown(fit.seen[0])}) is read {OPTION_LABELS[used]}. "
                f"If it is {OPTION_LABELS[other]}, use `--date-order {other}`."
            )
    if spelling.note == DAY_NUMBERS:
        grid.notices.append(f"column {shown(name)} is read as numbers: {DAY_NUMBERS}.")
    if spelling.note == TWO_DIGIT_YEARS:
        grid.notices.append(f"column {shown(name)} is read with {TWO_DIGIT_YEARS}.")


def _report_stray(grid: Grid, name: str, fit: ColumnFit) -> None:
    if stray := fit.stray():
        spelling, value = stray
        if may_be_something_else(spelling, name, list(filter(spelling.matches, fit.seen))):
            return
        is_mark = not any(map(str.isdigit, value))
        grid.has_strays = True
        grid.notices.append(
            f"column {shown(name)} is kept as text, since {shown(_unmarked(value))} is not written "
            f"like its {_KINDS.get(spelling.type, 'numbers')}. Correct that to calculate with it"
            + (", or name it with `--missing` if it marks a missing value." if is_mark else ".")
        )
    elif 2 * len(dates := list(filter(looks_like_a_date, fit.seen))) > len(fit.seen):
        grid.has_strays = True
        grid.notices.append(
            f"column {shown(name)} is kept as text, since its dates, such as {shown(dates[0])}, "
            "have no one spelling that is known. Write them as 2026-01-31 to calculate with them."
        )


def _report_offsets(db: DuckDBPyConnection, grid: Grid, rows: str, names: dict[str, str]) -> None:
    """Say if times have different offsets, since they can then not be subtracted as they are."""
    if not names:
        return
    zones = [
        f"nullif(trim(regexp_extract({cell}, {literal(ZONE_AT_END)}, 1)), '')" for cell in names
    ]
    ends = ", ".join(f"{end}({zone})" for zone in zones for end in ("min", "max"))
    found = sorted(set(db.execute(f"SELECT {ends} FROM {rows}").fetchall()[0]) - {None})
    if len(found) > 1:
        grid.notices.append(
            f"the times in {', '.join(map(shown, names.values()))} have different offsets, such as "
            f"{found[0]} and {found[-1]}. Each is read as written, so that it keeps its day, and "
            "the time between two of them may be off by the difference."
        )


def _unmarked(value: str) -> str:
    return value.removeprefix(STORED_NUMBER)


def _text_sql(cell: str, is_laid_out: bool) -> str:
    cell = cell if is_laid_out else f"raw_{cell}"
    text = f"if(starts_with({cell}, '{STORED_NUMBER}'), substr({cell}, 2), {cell})"
    if not is_laid_out:
        return text
    text = f"""if({cell} LIKE '="%"', nullif({cell}[3:-2], ''), {text})"""  # as in ="007"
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
        signed = _with_narrow_integers(db, rows, cell, structure, has_long_number)
        value = f"json_transform({cell}, {literal(signed)})"
        db.execute(f"SELECT count({value}) FROM {rows}").fetchall()
    except (BinderException, InvalidInputException, ConversionException):
        return f"CAST({cell} AS JSON)"  # No one structure holds every row.
    return value


def _with_narrow_integers(
    db: DuckDBPyConnection, rows: str, cell: str, structure: str, has_long_number: bool
) -> str:
    """Return a JSON structure with BIGINT for each integer field that fits, and else HUGEINT.

    DuckDB proposes unsigned integers, which overflow when they are subtracted.
    """
    pieces = re.split(r'"(?:UBIGINT|HUGEINT)"(?!:)', structure)
    narrow = '"BIGINT"'.join(pieces)
    if not has_long_number:
        return narrow
    wide = '"HUGEINT"'.join(pieces)
    result = pieces[0]
    for place, piece in enumerate(pieces[1:], 1):
        tried = '"HUGEINT"'.join(pieces[:place]) + '"BIGINT"' + '"HUGEINT"'.join(pieces[place:])
        texts = (f"json_transform({cell}, {literal(each)})::VARCHAR" for each in (tried, wide))
        [(fits,)] = db.execute(f"SELECT bool_and({' = '.join(texts)}) FROM {rows}").fetchall()
        result += ('"BIGINT"' if fits else '"HUGEINT"') + piece
    return result
