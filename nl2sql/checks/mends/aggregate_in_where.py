"""Move an aggregate out of WHERE, into HAVING or into a subquery.

Before:   SELECT flag FROM ships WHERE count(*) > 1 GROUP BY flag
After:    SELECT flag FROM ships GROUP BY flag HAVING count(*) > 1

Before:   SELECT flag FROM ships WHERE tonnage > avg(tonnage)
After:    SELECT flag FROM ships WHERE tonnage > (SELECT avg(tonnage) FROM ships)
"""

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from nl2sql.checks.analysis.grouping import aggregates, bare_columns
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import conjuncts


def aggregate_in_where(subject: Subject) -> Verdict | None:
    for select in subject.scopes.selects:
        tests = conjuncts(select.args.get("where"))
        misplaced = [test for test in tests if aggregates(test)]
        if misplaced and select.args.get("group") and not any(map(bare_columns, misplaced)):
            return _to_having(subject, select, tests)
        # Beside other conditions, it could be over the rows that they leave or over all.
        if misplaced and len(tests) == 1 and bare_columns(tests[0]):
            return _to_subquery(subject, select, tests[0])
    return None


def _to_having(subject: Subject, select: exp.Select, tests: list[exp.Expr]) -> Verdict | None:
    def joined(tests: list[exp.Expr]) -> str:
        written = ((subject.text.of(test), isinstance(test, exp.Or)) for test in tests)
        return " AND ".join(f"({text})" if is_or else text for text, is_or in written)

    clauses = subject.text.clauses(select)
    kept = joined([test for test in tests if not aggregates(test)])
    moved = joined([t for t in tests if aggregates(t)] + conjuncts(select.args.get("having")))
    where, group = clauses[TokenType.WHERE], clauses[TokenType.GROUP_BY]
    end = clauses.get(TokenType.HAVING, group)[1]
    edits = [
        (where, f"WHERE {kept}") if kept else ((where[0], group[0]), ""),
        ((group[1], end), f" HAVING {moved}"),
    ]
    return subject.mended("aggregate-in-where", "Moved the test of an aggregate to HAVING.", edits)


def _to_subquery(subject: Subject, select: exp.Select, test: exp.Expr) -> Verdict | None:
    text = subject.text
    if select.args.get("group") or test.find(exp.Count):
        return None
    source = subject.sql[slice(*text.clauses(select)[TokenType.FROM])]
    edits = [(text.span(call), f"(SELECT {text.of(call)} {source})") for call in aggregates(test)]
    return subject.mended("aggregate-in-where", "Worked out the aggregate in a subquery.", edits)
