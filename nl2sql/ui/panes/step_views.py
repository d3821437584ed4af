"""Draw what each tab of the detail pane shows for a step."""

import json
from collections.abc import Callable, Iterator
from typing import assert_never

from textual.content import Content

from nl2sql.checks.verdict import Verdict
from nl2sql.trace.comparison import last_change
from nl2sql.trace.events import (
    CheckFinished,
    CheckRequested,
    ExpandFinished,
    ExpandRequested,
    ModelReplied,
    ModelRequested,
    Remark,
    ResultChosen,
    RunFinished,
    RunStarted,
    ToolRequested,
    ToolReturned,
    VerdictGiven,
)
from nl2sql.trace.prompt import prompt_turns, token_budget
from nl2sql.trace.reports import run_facts
from nl2sql.trace.steps import Step
from nl2sql.ui.content import QUIET, TONES, lines, sql, sql_diff, text
from nl2sql.ui.run_view import RunView


def _detail(view: RunView) -> Content:
    step = view.step
    if step.verdict:
        return _verdict(step, step.verdict)
    match step.event:
        case RunStarted() as start:
            facts = text(f"{run_facts(start)}\nRun {start.run_id}", QUIET)
            return lines([text(step.body), facts])
        case ModelRequested() as request:
            return lines(_model_call(view, step, request))
        case ToolRequested(call=call):
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            return lines([text(f"{call.name} ", "bold") + text(arguments), text(step.body)], 1)
        case ExpandRequested(sql=query) | CheckRequested(sql=query):
            return sql(query)
        case ExpandFinished(sql=compiled, notes=notes):
            return lines([*map(text, notes), sql(compiled)]) if compiled else text(step.body)
        case ResultChosen() as chosen:
            groups = "; ".join(" = ".join(map(str, group)) for group in chosen.groups)
            same = text(f"Candidates by their rows: {groups}", QUIET)
            return lines([text(str(chosen.agreement)), same, sql(chosen.sql)])
        case (
            Remark()
            | VerdictGiven()
            | RunFinished()
            | ModelReplied()
            | ToolReturned()
            | CheckFinished()
        ):
            return text(step.body)
        case _:
            assert_never(step.event)


def _verdict(step: Step, verdict: Verdict) -> Content:
    heading = text(f"{step.word} ", f"bold {TONES[step.tone]}")
    heading += text(f"{verdict.layer} layer, rule {verdict.rule}", QUIET)
    query = sql(verdict.sql, verdict.span) if verdict.sql else None
    return lines([lines([heading, text(step.body)]), query], gap=1)


def _model_call(view: RunView, step: Step, request: ModelRequested) -> Iterator[Content]:
    yield text(f"{request.model}, temperature {request.sampling.temperature:g}", QUIET)
    if isinstance(step.finished, ModelReplied):
        reply = step.finished.reply
        cut = ", stopped at its cap" if reply.cut_short else ""
        yield text(f"{reply.prompt_tokens:,} tokens in, {reply.reply_tokens:,} out{cut}", QUIET)
        if step.body:
            yield text(step.body)
        for call in reply.tool_calls:
            yield text(f"Calls {call.name} {json.dumps(call.arguments, ensure_ascii=False)}")
    elif step.body:  # Its run was stopped in the reply.
        yield text(step.body)
    elif view.is_at_end and (view.streamed or view.streamed_thinking):
        yield text(view.streamed) if view.streamed else text(view.streamed_thinking, QUIET)
    else:
        yield _turns(view, request)


def _last_call(view: RunView) -> tuple[Step, ModelRequested] | None:
    """Return the model call of this step, or the one that led to it."""
    for step in reversed(view.steps[: view.cursor + 1]):
        if isinstance(step.event, ModelRequested):
            return step, step.event
    return None


def _turns(view: RunView, request: ModelRequested) -> Content:
    turns = prompt_turns(view.start, request)
    return lines(text(f"── {role}\n", "bold $primary") + text(said) for role, said in turns)


def _prompt(view: RunView) -> Content:
    if (found := _last_call(view)) is None:
        return text("No model has been called yet.", QUIET)
    step, request = found
    counted = step.finished.reply.prompt_tokens if isinstance(step.finished, ModelReplied) else None
    budget = token_budget(view.start, request, view.moment.grounded, counted)
    total = f"{counted:,}" if counted else f"About {sum(budget.values()):,}"
    room = view.start.prefix_of(request).context_tokens
    parts = (text(f" {name:13}{f'~{tokens:,}':>7}", QUIET) for name, tokens in budget.items())
    heading = text(f"{total} of {room:,} tokens, {step.title}", "bold")
    return lines([heading, *parts, _turns(view, request)])


def _thinking(view: RunView) -> Content:
    thinking = view.streamed_thinking if view.is_at_end else ""
    if (found := _last_call(view)) and isinstance(found[0].finished, ModelReplied):
        thinking = found[0].finished.reply.thinking
    elif found and isinstance(last := view.events[-1], RunFinished) and last.unfinished:
        thinking = last.unfinished.thinking
    return text(thinking) if thinking else text("The model did not think aloud here.", QUIET)


def _diff(view: RunView) -> Content:
    if (change := last_change(view.steps[: view.cursor + 1])) is None:
        return text("There is no earlier query to compare with.", QUIET)
    before, after = change
    return lines([text(f"{before.name} → {after.name}", QUIET), sql_diff(before.sql, after.sql)])


def _raw(view: RunView) -> Content:
    """Return the step's events with one field a line, since indented rows would make thousands."""
    fields = (
        text(f"{name}: ", "$primary") + text(json.dumps(value, ensure_ascii=False))
        for event in filter(None, [view.step.event, view.step.finished])
        for name, value in ({"kind": ""} | event.model_dump(mode="json")).items()
    )
    return lines(fields)


VIEWS: dict[str, Callable[[RunView], Content]] = {
    "Detail": _detail,
    "Diff": _diff,
    "Prompt": _prompt,
    "Thinking": _thinking,
    "Raw": _raw,
}
