"""List the reasons for which a model is called, and how a call for each is shown and counted."""

from dataclasses import dataclass
from typing import Literal, assert_never

# These are stored in traces. "act" writes a query, "answer" insists on one, and "explain" sums up.
Purpose = Literal["act", "answer", "repair", "revise", "review", "fix", "explain", "plan", "look"]


@dataclass(frozen=True)
class Task:
    """This describes the calls of one purpose. In its texts, {} is the candidate's number."""

    title: str  # the title of the call's step
    doing: str  # shown while the reply is awaited
    stage: str = "candidate {}"  # the group that Langfuse shows the call in
    writes_sql: bool = True
    is_retry: bool = False


def task_of(purpose: Purpose) -> Task:
    """Return how a model call with this purpose is shown and counted."""
    match purpose:
        case "act" | "answer":
            return Task("candidate {}", "Writing candidate {}")
        case "plan":
            return Task("plan candidate {}", "Planning candidate {}", writes_sql=False)
        case "look":
            return Task(
                "look, for candidate {}",
                "Looking, for candidate {}",
                writes_sql=False,
                is_retry=True,
            )
        case "repair":
            return Task("repair candidate {}", "Repairing candidate {}", is_retry=True)
        case "revise":
            return Task("revise candidate {}", "Revising candidate {}", is_retry=True)
        case "fix":
            return Task("fix, as candidate {}", "Fixing, as candidate {}", is_retry=True)
        case "review":
            return Task("review candidate {}", "Reviewing candidate {}", "review", writes_sql=False)
        case "explain":
            return Task("summary", "Summing up", "explain", writes_sql=False)
        case _:
            assert_never(purpose)
