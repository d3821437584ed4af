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
        accessible add analyze asensitive before bigint binary blob call cascade change char
        character charset condition continue convert current_role cursor database databases day_hour
        day_microsecond day_minute day_second dec decimal declare delayed deterministic distinctrow
        div double dual each elseif enclosed escaped exit explain float float4 float8 force fulltext
        function groups high_priority hour_microsecond hour_minute hour_second if ignore infile
        inout insensitive int int1 int2 int3 int4 int8 integer iterate key keys kill lag lead leave
        linear lines load localtime localtimestamp long longblob longtext loop low_priority match
        maxvalue mediumblob mediumint mediumtext middleint minute_microsecond minute_second mod
        modifies numeric optimize option optionally out outfile over page_checksum partition portion
        precision procedure purge range rank read read_write reads real recursive release rename
        repeat replace require resignal restrict return row row_number rows schema schemas
        second_microsecond sensitive separator signal smallint spatial specific sql sqlexception
        sqlstate sqlwarning ssl starting straight_join system terminated tinyblob tinyint tinytext
        trailing trigger undo unlock unsigned usage use utc_date utc_time utc_timestamp varbinary
        varchar varcharacter varying while write year_month zerofill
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
)
