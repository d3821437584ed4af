"""One node of a Langfuse trace, before it is encoded."""

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal[
    "agent", "chain", "retriever", "generation", "tool", "guardrail", "evaluator", "event"
]
Level = Literal["DEFAULT", "WARNING", "ERROR"]


@dataclass
class Observation:
    key: str  # unique in its run, and the same each time that the run is read
    name: str
    kind: Kind
    start: float
    end: float
    input: Any = None
    output: Any = None
    level: Level = "DEFAULT"
    status: str | None = None
    metadata: dict[str, str | int | bool | None] = field(default_factory=dict)
    model: str | None = None
    model_parameters: dict[str, Any] | None = None
    usage: dict[str, int] | None = None
    children: list["Observation"] = field(default_factory=list)
