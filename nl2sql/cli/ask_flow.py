"""Carry out `nl2sql ask`, from opening the source to keeping a clarified term."""

import asyncio
import shlex
from contextlib import aclosing

from nl2sql.agent.assistant import Assistant
from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.earlier_terms import open_offer
from nl2sql.agent.learning import keep_terms, proposed_terms, terms_of
from nl2sql.agent.runtime.run import Run
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.knowledge.notes import Notes
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.cli.commands.knowledge import say_kept
from nl2sql.cli.console import read_line, say
from nl2sql.cli.front_end import Terminal
from nl2sql.cli.langfuse import CommandCourier
from nl2sql.cli.signals import Answered
from nl2sql.errors import SourceError
from nl2sql.settings import Settings
from nl2sql.trace.answer import Answer


async def ask_question(
    typed: str,
    names: list[str],
    notes: Notes | str,
    previous: Previous | None,
    settings: Settings,
    *,
    show_steps: bool,
    may_clarify: bool,
    keep_term: bool,
) -> Answered:
    """Answer what was typed, as a new question or as the next words after a `previous` run."""
    terminal = Terminal(show_steps, may_clarify)
    courier = CommandCourier(settings, show_link=show_steps)
    async with aclosing(Assistant(settings, terminal, courier)) as assistant:
        workspace = await assistant.sources.open(names, notes)
        _tell_of_earlier_terms(workspace)
        request = Request(typed)
        if previous:
            workspace.require_own(previous)
            request = previous.then(typed) if typed else previous.assuming()
        try:
            answer = await assistant.ask(request)
        except asyncio.CancelledError:
            if terminal.run is None or Previous.of(terminal.run.events).asked_back:
                raise  # No run was going.
            start = terminal.run.start
            answer = Answer(status="cancelled", question=start.question, run_id=start.run_id)
    if (run := terminal.run) is None or answer.run_id is None:
        return answer, []
    if isinstance(run.failure, SourceError):
        raise run.failure  # It has an exit code of its own.
    may_offer = terminal.may_clarify and answer.status == "answered"
    _keep_terms(workspace.knowledge, run, keep_term, may_offer)
    if show_steps and not keep_term and answer.status == "answered":
        _tell_of_proposals(run)
    return answer, run.kinds


def _tell_of_earlier_terms(workspace: Workspace) -> None:
    if offer := open_offer(workspace):
        flags = [part for name in workspace.source.names for part in ("-s", name)]
        command = shlex.join(["nl2sql", "knowledge", *flags, "--take-terms"])
        say(f"{offer} To use the same here: {command}")
        say("With --decline-terms in place of --take-terms, this is not said again.")


def _keep_terms(knowledge: KnowledgeFile, run: Run, is_wanted: bool, may_offer: bool) -> None:
    clarified, proposed = terms_of(run.start), proposed_terms(run.events)
    if is_wanted and not (clarified or proposed):
        say("No word was clarified, so there is no term to keep.")
    elif is_wanted:
        say_kept(keep_terms(knowledge, run.events), knowledge)
    elif clarified and may_offer:
        say(f'Keep "{clarified[0].term}" as a term, so that it is not asked again? (y/N)')
        if read_line().lower() in ("y", "yes"):
            for term in clarified:  # The question did not name what was proposed.
                knowledge.put(term)
            say_kept(clarified, knowledge)


def _tell_of_proposals(run: Run) -> None:
    """Say how to keep a proposed measure. Unlike a clarification, it is no reason to wait."""
    if proposed := proposed_terms(run.events):
        meanings = " and ".join(f'"{term.term}" as {term.meaning}' for term in proposed)
        say(f"To keep {meanings}: nl2sql knowledge --keep {run.start.run_id}")
