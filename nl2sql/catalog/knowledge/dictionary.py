"""Read a data dictionary: a CSV file with a row for each column that it describes.

table,column,description
orders,ship_via,The carrier that took the parcel
"""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.annotations import Annotations, find_column, find_table, squeezed
from nl2sql.catalog.knowledge.comments import short_comment
from nl2sql.errors import UsageError
from nl2sql.sources.files.header import HEAD_ROWS, Row
from nl2sql.sources.schema import Table

# These are the usual headers of each field, the surest first. A header serves one field only.
_HEADERS = {
    "schema": "tableschema schemaname schema",
    "table": "originaltablename tablename table entityname entity modelname model viewname view "
    "objectname filename file sheet dataset",
    "column": "originalcolumnname physicalname technicalname columnname column colname col "
    "fieldname field variablename variable attributename attribute name",
    "label": "columnname businessname logicalname displayname friendlyname label variablelabel",
    "description": "columndescription fielddescription variabledescription columncomment "
    "description businessdefinition definition desc meaning explanation comment comments "
    "remarks remark notes note",
    "table_description": "tabledescription tablecomment",
    "unit": "unit units unitofmeasure",
    "values": "valuedescription allowedvalues acceptedvalues validvalues possiblevalues "
    "valuelabels values codes",
}
_SAYING = {"label", "description", "table_description", "unit", "values"}


@dataclass(frozen=True)
class _Entry:
    line: int
    schema: str = ""
    table: str = ""
    column: str = ""
    label: str = ""
    description: str = ""
    table_description: str = ""
    unit: str = ""
    values: str = ""


@dataclass(frozen=True)
class Dictionary:
    """A dictionary describes the tables that its rows name, or else the one it is named for."""

    path: Path
    entries: Sequence[_Entry]
    stands_alone: bool  # One that is not from a folder need not be named for a table.

    def annotate(self, catalog: Catalog, found: Annotations) -> None:
        own, lacking = self._own_tables(catalog), set()
        table_named = cache(partial(find_table, catalog))  # Each table has many rows.
        for entry in self.entries:
            origin = f"{self.path}, line {entry.line}"
            if not entry.table and "." in entry.column and not _holders(own, entry):
                name, _, column = entry.column.rpartition(".")
                entry = replace(entry, table=name, column=column)
            name = ".".join(filter(None, [entry.schema, entry.table])) if entry.table else ""
            tables = list(filter(None, [table_named(name)])) if name else own
            if not tables and name not in lacking:
                lacking.add(name)
                what = f"the table {name or self.path.stem}"
                found.leave_out(origin, what, "the source has no such table")
            elif tables:
                _describe(tables, entry, origin, found)

    def _own_tables(self, catalog: Catalog) -> list[Table]:
        """Return the tables that a row may be about if it names none."""
        if table := find_table(catalog, self.path.stem):
            return [table]
        if not self.stands_alone:
            return []
        loose = [entry for entry in self.entries if not entry.table]
        whole = [t for t in catalog.tables if all(_holders([t], entry) for entry in loose)]
        return whole or catalog.tables


def _holders(tables: Sequence[Table], entry: _Entry) -> list[Table]:
    return [table for table in tables if not entry.column or find_column(table, entry.column)]


def _describe(tables: Sequence[Table], entry: _Entry, origin: str, found: Annotations) -> None:
    holders = _holders(tables, entry)
    if len(holders) != 1:
        owner = tables[0].full_name if len(tables) == 1 else "the source"
        why = "several tables fit, and no `table` column says which"
        what = f"the column {entry.column}" if entry.column else "the row"
        return found.leave_out(origin, what, why if holders else f"{owner} has no such column")
    [table] = holders
    said = [entry.label, entry.description, f"in {entry.unit}" if entry.unit else ""]
    comments = {"": short_comment([table.name], [entry.table_description])}
    if entry.column and (column := find_column(table, entry.column)):
        comments[column.name] = short_comment([table.name, column.name], said, entry.values)
    else:
        comments[""] = short_comment([table.name], [entry.table_description, *said])
    found.comments |= {(table.full_name, name): text for name, text in comments.items() if text}
    return None


def parse_dictionary(path: Path, text: str, stands_alone: bool) -> Dictionary | None:
    """Return the dictionary in a file's text, or None if no line of it is the header of one."""
    for delimiter in ",;\t|":  # The right one is that which splits a line into known headers.
        for header in islice(_rows(path, text, delimiter, strict=False), HEAD_ROWS):
            if fields := _fields(header.cells):
                rows = [row for row in _rows(path, text, delimiter) if row.line > header.line]
                return Dictionary(path, list(_entries(header, fields, rows)), stands_alone)
    return None


def _rows(path: Path, text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """Yield the rows that are not empty. Unless `strict`, a stray quote swallows those after it."""
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Row(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        raise UsageError(
            f"{path}, line {line}: a quote is not closed where its field ends. Correct that line."
        ) from None


def _fields(cells: Sequence[str]) -> dict[str, int]:
    """Return the position of each field, or nothing if the cells are not a dictionary's header."""
    free = {squeezed(cell): index for index, cell in reversed(list(enumerate(cells)))}
    fields = {}
    for name, headers in _HEADERS.items():
        if header := next((each for each in headers.split() if each in free), None):
            fields[name] = free.pop(header)
    return fields if fields.keys() & {"table", "column"} and fields.keys() & _SAYING else {}


def _entries(header: Row, fields: dict[str, int], rows: Sequence[Row]) -> Iterator[_Entry]:
    above = _Entry(0)
    for row in rows:
        if row.cells == header.cells:
            continue
        cells = {name: "".join(row.cells[index : index + 1]) for name, index in fields.items()}
        entry = _Entry(row.line, **cells)
        if not entry.table:  # Spreadsheets name a table only on its first row.
            entry = replace(entry, schema=entry.schema or above.schema, table=above.table)
        above = entry
        if (entry.column or cells.get("table")) and any(map(cells.get, _SAYING)):
            yield entry
