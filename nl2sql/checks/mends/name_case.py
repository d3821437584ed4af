"""Give a name its exact letter case, in quotes, where the engine would not find it otherwise.

Engine:   postgres
Before:   SELECT "Flag" FROM "Ships"
After:    SELECT "flag" FROM "ships"
"""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import cte_of, output_named


def name_case(subject: Subject) -> Verdict | None:
    if not subject.dialect.names_mind_case:
        return None
    dialect = subject.dialect.grammar

    def normalized(name: exp.Expr) -> str:
        return dialect.normalize_identifier(name.copy()).name

    wrong = [
        (node, real)
        for node, real in _written_names(subject)
        if normalized(node) != normalized(real)
    ]
    edits = [(subject.text.span(node), real.sql(dialect)) for node, real in wrong]
    names = ", ".join(dict.fromkeys(new for _, new in edits))
    return subject.mended("name-case", f"Spelt {names} exactly, as this database needs.", edits)


def _written_names(subject: Subject) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Yield each name as the query writes it, with the real name that it stands for."""
    scopes, minds_columns = subject.scopes, subject.dialect.column_names_mind_case
    for relation in (r for select in scopes.selects for r in scopes.relations(select)):
        if relation.table:
            yield relation.node.this, _exact(relation.table.name)
            if relation.table.namespace and (schema := relation.node.args.get("db")):
                yield schema, _exact(relation.table.namespace)
            if minds_columns and relation.join:
                for key in relation.join.args.get("using") or ():
                    if column := relation.table.column(key.name):
                        yield key, _exact(column.name)
    for node in scopes.columns:
        owner = scopes.owner(node)
        if owner and node.table and owner.qualifier:
            is_by_name = owner.table and not owner.node.alias
            named = _exact(owner.table.name) if owner.table and is_by_name else owner.qualifier
            yield node.args["table"], named
        if minds_columns and (stored := scopes.stored(node)):
            yield node.this, _exact(stored.column.name)
        elif minds_columns and not owner and (output := output_named(node)):
            yield node.this, output.args["alias"]
        elif minds_columns and owner and (inner := _output(owner.node, node.name)):
            yield node.this, inner


def _output(source: exp.Expr, name: str) -> exp.Expr | None:
    """Return the name that a subquery or a CTE gives to a column, in its exact spelling."""
    defined = cte_of(source) or source
    if isinstance(defined.this, exp.Query) and not defined.alias_column_names:
        for output in defined.this.selects:
            if output.alias_or_name.casefold() == name.casefold():
                found = output.args.get("alias") or output.this
                return found if isinstance(found, exp.Identifier) else None
    return None


def _exact(name: str) -> exp.Identifier:
    return exp.to_identifier(name, quoted=True)
