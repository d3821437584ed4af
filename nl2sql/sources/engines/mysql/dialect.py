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
        add before call change character condition current_date current_time current_user cursor
        database databases dec decimal div double explain float force function grant groups if
        ignore int integer interval key keys kill lag lead leave lines load lock long loop match mod
        option out partition precision procedure range rank read real release rename repeat replace
        require return row rows schema signal sql system trigger usage use write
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
    ungrouped_columns="up to a setting",
)
