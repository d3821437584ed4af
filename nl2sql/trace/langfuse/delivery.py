"""Send the runs and marks that wait in the outbox, with their scores, in one round.

Langfuse keeps a span that is sent twice as two. So a receipt is written before a run goes out, and
a run whose receipt was never confirmed is looked for on the server before it goes again.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from nl2sql.printable import valid_text
from nl2sql.storage import file_lock
from nl2sql.trace.events import Event, RunFinished
from nl2sql.trace.files import TraceError, read_trace, started, trace_path
from nl2sql.trace.langfuse.client import Client, Score
from nl2sql.trace.langfuse.disclosure import Disclosure, WithoutValues
from nl2sql.trace.langfuse.errors import (
    DeliveryError,
    DeliveryReport,
    Rejected,
    Unconfirmed,
    cannot_store,
)
from nl2sql.trace.langfuse.otlp import encode_run
from nl2sql.trace.langfuse.outbox import Outbox, Project, Receipt
from nl2sql.trace.marks import read_mark, read_match

# Langfuse queues what it takes, so a run that it has may not show at once.
SETTLING_SECONDS = 300
_TURN_SECONDS = 60
_LONGEST_COMMENT = 2000


class _Postponed(DeliveryError):
    """This run cannot be sent yet, though the others can."""


def deliver(outbox: Outbox, on_turn: Callable[[], None] = lambda: None) -> DeliveryReport:
    """Send all that waits, and report how it went.

    Only one process sends at a time, and `on_turn` is called when this one's turn has come.
    """
    report = DeliveryReport()
    try:
        with file_lock(outbox.folder / "sending.lock").acquire(timeout=_TURN_SECONDS):
            on_turn()
            with closing(Client(outbox.destination)) as client:
                _Round(outbox, client, report).send_all()
    except DeliveryError as error:
        report.set_error(error)
    except TimeoutError:
        report.set_error(
            DeliveryError("busy", "Another nl2sql is sending to Langfuse. Try again later.")
        )
    except OSError as error:
        report.set_error(cannot_store(error))
    return report


class _Round:
    """A round sends the outbox's backlog once, and keeps a receipt for each run."""

    def __init__(self, outbox: Outbox, client: Client, report: DeliveryReport) -> None:
        self._outbox = outbox
        self._client = client
        self._report = report
        project_id = client.project_id()
        if project_id != outbox.project_id:
            outbox.projects.write(outbox.destination.key_digest, Project(id=project_id))
        self._receipts = outbox.receipts(project_id)

    def send_all(self) -> None:
        backlog = self._outbox.backlog()
        for send, run_ids in ((self._send_run, backlog.runs), (self._send_mark, backlog.marks)):
            for run_id in run_ids:
                try:
                    send(run_id)
                except (Rejected, _Postponed) as error:
                    self._report.set_error(
                        DeliveryError(error.brief, f"Run {run_id} waits. {error}")
                    )
                except TraceError as error:
                    self._report.set_error(DeliveryError("unreadable run", str(error)))

    def _send_run(self, run_id: str) -> None:
        outbox, settings = self._outbox, self._outbox.settings
        if (ticket := outbox.tickets.read(run_id)) is None:
            return  # The run was removed meanwhile.
        events = read_trace(trace_path(settings.folders.traces, run_id))
        # A run made with values off stays so, whichever process sends it.
        with_values = ticket.send_values and settings.langfuse_send_values
        shown = (Disclosure if with_values else WithoutValues)(started(events))
        fresh = Receipt(state="unconfirmed", tried_at=time.time(), scored_at=events[-1].at)
        receipt = self._receipts.read(run_id)
        if receipt is None and self._receipts.has(run_id):
            # The receipt is damaged, so only the server knows whether the run has arrived.
            receipt = fresh.model_copy(update={"tried_at": 0})
        if receipt is None or not self._has_arrived(run_id, receipt):
            receipt = fresh
            self._send_spans(run_id, encode_run(run_id, events, shown), receipt)
        if receipt.state != "scored":
            receipt = self._write_receipt(run_id, receipt, state="traced")
            scores = _run_scores(events, shown, read_match(settings, run_id))
            self._send_scores(run_id, receipt, list(scores))
            self._report.runs += 1
        outbox.tickets.delete(run_id)

    def _has_arrived(self, run_id: str, receipt: Receipt) -> bool:
        """Return whether Langfuse has a run's spans. Raise _Postponed if it is too soon to tell."""
        if receipt.state != "unconfirmed" or self._client.has_trace(run_id):
            return True
        if abs(time.time() - receipt.tried_at) < SETTLING_SECONDS:
            raise _Postponed(
                "unconfirmed",
                "Langfuse never confirmed it, and may still be taking it in. It is sent again "
                f"if it has not shown up {SETTLING_SECONDS // 60} minutes after the last try.",
            )
        return False

    def _send_spans(self, run_id: str, body: bytes, receipt: Receipt) -> None:
        self._write_receipt(run_id, receipt)
        try:
            self._client.send_spans(body)
        except DeliveryError as error:
            if not isinstance(error, Unconfirmed):
                self._receipts.delete(run_id)
            raise

    def _send_mark(self, run_id: str) -> None:
        if receipt := self._receipts.read(run_id):
            self._send_scores(run_id, receipt, [])
            self._report.marks += 1

    def _send_scores(self, run_id: str, receipt: Receipt, scores: list[Score]) -> None:
        mark = read_mark(self._outbox.settings, run_id)
        if mark is not None:
            scores = [*scores, _mark_score(mark)]
            # Should the reply be lost, Langfuse may hold either mark, so neither is assumed.
            self._write_receipt(run_id, receipt, mark=None)
        if scores:
            self._client.send_scores(run_id, scores, receipt.scored_at)
        self._write_receipt(run_id, receipt, state="scored", mark=mark)

    def _write_receipt(self, run_id: str, receipt: Receipt, **changes: object) -> Receipt:
        receipt = receipt.model_copy(update=changes)
        self._receipts.write(run_id, receipt, durably=True)
        return receipt


def _run_scores(events: Sequence[Event], shown: Disclosure, match: bool | None) -> Iterator[Score]:
    """Yield a run's scores: its match with a gold query, its agreement and its doubts.

    The user's own SQL and a run with no rows are neither voted on nor doubted, so they get neither
    of the last two.
    """
    if match is not None:
        yield Score("match", match)
    last = events[-1]
    if isinstance(last, RunFinished) and (agreement := last.answer.agreement):
        yield Score("agreement", agreement.agree / agreement.of, str(agreement))
        doubts = [f"{doubt.rule}: {shown.text(doubt.message)}" for doubt in last.answer.doubts]
        comment = valid_text("\n".join(doubts)[:_LONGEST_COMMENT])
        yield Score("doubts", len(doubts), comment or None)


def _mark_score(right: bool) -> Score:
    return Score("user_mark", right, "marked right" if right else "marked wrong")
