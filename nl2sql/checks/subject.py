"""What a mend or a doubt rule is given to judge."""

from dataclasses import dataclass

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.sources.source import Connection


@dataclass(frozen=True)
class Subject:
    question: str
    sql: str
    tree: exp.Expr
    catalog: Catalog
    connection: Connection
