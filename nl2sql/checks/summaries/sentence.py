"""Build the sentence that sums up a result from its rows, with no model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import name_words, singular, spaced
from nl2sql.checks.analysis.periods import spans_of
from nl2sql.checks.describe import listed
from nl2sql.checks.summaries.figures import Figure, figures_in, main_figure
from nl2sql.printable import counted
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.rows.result import QueryResult, as_cell
from nl2sql.sources.scopes import Scopes

_MOST_NAMED = 3
_MOST_ROWS = 5000
_UNITS_OF_TIME = ("quarters", "months", "weeks", "days", "hours")
_MOST_LABELS = 3  # columns. A result with more lists records, and compares nothing.


def summary_of(result: QueryResult, sql: str, catalog: Catalog) -> str:
    """Return the usual sentence for a whole result, or else one about its first row."""
    return usual_sentence(result, sql, catalog) or first_row_summary(result, len(result.rows))


def usual_sentence(result: QueryResult, sql: str, catalog: Catalog) -> str | None:
    """Return what an analyst would say of a result, if it has one of the usual shapes.

    Those are one row of figures, a figure for each of some things or periods, and a list of names.
    """
    try:
        tree = guard(sql, catalog.dialect)
    except QueryError:  # A query that joins sources may be in a dialect of its own.
        return None
    if not 0 < len(result.rows) <= _MOST_ROWS or result.truncated:
        return None
    figures = figures_in(result, tree, catalog)
    names = row_names(result, list(figures))
    if len(result.columns) - len(figures) > _MOST_LABELS or len(figures) > 2 * _MOST_NAMED:
        return None
    if not figures and tree.find(exp.AggFunc) and all(row[-1] is None for row in result.rows):
        where = f" in any of the {len(names):,} rows" if names[1:] else ""
        heading = result.columns[-1]
        name = f"{spaced(heading)} figure" if re.fullmatch(r"[\w ]+", heading) else "figure"
        return f"There is no {name}{where}: it is NULL, as when no rows go into it."
    if not figures:
        is_list = len(result.columns) <= 2 and not any(None in row for row in result.rows[:1])
        return _of_names(names) if is_list and not any(", " in n for n in names[:4]) else None
    if len(result.rows) == 1:
        said = listed(
            f"{_stating(f)} {f.written(0)}" for f in figures.values() if f.cells != [None]
        )
        return f"For {names[0]}, {said}." if names[0] else f"{said[0].upper()}{said[1:]}."
    main, order = main_figure(figures, tree, catalog)
    figure, is_ascending = figures[main], order == "ascending"
    if len(set(figure.values) - {None}) == 1 and None not in figure.values:
        return f"In all {len(names):,} rows, {_stating(figure)} {figure.written(0)}."
    if not any(names):
        low, high = (figure.written(_extreme(figure, pick)[0]) for pick in (min, max))
        return f"Over {len(names):,} rows, {_stating(figure)} between {low} and {high}."
    periods, spans = spans_of(result)
    if len(periods) + len(figures) == len(result.columns):
        unit = next(span.unit for span in spans if span)
        return _of_periods(figure, names, counted(len(names), unit))
    labels = [name for index, name in enumerate(result.columns) if index not in figures]
    count = f"{len(names):,} {_noun(labels, names, tree, catalog)}"
    among = f"these {count}" if _is_cut(tree) else count
    return _of_things(figure, names, list(figures.values()), is_ascending, among)


def _noun(labels: list[str], names: list[str], tree: exp.Expr, catalog: Catalog) -> str:
    """Return "stores" if each row is another store, and otherwise "rows"."""
    things = {tuple(w for w in name_words(name) if w not in ("name", "id")) for name in labels}
    plurals = [spaced(table.name) for table in Scopes(tree, catalog.table).tables]
    nouns = (each for each in [*plurals, *_UNITS_OF_TIME] if things == {name_words(each)})
    noun = next((each for each in nouns if singular(each) != each), "rows")
    return noun if len(set(names)) == len(names) else "rows"


def row_names(result: QueryResult, figures: Sequence[int]) -> list[str]:
    """Return what each row is about, from the columns that are not figures."""
    periods, spans = spans_of(result)
    labels = [i for i in range(len(result.columns)) if i not in figures and i not in periods]
    texts = [index for index in labels if result.kinds[index] == "text"]
    # Beside a name, an id says nothing more. Alone, it needs its heading.
    shown = texts or labels
    glue = (
        " "
        if all("name" in result.columns[index].casefold() for index in shown)
        and any("first" in result.columns[index].casefold() for index in shown)
        else ", "
    )

    def label(row: list[object], index: int) -> str:
        heading = _short(spaced(result.columns[index]), 40)
        if row[index] is None or row[index] == "":
            return f"no {heading}"
        value = _short(as_cell(row[index]), 60)
        return (
            value if result.kinds[index] in ("text", "date", "timestamp") else f"{heading} {value}"
        )

    names = [glue.join(label(row, index) for index in shown) for row in result.rows]
    whens = [str(span or "no date") for span in spans] or [""] * len(names)
    return [" in ".join(filter(None, pair)) for pair in zip(names, whens, strict=True)]


def _is_cut(tree: exp.Expr) -> bool:
    """Tell whether a query may have dropped groups, so that its rows are not the whole."""
    return bool(tree.find(exp.Limit, exp.Fetch, exp.Having, exp.Qualify, exp.Rank, exp.RowNumber))


def _extreme(figure: Figure, pick: Callable[[list[float]], float]) -> list[int]:
    """Return the rows that have the highest or the lowest value."""
    wanted = pick([value for value in figure.values if value is not None])
    return [row for row, value in enumerate(figure.values) if value == wanted]


def _stating(figure: Figure) -> str:
    return f"the {figure.name} {'are' if figure.is_plural else 'is'}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return listed([*names[:_MOST_NAMED], f"{more:,} more"] if more > 1 else names)


def _of_periods(figure: Figure, names: list[str], count: str) -> str:
    high, low = (
        f"{_some([names[row] for row in rows])} ({figure.written(rows[0])})"
        for rows in (_extreme(figure, max), _extreme(figure, min))
    )
    if sum(value is not None for value in figure.values) == 1:
        return f"Of {count}, {_stating(figure)} known only for {high}."
    return f"Over {count}, {_stating(figure)} highest in {high} and lowest in {low}."


def _of_things(
    figure: Figure, names: list[str], figures: list[Figure], is_ascending: bool, among: str
) -> str:
    rows = _extreme(figure, min if is_ascending else max)
    who, first = _some([names[row] for row in rows]), rows[0]
    verb, each = ("has", "") if len(rows) == 1 else ("have", " each")
    ends = ("most", "fewest") if figure.is_plural else ("highest", "lowest")
    end = ends[is_ascending]
    said = f"Of {among}, {who} {verb} the {end} {figure.name}, {figure.written(first)}{each}"
    values = [value or 0 for value in figure.values]
    has_share = any(other.unit == "%" for other in figures)
    if figure.adds_up and not has_share and min(values) >= 0 and any(values) and len(rows) == 1:
        said += f", which is {values[first] / sum(values):.1%} of their total"
    return f"{said}."


def _of_names(names: list[str]) -> str:
    if len(names) > 1:
        return f"{counted(len(names), 'row')}: {_some(names)}."
    return f"The answer is {names[0]}."


def first_row_summary(result: QueryResult, count: int) -> str:
    """Write a summary of any result, from the count of its rows and the first of them."""
    if not result.rows:
        return "The query returned no rows."
    figures = figures_in(replace(result, rows=result.rows[:1]))
    first = ", ".join(
        f"{_short(name, 40)} is "
        + _short(figures[index].written(0) if index in figures else as_cell(value), 60)
        for index, (name, value) in enumerate(zip(result.columns[:4], result.rows[0], strict=False))
    )
    if count == 1 and not result.truncated:
        return f"1 row: {first}."
    cut = ", cut at the row cap" if result.truncated else ""
    return f"{counted(count, 'row')}{cut}. In the first, {first}."


def _short(text: str, width: int) -> str:
    """Shorten a value without leaving half a number, and blank out its control characters."""
    text = "".join(c if c.isprintable() else " " for c in text[: width + 1])
    return text if len(text) <= width else re.sub(r"[\d.,]+$", "", text[: width - 1]) + "…"
