"""Draw an exchange, which is one question and what has come of it, for the conversation."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from textual.content import Content

from nl2sql.printable import one_line
from nl2sql.trace.answer import Answer, Turn
from nl2sql.trace.events import ModelRequested
from nl2sql.trace.moment import Moment
from nl2sql.trace.purposes import task_of
from nl2sql.trace.steps import TONE_OF, duration
from nl2sql.ui.content import QUIET, TONES, lines, sql, sql_diff, text
from nl2sql.ui.run_view import RunView

_LONGEST_QUESTION = 600
_FEWEST_SQL_LINES = 3


def question_line(question: str) -> Content:
    is_long = len(question) > _LONGEST_QUESTION
    return text(f"> {question[:_LONGEST_QUESTION]}{'…' if is_long else ''}", "bold $accent")


@dataclass(frozen=True)
class Look:
    """This is how an exchange is drawn, apart from what its run holds."""

    width: int = 80
    height: int | None = None  # To keep within this, the end of a long query is folded away.
    is_unfolded: bool = False  # whether the steps of "How this was computed" show
    fold_key: str = "f"


def exchange_content(view: RunView, look: Look, is_paused: bool = False) -> Content:
    """Return the exchange as it stood at the view's cursor, with the answer before its SQL."""
    moment = view.moment
    answer = moment.finished.answer if moment.finished else None
    parts = [question_line(view.start.question)]
    if turn := _follows(moment):
        parts.append(text(f"Follows: {one_line(turn.question, 80)}", QUIET))
    parts += _verdict(view, answer) if answer else _terms(moment)
    parts += _assumptions(moment)
    if answer:
        parts += _other_readings(answer)
        after = [*_explanation(moment, answer, look), *_ending(view, moment)]
        query = list(_query(moment, look.width))
        if look.height and answer.status == "answered" and not look.is_unfolded:
            room = look.height - lines([*parts, *after]).get_height({}, look.width)
            query = _within(query, room, look)
        return lines([*parts, *query, *after])
    parts += _query(moment, look.width)
    if not view.is_live and view.is_at_end:
        parts.append(text("The trace ends here, before the run did.", "$warning"))
    elif view.is_live and view.is_at_end and moment.waiting_on and not is_paused:
        parts += _streaming(view, moment.waiting_on)
    return lines(parts)


def _follows(moment: Moment) -> Turn | None:
    return next(reversed(moment.start.thread.built_on(moment.grounded)), None)


def _verdict(view: RunView, answer: Answer) -> Iterator[Content]:
    """Yield the answer in a sentence, or why there is none, and then how sure we are."""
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
        heading = text(f"{sure.heading.upper()} ", f"bold {TONES[TONE_OF[sure.level]]}")
        yield heading + text(" ".join(sure.reasons), QUIET)
    for doubt in answer.doubts:
        yield text(f"DOUBT {doubt.message}", "$warning")
    for note in answer.data_notes:
        yield text(f"NOTE {note}", "$accent")


def _terms(moment: Moment) -> Iterator[Content]:
    for phrase, meaning in moment.grounded.terms.items() if moment.grounded else ():
        yield text(f'"{phrase}" means {one_line(meaning, 200)}', QUIET)


def _assumptions(moment: Moment) -> Iterator[Content]:
    answer, grounded = moment.finished and moment.finished.answer, moment.grounded
    said = [*grounded.assumptions, *map(str, grounded.periods)] if grounded else []
    said += answer.assumptions if answer else []
    if answer and answer.saved:
        yield from (
            text(f"{each} To have the model answer, ask again.", "$accent") for each in said
        )
    else:
        yield from (text(f"ASSUMED {each}", "$accent") for each in dict.fromkeys(said))


def _other_readings(answer: Answer) -> Iterator[Content]:
    for other in answer.alternatives:
        yield text(str(other), QUIET)
    if answer.status == "answered" and answer.clarification:
        yield text(f"{answer.clarification}\nType a number for another.", "$accent")


