"""Draw an exchange, which is one question and what has come of it, for the conversation."""

from collections.abc import Iterator

from textual.content import Content

from nl2sql.printable import one_line
from nl2sql.trace.answer import Turn
from nl2sql.trace.events import ModelRequested
from nl2sql.trace.moment import Moment
from nl2sql.trace.purposes import task_of
from nl2sql.trace.steps import TONE_OF, duration
from nl2sql.ui.content import QUIET, TONES, lines, sql, sql_diff, text
from nl2sql.ui.run_view import RunView

_LONGEST_QUESTION = 600


def question_line(question: str) -> Content:
    is_long = len(question) > _LONGEST_QUESTION
    return text(f"> {question[:_LONGEST_QUESTION]}{'…' if is_long else ''}", "bold $accent")


def exchange_content(view: RunView, is_paused: bool) -> Content:
    """Return the exchange as it stood at the view's cursor."""
    moment = view.moment
    parts = [question_line(view.start.question)]
    if parent := view.start.parent:
        parts.append(text(f"Forked from {parent.run_id}", QUIET))
    parts += _understanding(moment)
    parts += _query(moment)
    if moment.finished:
        parts += _ending(view, moment)
    elif not view.is_live and view.is_at_end:
        parts.append(text("The trace ends here, before the run did.", "$warning"))
    elif view.is_live and view.is_at_end and moment.waiting_on and not is_paused:
        parts += _streaming(view, moment.waiting_on)
    return lines(parts)


def _follows(moment: Moment) -> Turn | None:
    return next(reversed(moment.start.thread.built_on(moment.grounded)), None)


def _understanding(moment: Moment) -> Iterator[Content]:
    if turn := _follows(moment):
        yield text(f"Follows: {one_line(turn.question, 80)}", QUIET)
    if grounded := moment.grounded:
        for phrase, meaning in grounded.terms.items():
            yield text(f'"{phrase}" means {one_line(meaning, 200)}', QUIET)
        said = [*grounded.assumptions, *map(str, grounded.periods)]
        said += moment.finished.answer.assumptions if moment.finished else []
        yield from (text(f"ASSUMED {each}", "$accent") for each in dict.fromkeys(said))


def _query(moment: Moment) -> Iterator[Content]:
    is_shown = moment.chosen is not None and moment.chosen.candidate == moment.candidate
    if moment.start.prefixes and moment.candidate:
        is_provisional = is_shown and not moment.is_final
        state = "failed" if moment.failure else "provisional" if is_provisional else ""
        replaced = f"replaces candidate {moment.replaced}" if moment.replaced and is_shown else ""
        yield text(" · ".join(filter(None, [f"Candidate {moment.candidate}", state])), QUIET)
        if replaced:
            yield text(f"This {replaced}, whose rows were different.", "$warning")
    if moment.sql and is_shown and (turn := _follows(moment)):
        yield sql_diff(turn.sql, moment.sql)
    elif moment.sql:
        yield sql(moment.sql, moment.failure.span if moment.failure else None)
    if moment.failure and not moment.finished:
        yield text(moment.failure.message, "$error")


def _streaming(view: RunView, request: ModelRequested) -> Iterator[Content]:
    task = task_of(request.purpose)
    doing = task.doing.format(request.candidate)
    has_begun = view.streamed or view.streamed_thinking
    yield text(f"{doing}{'' if has_begun else ': the model is reading'}…", f"italic {QUIET}")
    if view.streamed and task.writes_sql:
        yield sql(view.streamed.replace("```sql", "").replace("```", "").strip())
    elif view.streamed_thinking:
        yield text(one_line(" ".join(view.streamed_thinking[-200:].split())), QUIET)


def _ending(view: RunView, moment: Moment) -> Iterator[Content]:
    assert moment.finished
    answer = moment.finished.answer
    if answer.explanation:
        yield text(f"How this was computed: {' '.join(answer.explanation)}", QUIET)
    if answer.status == "answered":
        yield text(answer.summary or "", "bold")
    elif answer.status == "cancelled":
        yield text("cancelled", "bold $warning")
    else:
        tone = "$error" if answer.error else "$warning"
        yield text(f"{answer.status.replace('_', ' ').upper()} ", f"bold {tone}") + text(
            answer.reason, tone
        )
    if answer.status in ("off_topic", "unanswerable") and not view.start.options.assume:
        yield text("To insist, ask it again.", QUIET)
    if sure := answer.confidence:
        tone = TONES[TONE_OF[sure.level]]
        yield text(f"{sure.heading.upper()} ", f"bold {tone}") + text(" ".join(sure.reasons), tone)
    for doubt in answer.doubts:
        yield text(f"DOUBT {doubt.message}", "$warning")
    for note in answer.data_notes:
        yield text(f"NOTE {note}", "$accent")
    for other in answer.alternatives:
        yield text(str(other), QUIET)
    if answer.status == "answered" and answer.clarification:
        yield text(f"{answer.clarification}\nType a number for another.", "$accent")
    if any(step.phrase for step in view.start.thread.clarified) and answer.status == "answered":
        yield text("Esc, then K keeps your answer as a term.", QUIET)
    if moment.grounded and answer.status == "answered":
        for word, proposal in moment.grounded.proposed.items():
            # The query may have computed the word otherwise, and then the proposal is news.
            is_stated = any(proposal in each for each in answer.assumptions)
            meaning = f'this meaning of "{word}"' if is_stated else f'{proposal} for "{word}"'
            yield text(f"Esc, then K keeps {meaning} as a term.", QUIET)
    mark = {True: "marked right", False: "marked wrong", None: ""}[view.mark]
    basis = "SAVED answer, run with no model" if answer.saved else str(answer.agreement or "")
    facts = [basis, duration(moment.finished.seconds), mark]
    yield text(" · ".join(filter(None, facts)), QUIET)
    if view.link:
        yield text(f"Langfuse: {view.link}", QUIET)
