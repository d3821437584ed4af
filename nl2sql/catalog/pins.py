"""`@name` in a question: a table or a column that the user insists on."""

import re

from nl2sql.catalog.catalog import Catalog
from nl2sql.sources.schema import Table

_PIN = re.compile(r"(?<!\w)@(\w+(?:\.\w+)*)")


def pinned(question: str, catalog: Catalog) -> list[Table]:
    return list(filter(None, (_table(name, catalog) for name in _PIN.findall(question))))


def without_pins(question: str, catalog: Catalog) -> str:
    """An @ before anything else may be part of a stored value."""
    return _PIN.sub(lambda pin: pin[1] if _table(pin[1], catalog) else pin[0], question)


def _table(name: str, catalog: Catalog) -> Table | None:
    return catalog.table(name) or catalog.table(name.rpartition(".")[0])
