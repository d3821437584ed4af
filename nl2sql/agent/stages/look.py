"""Look: tools look up what is in doubt, before a query is written or written again.

A check usually shows which call is needed, and then no model time is spent on choosing it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from nl2sql.agent.intent.vocabulary import named_tables
from nl2sql.agent.prompts import messages, templates
from nl2sql.agent.replies.drafts import Draft
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.agent.stages.declines import named_in
from nl2sql.agent.stages.write import Method, Writer
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.measures import amounts_for
from nl2sql.catalog.words import fold
from nl2sql.checks.analysis.conditions import text_filters
from nl2sql.checks.describe import listed
from nl2sql.checks.failure import unknown_column_in, unknown_table_in
from nl2sql.checks.verdict import Verdict
from nl2sql.models.chat import Message, ToolCall
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Table
from nl2sql.sources.scopes import Scopes
from nl2sql.trace.purposes import Purpose

_ABOUT_A_JOIN = frozenset({"join-off-key", "cartesian-product"})
_ABOUT_A_VALUE = frozenset({"value-not-stored", "value-elsewhere"})
_OF_NO_SURE_CAUSE = frozenset({"bind", "empty-result"})
_YEAR = r"(?:19|20)\d\d"
_OF_TIME = rf"\b(?:{_YEAR}|(?:week|month|quarter|year)(?:s|ly)?)\b"
_MOST_CALLS = 2


async def look_ahead(state: RunState, actions: Actions, writer: Writer, number: int) -> None:
    """Look up money that the question speaks of and no column is named for, before any query.

    Left alone, a model says that there is no such figure, or adds up the nearest price.
    """
    catalog, grounded = state.catalog, state.grounded
    word = grounded.money_word
    # A saved example or the answer that this follows shows how the user wants it computed.
    if not (amounts := amounts_for(word, catalog)) or grounded.saved or state.earlier:
        return
    if not actions.may_look:
        return
    tables = [table for _, table in named_tables(state.question, catalog)] or [amounts[0][0]]
    is_dated = grounded.periods or re.search(_OF_TIME, fold(state.question))
    has_dates = any(column.is_date for table in catalog.tables for column in table.columns)
    columns = f"{word}, date" if is_dated and has_dates else word
    call = _call("find_columns", columns=columns, tables=_listed(tables))
    [(_, found)] = await writer.call_tools(number, [call], [], by_check=True)
    # Pointed at a date column, a model is apt to give a year its first day and no last one.
    years = re.findall(rf"\bin ({_YEAR})\b", fold(state.question)) if has_dates else []
    spans = (f'"in {year}" is {year}-01-01 to {year}-12-31' for year in years)
    writer.findings = "\n".join([found, *spans])


class Rewriter:
    """The rewriter sends one candidate's queries back to the model, each time after a look."""

    def __init__(
        self, state: RunState, actions: Actions, writer: Writer, number: int, method: Method
    ) -> None:
        self.tail: list[Message] = []  # the candidate's turns so far, after the question
        self._state = state
        self._actions = actions
        self._writer = writer
        self._number = number
        self._method = method
        self._seen: list[ToolCall] = []

    async def rewrite(self, candidate: Candidate, purpose: Purpose, problem: str) -> Draft:
        """Tell the model a query's problem and what tools found about it, and return its reply."""
        state, writer, number = self._state, self._writer, self._number
        has_ctes = candidate.sql.upper().startswith("WITH")
        method = replace(self._method, first_word="WITH" if has_ctes else "SELECT")
        self.tail.append(messages.sql_turn(candidate.sql))
        said, may_look = [problem], self._actions.may_look
        may_pick = may_look and writer.has_rounds and state.budget.picks_tools
        calls = _calls_to_settle(candidate, state.catalog) if may_look else []
        if meant := self._terms_taken_for_a_column(candidate):
            # A tool knows only the columns, and would offer its guess in place of the user's term.
            said += [f'"{term}" is not a column. It means {sql}' for term, sql in meant.items()]
            calls = [_without_columns_for(call, meant, state.catalog) for call in calls]
        if calls := [call for call in calls if call not in self._seen]:
            said += await self._observe(calls, by_check=True)
        elif may_pick and _is_worth_a_look(candidate):
            request = templates.LOOK.format(tools=messages.tool_list(writer.tools))
            self.tail.append(messages.user(f"{problem}\n{request}"))
            picked = await writer.pick_tool(number, method, self.tail)
            if picked.sql and not picked.calls:  # A server that binds no reply lets it skip this.
                return picked
            self.tail.append(Message(role="assistant", content=picked.text))
            said = await self._observe(picked.calls[:_MOST_CALLS], by_check=False)
        said.append(templates.CORRECT.format(question=state.question))
        if missing := self._seemingly_missing(candidate):
            said.append(templates.MAY_BE_MISSING.format(words=listed(map(repr, missing), "or")))
        self.tail.append(messages.user("\n".join(said)))
        return await writer.draft(number, method, purpose, self.tail, may_decline=bool(missing))

    async def _observe(self, calls: Sequence[ToolCall], by_check: bool) -> list[str]:
        made = await self._writer.call_tools(self._number, calls, self._seen, by_check)
        self._seen += calls
        return [
            templates.OBSERVED.format(tool=call.name or "the call", observation=observation)
            for call, observation in made
        ]

    def _terms_taken_for_a_column(self, candidate: Candidate) -> dict[str, str]:
        """Return the meaning of each of the user's terms that a made-up column is named for."""
        name, terms = unknown_column_in(candidate.verdicts[-1].message), self._state.grounded.terms
        if not name or name.casefold() in map(str.casefold, self._state.catalog.names):
            return {}
        return {term: terms[term] for term in named_in(name, [*terms])}

    def _seemingly_missing(self, candidate: Candidate) -> list[str]:
        """Return the question's unknown words, where the query made up a name for them."""
        grounded, error = self._state.grounded, candidate.verdicts[-1].message
        name = unknown_column_in(error) or unknown_table_in(error)
        is_made_up = name and name.casefold() not in map(str.casefold, self._state.catalog.names)
        if not name or not is_made_up or self._state.options.assume:
            return []
        return grounded.unknown_words if grounded.doubts else named_in(name, grounded.unknown_words)


