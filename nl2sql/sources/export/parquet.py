"""Export as Parquet, which needs each column's type before its first row is written."""

import pickle
import tempfile
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nl2sql.sources.export.text import Batch, distinct_keys
from nl2sql.sources.rows.result import as_text, plain

_EXACT_IN_A_FLOAT = 2**53


def write_parquet(batches: Iterable[Batch], path: Path) -> None:
    # A late row can widen a type, so the batches wait on disk until all have been seen.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        types: dict[str, Any] = {}  # None for a column of mixed types, which becomes text
        large: set[str] = set()  # columns with an integer that a float would round
        count = 0
        for columns, rows in batches:
            by_column = {
                name: [row[index] for row in rows]
                for index, name in enumerate(distinct_keys(columns))
            }
            for name, values in by_column.items():
                if any(
                    isinstance(value, int) and abs(value) > _EXACT_IN_A_FLOAT for value in values
                ):
                    large.add(name)
                types[name] = _widened(types.get(name, pa.null()), values)
            pickle.dump(by_column, spool)
            count += 1
        spool.seek(0)
        types |= {name: None for name in large if types[name] == pa.float64()}
        schema = pa.schema(
            {name: pa.string() if kind is None else kind for name, kind in types.items()}
        )
        with pq.ParquetWriter(path, schema) as writer:
            for _ in range(count):
                by_column = pickle.load(spool)
                arrays = [_array(by_column[name], kind) for name, kind in types.items()]
                writer.write_table(pa.table(arrays, schema=schema))


def _widened(so_far: Any, values: Sequence[Any]) -> Any:
    """Return an Arrow type that holds both `so_far` and `values`, or None if there is none."""
    kinds = {type(value) for value in values} - {type(None)}
    if so_far is None or (len(kinds) > 1 and kinds != {int, float}):
        return None
    try:
        try:
            found = pa.array(values).type
        except OverflowError:
            found = pa.array([None if v is None else Decimal(v) for v in values]).type
        schemas = [pa.schema({"value": kind}) for kind in (so_far, found)]
        if {so_far, found} == {pa.string(), pa.binary()}:
            return None
        wider = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowException, TypeError, OverflowError):
        return None
    return None if pa.types.is_decimal256(wider) else wider  # Most readers round those.


def _array(values: Sequence[Any], kind: Any) -> Any:
    if kind is None:
        return pa.array([None if v is None else as_text(plain(v)) for v in values], pa.string())
    return pa.array(values, kind)
