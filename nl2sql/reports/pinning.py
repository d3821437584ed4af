"""Turn an answered run into a section of a report."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import count

from nl2sql.agent.conversation import Previous
from nl2sql.agent.learning import example_of
from nl2sql.agent.question import checked_question
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.periods import periods_in
from nl2sql.errors import UsageError
from nl2sql.parameters.changing import Value
from nl2sql.parameters.finding import parameters_in
from nl2sql.presentation.charts import Chart, suggested_chart
from nl2sql.presentation.columns import styled
from nl2sql.presentation.sql_layout import laid_out
from nl2sql.reports.report_file import Report, ReportFile, Section
from nl2sql.reports.values import listed_values
from nl2sql.trace.events import CHANGE, Event, VerdictGiven
from nl2sql.trace.moment import Moment

_READS_THE_CLOCK = re.compile(
    r"\bcurrent_(?:date|timestamp)\b|\b(?:now|today|curdate)\(|'now'", re.I
)


def question_of(events: Sequence[Event]) -> str:
    """Return the question that a run would be pinned under, or refuse one that has no query."""
    run = Previous.of(events)
    if (example := example_of(run)) is None:
        is_answered = run.answer and run.answer.status == "answered"
        why = "was answered with no query" if is_answered else "has no answer"
        raise UsageError(f"This run {why}, so there is nothing to pin. Pin one that has rows.")
    return example.question


def pin(
    file: ReportFile,
    events: Sequence[Event],
    question: str | None = None,
    note: str | None = None,
    chart: Chart | None = None,
) -> str:
    """Add a run's answer to a report, and return the news of it. `chart` replaces the usual one.

    A question that is pinned already is replaced where it stands, and keeps its note.
    """
    asked, start = question_of(events), Previous.of(events).start
    question = checked_question(asked if question is None else question)
    report = file.read_if_there() or Report()
    require_same_source(file, report, start.source_names)
    old = report.section_for(question)
    section = _section(events, question, [each for each in report.sections if each is not old])
    note = (old.note if old else "") if note is None else note.strip()
    section = section.model_copy(update={"note": note, "chart": chart or section.chart})
    if old:
        file.replace(old, section)
    else:
        file.add(section, start.source_names)
    number = report.sections.index(old) + 1 if old else len(report.sections) + 1
    news = f"{'Replaced' if old else 'Pinned as'} section {number} of {file.path.name}"
    news += f", with {listed_values(section.parameters)}." if section.parameters else "."
    fixed = [str(p) for p in periods_in(question, start.today) if str(p) in section.assumptions]
    return " ".join(
        [news, *(f"Its dates cannot be moved, so {each} in every run." for each in fixed)]
    )


def require_same_source(file: ReportFile, report: Report, names: Sequence[str]) -> None:
    """Refuse an answer from another source than a report's sections are about."""
    if report.sections and not file.is_about(report, names):
        raise UsageError(
            f"{file.path.name} is about {' + '.join(report.sources) or 'the demo'}, and this "
            "answer is not. Pin it to another report, or correct `sources` in that one."
        )


def _section(events: Sequence[Event], question: str, others: Sequence[Section]) -> Section:
    run = Previous.of(events)
    start, answer, moment = run.start, run.answer, Moment.after(run.start, events)
    assert answer and answer.sql
    catalog, sql = Catalog(start.dialect, start.tables, {}), laid_out(answer.sql, start.dialect)
    grounded = moment.grounded
    is_analysis = not run.follows and any(
        isinstance(event, VerdictGiven) and event.verdict.rule == CHANGE for event in events
    )
    is_analysis &= answer.confidence is not None and question == start.question
    rows = moment.rows and moment.rows.as_result()
    parameters = _named_parameters(question, sql, catalog, start.today, others)
    # The dates of a phrase that moves on with the calendar are not those of the next run.
    renewed = [
        str(period)
        for period in periods_in(question, start.today)
        if period.phrase.lower() in parameters.values() or _READS_THE_CLOCK.search(sql)
    ]
    return Section(
        question=question,
        sql=sql,
        # The split that tells most, and so its chart, may be another next time.
        chart=suggested_chart(styled(rows, sql, catalog)) if rows and not is_analysis else None,
        parameters=parameters,
        pinned_on=start.today,
        confidence=str(answer.confidence or ""),
        doubts=[doubt.message for doubt in answer.doubts],
        assumptions=[
            each for each in answer.assumptions if each not in renewed and not answer.saved
        ],
        analysis=is_analysis,
        terms={**grounded.proposed, **grounded.terms} if is_analysis and grounded else {},
    )


def _named_parameters(
    question: str, sql: str, catalog: Catalog, written_on: date, others: Sequence[Section]
) -> dict[str, Value]:
    """Return a section's parameters. A name has one value in a report, so 2016 may be `year_2`."""
    taken, own = Report(sections=list(others)).parameters, dict[str, Value]()
    for each in parameters_in(question, sql, catalog, written_on):
        names = (each.name if number == 1 else f"{each.name}_{number}" for number in count(1))
        free = (n for n in names if n not in own and taken.get(n, each.value) == each.value)
        own[next(free)] = each.value
    return own


def with_other_sql(section: Section, sql: str) -> Section:
    """Return a section with the user's own SQL, of which nothing that we said still holds."""
    kept = section.model_dump(include={"question", "note", "chart", "parameters", "pinned_on"})
    return Section(**kept, sql=sql)
