"""The functions that the guard refuses by name. A read-only transaction lets most of them run."""

import re

_EVERYWHERE = "load_extension|nextval|setval|write_log|writefile"
_BY_DIALECT = {
    "postgres": r"""
        set_config | setseed | pg_sleep\w* | pg_(try_)?advisory_\w+ | pg_notify
        | pg_(terminate|cancel)_backend | pg_reload_conf | pg_rotate_logfile | pg_promote
        | pg_read_(binary_)?file | pg_stat_file | pg_ls_\w+ | pg_file_\w+ | pg_stat_reset\w*
        | pg_switch_wal | pg_(create|drop|copy|logical|replication|backup)_\w+
        | lo_(import|export|creat|create|unlink|put|from_bytea|truncate) | lowrite
        | dblink\w* | \w+_to_xml\w* | ts_stat | txid_current | pg_current_xact_id
    """,
    "mysql": r"""
        sleep | benchmark | load_file | get_lock | release_(all_)?locks? | sys_(exec|eval|set)
        | (master|source)_(pos|gtid)_wait | wait_for_executed_gtid_set | spider_\w+
    """,
}


def has_side_effects(function: str, dialect: str) -> bool:
    pattern = "|".join(filter(None, [_EVERYWHERE, _BY_DIALECT.get(dialect)]))
    return bool(re.fullmatch(pattern, function, re.VERBOSE))
