"""Correct a table's name that is nearly right, or that has the wrong schema before it.

Before:   SELECT flag FROM ship
After:    SELECT flag FROM ships
"""

from sqlglot import exp

from nl2sql.catalog.names import respellings
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import cte_of


def near_table(subject: Subject) -> Verdict | None:
    tables, text = subject.catalog.tables, subject.text
    for node in subject.tree.find_all(exp.Table):
        if not isinstance(node.this, exp.Identifier) or cte_of(node):
            continue
        written = ".".join(part.name for part in node.parts)
        is_real = any(table.full_name.casefold() == written.casefold() for table in tables)
        if is_real or not any(subject.error_mentions(part.name) for part in node.parts):
            continue
        names = respellings(node.name, {table.name for table in tables})
        found = [table for table in tables if table.name in names]
        found = [t for t in found if (t.namespace or "").casefold() == node.db.casefold()] or found
        # Another schema's table of the same name, such as `archive.orders`, is not ours.
        is_ours = node.db.casefold() in ("", "public", "main", "dbo") and not node.catalog
        if len(found) != 1 or not (is_ours or found[0].namespace == node.db):
            continue
        edits = [(text.span(node), subject.spelt_table(found[0]))]
        if not node.alias:
            for column in subject.tree.find_all(exp.Column):
                if column.table.casefold() == node.name.casefold():
                    span = text.span(column)[0], text.span(column.args["table"])[1]
                    edits.append((span, subject.spelt(found[0].name)))
        message = f"There is no table {written}, so it reads {found[0].full_name}."
        return subject.mended("near-table", message, edits)
    return None
