"""Find out what the role that we connect as may do, and take a superuser's powers away."""

from typing import Any

import psycopg

from nl2sql.printable import counted
from nl2sql.sources.engines.postgres.schema import OWN_SCHEMAS
from nl2sql.sources.schema import literal, quote
from nl2sql.sources.source import WriteAccess

# Row security and foreign tables go by the role, so there another role would see other rows.
_MAY_DEMOTE = """
    SELECT array_to_string(array(SELECT quote_ident(s) FROM unnest(current_schemas(false)) s), ',')
    WHERE current_setting('is_superuser')::bool
      AND EXISTS (SELECT FROM pg_roles WHERE rolname = 'pg_read_all_data')
      AND NOT EXISTS (SELECT FROM pg_class WHERE relrowsecurity OR relkind = 'f')
"""
_WRITABLE = f"""
    SELECT current_user, current_database(), current_setting('is_superuser')::bool,
           count(*) FILTER (WHERE has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE')
                               OR has_any_column_privilege(c.oid, 'INSERT, UPDATE')),
           coalesce(array_agg(DISTINCT nspname::text), '{{public}}')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'f') AND NOT relispartition AND {OWN_SCHEMAS}
"""


def demotion_sql(db: psycopg.Connection[Any]) -> str:
    """Return SQL after which a superuser can only read, or "" if that is needless or impossible."""
    if (found := db.execute(_MAY_DEMOTE).fetchone()) is None:
        return ""
    # The search path may hold "$user", which would come to mean the other role. With row_security
    # off, a policy added later gives an error where it would have hidden rows.
    return (
        f"SELECT set_config('search_path', {literal(found[0])}, true);"
        "SET LOCAL row_security = off; SET LOCAL ROLE pg_read_all_data"
    )


def write_access(db: psycopg.Connection[Any]) -> WriteAccess | None:
    """Return a warning if the role is a superuser or can change a table."""
    [(role, database, is_superuser, writable, schemas)] = db.execute(_WRITABLE).fetchall()
    if not is_superuser and not writable:
        return None
    power = "is a superuser" if is_superuser else f"can change {counted(writable, 'table')}"
    listed = ", ".join(map(quote, schemas))
    return WriteAccess(
        f"The role {role} {power}.",
        "CREATE ROLE nl2sql_reader LOGIN PASSWORD 'choose one';\n"
        f"GRANT CONNECT ON DATABASE {quote(database)} TO nl2sql_reader;\n"
        f"GRANT USAGE ON SCHEMA {listed} TO nl2sql_reader;\n"
        f"GRANT SELECT ON ALL TABLES IN SCHEMA {listed} TO nl2sql_reader;",
    )
