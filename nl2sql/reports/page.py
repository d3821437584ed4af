"""Write a report as one HTML page, which loads nothing and runs no script."""

from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from nl2sql.printable import printable
from nl2sql.reports.edition import Edition
from nl2sql.reports.svg_chart import as_svg
from nl2sql.reports.tables import rows_left_out, written_rows


def _as_text(value: object) -> object:
    """Spell out control characters in all that the template prints. It escapes the rest itself."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def write_page(edition: Edition, path: Path) -> None:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    template = files("nl2sql.reports").joinpath("page.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        edition=edition,
        svg=lambda plot: Markup(as_svg(plot)),
        written_rows=written_rows,
        rows_left_out=rows_left_out,
    )
    path.write_text(page, encoding="utf-8")
