"""Read what a reply to a request for SQL holds: a query, a decline, tool calls, or nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql.agent.replies.parts import json_objects
from nl2sql.agent.replies.sql_text import find_sql
from nl2sql.agent.replies.tool_calls import text_tool_calls
from nl2sql.models.chat import Reply, ToolCall, ToolSpec
from nl2sql.models.streaming import CLOSED_BLOCK, LONGEST_INTRODUCTION
from nl2sql.printable import one_line
from nl2sql.trace.answer import Answer, Clarification

_LABELLED = re.compile(r"^\W*(UNANSWERABLE|OFF[ _-]TOPIC|CLARIFY)\b\**:?\**[ \t]*(.*)", re.M)
_REFUSAL = re.compile(
    r"\b(?:sorry|apolog\w+|can(?:no|['’])t|unable|impossible|lacks?|missing|I (?:would )?need"
    r"|(?:do|does|is|are)(?: not|n['’]t) (?:\w+ )?"
    r"(?:contain|have|include|provide|store|exist|available|possible|present|defined)"
    r"|there (?:is|are) no|no (?:such|\w+ (?:column|table|data|information))"
    r"|not (?:available|possible))\b",
    re.I,
)
_ONLY_A_TEXT = re.compile(r"SELECT\s+'((?:[^']|'')* (?:[^']|'')*)'(?:\s+AS\s+\S+)?", re.I)
_COMMENT = re.compile(r"'(?:[^']|'')*'|--[ \t]*(.*)|/\*((?s:.*?))\*/")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_ASSUMES = re.compile(r"\b(?:assum(?:e|es|ed|ing|ption)|interpret(?:ed|ing)?)\b", re.I)
_LEADS_INTO_QUERY = re.compile(r",? (?:here(?: i|['’])s|the (?:SQL|query)|you can|we can)\b.*:$|:$")
_MOST_ASSUMPTIONS = 3


@dataclass(frozen=True)
class Draft:
    """A draft is what a reply held, before any check."""

    text: str
    sql: str | None = None
    decline: Answer | None = None  # as the model put it, whether or not it is true
    calls: Sequence[ToolCall] = ()
    assumptions: Sequence[str] = ()  # those that the model stated beside its query
    logprob: float | None = None


def draft_of(reply: Reply, question: str, dialect: str, tools: Sequence[ToolSpec]) -> Draft:
    """Return what a reply holds. Its thinking must be taken out first."""
    text = reply.text
    calls = list(reply.tool_calls) or text_tool_calls(text, tools)
    written = _finished_part(text) if reply.cut_short else text
    if calls and "```sql" not in written:
        # With no round left to run it in, a query that the model wanted to try is its answer.
        tried = [str(call.arguments.get("sql", "")) for call in calls if call.name == "run_query"]
        return Draft(text, find_sql("".join(tried[-1:]), dialect), calls=calls)
    sql = find_sql(written, dialect)
    if sql and (said := _ONLY_A_TEXT.fullmatch(sql)):  # such as SELECT 'I cannot tell' AS answer
        decline = _decline_in(said[1].replace("''", "'"), question)
        return Draft(text, None if decline else sql, decline)
    if sql:
        stated = _assumptions(written, sql)
        return Draft(text, sql, calls=calls, assumptions=stated, logprob=reply.logprob)
    # Reasoning that was cut may say anything on its way, so only how it opens counts.
    opening = _SENTENCE_END.split(text, maxsplit=1)[0]
    return Draft(text, decline=_decline_in(opening if reply.cut_short else text, question))


def _finished_part(text: str) -> str:
    """Return the part of a cut reply that can be trusted: its opening block, if that closed.

    The start of a query may run, and so may a draft, and either answers a different question.
    """
    if text.startswith("{") and next(json_objects(text), None):
        return text
    block = CLOSED_BLOCK.search(text)
    return text[: block.end()] if block and block.start() <= LONGEST_INTRODUCTION else ""


def _decline_in(text: str, question: str) -> Answer | None:
    """Return the answer that a reply makes by giving a reason or a question in place of SQL."""
    plain = re.sub(r"(?m)```\w*|^\s*--|/\*|\*/", "", text).strip()
    if match := _LABELLED.search(plain):
        label, reason = match[1], match[2].strip("` ")
    elif _REFUSAL.search(plain):
        label, reason = "UNANSWERABLE", one_line(" ".join(plain.split()), 300)
    else:
        return None
    if label == "CLARIFY":
        asked, *choices = (part.strip() for part in reason.split("|"))
        clarification = Clarification(question=asked, choices=[c for c in choices if c])
        return Answer(status="clarify", question=question, clarification=clarification)
    if label == "UNANSWERABLE":
        return Answer(status="unanswerable", question=question, summary=reason)
    return Answer(status="off_topic", question=question, summary=reason)


def _assumptions(text: str, sql: str) -> list[str]:
    """Return the sentences that state an assumption, around the query or in its comments."""
    if text.startswith("{"):
        text = sql
    comments = (line or block for line, block in _COMMENT.findall(sql))
    prose = re.sub(r"(?m)```\w*|^\s*--", "\n", text.replace(sql, "\n"))
    sentences = _SENTENCE_END.split("\n".join([prose, *comments]))
    stated = (_LEADS_INTO_QUERY.sub("", each.strip(" *-;")) for each in sentences)
    kept = (one_line(each, 300) for each in stated if _ASSUMES.search(each) and " " in each)
    return list(dict.fromkeys(kept))[:_MOST_ASSUMPTIONS]
