"""Answer questions about the database itself from the catalog, such as which tables it has."""

import re

from nl2sql.agent.intent.vocabulary import named_tables
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.examples.worked import worked_examples
from nl2sql.catalog.words import COMMON_WORDS, fold, name_words, stem
from nl2sql.checks.describe import listed
from nl2sql.printable import counted
from nl2sql.sources.schema import Column, Table
from nl2sql.trace.answer import Answer

_THE_SOURCE = r"(?:the |this |my |our )?(?:database|db|schema|data|dataset|file|source)"
_OVERVIEW = re.compile(
    r"help|what (?:else )?(?:questions |kinds? of questions )?(?:can|could|should) i ask.*"
    r"|what can you (?:do|answer|tell me)"
    rf"|(?:(?:what|which|how many|list|show)(?: me| all| are| the)* tables|what data|what is"
    rf"|what s|describe|show(?: me)?|tell me about)(?: (?:are|is|there|do|does|we|i|you|have|exist"
    rf"|available|in|here|about|contain|{_THE_SOURCE}))*"
)
_COLUMNS = re.compile(
    r"(?:what|which|list|show)(?: me| all| are| the)* (?:columns|fields) (?:.+)|describe .+"
    r"|(?:what is|what s) in the .+ table"
)
_WHERE = re.compile(
    r"where (?:is|are) (.+) (?:stored|kept|recorded|saved)|where (?:can|do) i find (.+)"
    r"|(?:which|what) (?:table|column)s? (?:has|have|holds?|contains?|stores?) (.+)"
)
_BARE_WHERE = re.compile(r"where (?:is|are) (?:the )?(\w+(?: \w+)?)")
_MOST_NAMED = 12


def about_the_database(question: str, catalog: Catalog) -> Answer | None:
    """Return the answer to a question about tables or columns, or None if it asks for data."""
    folded = fold(question)
    if _OVERVIEW.fullmatch(folded) and not catalog.table("tables"):
        return _overview(question, catalog)
    tables = [table for _, table in named_tables(question, catalog)]
    rest = [word for word in folded.split()[1:] if word not in ("the", "table")]
    # "Describe the orders" is about the schema, but with more words it is about the rows.
    is_brief = not folded.startswith("describe") or len(rest) <= len(
        name_words(tables[0].name) if tables else ""
    )
    if (
        _COLUMNS.fullmatch(folded)
        and len(tables) == 1
        and is_brief
        and "field" not in catalog.words
    ):
        [table] = tables
        summary = f"{table.full_name} has {counted(len(table.columns), 'column')}: "
        places = [(table, column) for column in table.columns]
        return _answer_with_columns(
            question, f"{summary}{_listed_briefly(table.names[1:])}.", places
        )
    found = _WHERE.fullmatch(folded)
    # "Where are the stores?" names a table, and asks for its rows' places.
    bare = None if tables else _BARE_WHERE.fullmatch(folded)
    if not (match := found or bare):
        return None
    topic = match[match.lastindex or 0]
    if places := _columns_holding(topic, catalog):
        names = _listed_briefly([f"{table.full_name}.{column.name}" for table, column in places])
        return _answer_with_columns(question, f"Look in {names}.", places)
    return None


def _overview(question: str, catalog: Catalog) -> Answer:
    tables = catalog.tables
    tries = listed((f'"{each.question}"' for each in worked_examples(catalog)[:2]), "or")
    names = _listed_briefly([table.full_name for table in tables])
    return Answer(
        status="answered",
        question=question,
        summary=f"It has {counted(len(tables), 'table')}: {names}. Try {tries}",
        columns=["table", "rows", "columns"],
        rows=[[t.full_name, t.row_count, ", ".join(t.names[1:])] for t in tables],
    )


def _columns_holding(topic: str, catalog: Catalog) -> list[tuple[Table, Column]]:
    wanted = {stem(word) for word in topic.split() if word not in COMMON_WORDS}

    def holds(table: Table, column: Column) -> bool:
        own = set(map(stem, [*name_words(column.name), *fold(column.comment or "").split()]))
        return bool(own & wanted) and wanted <= own | set(map(stem, name_words(table.name)))

    return [(t, column) for t in catalog.tables for column in t.columns if holds(t, column)]


def _answer_with_columns(question: str, summary: str, places: list[tuple[Table, Column]]) -> Answer:
    return Answer(
        status="answered",
        question=question,
        summary=summary,
        columns=["table", "column", "type", "key"],
        rows=[[table.full_name, c.name, c.type, c.key] for table, c in places],
    )


def _listed_briefly(names: list[str]) -> str:
    return listed([*names[:_MOST_NAMED], "more"] if len(names) > _MOST_NAMED else names)
