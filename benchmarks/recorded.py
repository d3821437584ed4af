"""Pair public questions with the SQL that models wrote for them, and open their databases.

Rules are worked out on every second database of a collection, by name. The others are held out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from public_data import DATA

from nl2sql.agent.replies.sql_text import find_sql
from nl2sql.catalog.catalog import Catalog, build_catalog
from nl2sql.catalog.knowledge.note_files import notes_beside
from nl2sql.catalog.knowledge.notes import Notes
from nl2sql.checks.checked import Checked
from nl2sql.checks.execution import check_query
from nl2sql.checks.same_rows import rows_match
from nl2sql.evaluation.questions import Question, read_questions, read_recorded
from nl2sql.evaluation.scoring import gold_rows, is_ordered
from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.source import Connection, Source

# Each set is a file of questions, and the files of SQL that was recorded for them.
SETS = {
    "spider": ("spider/dev.jsonl", "spider/predictions/base-*"),
    "synonyms": ("spider/synonyms.jsonl", "spider/predictions/base-*"),
    "bird": ("bird/dev.jsonl", "bird/predictions/*"),
    "bird-gold": ("bird/train.jsonl", None),
    "spider-gold": ("spider/train.jsonl", None),
}


@dataclass(frozen=True)
class Asked:
    """This is a question with its open database, its gold rows, and the queries to judge."""

    question: Question
    source: Source
    connection: Connection
    catalog: Catalog
    gold: QueryResult
    queries: list[str]
    is_held_out: bool

    def check(self, sql: str) -> Checked:
        return check_query(self.connection, self.catalog, self.question.text, sql)

    def is_right(self, result: QueryResult | None) -> bool:
        ordered = is_ordered(self.question.gold_sql or "", "sqlite")
        return result is not None and rows_match(self.gold, result, ordered)


def each_asked(name: str) -> Iterator[Asked]:
    """Yield the questions of a set, a database at a time. A gold set's only query is its gold."""
    file, pattern = SETS[name]
    questions = sorted(read_questions(DATA / file), key=lambda question: str(question.db))
    recorded = [read_recorded(path) for path in sorted(DATA.glob(pattern))] if pattern else []
    ids = _original_ids(questions) if name == "synonyms" else {q.id: q.id for q in questions}
    folder = (DATA / file).with_name("database")
    names = [path.name for path in folder.iterdir()] if "bird" in name else []
    held_out = sorted(names or {str(question.db) for question in questions})[1::2]
    for database, group in groupby(questions, key=lambda question: str(question.db)):
        source = open_source([str(folder / database / f"{database}.sqlite")], load_settings())
        with source.connect() as connection:
            notes = Notes.joined(notes_beside(source.names).values())
            _, catalog = notes.fitted(build_catalog(connection, source.dialect))
            catalog.values.fill(connection, catalog.tables)
            for question in (each for each in group if each.id in ids):
                try:
                    gold = gold_rows(source, question.gold_sql or "")
                except QueryError:
                    continue
                key = str(ids[question.id])
                replies = [each[key] for each in recorded if key in each]
                queries = [find_sql(reply, "sqlite") or reply for reply in replies]
                queries = queries if pattern else [question.gold_sql or ""]
                yield Asked(
                    question, source, connection, catalog, gold, queries, database in held_out
                )


def _original_ids(reworded: Sequence[Question]) -> dict[str | int, str | int]:
    """Match reworded questions to Spider's own by their gold SQL, to borrow its recorded SQL."""
    originals: dict[object, list[str | int]] = {}
    for each in read_questions(DATA / "spider/dev.jsonl"):
        originals.setdefault((each.db, each.gold_sql), []).append(each.id)
    alike = ((each.id, originals.get((each.db, each.gold_sql))) for each in reworded)
    return {own: left.pop(0) for own, left in alike if left}
