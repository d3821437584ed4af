"""Use a LEFT JOIN where an inner join's key is tested for NULL, which it can never be.

Before:   SELECT ship_name FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
          WHERE v.ship_id IS NULL
After:    SELECT ship_name FROM ships s LEFT JOIN voyages v ON v.ship_id = s.ship_id
          WHERE v.ship_id IS NULL
"""

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from nl2sql.checks.analysis.conditions import equal_slots, is_negated
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import conjuncts


def anti_join(subject: Subject) -> Verdict | None:
    scopes, tokens = subject.scopes, subject.text.tokens
    for select in scopes.selects:
        for test in conjuncts(select.args.get("where")):
            is_null_test = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
            stored = scopes.stored(test.this) if is_null_test and not is_negated(test) else None
            join = stored.relation.join if stored else None
            if (
                not stored
                or not join
                or join.side
                or stored.relation is not scopes.relations(select)[-1]
            ):
                continue
            own = stored.relation, stored.column.name.casefold()
            is_joined_on = any(own in group for group in equal_slots(select, scopes))
            if not join.args.get("on") or not (stored.column.primary_key or is_joined_on):
                continue
            end, _ = subject.text.span(stored.relation.node)
            *_, before, keyword = (token for token in tokens if token.start < end)
            start = (before if before.token_type == TokenType.INNER else keyword).start
            message = f"Used a LEFT JOIN, since after an inner join {stored} is never NULL."
            return subject.mended("anti-join", message, [((start, end), "LEFT JOIN ")])
    return None
