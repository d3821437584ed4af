"""Answer "Why did it change?" with a fixed analysis, which calls no model."""

import asyncio
import math
import re
from dataclasses import replace
from datetime import date
from typing import NoReturn

from nl2sql.agent.intent.undefined import proposal_for
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.run import Concluded
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.agent.stages.confidence import confidence_in_analysis
from nl2sql.checks.summaries.sentence import first_row_summary
from nl2sql.checks.verdict import Doubt, Outcome, Verdict
from nl2sql.semantics.change.measures import Measure, dimensions_for, noun_of, plural_of
from nl2sql.semantics.change.periods import Pair, Span, likely_pairs, pair_of
from nl2sql.semantics.change.phrasing import asks_why
from nl2sql.semantics.change.queries import Queries, span_query
from nl2sql.semantics.change.question import Reading, likely_measures, read_question
from nl2sql.semantics.change.segments import Change, Split, decimal_places, worth_splitting
from nl2sql.semantics.change.wording import Coverage, Findings, left_out
from nl2sql.semantics.view import Field
from nl2sql.sources.query_error import LIMIT_RULES
from nl2sql.sources.rows.result import QueryResult, number_in
from nl2sql.trace.answer import Agreement, Answer, Clarification
from nl2sql.trace.events import CHANGE, FLAT, ResultChosen
from nl2sql.trace.live import RowsFetched

_MOST_CHOICES = 4
_MONEY = "revenue"
_OVER_TIME = re.compile(r"\b(?:(?:by|per|each) (?:month|quarter|year)|(?:month|quarter|year)ly)\b")


async def explain_change(state: RunState, actions: Actions) -> Answer | None:
    """Return the analysis that a question asks for, or None if it asks for something else."""
    if not state.options.intent or state.options.pipeline or not asks_why(state.question):
        return None
    analysis = _Analysis(state, actions)
    if not (reading := await asyncio.to_thread(analysis.read)):
        return None
    try:
        answer = await analysis.answer(reading)
    except Concluded as conclusion:
        answer = conclusion.answer
    if answer.status == "unanswerable" and state.options.assume:
        return None  # The user insists, so the model gets its turn.
    said = [*state.grounded.assumptions, *analysis.assumptions, *map(str, state.grounded.periods)]
    is_answered = answer.status == "answered"
    return answer.model_copy(update={"assumptions": [*dict.fromkeys(said)] if is_answered else []})


