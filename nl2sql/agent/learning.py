"""Turn a run into a term or an example. Only the user's word leads here."""

from nl2sql.agent.conversation import Previous
from nl2sql.catalog.knowledge.entries import SavedExample, Term
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.errors import UsageError
from nl2sql.trace.events import RunStarted


def example_of(run: Previous, sql: str | None = None) -> SavedExample | None:
    """With the run's own SQL, or with `sql` as its correction."""
    answer = run.answer
    sql = sql or (answer.sql if answer and answer.status == "answered" else None)
    if not sql:
        return None
    earlier = run.start.thread.earlier if run.follows else []
    question = " Then: ".join([*(turn.question for turn in earlier), run.start.question])
    return SavedExample(question=question, sql=sql, stands_alone=not earlier)


def forget(knowledge: KnowledgeFile, run: Previous) -> None:
    """Take back the example that a run's answer is, if it is one."""
    wrong = example_of(run)
    for example in knowledge.read().examples:
        if wrong and (example.key, example.sql) == (wrong.key, wrong.sql):
            knowledge.delete(example)


def terms_of(start: RunStarted) -> list[Term]:
    """What the user said that the question's unclear words meant."""
    meanings: dict[str, list[str]] = {}
    for step in start.thread.clarified:
        if step.phrase:
            meanings.setdefault(step.phrase, []).append(step.answer)
    return [Term(term=phrase, meaning=", ".join(said)) for phrase, said in meanings.items()]


def keep_terms(knowledge: KnowledgeFile, start: RunStarted) -> list[Term]:
    if not (terms := terms_of(start)):
        raise UsageError("No word of this question was clarified, so there is no term to keep.")
    for term in terms:
        knowledge.put(term)
    return terms
