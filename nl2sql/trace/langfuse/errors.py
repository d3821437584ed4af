"""Define what can keep runs from reaching Langfuse, and the report that tells the user.

Each error has a `brief` of a few words for the status line, and a message that gives the cause and
the next step.
"""

from pydantic import BaseModel

from nl2sql.errors import UsageError


class SetupError(UsageError):
    """The settings ask for Langfuse, but are incomplete or wrong."""

    def __init__(self, brief: str, message: str) -> None:
        super().__init__(message)
        self.brief = brief


class DeliveryError(Exception):
    """A delivery failed, so its runs go on waiting in the outbox."""

    def __init__(self, brief: str, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.brief = brief
        self.retry_after = retry_after


class Unconfirmed(DeliveryError):
    """A request went out, but it is not known whether the server took it."""


class Rejected(DeliveryError):
    """The server will not take this request, though it may take others."""


class DeliveryReport(BaseModel):
    """A report says how many runs and marks one round sent, and what last went wrong."""

    runs: int = 0
    marks: int = 0
    brief: str | None = None  # the error in a few words, for the status line
    problem: str | None = None  # its cause and the next step
    retry_after: float = 0  # seconds for which the server asked to be left alone

    def set_error(self, error: DeliveryError) -> "DeliveryReport":
        """Put an error in the report, in place of any earlier one, and return the report."""
        self.brief, self.problem = error.brief, str(error)
        self.retry_after = error.retry_after
        return self


def cannot_store(error: OSError) -> DeliveryError:
    """Return the error to show when the outbox's files cannot be written."""
    return DeliveryError(
        "cannot write",
        f"The queue for Langfuse cannot be written ({error.strerror}). Make room in its folder "
        "or set NL2SQL_HOME, then run `nl2sql trace sync --all`.",
    )
