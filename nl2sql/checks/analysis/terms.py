"""Find the user's terms in a query that has them written out, so that they can be named again."""

from collections.abc import Hashable, Sequence

from sqlglot import exp

from nl2sql.semantics.definitions import Definition
from nl2sql.sources.scopes import Scopes


def terms_written_out(
    tree: exp.Expr, scopes: Scopes, definitions: Sequence[Definition]
) -> list[tuple[exp.Expr, Definition]]:
    """Return each largest part of a query that is a term's meaning, with that term.

    What a measure adds up counts as the measure too, since a query may add it up under a condition.
    """
    wanted: dict[Hashable, Definition] = {}
    for definition in reversed(definitions):  # Of two with one meaning, the first is named.
        meaning = definition.expression.unnest()
        is_sum = isinstance(meaning, exp.Sum) and not isinstance(meaning.this, exp.Column)
        for part in [meaning, meaning.this] if is_sum else [meaning]:
            if not isinstance(part, exp.Column | exp.Literal):
                wanted[_shape(part, None)] = definition
    found: list[tuple[exp.Expr, Definition]] = []

    def is_term(node: exp.Expr) -> bool:
        is_value = isinstance(node, exp.Condition) and not isinstance(node, exp.Query)
        if is_value and (definition := wanted.get(_shape(node, scopes))):
            found.append((node, definition))
            return True
        return False

    for _ in tree.dfs(prune=is_term) if wanted else ():
        pass
    return found


def _shape(node: object, scopes: Scopes | None) -> Hashable:
    """Return what two expressions share if they differ only in brackets, aliases and case."""
    if isinstance(node, list):
        return tuple(_shape(each, scopes) for each in node)
    if not isinstance(node, exp.Expr):
        return str(node)
    if isinstance(node, exp.Paren):
        return _shape(node.this, scopes)
    if isinstance(node, exp.Column):
        stored = scopes.stored(node) if scopes else f"{node.table}.{node.name}"
        return str(stored or node.name).casefold()
    # Flags such as `safe` and `big_int` are set by a dialect's parser, and change no meaning here.
    parts = {
        name: part
        for name, part in node.args.items()
        if part and (name == "negate" or not isinstance(part, bool))
    }
    return node.key, *((name, _shape(part, scopes)) for name, part in sorted(parts.items()))
