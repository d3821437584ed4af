"""Run a report's sections on today's data, through the guard and with no model."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime

from nl2sql.agent.own_sql import ConfirmCost, check_with_consent
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.checks.checked import Checked, check_as_written
from nl2sql.checks.execution import data_notes_on
from nl2sql.checks.summaries.sentence import summary_of
from nl2sql.errors import Nl2sqlError
from nl2sql.parameters.changing import Changed, Value, Written, unit_of, with_values
from nl2sql.parameters.literals import CannotChange
from nl2sql.parameters.periods import days_from, is_relative, named_periods
from nl2sql.presentation.charts import Chart, column_names, is_time, suggested_chart
from nl2sql.presentation.columns import StyledResult, styled
from nl2sql.presentation.plots import CannotPlot, plot_of
from nl2sql.presentation.sql_layout import laid_out
from nl2sql.printable import counted
from nl2sql.reports.edition import DOUBT, NOT_DRAWN, NOTE, Edition, Outcome, Remark
from nl2sql.reports.report_file import NO_CHART, Report, Section
from nl2sql.reports.values import listed_values, title_with, today_in, values_in_force
from nl2sql.sources.query_error import TooExpensive
from nl2sql.sources.rows.result import QueryResult, filtered_and_sorted
from nl2sql.sources.source import Connection

_MOST_BARS = 60


async def run_report(
    report: Report,
    workspace: Workspace,
    values: Mapping[str, Value],
    confirm: ConfirmCost | None = None,
    on_section: Callable[[int], None] = lambda _: None,
) -> Edition:
    """Run every section with these values. One that fails says why, and the rest still run."""
    ran_at = datetime.now().astimezone()
    sections = [_Running(section, workspace, values, confirm) for section in report.sections]

    def query_all(connection: Connection) -> None:  # A connection costs more than most queries.
        for number, section in enumerate(sections, 1):
            on_section(number)
            section.query(connection)

    await workspace.source.use(query_all)
    outcomes = [await section.outcome() for section in sections]
    source, in_force = workspace.source, values_in_force(report, values)
    return Edition(
        title_with(report, values), source.name, ran_at, in_force, source.notices, outcomes
    )


def _in_a_set_order(shown: StyledResult) -> StyledResult:
    """Sort the rows of a query that asks for no order, which could differ at each run."""
    result = shown.result
    if shown.is_sorted or (chart := suggested_chart(shown)) is None:
        return shown
    x = column_names(result).index(chart.x)
    is_ranking = chart.kind == "bar" and not chart.series and not is_time(shown, x)
    labels = [(i, False) for i in range(len(result.columns)) if i not in shown.figures]
    for order in [*reversed(labels), *([(shown.main or 0, True)] if is_ranking else [])]:
        result = replace(result, rows=filtered_and_sorted(result, "", order))
    return replace(shown, result=result, is_ranked=is_ranking)


class _Running:
    """This takes one section from its stored SQL to its outcome."""

    def __init__(
        self,
        section: Section,
        workspace: Workspace,
        values: Mapping[str, Value],
        confirm: ConfirmCost | None,
    ) -> None:
        self._section, self._workspace, self._confirm = section, workspace, confirm
        self._values, self._today = values, today_in(values)
        self._now = Changed(section.question, section.sql)
        self._first_try: Checked | None = None

    def query(self, connection: Connection) -> None:
        """Run the section's SQL. If that raises, as on a lost connection, `outcome` tries again."""
        with suppress(Nl2sqlError):
            self._first_try = None if self._section.analysis else self._checked(connection)

    async def outcome(self) -> Outcome:
        try:
            analysed = await self._analysed() if self._section.analysis else None
            outcome = analysed or await self._queried()
        except Nl2sqlError as error:
            advice = " Correct the section's SQL or its parameters."
            cause = str(error) + (advice if isinstance(error, CannotChange) else "")
            outcome = Outcome(self._now.question, self._now.sql, self._pinned(), error=cause)
        return replace(outcome, remarks=[*outcome.remarks, *self._note()])

    def _take_values(self, connection: Connection) -> None:
        section, catalog = self._section, self._workspace.catalog
        written_on = section.pinned_on or date.today()
        written = Written(section.question, section.sql, section.parameters, written_on)
        self._now = with_values(written, self._values, catalog, self._today, connection)

    def _checked(self, connection: Connection) -> Checked:
        self._take_values(connection)
        catalog, now = self._workspace.catalog, self._now
        checked = check_as_written(connection, catalog.dialect, now.sql, catalog)
        if checked.result is None:
            return checked
        notes = data_notes_on(connection, catalog, now.question, now.sql, checked.result)
        return replace(checked, data_notes=notes)

    async def _queried(self) -> Outcome:
        checked = self._first_try
        if checked is None or isinstance(checked.error, TooExpensive):
            checked = await check_with_consent(self._workspace.source, self._checked, self._confirm)
        if (result := checked.result) is None:
            raise Nl2sqlError(checked.verdicts[-1].message)
        catalog, now, notes = self._workspace.catalog, self._now, checked.data_notes
        summary = await asyncio.to_thread(summary_of, result, now.sql, catalog)
        remarks = [*self._pinned(), *(Remark("About the data", note) for note in notes)]
        if self._section.analysis:
            said = "The change could not be analysed again, so this is the split that was pinned."
            remarks.append(Remark("About the data", said))
        return await asyncio.to_thread(self._drawn, now.sql, result, summary, remarks)

    async def _analysed(self) -> Outcome | None:
        """Work out anew why a figure changed, since another split may tell more by now."""
        from nl2sql.agent.runs import analysis_run  # Most reports need none of the stages.

        await self._workspace.source.use(self._take_values)
        terms = [
            Term(term=t, meaning=m)
            for t, m in self._section.terms.items()
            if t.strip() and m.strip()
        ]
        run = analysis_run(self._workspace, self._now.question, terms, self._today)
        run.confirm = self._confirm
        answer = await run.execute()
        if answer.status != "answered" or not answer.sql:
            return None
        remarks = [
            Remark("This run", str(answer.confidence)),
            *(Remark(DOUBT, doubt.message) for doubt in answer.doubts),
            *(Remark("Assumed", each) for each in answer.assumptions),
        ]
        sql = laid_out(answer.sql, self._workspace.catalog.dialect)
        return self._drawn(sql, answer.as_result(run.kinds), answer.reason, remarks)

    def _drawn(self, sql: str, result: QueryResult, summary: str, remarks: list[Remark]) -> Outcome:
        shown = _in_a_set_order(styled(result, sql, self._workspace.catalog))
        chart, plot = self._chart(shown), None
        if result.truncated:
            cut = f"The result was cut at {counted(len(result.rows), 'row')}, the row limit."
            remarks.append(Remark(DOUBT, cut))
        try:
            plot = (
                plot_of(shown, chart).with_most_bars(_MOST_BARS) if chart and result.rows else None
            )
        except CannotPlot as error:
            remarks.append(Remark(NOT_DRAWN, str(error)))
        return Outcome(self._now.question, sql, remarks, summary, shown, chart, plot)

    def _chart(self, shown: StyledResult) -> Chart | None:
        chart = self._section.chart
        if not isinstance(chart, Chart):
            return None if chart == NO_CHART else suggested_chart(shown)

        def now(name: str) -> str:
            return self._now.renamed.get(name, name)

        series = chart.series and now(chart.series)
        return Chart(kind=chart.kind, x=now(chart.x), y=list(map(now, chart.y)), series=series)

    @property
    def _when(self) -> str:
        """Return words for what was said of the pinned answer, if this run's is another."""
        section = self._section
        if self._now.sql == section.sql:
            return ""
        is_about_now = any(map(is_relative, section.parameters.values()))
        return (
            f" of {section.pinned_on}"
            if is_about_now
            else f" for {listed_values(section.parameters)}"
        )

    def _pinned(self) -> list[Remark]:
        """Return what was known of the answer when it was pinned, and what its values are now."""
        section = self._section
        remarks = [Remark("When pinned", section.confidence)] if section.confidence else []
        remarks += [Remark(f"{DOUBT}{self._when}", each) for each in section.doubts]
        remarks += [Remark(DOUBT, each) for each in self._now.not_stored]
        remarks += [Remark(f"Assumed{self._when}", each) for each in section.assumptions]
        is_left_behind = any(map(unit_of, self._values)) and not any(
            map(unit_of, section.parameters)
        )
        if is_left_behind and named_periods(section.question):
            remarks.append(Remark(DOUBT, "Its period is no parameter, so it has not been changed."))
        for name, old in section.parameters.items():
            value = self._values.get(name, old)
            if unit_of(name) and is_relative(value) and (days := days_from(value, self._today)):
                remarks.append(Remark("Assumed", f'"{value}" is {days.first} to {days.last}.'))
        return remarks

    def _note(self) -> list[Remark]:
        return [Remark(f"{NOTE}{self._when}", self._section.note)] if self._section.note else []
