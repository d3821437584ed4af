"""What can keep runs from Langfuse, and how it is told."""

from pydantic import BaseModel

from nl2sql.errors import UsageError


class SetupError(UsageError):
    """Settings that ask for Langfuse and cannot be used."""

    def __init__(self, brief: str, message: str) -> None:
        super().__init__(message)
        self.brief = brief


class DeliveryError(Exception):
    """A delivery that failed. Its runs go on waiting."""

    def __init__(self, brief: str, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.brief = brief
        self.retry_after = retry_after


class Unconfirmed(DeliveryError):
    """The request went out, and whether the server took it is not known."""


class Rejected(DeliveryError):
    """The server will not take this request, though it may take others."""


class DeliveryReport(BaseModel):
    """How one round of sending went."""

    runs: int = 0
    marks: int = 0
    brief: str | None = None  # of the error, for the status line
    problem: str | None = None  # its cause and the next step
    retry_after: float = 0  # seconds for which the server asked to be left alone

    def set_error(self, error: DeliveryError) -> "DeliveryReport":
        self.brief, self.problem = error.brief, str(error)
        self.retry_after = error.retry_after
        return self


def cannot_store(error: OSError) -> DeliveryError:
    return DeliveryError(
        "cannot write",
        f"The queue for Langfuse cannot be written ({error.strerror}). Make room in its folder "
        "or set NL2SQL_HOME, then run `nl2sql trace sync --all`.",
    )
