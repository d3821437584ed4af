"""Write a question, its grounding, a query and its rows as the messages that a model reads."""

import json
from collections.abc import Sequence

from nl2sql.agent.prompts.templates import CALL_FORM, INSTRUCTIONS, OBSERVED
from nl2sql.catalog.ddl import as_name, as_path, quoted
from nl2sql.catalog.examples.bank import Example
from nl2sql.catalog.examples.worked import WorkedExample
from nl2sql.catalog.values import Mention
from nl2sql.models.chat import Message, ToolCall, ToolSpec
from nl2sql.printable import counted, one_line
from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.rows.result import QueryResult
from nl2sql.trace.answer import Turn
from nl2sql.trace.events import Grounded


def dialect_name(dialect: str) -> str:
    """Return a dialect's name as people write it, such as "PostgreSQL"."""
    return dialect_named(dialect).title


def instructions(dialect: str) -> str:
    """Return the instructions that open the system message."""
    return INSTRUCTIONS.format(dialect=dialect_name(dialect))


def text_tools(tools: Sequence[ToolSpec]) -> str:
    """Describe the tools in words, for a model whose server cannot offer them natively."""
    opening = "You may look at the data first, with these tools:"
    return "\n".join([opening, tool_list(tools), f"To call one, reply with only {CALL_FORM}"])


def tool_list(tools: Sequence[ToolSpec]) -> str:
    """Return a line for each tool, with how it is called and what it does."""
    return "\n".join(f"- {signature(tool)}: {tool.description}" for tool in tools)


def signature(tool: ToolSpec) -> str:
    """Return a tool as it is called, such as `get_columns(table)`."""
    return f"{tool.name}({', '.join(tool.parameters)})"


def user(content: str) -> Message:
    """Return a turn in the user's role."""
    return Message(role="user", content=content)


def question_turn(
    question: str, grounded: Grounded, columns: bool, examples: bool, findings: str = ""
) -> Message:
    """Return the turn that asks the question, with its grounding and any `findings` of a tool.

    `columns` and `examples` say whether this candidate is shown the named columns and the patterns.
    """
    saved = [f"-- {' '.join(each.question.split())}\n{each.sql};" for each in grounded.saved]
    blocks = {
        "Schema:": [grounded.ddl] if grounded.ddl else [],
        "Notes on the data:": grounded.notes,
        "Patterns from another database:": grounded.examples if examples else [],
        "Similar questions on this database, with their right queries:": saved,
    }
    meanings = grounded.terms | grounded.proposed
    lines = {
        "Stored values that the question names": grounded.hints,
        "Columns that the question names": grounded.columns if columns else [],
        "Defined terms": [f'"{term}" means {meaning}' for term, meaning in meanings.items()],
        "Dates": [*map(str, grounded.periods)],
    }
    parts = ["\n".join([heading, *texts, ""]) for heading, texts in blocks.items() if texts]
    parts += [f"{label}: {', '.join(items)}" for label, items in lines.items() if items]
    if findings:
        parts.append(findings)
    if grounded.today:  # It is not in the prefix, so that a saved prefix outlasts the day.
        parts.append(f"Today is {grounded.today}.")
    if grounded.follows:
        parts.append("Change the last query to answer this, and keep its filters that still apply.")
    return user("\n".join([*parts, f"Question: {question}"]))


def answered_turns(
    examples: Sequence[WorkedExample | Turn], ending: str = ""
) -> tuple[Message, ...]:
    """Return each question and its SQL as two turns, as if the model had answered it."""
    pairs = ((user(f"Question: {e.question}"), sql_turn(e.sql + ending)) for e in examples)
    return tuple(turn for pair in pairs for turn in pair)


def hint_text(mention: Mention, dialect: str) -> str:
    """Return a stored value that the question names, written as a filter."""
    place = f"{as_path(mention.table, dialect)}.{as_name(mention.column, dialect)}"
    return f"{place} = {quoted(mention.value)}"


def example_text(example: Example, dialect: str) -> str:
    """Return a pattern as the model reads it: its question, its SQL and any mistake to avoid."""
    pitfall = f" -- not {example.avoid}: {example.because}" if example.avoid else ""
    return f"-- {example.question}\n{example.sql_in(dialect)};{pitfall}"


def sql_turn(sql: str) -> Message:
    """Return a turn in which the model replies with this query."""
    return Message(role="assistant", content=f"```sql\n{sql}\n```")


def as_text_turns(messages: Sequence[Message]) -> tuple[Message, ...]:
    """Rewrite tool calls and results as plain turns, for a model with no native tools."""
    turns: list[Message] = []
    for message in messages:
        if message.tool_calls:
            message = Message(role="assistant", content=calls_text(message.tool_calls))
        elif message.role == "tool":
            message = user(OBSERVED.format(tool=message.tool_name, observation=message.content))
        # Some chat templates insist that the roles alternate.
        if turns and turns[-1].role == message.role == "user":
            message = user(f"{turns.pop().content}\n\n{message.content}")
        turns.append(message)
    return tuple(turns)


def calls_text(calls: Sequence[ToolCall]) -> str:
    """Return tool calls in the text form that the model is asked to use."""
    written = (json.dumps(call.model_dump(), ensure_ascii=False) for call in calls)
    return "\n".join(f"<tool_call>{call}</tool_call>" for call in written)


def rows_text(result: QueryResult, count: int, shown: int = 10) -> str:
    """Return a result as text that fits any prompt. `count` is the number of rows in all."""
    heading = ("over " if result.truncated else "") + counted(count, "row")
    if not result.rows:
        return f"{heading}."
    lines = [
        one_line(" | ".join(map(quoted, row, result.kinds)), 240) for row in result.rows[:shown]
    ]
    lines.insert(0, one_line(" | ".join(result.columns), 240))
    if count == 1 and not result.truncated:
        heading = "this"  # Told "1 row", a small model answers "how many" with 1.
    return "\n".join([heading + (f", the first {shown}:" if count > shown else ":"), *lines])
