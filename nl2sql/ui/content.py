"""Make styled text for the screen. Nothing is parsed as markup, so users' text stays text."""

from collections.abc import Iterable
from functools import lru_cache

from pygments.token import Token
from textual.content import Content
from textual.highlight import HighlightTheme, highlight

from nl2sql.printable import one_line, printable
from nl2sql.sources.query_error import Span
from nl2sql.trace.comparison import marked_change, sql_changes

QUIET = "$secondary"
CURSOR = "on $primary 30%"
TONES = {"plain": "", "good": "$success", "warning": "$warning", "bad": "$error", "muted": QUIET}


class _SqlColours(HighlightTheme):
    STYLES = {
        Token.Keyword: "bold $primary",
        Token.Name.Builtin: "$primary",
        Token.Literal.String.Single: "$success",
        Token.Literal.Number: "$warning",
        Token.Comment: f"italic {QUIET}",
    }


def text(value: str, style: str = "") -> Content:
    """Return the value in one style, with its control characters made harmless."""
    return Content.styled(printable(value).expandtabs(4), style)


def cell(value: str, width: int, style: str = "", right: bool = False) -> Content:
    """Return the value as one line of exactly `width` terminal cells."""
    width = max(width, 0)
    line = Content.styled(one_line(value, 2 * width + 2), style).truncate(width, ellipsis=True)
    gap = width - line.cell_length
    return line.pad_left(gap) if right else line.pad_right(gap)


def lines(parts: Iterable[Content | None], gap: int = 0) -> Content:
    """Put the parts one under another, with `gap` empty lines between them."""
    return Content("\n" * (gap + 1)).join(part for part in parts if part is not None)


def tabs(names: Iterable[str], current: str) -> Content:
    """Return a row of tabs, with the current one in brackets so that it shows without colour."""
    return Content(" ").join(
        text(f"[{name}]", "bold $accent") if name == current else text(name, QUIET)
        for name in names
    )


@lru_cache(maxsize=64)
def sql(source: str, marked: Span | None = None) -> Content:
    """Return a query in colour, with the `marked` part of it picked out as the fault."""

    def shown(part: str) -> str:
        return printable(part).replace("\t", "    ")

    content = highlight(shown(source), language="sql", theme=_SqlColours)
    # The lexer takes one-letter aliases for keywords.
    kept = [
        s
        for s in content.spans
        if s.end - s.start > 1 or not content.plain[s.start : s.end].isalpha()
    ]
    content = Content(content.plain, kept)
    if marked:
        start, end = (len(shown(source[:position])) for position in marked)
        content = content.stylize("reverse underline $error", start, end)
    return content


def sql_diff(before: str, after: str) -> Content:
    """Return one query with what was removed from `before` and added in `after` marked."""
    changes = sql_changes(before, after)
    if all(kind == "same" for kind, _ in changes):
        return text("The SQL is the same.", QUIET)
    styles = {"removed": "$error", "added": "bold $success", "same": ""}
    return Content("").join(text(marked_change(change), styles[change[0]]) for change in changes)
