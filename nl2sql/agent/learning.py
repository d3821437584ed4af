"""Turn a run into a saved term or example. Nothing is learned unless the user says so."""

from collections.abc import Sequence

from nl2sql.agent.conversation import Previous
from nl2sql.agent.intent.undefined import names_a_total, term_for
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import SavedExample, Term
from nl2sql.catalog.knowledge.meanings import without_remark
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.errors import UsageError
from nl2sql.semantics.definitions import bind_definitions
from nl2sql.settings import Settings
from nl2sql.trace.events import Event, Grounded, RunStarted
from nl2sql.trace.files import started
from nl2sql.trace.marks import write_mark


def example_of(run: Previous, sql: str | None = None) -> SavedExample | None:
    """Return a run as an example, with its own SQL or with `sql` as its correction."""
    answer = run.answer
    sql = sql or (answer.sql if answer and answer.status == "answered" else None)
    if not sql:
        return None
    earlier = run.start.thread.earlier if run.follows else []
    question = " Then: ".join([*(turn.question for turn in earlier), run.start.question])
    flat_sql = answer.flat_sql if answer and answer.sql == sql else None
    return SavedExample(question=question, sql=sql, stands_alone=not earlier, flat_sql=flat_sql)


def mark_run(settings: Settings, run: Previous, is_right: bool) -> SavedExample | None:
    """Store the user's mark. A right answer is saved as an example, which is returned.

    A wrong one is taken out of the examples, if it was among them.
    """
    write_mark(settings, run.start.run_id, is_right)
    if (example := example_of(run)) is None:
        return None
    knowledge = KnowledgeFile(settings, run.start.source_names)
    if is_right:
        knowledge.put(example)
        return example
    for saved in knowledge.read().examples:
        if (saved.key, saved.sql) == (example.key, example.sql):
            knowledge.delete(saved)
    return None


def terms_of(start: RunStarted) -> list[Term]:
    """Return, as terms, what the user said that the question's unclear words meant."""
    meanings: dict[str, list[str]] = {}
    for step in start.thread.clarified:
        if step.phrase:
            meanings.setdefault(step.phrase, []).append(step.answer)
    terms = (Term(term=phrase, meaning=", ".join(said)) for phrase, said in meanings.items())
    return [_as_a_total(term, start) for term in terms]


def _as_a_total(term: Term, start: RunStarted) -> Term:
    """Add up a meaning such as `quantity * price`, where it was given for "revenue" or the like."""
    bound = bind_definitions([term], Catalog(start.dialect, start.tables, {})).bound
    if names_a_total(term.term) and any(each.kind == "value" for each in bound):
        return Term(term=term.term, meaning=f"sum({without_remark(term.meaning.rstrip('. ;'))})")
    return term


def proposed_terms(events: Sequence[Event]) -> list[Term]:
    """Return, as terms, the measures that were proposed in a run."""
    groundings = [event for event in events if isinstance(event, Grounded)]
    proposed = groundings[-1].proposed if groundings else {}
    return [Term(term=term_for(word), meaning=sql) for word, sql in proposed.items()]


def keep_terms(knowledge: KnowledgeFile, events: Sequence[Event]) -> list[Term]:
    """Save and return the terms that were clarified on the way to a run, or proposed in it."""
    if not (terms := [*terms_of(started(list(events))), *proposed_terms(events)]):
        raise UsageError(
            "Nothing was clarified or proposed for this question, so there is no term to keep."
        )
    for term in terms:
        knowledge.put(term)
    return terms
