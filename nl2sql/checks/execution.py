"""Guard, bind, run, mend and doubt a query. This is the validator's execution layer."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.checks.analysis.text import NotInText
from nl2sql.checks.checked import Checked, passed_verdict
from nl2sql.checks.data_notes import DATA_NOTES
from nl2sql.checks.doubts import DOUBTS, READS_ENGLISH, SETTLED_BY_COMPILER
from nl2sql.checks.failure import failure_verdict
from nl2sql.checks.fit import misfit
from nl2sql.checks.mends import MENDS, When
from nl2sql.checks.probes import Probes
from nl2sql.checks.subject import QuestionContext, Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.printable import one_line
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.query_error import LIMIT_RULES, QueryCancelled, QueryError
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.source import Connection

T = TypeVar("T")

_MOST_MENDS = 8
_MOST_DOUBTS = 3


def check_query(
    connection: Connection,
    catalog: Catalog,
    question: str,
    sql: str,
    mends: bool = True,
    doubts: bool = True,
    context: QuestionContext | None = None,
) -> Checked:
    """Run a query that a model wrote, mending it where a rule can, and then look for doubts."""
    probes = Probes(connection, catalog)
    context = context or QuestionContext()

    def attempt(sql: str) -> tuple[Subject, QueryResult | None]:
        tree: exp.Expr = exp.Select()
        try:
            tree = guard(sql, catalog.dialect)
            return Subject(question, sql, tree, catalog, probes, None, context), connection.run(sql)
        except QueryError as error:
            return Subject(question, sql, tree, catalog, probes, error, context), None

    verdicts: list[Verdict] = []
    subject, result = attempt(sql)
    for _ in range(_MOST_MENDS if mends else 0):
        if not (mended := _first_mend(subject, verdicts)) or not mended.sql:
            break
        after, rows = attempt(mended.sql)
        if _progress(after) < _progress(subject):  # A mend must not set a query back.
            break
        subject, result = after, rows
        verdicts.append(mended)
    if result is None:
        assert subject.error
        failure = failure_verdict(subject.error, subject.sql, catalog)
        return Checked(subject.sql, [*verdicts, failure], None, subject.error)
    verdicts.append(passed_verdict(subject.sql, result))
    if not doubts:
        return Checked(subject.sql, verdicts, result)
    verdicts += _doubts(subject, result)

    def sentence_of(rule: Callable[[Subject, QueryResult], str | None]) -> str | None:
        found = _try_rule(rule.__name__, partial(rule, subject, result))
        if isinstance(found, Verdict):
            verdicts.append(found)
        return one_line(found) if isinstance(found, str) else None

    notes = list(filter(None, map(sentence_of, DATA_NOTES)))
    return Checked(subject.sql, verdicts, result, data_notes=notes, misfit=sentence_of(misfit))


def data_notes_on(
    connection: Connection, catalog: Catalog, question: str, sql: str, result: QueryResult
) -> list[str]:
    """Return the notes on the data for a query that has run, and is neither mended nor doubted."""
    try:
        tree = guard(sql, catalog.dialect)
    except QueryError:  # A query that joins sources may be in a dialect of its own.
        return []
    subject = Subject(question, sql, tree, catalog, Probes(connection, catalog))
    found = (_try_rule(rule.__name__, partial(rule, subject, result)) for rule in DATA_NOTES)
    return [one_line(each) for each in found if isinstance(each, str)]


def _progress(subject: Subject) -> int:
    """Score how far a query gets: 0 if the guard stops it, 1 if it fails later, 2 if it runs."""
    if not subject.error:
        return 2
    return 0 if subject.error.stage == "guard" else 1


def _first_mend(subject: Subject, verdicts: list[Verdict]) -> Verdict | None:
    """Return the first mend that applies, and add to `verdicts` any rule that was skipped."""
    error = subject.error
    state = When.RUNS if not error else When.FAILS
    if error and error.rule == "one-statement":
        state = When.SEEMS_SEVERAL
    elif error and (error.is_refusal or error.rule in LIMIT_RULES):
        return None
    for mend, when in MENDS:
        if state in when and (verdict := _try_rule(mend.__name__, partial(mend, subject))):
            if verdict.outcome == "mended":
                return verdict
            if verdict not in verdicts:
                verdicts.append(verdict)
    return None


def _doubts(subject: Subject, result: QueryResult) -> list[Verdict]:
    verdicts: list[Verdict] = []
    silent = SETTLED_BY_COMPILER if subject.context.is_compiled else set()
    silent = silent if subject.is_in_english else silent | READS_ENGLISH
    for rule in [each for each in DOUBTS if each not in silent]:
        doubted = sum(verdict.outcome == "doubt" for verdict in verdicts)
        if doubted < _MOST_DOUBTS and (
            found := _try_rule(rule.__name__, partial(rule, subject, result))
        ):
            verdicts.append(found)
    return verdicts


def _try_rule(name: str, rule: Callable[[], T | None]) -> T | Verdict | None:
    """Call a rule. A fault in it becomes a "skipped" verdict, so that the query goes on."""
    try:
        return rule()
    except NotInText:
        return None
    except QueryCancelled:
        raise
    except Exception as error:
        return Verdict(
            layer="execution",
            outcome="skipped",
            rule=name.replace("_", "-"),
            message=f"This check could not be made ({type(error).__name__}).",
        )
