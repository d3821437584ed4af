"""Hold what came of running a report, which each form then writes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from nl2sql.parameters.changing import Value
from nl2sql.presentation.charts import Chart
from nl2sql.presentation.columns import StyledResult
from nl2sql.presentation.plots import Plot
from nl2sql.printable import counted
from nl2sql.reports.values import listed_values

DOUBT = "Doubt"
NOTE = "Note"
NOT_DRAWN = "No chart"


class Remark(NamedTuple):
    """A remark is something that a reader should know beside a section's figures."""

    label: str
    text: str

    @property
    def is_warning(self) -> bool:
        return self.label.startswith(DOUBT) or self.text.startswith("Low confidence")

    @property
    def is_own_note(self) -> bool:
        return self.label.startswith(NOTE)


@dataclass(frozen=True)
class Outcome:
    """An outcome is what one section gave: its rows with a sentence, or else an `error`."""

    question: str
    sql: str
    remarks: list[Remark] = field(default_factory=list)
    summary: str = ""
    shown: StyledResult | None = None
    chart: Chart | None = None
    plot: Plot | None = None
    error: str = ""


@dataclass(frozen=True)
class Edition:
    """An edition is a report as it came out of one run."""

    title: str
    source: str
    ran_at: datetime
    values: Mapping[str, Value]
    notices: Sequence[str]  # on how the source was read
    outcomes: list[Outcome]

    @property
    def failed(self) -> list[int]:
        """Return the numbers of the sections that did not run."""
        return [number for number, each in enumerate(self.outcomes, 1) if each.error]

    @property
    def facts(self) -> str:
        """Return the sentences that say when it ran, on what, and whether all of it did."""
        values = f", with {listed_values(self.values)}" if self.values else ""
        ran = f"Run on {self.source} at {self.ran_at:%Y-%m-%d %H:%M %Z}{values}."
        total = counted(len(self.outcomes), "section")
        return f"{ran} {len(self.failed)} of {total} failed." if self.failed else ran
