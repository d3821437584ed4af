"""Choose the reader for a data file."""

import glob
from pathlib import Path

from nl2sql.sources.files.file_table import FileTable
from nl2sql.sources.schema import literal

READERS = {
    ".csv": ("CSV", "read_csv({}, header=true, comment='', sample_size=-1, nullstr=['', 'NULL'])"),
    ".parquet": ("Parquet", "read_parquet({})"),
    ".json": ("JSON", "read_json({}, sample_size=-1)"),
}


def read_file(path: Path) -> FileTable:
    kind, reader = READERS[path.suffix.lower()]
    whole = str(path.absolute())
    pattern = glob.escape(whole)
    return FileTable(
        path.stem, path, f"FROM {reader.format(literal(pattern))}", (whole, pattern), kind
    )