def _within(parts: list[Content], room: int, look: Look) -> list[Content]:
    """Return a query in so many lines: as it is, or else run together, or else cut short."""
    query, kept = lines(parts).split(), max(room - 1, _FEWEST_SQL_LINES)
    if len(query) <= kept + 1:
        return query
    run_on = Content(" ").join(line[len(line) - len(line.plain.lstrip()) :] for line in query)
    if not parts[1:] and "--" not in run_on.plain and run_on.get_height({}, look.width) <= room:
        return [run_on]
    rest = f"… {len(query) - kept} more lines ({look.fold_key} unfolds)"
    return [*query[:kept], text(rest, QUIET)]


def _query(moment: Moment, width: int) -> Iterator[Content]:
    is_shown = moment.chosen is not None and moment.chosen.candidate == moment.candidate
    if moment.start.prefixes and moment.candidate:
        is_provisional = is_shown and not moment.is_final
        state = "failed" if moment.failure else "provisional" if is_provisional else ""
        if not (is_shown and moment.finished and moment.is_final):
            yield text(" · ".join(filter(None, [f"Candidate {moment.candidate}", state])), QUIET)
        if moment.replaced and is_shown:
            replaces = f"This replaces candidate {moment.replaced}, whose rows were different."
            yield text(replaces, "$warning")
    if moment.sql and moment.failure:  # Its fault is marked by where it stands in the text.
        yield sql(moment.sql, moment.failure.span)
    elif moment.sql:
        query, turn = _laid_out(moment.sql, moment.start.dialect, width), _follows(moment)
        is_changed = is_shown and turn and turn.sql.split() != moment.sql.split()
        yield sql_diff(turn.sql, query) if turn and is_changed else sql(query)
    if moment.failure and not moment.finished:
        yield text(moment.failure.message, "$error")
    if moment.finished and (begun := moment.finished.unfinished):
        yield text("The model had written:" if begun.text else "The model was thinking:", QUIET)
        yield _unfenced(begun.text) if begun.text else text(begun.thinking[-600:], QUIET)


@lru_cache(maxsize=16)
def _laid_out(query: str, dialect: str, width: int) -> str:
    from nl2sql.presentation.sql_layout import laid_out  # It would hold up the first frame.

    return laid_out(query, dialect, width)


def _unfenced(reply: str) -> Content:
    return sql(reply.replace("```sql", "").replace("```", "").strip())


def _explanation(moment: Moment, answer: Answer, look: Look) -> Iterator[Content]:
    if not answer.explanation:
        return
    mark, does = ("▾", "folds") if look.is_unfolded else ("▸", "unfolds")
    yield text(f"{mark} How this was computed ({look.fold_key} {does})", QUIET)
    if look.is_unfolded:
        for number, step in enumerate(answer.explanation, 1):
            yield text(textwrap.fill(f"{number}. {step}", look.width, subsequent_indent="   "))
        yield from _terms(moment)


def _streaming(view: RunView, request: ModelRequested) -> Iterator[Content]:
    task = task_of(request.purpose)
    doing = task.doing.format(request.candidate)
    has_begun = view.streamed or view.streamed_thinking
    yield text(f"{doing}{'' if has_begun else ': the model is reading'}…", f"italic {QUIET}")
    if view.streamed and task.writes_sql:
        yield _unfenced(view.streamed)
    elif view.streamed_thinking:
        yield text(one_line(" ".join(view.streamed_thinking[-200:].split())), QUIET)


def _ending(view: RunView, moment: Moment) -> Iterator[Content]:
    assert moment.finished
    answer = moment.finished.answer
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
    origin = f"Forked from {view.start.parent.run_id}" if view.start.parent else ""
    facts = [basis, duration(moment.finished.seconds), mark, origin]
    yield text(" · ".join(filter(None, facts)), QUIET)
    if view.link:
        yield text(f"Langfuse: {view.link}", QUIET)
