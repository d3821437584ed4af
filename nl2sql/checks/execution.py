"""The validator's first layer: guard, mend, bind, run, then doubts."""

from dataclasses import dataclass

from nl2sql.catalog.catalog import Catalog
from nl2sql.checks.doubts import DOUBTS
from nl2sql.checks.failure import failure_verdict
from nl2sql.checks.mends import MENDS
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.printable import counted
from nl2sql.sources.guard import guard
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.result import QueryResult
from nl2sql.sources.source import Connection


@dataclass(frozen=True)
class Checked:
    sql: str  # after any mends
    verdicts: list[Verdict]
    result: QueryResult | None  # None when it did not run


def check_query(
    connection: Connection,
    catalog: Catalog,
    question: str,
    sql: str,
    as_written: bool = False,
    mends: bool = True,
    doubts: bool = True,
) -> Checked:
    """`as_written` is for the user's own SQL, which is neither mended nor doubted."""

    def subject_of(sql: str) -> Subject:
        return Subject(question, sql, guard(sql, catalog.dialect), catalog, connection)

    verdicts: list[Verdict] = []
    try:
        subject = subject_of(sql)
        for mend in MENDS if mends and not as_written else []:
            if (mended := mend(subject)) and mended.sql:
                verdicts.append(mended)
                subject = subject_of(sql := mended.sql)
        result = connection.run(sql)
    except QueryError as error:
        return Checked(sql, [*verdicts, failure_verdict(error, sql, catalog)], None)
    rows = counted(len(result.rows), "row") + (", cut at the row cap" if result.truncated else "")
    message = f"{rows}; guard, bind and run passed"
    verdicts.append(
        Verdict(layer="execution", outcome="passed", rule="run", message=message, sql=sql)
    )
    if doubts and not as_written:
        verdicts += [doubt for rule in DOUBTS if (doubt := rule(subject, result))]
    return Checked(sql, verdicts, result)
