"""Find the parts of a parsed query in its text, so that an edit can leave the rest alone."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from nl2sql.sources.query_error import Span

Edit = tuple[Span, str]  # a stretch of the text, and what replaces it

SET_OPERATORS = frozenset({TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT})
_CLAUSES = frozenset(
    TokenType[name]
    for name in "SELECT FROM WHERE GROUP_BY HAVING WINDOW QUALIFY ORDER_BY LIMIT FETCH".split()  # noqa: SIM905
)
_DEPTH = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
# The parser gives positions only for names and values, so an expression may reach further, by its
# keywords. These are the numbers of tokens to try adding before and after, the fewest first.
_MARGINS = sorted(product(range(4), range(5)), key=sum)


class NotInText(Exception):
    """A part of the query cannot be found in its text, so it cannot be edited."""


class QueryText:
    """The text of a query can locate the nodes of its parse tree, and apply edits."""

    def __init__(self, sql: str, dialect: str) -> None:
        self.sql = sql
        self._dialect = dialect

    @cached_property
    def tokens(self) -> list[Token]:
        """Return the query's tokens, or none if it cannot be split into tokens."""
        try:
            return sqlglot.tokenize(self.sql, read=self._dialect)
        except SqlglotError:
            return []

    def edited(self, edits: Iterable[Edit]) -> str:
        """Return the SQL with the edits made. Of edits that overlap, only the first is made."""
        pieces, position = [], 0
        for (start, end), new in sorted(dict.fromkeys(edits), key=lambda edit: edit[0]):
            if start >= position:
                pieces += [self.sql[position:start], new]
                position = end
        return "".join([*pieces, self.sql[position:]])

    def of(self, node: exp.Expr) -> str:
        """Return a node's text exactly as the query has it."""
        return self.sql[slice(*self.span(node))]

    def between(self, first: int, last: int) -> Span:
        """Return the span from the token at index `first` to the end of the token at `last`."""
        return self.tokens[first].start, self.tokens[last].end + 1

    def span(self, node: exp.Expr) -> Span:
        """Return exactly where a node stands in the text, or raise `NotInText`."""
        if isinstance(node, exp.Select):
            clauses = list(self.clauses(node).values())
            if node.args.get("with_"):
                return self._span_around(node.walk())[0], clauses[-1][1]
            return clauses[0][0], clauses[-1][1]
        if isinstance(node, exp.Table):
            return self._span_around(node.parts)
        if isinstance(node, exp.Identifier | exp.Literal | exp.Column | exp.Star):
            return self._span_around(node.walk())
        first, last = self._token_range(node.walk())
        for before, after in _MARGINS:
            if first - before >= 0 and last + after < len(self.tokens):
                span = self.between(*self._balanced(first - before, last + after))
                if self._parses_as(span, node):
                    return span
        raise NotInText

    def span_to_show(self, node: exp.Expr) -> Span | None:
        """Return a span that is good enough to highlight, though it may lack an outer keyword."""
        for find in (self.span, lambda node: self._span_around(node.walk())):
            try:
                return find(node)
            except NotInText:
                continue
        return None

    def clauses(self, select: exp.Select) -> dict[TokenType, Span]:
        """Return each clause's span by its keyword, in the order written. FROM has the joins."""
        parts = (part for part in select.iter_expressions() if part.arg_key != "with_")
        first, _ = self._token_range(node for part in parts for node in part.walk())
        while first >= 0 and self.tokens[first].token_type != TokenType.SELECT:
            first -= 1
        if first < 0:
            raise NotInText
        return self.clauses_from(first)

    def clauses_from(self, select: int) -> dict[TokenType, Span]:
        """Return the clauses of the query whose SELECT is the token at index `select`."""
        clauses: dict[TokenType, Span] = {}
        current, start = TokenType.SELECT, select
        for index, depth in self._inside(select):
            kind = self.tokens[index].token_type
            if not depth and (kind in SET_OPERATORS or kind == TokenType.SEMICOLON):
                break
            before = self.tokens[index - 1].token_type
            is_keyword = not depth and before not in (TokenType.DISTINCT, TokenType.DOT)
            if is_keyword and kind in _CLAUSES and kind not in clauses:
                current, start = kind, index
            clauses[current] = self.between(start, index)
        return clauses

    def arguments(self, bracket: int) -> tuple[list[tuple[int, int]], int]:
        """Return each argument's first and last token after `bracket`, and the closing bracket."""
        inside = list(self._inside(bracket + 1))
        closing = bracket + len(inside) + 1
        if closing >= len(self.tokens):
            raise NotInText
        commas = [i for i, d in inside if not d and self.tokens[i].token_type == TokenType.COMMA]
        edges = zip([bracket, *commas], [*commas, closing], strict=True)
        return [(left + 1, right - 1) for left, right in edges if right > left + 1], closing

    def _inside(self, first: int) -> Iterator[tuple[int, int]]:
        """Yield each token's index and depth, from `first` up to the bracket that encloses it."""
        depth = 0
        for index in range(first, len(self.tokens)):
            depth += _DEPTH.get(self.tokens[index].token_type, 0)
            if depth < 0:
                return
            yield index, depth

    def _span_around(self, nodes: Iterable[exp.Expr]) -> Span:
        return self.between(*self._token_range(nodes))

    def _token_range(self, nodes: Iterable[exp.Expr]) -> tuple[int, int]:
        starts = {node.meta.get("start") for node in nodes}
        found = [index for index, token in enumerate(self.tokens) if token.start in starts]
        if not found:
            raise NotInText
        return self._balanced(found[0], found[-1])

    def _balanced(self, first: int, last: int) -> tuple[int, int]:
        """Widen a range of tokens until its brackets match."""
        depth = lowest = 0
        for token in self.tokens[first : last + 1]:
            depth += _DEPTH.get(token.token_type, 0)
            lowest = min(lowest, depth)
        unclosed = depth - lowest
        while lowest < 0 and first > 0:
            first -= 1
            lowest += _DEPTH.get(self.tokens[first].token_type, 0)
        while unclosed > 0 and last < len(self.tokens) - 1:
            last += 1
            unclosed += _DEPTH.get(self.tokens[last].token_type, 0)
        return first, last

    def _parses_as(self, span: Span, node: exp.Expr) -> bool:
        try:
            return sqlglot.parse_one(self.sql[slice(*span)], read=self._dialect) == node
        except SqlglotError:
            return False
