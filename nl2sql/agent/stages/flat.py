"""Write on the flat view: the model says what is wanted, and the compiler writes the joins."""

import re
from dataclasses import replace

from nl2sql.agent.prompts import flat, messages, templates
from nl2sql.agent.replies.drafts import draft_of
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.run import Concluded
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.checks.verdict import Verdict
from nl2sql.models.chat import ChatModel, Message, Sampling
from nl2sql.semantics.compiler.expand import expand
from nl2sql.semantics.examples import nearest_examples, opening_of
from nl2sql.semantics.things import NotExpressibleError
from nl2sql.semantics.view import FLAT_TABLE
from nl2sql.sources.query_error import READ_ONLY
from nl2sql.trace.answer import Answer, Turn
from nl2sql.trace.events import FLAT
from nl2sql.trace.purposes import Purpose

_REPLY_TOKENS = 300


def suits_flat_view(state: RunState) -> bool:
    """Return whether a question is to be put on the flat view.

    A saved example or an earlier answer that is on the real tables is the better pattern, and
    only the prompt for the real tables lets a model decline a question that may not fit the data.
    """
    grounded = state.grounded
    may_decline = bool(grounded.doubts) and not state.options.assume
    if not state.start.flat_prefixes or may_decline:
        return False
    is_saved_flat = all(_is_compiled(example, state) for example in grounded.saved)
    return is_saved_flat and all(turn.flat_sql for turn in state.earlier)


def _is_compiled(example: Turn, state: RunState) -> bool:
    """Return whether an example's SQL is still that of its flat query, and was not edited since."""
    try:
        return expand(example.flat_sql or "", state.flat_view, example.question).sql == example.sql
    except NotExpressibleError:
        return False


def leads_with_flat_view(state: RunState) -> bool:
    """Return whether the flat view comes before the real tables, which do better at look-ups."""
    view = state.flat_view
    has_shape = opening_of(nearest_examples(state.question, view)) != "SELECT"
    return view.has_measures or has_shape or bool(state.earlier or state.grounded.saved)


async def write_flat_candidate(
    state: RunState, actions: Actions, model: ChatModel, number: int
) -> Candidate:
    """Write a candidate on the flat view. One that cannot be compiled is sent back once."""
    view = state.flat_view
    turns = flat.pruned_turns(view, state.options) if state.grounded.kept else []
    # A model follows the last example most, so the one of the question's shape is shown again.
    near = nearest_examples(state.question, view) if state.options.examples else []
    turns += messages.answered_turns(near, ";")
    turns += flat.answered_turns([*state.grounded.saved, *state.earlier])
    turns.append(flat.question_turn(state.question, state.grounded, view))
    candidate = await _attempt(state, actions, model, number, "act", turns, opening_of(near))
    if (verdict := candidate.verdicts[-1]).rule == READ_ONLY:
        raise Concluded(Answer.stopped_by(verdict, state.question, candidate.sql))
    if verdict.rule == FLAT and candidate.flat_sql and state.options.repairs:
        problem = templates.FAILED.format(error=verdict.message)
        request = f"{problem}\n{templates.CORRECT.format(question=state.question)}"
        turns += [messages.sql_turn(candidate.flat_sql), messages.user(request)]
        candidate = await _attempt(state, actions, model, number, "repair", turns)
    return candidate


async def _attempt(
    state: RunState,
    actions: Actions,
    model: ChatModel,
    number: int,
    purpose: Purpose,
    turns: list[Message],
    opening: str = "SELECT",
) -> Candidate:
    sampling = Sampling(
        temperature=0, max_tokens=_REPLY_TOKENS, one_block=True, prefill=True, first_word=opening
    )
    reply = await actions.call_model(model, purpose, number, turns, sampling, flat=True)
    draft = draft_of(reply, state.question, state.catalog.dialect, [])
    attempt = int(purpose == "repair")
    if draft.sql is None:
        message = "The model wrote no flat query, so the question goes to the real tables."
        verdict = actions.judge(number, "execution", "skipped", FLAT, message)
        return Candidate(number, "", [verdict], None)
    request, expanded = await actions.expand(number, attempt, draft.sql)
    if expanded.sql:
        checked = await actions.check(number, attempt, expanded.sql, request.edited, compiled=True)
        if checked.edited and not request.edited:
            return checked  # The user replaced the compiled SQL, which the flat query no longer is.
        return replace(
            checked, flat_sql=request.sql, assumptions=expanded.assumptions, logprob=draft.logprob
        )
    if not re.search(rf"\b{FLAT_TABLE}\b", request.sql, re.I):
        # Notes with SQL in them may lead a model to write on the real tables after all.
        return await actions.check(number, attempt, request.sql, request.edited)
    failure = Verdict(layer="execution", outcome="failed", rule=FLAT, message=expanded.error or "")
    return Candidate(number, "", [failure], None, flat_sql=request.sql)
