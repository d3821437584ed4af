"""Run SQL that the user wrote, and get their consent before any expensive query.

Every front end shares this. It imports nothing that a model needs, so `nl2sql sql` starts quickly.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from nl2sql.checks.checked import Checked, check_as_written
from nl2sql.checks.verdict import Verdict
from nl2sql.printable import valid_text
from nl2sql.sources.query_error import EXPENSIVE, TooExpensive
from nl2sql.sources.rows.result import Kind
from nl2sql.sources.source import Connection, Source
from nl2sql.trace.answer import Answer

if TYPE_CHECKING:
    from nl2sql.catalog.catalog import Catalog

# This callback gets a server's estimate of a query's cost, and says whether the query may run.
ConfirmCost = Callable[[str], Awaitable[bool]]

_CORRECT_IT = "\nCorrect the query; `nl2sql schema` lists the names and types."


async def may_run(error: TooExpensive, source: Source, confirm: ConfirmCost | None) -> bool:
    """Return whether the settings, or else the user, allow an expensive query."""
    return source.limits.allow_expensive or (confirm is not None and await confirm(error.estimate))


async def check_with_consent(
    source: Source, check: Callable[[Connection], Checked], confirm: ConfirmCost | None
) -> Checked:
    """Check a query, and check it again if it was too expensive and is then allowed."""
    checked = await source.use(check)
    error = checked.error
    if not isinstance(error, TooExpensive) or not await may_run(error, source, confirm):
        return checked
    checked = await source.use(check, allowed=checked.sql)
    message = f"{error.estimate} It was allowed."
    consent = Verdict(layer="execution", outcome="passed", rule=EXPENSIVE, message=message)
    return replace(checked, verdicts=[consent, *checked.verdicts])


async def check_own_sql(
    source: Source, sql: str, confirm: ConfirmCost | None = None, catalog: "Catalog | None" = None
) -> Checked:
    """Guard and run the user's SQL, whether it was typed, saved or edited into a run."""
    check = partial(check_as_written, dialect=source.dialect, sql=sql, catalog=catalog)
    return await check_with_consent(source, check, confirm)


async def answer_own_sql(source: Source, sql: str) -> tuple[Answer, list[Kind]]:
    """Return the answer to the user's SQL and the kinds of its columns, leaving no trace."""
    sql = valid_text(sql)
    checked = await check_own_sql(source, sql)
    if result := checked.result:
        return Answer(status="answered", question=sql, sql=sql).with_rows(result), result.kinds
    verdict = checked.verdicts[-1]
    advice = _CORRECT_IT if verdict.rule in ("bind", "run") else ""
    return Answer.stopped_by(verdict, sql, sql, advice), []
