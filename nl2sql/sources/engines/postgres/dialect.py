"""Describe PostgreSQL to the rest of nl2sql."""

from nl2sql.sources.dialects import Dialect, Server

DIALECT = Dialect(
    name="postgres",
    title="PostgreSQL",
    source_class="nl2sql.sources.engines.postgres.source:PostgresSource",
    opens=Server(
        schemes=("postgresql", "postgres"),
        extra="postgres",
        driver_modules=("psycopg",),
        password_places="PGPASSWORD or ~/.pgpass",
        says_no_password="no password supplied",
        says_wrong_password="password authentication failed",
        says_no_database='database ".*" does not exist',
        says_no_access="permission denied for database",
        compares_zoned_timestamps=True,
        casts_enums_to_text=True,
    ),
    name_quote='"',
    backslash_escapes=False,
    reserved_words="""
        analyse analyze asymmetric authorization binary collation concurrently current_catalog
        current_role current_schema deferrable freeze initially isnull localtime localtimestamp
        overlaps placing session_user similar symmetric trailing user variadic verbose
    """,
    refused_functions=r"""
        set_config | setseed | pg_sleep\w* | pg_(try_)?advisory_\w+ | pg_notify
        | pg_(terminate|cancel)_backend | pg_reload_conf | pg_rotate_logfile | pg_promote
        | pg_read_(binary_)?file | pg_stat_file | pg_ls_\w+ | pg_file_\w+ | pg_stat_reset\w*
        | pg_switch_wal | pg_(create|drop|copy|logical|replication|backup)_\w+
        | lo_(import|export|creat|create|unlink|put|from_bytea|truncate) | lowrite
        | dblink\w* | \w+_to_xml\w* | ts_stat | txid_current | pg_current_xact_id
    """,
    allows_any_function_in_from=True,
    reads_table_after_in=False,
    check_tokens=None,
    says_unknown_column=r'^column "?(?:\S+\.)?(.+?)"? does not exist',
    says_unknown_table=r'relation "(?:[^"]+\.)?([^"]+)" does not',
    has_ilike=True,
    from_epoch="to_timestamp({})",
    has_cast_operator=True,
    counts_days_by_minus=True,
    fraction_type="DECIMAL",
    rounds_only_decimals=True,
    unites_nulls_as_text=True,
    column_names_mind_case=True,
    unordered_types=r"(json|xml|point|line|lseg|box|path|polygon|circle)(\[\])?",
)
