"""Mark answers, keep terms, and look after what has been kept."""

from typing import TYPE_CHECKING

from nl2sql.errors import UsageError
from nl2sql.trace.files import trace_path
from nl2sql.trace.marks import write_mark
from nl2sql.ui.commands.debugger import shown_run
from nl2sql.ui.commands.sources import open_settled
from nl2sql.ui.dialogs.editor import Editor
from nl2sql.ui.dialogs.knowledge_list import KnowledgeList
from nl2sql.ui.dialogs.menu import Choice

if TYPE_CHECKING:
    from nl2sql.agent.conversation import Previous
    from nl2sql.catalog.knowledge.entries import Entry
    from nl2sql.catalog.knowledge.store import KnowledgeFile
    from nl2sql.ui.main_screen import MainScreen

_CORRECTION = "Edit the SQL to be right, and it is run and saved. Or go back, and say it in Ask."


async def mark(screen: "MainScreen", right: bool) -> None:
    from nl2sql.agent.conversation import Previous
    from nl2sql.agent.learning import example_of, forget

    bench, view = screen.bench, screen.bench.view
    if view is None or view.is_live:
        raise UsageError("Marking waits for the final answer.")
    if not trace_path(bench.settings.folders.traces, view.start.run_id).exists():
        raise UsageError("Only your own saved runs can be marked.")
    write_mark(bench.settings, view.start.run_id, right)
    view.mark = right
    bench.courier.start()
    bench.courier.wake()
    run, file = Previous.of(view.events), _file(screen)
    if not right:
        forget(file, run)
        screen.notice("Marked wrong.")
        await _correct(screen, run)
    elif example := example_of(run):
        file.put(example)
        screen.notice("Marked right, and saved as an example.")
    else:
        screen.notice("Marked right.")


async def _correct(screen: "MainScreen", run: "Previous") -> None:
    from nl2sql.agent.learning import example_of

    wrong, file = (run.answer and run.answer.sql) or "", _file(screen)
    sql = await screen.app.push_screen_wait(Editor("What is right?", _CORRECTION, wrong, _some))
    if sql is None or sql == wrong:
        return

    async def work() -> None:
        session = await open_settled(screen, run.start.source_names)
        answer = await screen.bench.execute(session.run_sql(sql, run.again()))
        if answer.status == "answered" and (example := example_of(run, sql)):
            file.put(example)
            screen.notice("The correction is saved as an example.")

    screen.start_job(work)


def keep_term(screen: "MainScreen") -> None:
    from nl2sql.agent.learning import keep_terms

    terms = keep_terms(_file(screen), shown_run(screen).start)
    screen.notice(f'Kept "{terms[0].term}" as a term. T lists them.')


async def show_knowledge(screen: "MainScreen") -> None:
    from nl2sql.catalog.knowledge.staleness import why_stale

    session = await open_settled(screen)
    file = session.knowledge
    while True:
        listed = await session.source.use(
            lambda c: [(e, why_stale(e, session.catalog, c)) for e in file.read().entries]
        )
        if (picked := await screen.app.push_screen_wait(KnowledgeList(file.path, listed))) is None:
            return
        wish, index = picked
        old = None if wish == "new" else listed[index][0]
        if old and wish == "delete":
            sure = Choice("Delete", old.texts[0][:300], ["Keep it", f"Delete this {old.noun}"])
            if await screen.app.push_screen_wait(sure) == 1:
                file.delete(old)
        elif new := await _edited(screen, old):
            file.put(new, old)


async def _edited(screen: "MainScreen", old: "Entry | None") -> "Entry | None":
    from nl2sql.catalog.knowledge.entries import SavedExample, Term

    is_example = isinstance(old, SavedExample)
    labels = ("The question", "Its SQL") if is_example else ("The term", "What it means")
    texts = []
    for label, now in zip(labels, old.texts if old else ("", ""), strict=True):
        if (typed := await screen.app.push_screen_wait(Editor("Edit", label, now, _some))) is None:
            return None
        texts.append(typed)
    if isinstance(old, SavedExample):
        return SavedExample(question=texts[0], sql=texts[1], stands_alone=old.stands_alone)
    return Term(term=texts[0], meaning=texts[1])


def _file(screen: "MainScreen") -> "KnowledgeFile":
    """Of the source that the run on screen was about."""
    from nl2sql.catalog.knowledge.store import KnowledgeFile

    return KnowledgeFile(screen.bench.settings, shown_run(screen).start.source_names)


def _some(typed: str) -> str:
    if not typed.strip():
        raise UsageError("It is empty. Type something, or press Esc.")
    return typed.strip()
