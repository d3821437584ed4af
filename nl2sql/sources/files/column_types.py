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

_SIDES = {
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
    value: str  # SQL over the column of text
    note: str = ""  # what its values mean, where the type does not say
    may_be_empty: bool = False


def type_columns(
    db: DuckDBPyConnection, file: DataFile, grid: Grid, rows: str, names: list[str]
) -> list[TypedColumn]:
    """`rows` has the text trimmed as c0, c1... and whole as raw_c0, raw_c1...

    How each column was read goes to the grid's facts and notices.
    """
    open_columns = [index for index in range(len(names)) if index not in grid.types]
    fitted = fit_columns(db, rows, [f"c{index}" for index in open_columns])
    fits = dict(zip(open_columns, fitted, strict=True))
    chosen = _choose(db, file, rows, fits, names)
    columns = []
    for index, name in enumerate(names):
        cell = f"c{index}"
        if index in grid.types:
            columns.append(TypedColumn(_declared(db, rows, cell, grid.types[index])))
        elif spelling := chosen.get(index):
            if look_like_day_numbers(name, fits[index].seen):
                spelling = replace(spelling, note=DAY_NUMBERS)
            _tell(grid, name, spelling, fits[index])
            # Every cell is known to fit, bar the marks of a missing value.
            read = spelling.value_of if fits[index].blanked else spelling.unchecked_value_of
            columns.append(TypedColumn(read(cell), spelling.note))
        else:
            _tell_stray(grid, name, fits[index])
            if grid.is_laid_out and (word := fits[index].blanked) in NULL_WORDS:
                grid.facts.append(f"{name}: '{word}' as missing")
            text = _text(cell, grid.is_laid_out)
            columns.append(TypedColumn(text, may_be_empty=not fits[index].seen))
    return columns


def _choose(
    db: DuckDBPyConnection, file: DataFile, rows: str, fits: dict[int, ColumnFit], names: list[str]
) -> dict[int, Spelling]:
    chosen = {index: fit.likely[0] for index, fit in fits.items() if fit.spellings}
    # One file is written in one way, so a column that is plain settles those that are not.
    plain = [fit.likely[0] for fit in fits.values() if len(fit.likely) == 1]
    ambiguities: list[Ambiguity] = []
    for index, fit in fits.items():
        if len(fit.spellings) < 2:
            continue
        option = chosen[index].option
        if asked := [s for s in fit.spellings if s.side == getattr(file.settings, option)]:
            chosen[index] = asked[0]
            continue
        if not (found := disagreement(db, rows, fit.cell, fit.likely)):
            continue
        cell, values = found
        by_side = {spelling.side: spelling for spelling in fit.likely}
        labels = {
            side: f"{_SIDES[side]}: {value}" for side, value in zip(by_side, values, strict=True)
        }
        question = f"column {shown(names[index])} holds {shown(cell)}, and no row shows its format."
        try:
            chosen[index] = by_side[file.settle(option, question, labels, names[index])]
        except AmbiguousSource as error:
            elsewhere = {spelling.side for spelling in plain if spelling.option == option}
            if len(elsewhere) == 1 and elsewhere <= by_side.keys():
                chosen[index] = by_side[elsewhere.pop()]
            else:
                ambiguities += error.ambiguities
    if ambiguities:
        raise AmbiguousSource(ambiguities)
    return chosen


def _tell(grid: Grid, name: str, spelling: Spelling, fit: ColumnFit) -> None:
    facts = [
        _SIDES[spelling.side] if spelling.side not in ("", "point") else "",
        spelling.note,
        f"{shown(_unmarked(fit.blanked))} as missing" if fit.blanked else "",
    ]
    if any(facts):
        grid.facts.append(f"{name}: {', '.join(filter(None, facts))}")
    for rival in fit.spellings:
        if rival.is_rare and rival.side != spelling.side:
            grid.notices.append(
                f"column {shown(name)} ({shown(fit.seen[0])}) is read {_SIDES[spelling.side]}. "
                f"If it is {_SIDES[rival.side]}, use `--date-order {rival.side}`."
            )
    if spelling.note == DAY_NUMBERS:
        grid.notices.append(f"column {shown(name)} is read as numbers: {DAY_NUMBERS}.")
    if spelling.note == TWO_DIGIT_YEARS:
        grid.notices.append(f"column {shown(name)} is read with {TWO_DIGIT_YEARS}.")


def _tell_stray(grid: Grid, name: str, fit: ColumnFit) -> None:
    if stray := fit.stray():
        spelling, value = stray
        grid.notices.append(
            f"column {shown(name)} is kept as text, since {shown(_unmarked(value))} is not written "
            f"like its {_KINDS.get(spelling.type, 'numbers')}. Correct that to calculate with it."
        )


def _unmarked(value: str) -> str:
    return value.removeprefix(STORED_NUMBER)


def _text(cell: str, is_laid_out: bool) -> str:
    cell = cell if is_laid_out else f"raw_{cell}"
    text = f"if(starts_with({cell}, '{STORED_NUMBER}'), substr({cell}, 2), {cell})"
    if not is_laid_out:
        return text
    # macOS stores an accent apart from its letter, and nobody types it so.
    nulls = ", ".join(map(literal, NULL_WORDS))
    return f"CASE WHEN {cell} NOT IN ({nulls}) THEN nfc_normalize({text}) END"


def _declared(db: DuckDBPyConnection, rows: str, cell: str, type_name: str) -> str:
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
