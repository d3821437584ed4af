"""Read tables, columns and declared keys from DuckDB's catalog."""

from collections import defaultdict

import duckdb

from nl2sql.sources.schema import Column, Reference, Table

_COLUMNS = """
    SELECT schema_name, table_name, column_name, data_type, comment,
           table_oid IN (SELECT view_oid FROM duckdb_views())
    FROM duckdb_columns() WHERE NOT internal
    ORDER BY schema_name <> 'main', schema_name, lower(table_name), column_index
"""
_COMMENTS = """
    SELECT schema_name, table_name, comment FROM duckdb_tables()
    UNION ALL SELECT schema_name, view_name, comment FROM duckdb_views() WHERE NOT internal
"""
_KEYS = """
    SELECT schema_name, table_name, constraint_column_names,
           referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')
"""


def read_tables(db: duckdb.DuckDBPyConnection) -> list[Table]:
    primary: set[tuple[str, str, str]] = set()
    references: dict[tuple[str, str, str], Reference] = {}
    for schema, table, own, parent, theirs in db.execute(_KEYS).fetchall():
        if parent is None:
            primary.update((schema, table, name) for name in own)
            continue
        parent = parent if schema == "main" else f"{schema}.{parent}"
        for name, target in zip(own, theirs, strict=True):
            references[schema, table, name] = Reference(table=parent, column=target)

    columns: dict[tuple[str, str, bool], list[Column]] = defaultdict(list)
    for schema, table, name, type_name, comment, is_view in db.execute(_COLUMNS).fetchall():
        key = (schema, table, name)
        columns[schema, table, is_view].append(
            Column(
                name=name,
                type=type_name,
                primary_key=key in primary,
                references=references.get(key),
                comment=comment,
            )
        )
    comments = {(schema, table): said for schema, table, said in db.execute(_COMMENTS).fetchall()}
    return [
        Table(
            name=table,
            namespace=None if schema == "main" else schema,
            columns=tuple(found),
            is_view=is_view,
            comment=comments.get((schema, table)),
        )
        for (schema, table, is_view), found in columns.items()
    ]
