"""Mark answers, keep terms, and look after what has been kept."""

import asyncio
from typing import TYPE_CHECKING

from textual.app import App

from nl2sql.errors import UsageError
from nl2sql.printable import counted
from nl2sql.trace.files import trace_path
from nl2sql.ui.dialogs.editor import Editor, some_text
from nl2sql.ui.dialogs.knowledge_list import KnowledgeList, Listed
from nl2sql.ui.dialogs.menu import pick
from nl2sql.ui.jobs import Jobs
from nl2sql.ui.messages import Notifier
from nl2sql.ui.state import AppState

if TYPE_CHECKING:
    from nl2sql.agent.conversation import Previous
    from nl2sql.agent.workspace import Workspace
    from nl2sql.catalog.knowledge.entries import Entry
    from nl2sql.catalog.knowledge.store import KnowledgeFile
    from nl2sql.sources.source import Connection

_CORRECTION = "Edit the SQL to be right, and it is run and saved. Or go back, and say it in Ask."


async def mark(app: App[None], state: AppState, jobs: Jobs, notify: Notifier, right: bool) -> None:
    """Mark the answer on the screen. A wrong one leads on to its correction."""
    from nl2sql.agent.conversation import Previous
    from nl2sql.agent.learning import mark_run

    view = state.runs.view
    if view is None or view.is_live:
        raise UsageError("Marking waits for the final answer.")
    if not trace_path(state.settings.folders.traces, view.start.run_id).exists():
        raise UsageError("Only your own saved runs can be marked.")
    run = Previous.of(view.events)
    try:
        example = mark_run(state.settings, run, right)
    finally:  # The mark may be stored although its example could not be.
        state.runs.read_mark_and_link()
        state.courier.start()
        state.courier.wake()
    if right:
        notify.flash("Marked right, and saved as an example." if example else "Marked right.")
    else:
        notify.flash("Marked wrong.")
        await _correct(app, state, jobs, notify, run)


async def _correct(
    app: App[None], state: AppState, jobs: Jobs, notify: Notifier, run: "Previous"
) -> None:
    from nl2sql.agent.learning import example_of

    wrong, file = (run.answer and run.answer.sql) or "", _file(state)
    sql = await app.push_screen_wait(Editor("What is right?", _CORRECTION, wrong, some_text))
    if sql is None or sql == wrong:
        return

    async def work() -> None:
        assistant = await state.assistant_on(run.start.source_names)
        answer = await assistant.run_sql(sql, run.again())
        if answer.status == "answered" and (example := example_of(run, sql)):
            file.put(example)
            notify.flash("The correction is saved as an example.")

    jobs.start(work)


def keep_term(state: AppState, notify: Notifier) -> None:
    """Keep what was clarified or proposed for the run on the screen as a term."""
    from nl2sql.agent.learning import keep_terms

    terms = keep_terms(_file(state), state.runs.require_view().events)
    names = " and ".join(f'"{term.term}"' for term in terms)
    notify.flash(f"Kept {names} as {'terms' if terms[1:] else 'a term'}. T lists them.")


async def offer_earlier_terms(workspace: "Workspace", notify: Notifier) -> None:
    """Tell of an earlier source's terms. A dialog would take the keys of a half-typed question."""
    from nl2sql.agent.earlier_terms import open_offer

    if offer := await asyncio.to_thread(open_offer, workspace):
        notify.say(
            f"{offer} Esc, then A accepts the same for this source, and D declines.", "warning"
        )


async def answer_offer(state: AppState, notify: Notifier, accept: bool) -> None:
    """Take over the terms that were offered, or decline them for good."""
    workspace = await state.open()
    from nl2sql.agent.earlier_terms import open_offer, stop_offering, take_over

    if not (offer := await asyncio.to_thread(open_offer, workspace)):
        raise UsageError("No terms of another source are on offer.")
    if accept:
        take_over(workspace, offer)
        notify.say(f"Took over {counted(len(offer.terms), 'term')}. T lists them.")
    else:
        stop_offering(workspace)
        notify.say("Declined. The offer will not be repeated here.")


async def show_knowledge(app: App[None], state: AppState) -> None:
    """List the source's terms and examples, to be edited or deleted."""
    from nl2sql.catalog.knowledge.staleness import why_stale

    workspace = await state.open()
    file = workspace.knowledge

    def with_reasons(connection: "Connection") -> Listed:
        saved = file.read()
        terms = [*workspace.notes.terms, *saved.terms]
        return [(e, why_stale(e, workspace.catalog, connection, terms)) for e in saved.entries]

    while True:
        listed = await workspace.source.use(with_reasons)
        if (picked := await app.push_screen_wait(KnowledgeList(file.path, listed))) is None:
            return
        wish, index = picked
        old = None if wish == "new" else listed[index][0]
        if old and wish == "delete":
            labels = ["Keep it", f"Delete this {old.noun}"]
            if await pick(app, "Delete", old.texts[0][:300], labels) == 1:
                file.delete(old)
        elif new := await _edited(app, old):
            file.put(new, old)


async def _edited(app: App[None], old: "Entry | None") -> "Entry | None":
    from nl2sql.catalog.knowledge.entries import SavedExample, Term

    is_example = isinstance(old, SavedExample)
    labels = ("The question", "Its SQL") if is_example else ("The term", "What it means")
    texts = []
    for label, now in zip(labels, old.texts if old else ("", ""), strict=True):
        if (typed := await app.push_screen_wait(Editor("Edit", label, now, some_text))) is None:
            return None
        texts.append(typed)
    if isinstance(old, SavedExample):
        return SavedExample(question=texts[0], sql=texts[1], stands_alone=old.stands_alone)
    return Term(term=texts[0], meaning=texts[1])


def _file(state: AppState) -> "KnowledgeFile":
    """Return the knowledge file of the source that the run on the screen was about."""
    from nl2sql.catalog.knowledge.store import KnowledgeFile

    return KnowledgeFile(state.settings, state.runs.require_view().start.source_names)
