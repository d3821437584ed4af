"""Summarize: where no usual sentence fits the rows, the model writes one, which is checked."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel

from nl2sql.agent.prompts import messages, templates
from nl2sql.agent.replies.parts import first_valid
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.state import RunState
from nl2sql.agent.stages.vote import Contender
from nl2sql.catalog.words import is_foreign
from nl2sql.checks.summaries.claims import Claims
from nl2sql.checks.summaries.prose import tidied, with_row_count
from nl2sql.checks.summaries.sentence import first_row_summary, usual_sentence
from nl2sql.checks.verdict import Outcome
from nl2sql.errors import ModelError
from nl2sql.models.chat import ChatModel, Message, Reply, Sampling
from nl2sql.sources.rows.result import QueryResult
from nl2sql.trace.events import SUMMARY

_SAMPLING = Sampling(temperature=0, max_tokens=90)
# A small model recites every row that it is shown, so of a long result it sees only the top.
_MOST_ROWS, _TOP_ROWS = 5, 3


# A reply's shape has no docstring, since that would be sent to the model's server.
class Summary(BaseModel):  # noqa: D101
    summary: str


async def summarize(
    state: RunState,
    actions: Actions,
    model: ChatModel,
    turns: Sequence[Message],
    chosen: Contender,
    result: QueryResult,
) -> str:
    """Return a sentence that is built from the rows, or the model's if that is needed and holds."""
    number, count, sql = chosen.candidate.number, chosen.rows.count, chosen.candidate.sql
    usual = await asyncio.to_thread(usual_sentence, result, sql, state.catalog)
    if usual and not is_foreign(state.question):  # Ours are in English.
        return usual

    def from_rows(outcome: Outcome, reason: str) -> str:
        message = f"{reason} A sentence built from the rows is used."
        actions.judge(number, "meaning", outcome, SUMMARY, message)
        return usual or first_row_summary(result, count)

    if not state.budget.summarizes:
        return from_rows("skipped", f"{state.why_sparing} does not ask the model for a summary.")
    if not count or result.truncated:
        return from_rows("skipped", "The result is empty or cut.")
    rows = messages.rows_text(result, count, _MOST_ROWS if count <= _MOST_ROWS else _TOP_ROWS)
    request = templates.SUMMARIZE.format(rows=rows, question=state.question)
    turns = [*turns, messages.sql_turn(sql), messages.user(request)]
    try:
        reply = await actions.call_model(model, "explain", number, turns, _SAMPLING, Summary)
    except ModelError as error:
        return from_rows("skipped", str(error))
    summary = tidied(_summary_in(reply), state.question, result)
    if not summary:
        return from_rows("skipped", "The model's summary could not be read.")
    claims = Claims(state.question, chosen.rows.as_result(), count, state.catalog.values)
    if fault := await asyncio.to_thread(claims.fault_in, summary):
        return from_rows("failed", f"The model's summary {fault}.")
    actions.judge(number, "meaning", "passed", SUMMARY, "Its numbers and names fit the rows.")
    return with_row_count(summary, count)


def _summary_in(reply: Reply) -> str:
    if found := first_valid(reply.text, Summary):
        return found.summary.strip()
    # A model that ignores the form may still have written a good sentence.
    is_prose = not reply.cut_short and not any(m in reply.text for m in ("{", "```", "SELECT"))
    return reply.text if is_prose else ""
