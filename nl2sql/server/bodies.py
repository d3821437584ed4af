"""Define the bodies that the HTTP server reads and writes, besides an answer."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from nl2sql.agent.assistant import RUN_ID
from nl2sql.agent.question import MAX_QUESTION_CHARACTERS
from nl2sql.evaluation.figures import Figures
from nl2sql.settings import Effort
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import PublicEvent

MAX_BODY_BYTES = 128 * 1024


class PipelineQuestion(BaseModel):
    """This is a question for the fixed chain."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"question": "How many customers are there?"}]},
    )

    question: str = Field(max_length=MAX_QUESTION_CHARACTERS)
    continue_run: str | None = Field(
        default=None, pattern=RUN_ID, description="The run that this follows or clarifies."
    )
    assume: bool = Field(default=False, description="Take the likeliest reading, and say which.")
    stream: bool = Field(default=False, description="Reply with server-sent events.")


class AgentQuestion(PipelineQuestion):
    """This is a question for the agent, with how much effort to spend on it."""

    effort: Effort | None = None


class Problem(BaseModel):
    """This says why a request was refused."""

    detail: str


class Health(BaseModel):
    """This says that the server is up, and how many runs are going and waiting."""

    status: Literal["ok"] = "ok"
    version: str
    running: int
    waiting: int


class StoredRun(BaseModel):
    """This is a run as its trace has it so far."""

    run_id: str
    answer: Answer | None = Field(description="With at most 200 rows. Null until the run ends.")
    events: list[PublicEvent]


class Progress(BaseModel):
    """This says how far the evaluation of the server's question file has got."""

    status: Literal["idle", "running", "finished", "failed"] = "idle"
    done: int = 0
    total: int
    figures: Figures | None = None
    error: str | None = None