def _calls_to_settle(candidate: Candidate, catalog: Catalog) -> list[ToolCall]:
    """Return the calls whose observations bear on a candidate's failure or doubts."""
    try:
        tree = guard(candidate.sql, catalog.dialect)
    except QueryError:
        return []
    scopes = Scopes(tree, catalog.table)
    calls: list[ToolCall] = []
    for verdict in candidate.verdicts:
        calls += (call for call in _calls_for(verdict, tree, scopes) if call not in calls)
    return calls[:_MOST_CALLS]


def _without_columns_for(call: ToolCall, meant: dict[str, str], catalog: Catalog) -> ToolCall:
    """Return a look-up with the columns that terms read, in place of those made up for them."""
    if call.name != "find_columns":
        return call
    stored = {column.name for table in catalog.tables for column in table.columns}
    asked = str(call.arguments["columns"]).split(", ")
    names = [name for name in asked if name in stored or not named_in(name, [*meant])]
    names += [word for word in re.findall(r"\w+", " ".join(meant.values())) if word in stored]
    columns = ", ".join(dict.fromkeys(names or asked))
    return _call(call.name, columns=columns, tables=str(call.arguments["tables"]))


def _is_worth_a_look(candidate: Candidate) -> bool:
    """Return whether the data may explain what is wrong, so that the model should pick a tool."""
    return any(verdict.rule in _OF_NO_SURE_CAUSE for verdict in candidate.verdicts)


def _calls_for(verdict: Verdict, tree: exp.Expr, scopes: Scopes) -> Iterator[ToolCall]:
    tables = _listed(scopes.tables)
    if verdict.outcome == "failed":
        unknown = [column for column in scopes.columns if scopes.is_unknown(column)]
        error = verdict.message.partition("\n")[0].casefold()
        if table := unknown_table_in(verdict.message):
            yield _call("list_tables", term=table)
        elif tables and any(part.name.casefold() in error for c in unknown for part in c.parts):
            # An engine names one column at a time, and a repair should put them all right.
            names = ", ".join(dict.fromkeys(column.name for column in unknown))
            yield _call("find_columns", columns=names, tables=tables)
    elif verdict.rule in _ABOUT_A_JOIN or "its joins match no rows" in verdict.message:
        if len(scopes.tables) > 1:
            yield _call("get_join_path", tables=tables)
    elif verdict.rule in _ABOUT_A_VALUE:
        for each in text_filters(tree, scopes):
            if not verdict.message.startswith(f"{each.stored} "):
                continue
            if verdict.rule == "value-elsewhere":
                yield _call("search_value", term=each.literal.name)
            else:
                table, column = each.stored.table.full_name, each.stored.column.name
                yield _call("get_distinct_values", table=table, column=column)


def _listed(tables: Sequence[Table]) -> str:
    return ", ".join(table.full_name for table in tables)


def _call(name: str, **arguments: str) -> ToolCall:
    return ToolCall(name=name, arguments=arguments)
