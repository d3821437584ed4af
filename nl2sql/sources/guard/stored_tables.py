"""Tell the tables that a query reads from its CTEs and its functions."""

from sqlglot import Dialect, exp


def stored_tables(tree: exp.Expr, dialect: str) -> list[exp.Table]:
    rules = Dialect.get_or_raise(dialect)

    def folded(name: exp.Expr) -> str:
        return rules.normalize_identifier(name.copy()).name

    return [
        table
        for table in tree.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier)
        and (table.db or folded(table.this) not in map(folded, _cte_names(table)))
    ]


def _cte_names(node: exp.Expr) -> list[exp.Expr]:
    """Those in force at `node`. Unless it is recursive, a CTE sees only the ones before it."""
    ctes: list[exp.CTE] = []
    while parent := node.parent:
        if isinstance(parent, exp.With):
            ctes += parent.expressions[: None if parent.recursive else node.index]
        elif (clause := parent.args.get("with_")) and clause is not node:
            ctes += clause.expressions
        node = parent
    return [cte.args["alias"].this for cte in ctes]
