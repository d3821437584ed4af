"""Describe MySQL and MariaDB to the rest of nl2sql."""

import re
from typing import TYPE_CHECKING

from nl2sql.sources.dialects import Dialect, Server
from nl2sql.sources.query_error import change_refusal, refusal

if TYPE_CHECKING:
    from sqlglot.tokenizer_core import Token


def _check_tokens(sql: str, tokens: list["Token"]) -> None:
    """Refuse what sqlglot's parser would skip, or take for a slip of syntax."""
    from sqlglot.tokenizer_core import TokenType

    if into := next((token for token in tokens if token.token_type == TokenType.INTO), None):
        raise change_refusal("INTO", (into.start, into.end + 1))
    ends, starts = [-1, *(t.end for t in tokens)], [*(t.start for t in tokens), len(sql)]
    comments = " ".join(sql[end + 1 : start] for end, start in zip(ends, starts, strict=True))
    if re.search(r"/\*M?!", comments) or any(t.token_type == TokenType.HINT for t in tokens):
        raise refusal("active-comment", "MySQL acts on a /*! or /*+ comment. Remove it.")


DIALECT = Dialect(
    name="mysql",
    title="MySQL",
    source_class="nl2sql.sources.engines.mysql.source:MysqlSource",
    opens=Server(
        schemes=("mysql", "mariadb"),
        extra="mysql",
        driver_modules=("pymysql",),
        password_places="MYSQL_PWD or ~/.my.cnf",
        says_no_password="using password: NO",
        says_wrong_password="using password: YES",
        says_no_database="Unknown database",
        says_no_access="denied for user .* to database",
    ),
    name_quote="`",
    backslash_escapes=True,
    reserved_words="""
        _ascii _binary _latin1 _utf8 _utf8mb3 _utf8mb4 accessible add analyze asensitive before
        bigint binary blob call cascade change char character charset condition continue convert
        cume_dist current_role cursor database databases day_hour day_microsecond day_minute
        day_second dec decimal declare delayed delete_domain_id dense_rank deterministic distinctrow
        div do_domain_ids double dual each elseif empty enclosed escaped exit explain external
        first_value float float4 float8 force fulltext function generated get grouping groups
        high_priority hour_microsecond hour_minute hour_second if ignore ignore_domain_ids infile
        inout insensitive int int1 int2 int3 int4 int8 integer io_after_gtids io_before_gtids
        iterate json_table key keys kill lag last_value lead leave library linear lines load
        localtime localtimestamp long longblob longtext loop low_priority manual master_bind
        master_demote_to_replica master_demote_to_slave master_ssl_verify_server_cert match maxvalue
        mediumblob mediumint mediumtext middleint minute_microsecond minute_second mod modifies
        no_write_to_binlog nth_value ntile numeric of optimize optimizer_costs option optionally out
        outfile over page_checksum parallel parse_vcol_expr partition percent_rank portion precision
        procedure purge range rank read read_write reads real recursive ref_system_id release rename
        repeat replace require resignal restrict return row row_number rows schema schemas
        second_microsecond sensitive separator sets signal smallint spatial specific sql
        sql_big_result sql_buffer_result sql_cache sql_calc_found_rows sql_no_cache sql_small_result
        sqlexception sqlstate sqlwarning ssl starting stats_auto_recalc stats_persistent
        stats_sample_pages stored straight_join system terminated tinyblob tinyint tinytext trailing
        trigger undo unlock unsigned usage use utc_date utc_time utc_timestamp varbinary varchar
        varcharacter varying vector virtual while write year_month zerofill
    """,
    refused_functions=r"""
        sleep | benchmark | load_file | get_lock | release_(all_)?locks? | sys_(exec|eval|set)
        | (master|source)_(pos|gtid)_wait | wait_for_executed_gtid_set | spider_\w+
    """,
    allows_any_function_in_from=True,
    reads_table_after_in=False,
    check_tokens=_check_tokens,
    says_unknown_column=r"Unknown column '(?:[^']+\.)?([^']+)'",
    says_unknown_table=r"Table '(?:[^']+\.)?([^']+)' does",
    has_fetch_first=False,
    json_text="json_value({column}, {path})",
    ungrouped_columns="up to a setting",
    finds_keys_in_expressions=False,
)