class _Analysis:
    """The analysis runs its queries one by one, each under the next candidate's number."""

    def __init__(self, state: RunState, actions: Actions) -> None:
        self.assumptions: list[str] = []
        self._state, self._actions = state, actions
        self._number = 0
        self._doubts: list[Doubt] = []
        self._earlier = ""  # the question before, if this one was read with it

    def read(self) -> Reading | None:
        """Read the question. One that names no measure may take it from the question before."""
        state = self._state
        reading = self._read(state.question)
        is_bare = not reading or not (reading.measure or reading.unread)
        if state.earlier and is_bare and (joined := self._read_after(state.earlier[-1].question)):
            # A bare "Why?" is about a change only if the question before had a period.
            is_why = "why" in state.question.casefold() and joined.claim.periods
            return joined if reading or is_why else None
        if reading and not reading.measure:
            reading = self._read_with_terms(reading)
        if reading and not reading.claim.periods and reading.unread:
            return reading if _is_about_data(reading, state) else None
        return reading

    def _read(self, text: str, follows: bool = False, explained: str = "") -> Reading | None:
        state = self._state
        phrases = filter(None, [explained, *(each.phrase for each in state.start.thread.clarified)])
        return read_question(text, state.flat_view, state.start.today, follows, list(phrases))

    def _read_with_terms(self, reading: Reading) -> Reading:
        """Read the question again if a term in plain words names a measure."""
        for phrase, meaning in self._state.grounded.terms.items():
            text = reading.text.replace(phrase, f"{phrase} ({meaning})", 1)
            again = self._read(text, explained=phrase)
            if again and again.measure and set(again.unread) < set(reading.unread):
                return again
        return reading

    def _read_after(self, earlier: str) -> Reading | None:
        """Read the question together with the one before, whose periods give way to its own."""
        own = self._read(self._state.question, follows=True)
        both = f"{_OVER_TIME.sub('', earlier)} ({self._state.question})"
        if not own or own.unread or not (joined := self._read(both, True)) or not joined.measure:
            return None
        self._earlier = earlier
        if pair_of(own.claim.periods, own.text):
            return replace(joined, text=own.text, claim=own.claim)
        return replace(joined, claim=replace(own.claim, periods=joined.claim.periods))

    async def answer(self, reading: Reading) -> Answer:
        """Check the premise, split the change, and answer with the split that tells most."""
        if not reading.measure:
            reading = self._with_likeliest_measure(reading)
        measure = reading.measure
        assert measure
        if not reading.dates:
            self._decline(f"No date puts {measure.name} in a period, so it cannot be compared.")
        day = reading.dates[0]
        self._note_assumptions(reading, measure, day)
        pair = pair_of(reading.claim.periods, reading.text)
        self._correct_grounding(pair)
        coverage = await self._coverage(day)
        pair = pair or self._likeliest_pair(reading, coverage)
        self.assumptions += filter(None, [pair.assumption])
        queries = Queries(measure, day, pair, reading.conditions, self._state.catalog.dialect)
        claim = reading.claim
        is_turned = claim.is_comparative and pair.leads_with_earlier
        [row] = _numbers(await self._required(queries.totals()))
        whole = _change(row)
        claimed = -claim.direction if is_turned else claim.direction
        findings = Findings(queries, coverage, whole, _change(row[4:]), claimed)
        self._say("doubt" if claimed * whole.amount < 0 else "passed", findings.premise)
        if whole.amount and not findings.empty:
            findings = replace(findings, splits=await self._splits(findings, reading.dimension))
        return await self._conclude(findings, reading.unread)

    def _with_likeliest_measure(self, reading: Reading) -> Reading:
        """Ask which measure is meant, or read the question again with the likeliest."""
        state = self._state
        proposal = proposal_for(_MONEY, state.catalog)
        if proposal and not any(each.kind == "measure" for each in state.flat_view.fields):
            state.grounded = state.grounded.model_copy(update={"proposed": {_MONEY: proposal}})
            del state.flat_view  # It is built again, with the proposal.
        names = [each.name for each in likely_measures(state.flat_view, reading.unread)]
        if not names:
            self._decline("Nothing in this data has a date, so it has no change to analyse.")
        phrase = next(iter(reading.unread), None)
        question = f'Which measure is "{phrase}"?' if phrase else "Which measure changed?"
        asked = Clarification(question=question, choices=names, phrase=phrase)
        self._ask(asked)
        taken = f'"{phrase}"' if phrase else "The measure"
        self.assumptions.append(f"{taken} is taken as {names[0]}.")
        again = self._read(asked.rewritten(reading.text, names[0]), explained=phrase or "")
        if not again or not again.measure:
            self._decline("The question names no measure whose change can be analysed.")
        return again

    def _likeliest_pair(self, reading: Reading, coverage: Coverage) -> Pair:
        data, said = coverage.span, reading.claim.periods
        past = Span(data.first, max(data.first, min(data.last, coverage.today)))
        pairs = likely_pairs(said, reading.text, past)[:_MOST_CHOICES]
        # With only one year that fits, there is nothing to ask.
        if pairs[1:] or not pair_of(said, reading.text, pairs[0].after.first.year):
            question = f"Which two periods? The data runs from {data.first} to {data.last}."
            self._ask(Clarification(question=question, choices=[str(pair) for pair in pairs]))
        return replace(pairs[0], assumption=f"The change is taken to be {pairs[0]}.")

    def _ask(self, asked: Clarification) -> None:
        """End the run with a question back, unless the likeliest reading is to be taken."""
        state = self._state
        if not state.options.assume:
            self._say("doubt", asked.question)
            asked = asked.model_copy(update={"history": state.start.thread.clarified})
            raise Concluded(Answer(status="clarify", question=state.question, clarification=asked))

    def _decline(self, reason: str) -> NoReturn:
        self._say("doubt", reason)
        raise Concluded(
            Answer(status="unanswerable", question=self._state.question, summary=reason)
        )

    def _note_assumptions(self, reading: Reading, measure: Measure, day: Field) -> None:
        for word, sql in self._state.grounded.proposed.items():
            if measure.name.casefold().startswith(word.casefold()):
                self.assumptions.append(f'Nothing defines "{word}", so it is taken as {sql}.')
        if self._earlier:
            self.assumptions.append(f'It builds on the question before: "{self._earlier}"')
        self.assumptions += reading.assumptions
        if day.thing and not measure.is_split_by(day.thing):
            counted, facts = plural_of(measure.things[0]), plural_of(day.thing)
            self.assumptions.append(f"It counts the different {counted} in each period's {facts}.")
        is_entity = day.thing and self._state.flat_view.of(day.thing, "label")
        if reading.dates[1:] or is_entity:
            self.assumptions.append(f"The periods go by {day.name}.")

    def _correct_grounding(self, pair: Pair | None) -> None:
        """Drop what grounding took for granted and we did not, such as "last year" from today."""
        grounded = self._state.grounded
        spans = (pair.before, pair.after) if pair else ()
        periods = [each for each in grounded.periods if Span(each.first, each.last) in spans]
        follows = grounded.follows and bool(self._earlier)
        if (periods, follows) != (grounded.periods, grounded.follows):
            update = {"periods": periods, "follows": follows, "seconds": 0}
            self._state.grounded = grounded.model_copy(update=update)
            self._actions.emit(self._state.grounded)

    async def _coverage(self, day: Field) -> Coverage:
        [[first, last, days]] = (await self._required(span_query(day))).rows
        try:
            span = Span(*(date.fromisoformat(str(each)[:10]) for each in (first, last)))
        except ValueError:
            self._decline(f"{day.name} holds no dates that can be compared.")
        self._say("passed", f"The data runs from {span.first} to {span.last}.")
        return Coverage(span, int(days), self._state.start.today)

    async def _splits(self, findings: Findings, asked: Field | None) -> list[Split]:
        """Return the change split by each dimension that is worth it, the most telling first."""
        queries, whole, splits = findings.queries, findings.whole, []
        for dimension in [asked] if asked else await self._dimensions(findings):
            candidate, result = await self._run(queries.segments(dimension))
            if not result or result.truncated:
                self._miss(f"by {noun_of(dimension)}", candidate)
                if candidate.is_expensive or candidate.verdicts[-1].rule in LIMIT_RULES:
                    break  # The next would cost as much.
                continue
            segments = [
                _change(row[1:], stored[0])
                for row, stored in zip(_numbers(result), result.rows, strict=True)
            ]
            split = Split(dimension, whole, segments, queries.measure.adds_up)
            if asked or split.recurs or not (whole.before and whole.after):
                splits.append(split)
                self._say("passed", findings.where(split))
            else:
                self._say("skipped", f"No {noun_of(dimension)} is in both periods.")
        return sorted(splits, key=lambda split: split.score, reverse=True)

    async def _dimensions(self, findings: Findings) -> list[Field]:
        queries, whole = findings.queries, findings.whole
        if not (fields := dimensions_for(queries.measure, self._state.flat_view)):
            return []
        candidate, result = await self._run(queries.survey(fields))
        if not result:
            self._miss("into segments", candidate)
            return []
        values = {f: int(count or 0) for f, count in zip(fields, _numbers(result)[0], strict=True)}
        # The rows that were counted are the dated ones, and each may have several of the measure's.
        own, dated = queries.measure.things[0], queries.day.thing
        each = (own.table.row_count or 1) / (dated.table.row_count or 1) if dated else 1
        chosen = worth_splitting(values, (whole.rows_before + whole.rows_after) * max(each, 1))
        nouns = ", ".join(map(noun_of, chosen)) or "none"
        self._say("passed", f"The columns that are worth splitting by: {nouns}.")
        return chosen

    def _miss(self, how: str, candidate: Candidate) -> None:
        why = "It has too many values." if candidate.rows else candidate.verdicts[-1].message
        self._doubts.append(Doubt(rule=CHANGE, message=f"It could not be split {how}. {why}"))

    async def _conclude(self, findings: Findings, unread: list[str]) -> Answer:
        queries, whole = findings.queries, findings.whole
        if best := next(iter(findings.splits), None):
            places = decimal_places([whole, *best.segments], whole)
            is_fall = whole.amount < 0
            sql = queries.answer(
                best.dimension, best.named, best.others, places, best.adds_up, is_fall
            )
        else:
            sql = queries.whole(decimal_places([whole], whole))
        candidate, result = await self._run(sql)
        answer = self._shown(candidate, result)
        doubts = [Doubt(rule=rule, message=message) for rule, message in findings.doubts()]
        summary = findings.summary
        if unread:
            opening, message = left_out(unread)
            summary = f"{opening} {summary}"
            doubts.insert(0, Doubt(rule="unread-words", message=message))
        doubts += self._doubts
        confidence = confidence_in_analysis(self._state, doubts)
        update = {"summary": summary, "explanation": findings.explanation, "doubts": doubts}
        return answer.model_copy(update=update | {"confidence": confidence})

    async def _required(self, flat_sql: str) -> QueryResult:
        """Run a query that the analysis cannot do without."""
        candidate, result = await self._run(flat_sql)
        if not result:
            raise Concluded(self._shown(candidate, result))
        return result

    async def _run(self, flat_sql: str) -> tuple[Candidate, QueryResult | None]:
        """Compile and run a query. One that a fork edited is the user's own, and is the answer."""
        actions, number = self._actions, self._number + 1
        self._number = number
        request, expanded = await actions.expand(number, 0, flat_sql, as_written=True)
        if expanded.sql:
            candidate = await actions.run(number, expanded.sql, request.edited)
            is_compiled = request.edited or not candidate.edited
            candidate = replace(candidate, flat_sql=request.sql if is_compiled else None)
            self.assumptions += expanded.assumptions
        else:
            error = expanded.error or ""
            failure = Verdict(layer="execution", outcome="failed", rule=FLAT, message=error)
            candidate = Candidate(number, request.sql, [failure], None, request.edited)
        result = await actions.all_rows(candidate.sql, candidate.rows) if candidate.rows else None
        if candidate.edited:
            self.assumptions = list(expanded.assumptions)
            raise Concluded(self._shown(candidate, result))
        return candidate, result

    def _shown(self, candidate: Candidate, result: QueryResult | None) -> Answer:
        """Put a query's rows on show and return them as an answer, or return why it has none."""
        question, number, sql = self._state.question, candidate.number, candidate.sql
        if not result or not candidate.rows:
            return Answer.stopped_by(candidate.verdicts[-1], question, sql)
        self._actions.tell(RowsFetched(sql, result))
        self._actions.emit(
            ResultChosen(
                candidate=number,
                sql=sql,
                rows=candidate.rows,
                provisional=False,
                agreement=Agreement(agree=1, of=1),
                groups=[[number]],
            )
        )
        summary = first_row_summary(result, len(result.rows))
        return Answer(
            status="answered",
            question=question,
            sql=sql,
            flat_sql=candidate.flat_sql,
            summary=summary,
        ).with_rows(result)

    def _say(self, outcome: Outcome, message: str) -> None:
        self._actions.judge(self._number, "meaning", outcome, CHANGE, message)


def _is_about_data(reading: Reading, state: RunState) -> bool:
    """Return whether a question with no period, and with unread words, is about a measure."""
    grounded = state.grounded
    if reading.measure:
        return not reading.measure.counts
    return bool(grounded.money_word or grounded.undefined_measures)


def _change(figures: list[float | None], name: str | None = None) -> Change:
    """Return the change in two totals, which the counts of their rows may follow."""
    before, after, rows_before, rows_after = [*figures, 0, 0][:4]
    return Change(before, after, rows_before or 0, rows_after or 0, name)


def _numbers(result: QueryResult) -> list[list[float | None]]:
    """Return a result's rows as numbers, with None for anything else."""

    def plain(number: object) -> float | None:
        if number is None or isinstance(number, int):
            return number
        return fraction if math.isfinite(fraction := float(str(number))) else None

    return [
        [plain(number_in(value, kind)) for value, kind in zip(row, result.kinds, strict=True)]
        for row in result.rows
    ]
