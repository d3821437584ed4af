"""Read PostgreSQL's catalog and statistics, in as many queries for one table as for thousands."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import psycopg

from nl2sql.sources.schema import Column, ColumnStatistics, Reference, Table

OWN_SCHEMAS = "nspname !~ '^pg_' AND nspname <> 'information_schema'"

# A table that was never analysed has -1 rows, or 0 rows and no pages before version 14.
_TABLES = f"""
    WITH parts AS (
        SELECT pg_partition_root(oid) AS root, sum(greatest(reltuples, 0)::float8) AS rows
        FROM pg_class WHERE relispartition AND relkind = 'r' GROUP BY 1
    )
    SELECT c.oid, relname, relkind IN ('v', 'm'), description,
           CASE WHEN nspname <> coalesce(current_schema(), '') THEN nspname END,
           nullif(greatest(coalesce(parts.rows, reltuples), 0), 0)::bigint,
           has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN parts ON root = c.oid
    LEFT JOIN pg_description d ON objoid = c.oid AND classoid = c.tableoid AND objsubid = 0
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND {OWN_SCHEMAS}
      AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e'
                        AND classid = 'pg_class'::regclass)
    ORDER BY 5 NULLS FIRST, lower(relname), relname
"""
_COLUMNS = """
    SELECT attrelid, attnum, attname, description,
           CASE t.typtype
               WHEN 'e' THEN (
                   SELECT 'enum(' || string_agg(quote_literal(enumlabel), ','
                                                ORDER BY enumsortorder) || ')'
                   FROM pg_enum WHERE enumtypid = t.oid)
               WHEN 'd' THEN format_type(typbasetype, typtypmod)
               ELSE format_type(atttypid, atttypmod) END
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_description
           ON objoid = attrelid AND classoid = 'pg_class'::regclass AND objsubid = attnum
    WHERE attrelid IN (SELECT unnest(%s::oid[])) AND attnum > 0 AND NOT attisdropped
      AND has_column_privilege(attrelid, attnum, 'SELECT')
    ORDER BY attrelid, attnum
"""
_KEYS = """
    SELECT conrelid, own, confrelid, theirs
    FROM pg_constraint, unnest(conkey, confkey) AS pair(own, theirs)
    WHERE contype IN ('p', 'f') AND conparentid = 0
"""
_STATISTICS = """
    SELECT CASE WHEN schemaname = current_schema() THEN '' ELSE schemaname || '.' END || tablename,
           attname, null_frac, n_distinct, most_common_vals::text::text[], most_common_freqs,
           histogram_bounds::text::text[]
    FROM pg_stats
    WHERE tablename IN (SELECT unnest(%s::name[])) AND attname IN (SELECT unnest(%s::name[]))
    ORDER BY inherited
"""
_SHORTER = {
    "character varying": "varchar",
    "character": "char",
    " without time zone": "",
}


def read_tables(db: psycopg.Connection[Any]) -> tuple[list[Table], int]:
    """Return the tables that the role may read, and the number that it may not."""
    listed = db.execute(_TABLES).fetchall()
    readable = [row for row in listed if row[-1]]
    full_names = {row[0]: ".".join(filter(None, [row[4], row[1]])) for row in readable}
    declared = db.execute(_COLUMNS, [list(full_names)]).fetchall()
    names = {(table, number): name for table, number, name, *_ in declared}

    primary: set[tuple[int, int]] = set()
    references: dict[tuple[int, int], Reference] = {}
    for table, own, parent, theirs in db.execute(_KEYS).fetchall():
        if not parent:
            primary.add((table, own))
        elif target := names.get((parent, theirs)):
            references[table, own] = Reference(table=full_names[parent], column=target)

    columns: dict[int, list[Column]] = defaultdict(list)
    for table, number, name, comment, type_name in declared:
        columns[table].append(
            Column(
                name=name,
                type=_shortened(type_name or "enum"),
                primary_key=(table, number) in primary,
                references=references.get((table, number)),
                comment=comment,
            )
        )
    tables = [
        Table(
            name=name,
            namespace=namespace,
            columns=tuple(columns[oid]),
            is_view=is_view,
            row_count=rows,
            comment=comment,
            is_remote=True,
            is_estimate=rows is not None,
            dialect="postgres",
        )
        for oid, name, is_view, comment, namespace, rows, _ in readable
        if columns[oid]
    ]
    return tables, len(listed) - len(readable)


@cache
def _shortened(type_name: str) -> str:
    if type_name.startswith("enum("):
        return type_name
    for long, short in _SHORTER.items():
        type_name = type_name.replace(long, short)
    return type_name


def read_statistics(
    db: psycopg.Connection[Any], columns: Sequence[tuple[Table, Column]]
) -> dict[tuple[str, str], ColumnStatistics]:
    """Return the planner's statistics for the columns, by table name and column name."""
    wanted = {(t.full_name, c.name): t.row_count or 0 for t, c in columns}
    found = {}
    names = [list({t.name for t, _ in columns}), list({c.name for _, c in columns})]
    for table, column, nulls, distinct, values, shares, others in db.execute(_STATISTICS, names):
        if count := wanted.get((table, column)):
            # A negative count is a share of the rows.
            different = round(distinct if distinct >= 0 else -distinct * count)
            commonest = [
                (v, round(s * count)) for v, s in zip(values or (), shares or (), strict=False)
            ]
            found[table, column] = ColumnStatistics(
                count, round(nulls * count), different, commonest, others or []
            )
    return found
