"""Correct, remove or add the foreign key of the column under the schema pane's cursor."""

from functools import partial
from typing import TYPE_CHECKING

from textual.app import App

from nl2sql.errors import UsageError
from nl2sql.sources.schema import Column, Table
from nl2sql.ui.dialogs.editor import NameEditor
from nl2sql.ui.dialogs.menu import pick
from nl2sql.ui.messages import Notifier
from nl2sql.ui.panes.layout import Panes
from nl2sql.ui.state import AppState

if TYPE_CHECKING:
    from nl2sql.agent.workspace import Workspace
    from nl2sql.catalog.catalog import Catalog
    from nl2sql.catalog.keys import TableColumn

_MOST_OFFERED = 5
_TYPE = "Type the column that it points at"
_REMOVE = "Remove the key"
_UNDO = "Undo my correction"


async def correct_key(app: App[None], state: AppState, panes: Panes, notify: Notifier) -> None:
    """Ask where a column points, and store the answer. The data itself is never changed."""
    table, column = panes.schema.entry or (None, None)
    if panes.current not in (panes.schema, panes.column) or not (table and column):
        panes.turn_to(panes.schema)
        raise UsageError("A key belongs to a column. Unfold a table with →, and move to one.")
    if state.workspace is None or table not in state.workspace.catalog.tables:
        raise UsageError("This run is about another source. Open that one to correct its keys.")
    if news := await _correct(app, state.workspace, table, column):
        await state.read_knowledge()
        notify.flash(news)


async def _correct(
    app: App[None], workspace: "Workspace", table: Table, column: Column
) -> str | None:
    """Store what the user decides, and return it in words, or None if they go back."""
    from nl2sql.catalog.keys import TableColumn, likely_parents
    from nl2sql.catalog.knowledge.entries import KeyCorrection

    catalog, file, child = workspace.catalog, workspace.knowledge, TableColumn(table, column)
    removal = KeyCorrection(table=table.full_name, column=column.name)
    offered = await workspace.source.use(
        lambda c: likely_parents(c, catalog.tables, child, _MOST_OFFERED)
    )
    labels = [*(f"Point it at {parent}" for parent in offered), _TYPE]
    labels += [_REMOVE] if column.references else []
    labels += [_UNDO] if any(each.key == removal.key for each in file.read().keys) else []
    now = column.key.removeprefix("PK").strip() or "points at no other column."
    if (picked := await pick(app, "Key", f"{child} {now}", labels)) is None:
        return None
    if labels[picked] == _UNDO:
        file.delete(removal)
        return f"Your correction of {child} is undone."
    if labels[picked] == _REMOVE:
        file.put(removal)
        return f"{child} no longer points at another column."
    parent = offered[picked] if picked < len(offered) else await _typed(app, catalog, child)
    if parent is None or not await _is_wanted(app, workspace, child, parent):
        return None
    names = {"parent_table": parent.table.full_name, "parent_column": parent.column.name}
    file.put(removal.model_copy(update=names))
    return f"{child} now points at {parent}."


async def _typed(app: App[None], catalog: "Catalog", child: "TableColumn") -> "TableColumn | None":
    question = f"Which column does {child} point at? Type it as table.column."
    return await app.push_screen_wait(
        NameEditor("Key", question, "", partial(_read_parent, catalog, child))
    )


def _read_parent(catalog: "Catalog", child: "TableColumn", typed: str) -> "TableColumn":
    from rapidfuzz import process, utils

    from nl2sql.catalog.keys import TableColumn

    places = (TableColumn(table, column) for table in catalog.tables for column in table.columns)
    others = {str(place): place for place in places if place.name != child.name}
    wanted = typed.strip().replace('"', "").casefold()
    if wanted == str(child).casefold():
        raise UsageError("A column cannot point at itself. Name another.")
    if found := next((place for name, place in others.items() if name.casefold() == wanted), None):
        return found
    near = process.extractOne(wanted, list(others), processor=utils.default_process)
    advice = f"The nearest is {near[0]}." if near and near[1] else "Type it as table.column."
    raise UsageError(f"There is no column '{typed.strip()}'. {advice}")


async def _is_wanted(
    app: App[None], workspace: "Workspace", child: "TableColumn", parent: "TableColumn"
) -> bool:
    """Hold a key against the data, and let the user decide if the data speaks against it."""
    from nl2sql.catalog.keys import why_doubtful

    doubt = await workspace.source.use(lambda connection: why_doubtful(connection, child, parent))
    labels = ["Leave it as it was", "Use this key all the same"]
    return not doubt or await pick(app, "Key", doubt, labels) == 1
