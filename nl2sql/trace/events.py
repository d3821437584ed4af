"""A run is a stream of these. The screen, the trace file and the command line all read it.

An action is announced by one event and settled by the next. Every input from outside is in an
event, so that a run can be replayed with no model and no database.
"""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from nl2sql.catalog.periods import Period
from nl2sql.catalog.pruning.kept import Kept
from nl2sql.checks.verdict import Doubt, Verdict
from nl2sql.models.chat import (
    CHARACTERS_PER_TOKEN,
    Message,
    ModelInfo,
    Reply,
    Sampling,
    ToolCall,
    ToolSpec,
)
from nl2sql.settings import Effort, ReviewMode, Settings
from nl2sql.sources.rows.result import Kind, QueryResult
from nl2sql.sources.schema import Table
from nl2sql.trace.answer import Agreement, Answer, Clarified, Decomposition, Turn

FORMAT_VERSION = 1
KEPT_ROWS = 200
EVALUATION = "evaluation-"  # starts the conversation id of an evaluation's runs
INTENT = "intent"  # the rule of a verdict on the question itself
REVISION = "revision"  # the rule of a verdict that takes a candidate back to its query before
WAIT, SWITCH = "wait", "switch"  # the rules of verdicts on a busy model

Purpose = Literal["act", "answer", "repair", "revise", "review", "fix", "explain", "plan"]


_PIPELINE = {"tool_rounds": 0, "candidates": 1, "repairs": 1, "review": ReviewMode.NEVER}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class RowSample(_Frozen):
    """The first rows of a result, with the count and digest of them all."""

    columns: list[str]
    kinds: list[Kind]
    rows: list[list[Any]]
    count: int
    truncated: bool  # cut at the row cap
    digest: str

    def as_result(self) -> QueryResult:
        return QueryResult(self.columns, self.kinds, self.rows, self.truncated)


class Prefix(_Frozen):
    """What every prompt to one model starts with. Stored once, in the run's first event."""

    model: ModelInfo
    context_tokens: int
    parts: dict[str, str]  # of the system message: instructions, tools, schema, notes
    tools: tuple[ToolSpec, ...] = ()  # offered natively
    worked: tuple[Message, ...] = ()  # examples on this source, as turns after the system message
    is_pruned: bool = False  # the schema did not fit, so each question brings its own part

    @property
    def tokens(self) -> int:
        """An estimate."""
        texts = [*self.parts.values(), *(turn.content for turn in self.worked)]
        return sum(map(len, texts)) // CHARACTERS_PER_TOKEN

    @property
    def system(self) -> Message:
        return Message(role="system", content="\n\n".join(self.parts.values()))


class RunOptions(_Frozen):
    effort: Effort = Effort.BALANCED
    review: ReviewMode = ReviewMode.AUTO
    tool_rounds: int = 2
    repairs: int = 2
    candidates: int | None = None  # fewer than the effort allows
    examples: int = 5
    grounding: bool = True
    sample_values: bool = True
    mends: bool = True
    doubts: bool = True
    summary: bool = True
    intent: bool = True
    assume: bool = False
    pipeline: bool = False
    schema_tokens: int = 3000
    busy_retries: int = 3
    seed: int | None = None

    @classmethod
    def of(cls, settings: Settings, effort: Effort) -> "RunOptions":
        chosen = settings.model_dump(include=set(cls.model_fields)) | {"effort": effort}
        return cls.model_validate(chosen | (_PIPELINE if settings.pipeline else {}))


class Parent(_Frozen):
    """Where a fork left the run that it came from."""

    run_id: str
    seq: int


class Thread(_Frozen):
    """What led up to a question."""

    run_id: str | None = None  # that it continues
    earlier: list[Turn] = []  # the answers that it may build on, oldest first
    clarified: list[Clarified] = []  # how it came to be rewritten
    is_follow_up: bool | None = None  # None where its own words must tell


class _Event(_Frozen):
    seq: int = 0
    at: float = 0  # seconds since the epoch
    replayed: bool = False  # copied from the parent run


class _Outcome(_Event):
    seconds: float = 0  # the action's own time, without any pause before it


class RunStarted(_Event):
    kind: Literal["run_started"] = "run_started"
    format: int = FORMAT_VERSION
    run_id: str
    conversation_id: str
    question: str
    source: str
    source_names: list[str] = []  # as they can be opened again; none for the demo
    dialect: str
    today: date
    options: RunOptions = RunOptions()
    parent: Parent | None = None
    thread: Thread = Thread()
    prefixes: list[Prefix] = []  # the main model's first; none when the user wrote the SQL
    replayed_prefixes: list[Prefix] = []  # of the calls that a fork copies from its parent
    tables: list[Table] = []

    @property
    def model_name(self) -> str | None:
        return self.prefixes[0].model.name if self.prefixes else None

    def prefix(self, model: str, replayed: bool = False) -> Prefix:
        prefixes = self.replayed_prefixes if replayed else self.prefixes
        return {prefix.model.name: prefix for prefix in prefixes}[model]

    def prefix_of(self, request: "ModelRequested") -> Prefix:
        return self.prefix(request.model, request.replayed)


class Grounded(_Outcome):
    kind: Literal["grounded"] = "grounded"
    hints: list[str]  # stored values that the question names, each as a filter
    columns: list[str] = []  # that the question names
    examples: list[str] = []  # as the model reads them
    by_meaning: bool = False  # whether embeddings chose the examples, or else words did
    ddl: str = ""  # the part of a pruned schema that the model is given
    kept: list[Kept] = []  # its tables
    question: str = ""  # as the model reads it, where that is not as it was asked
    follows: bool = False  # it builds on the thread's earlier answers
    terms: dict[str, str] = {}  # its phrases that the user has defined
    periods: list[Period] = []
    saved: list[Turn] = []  # confirmed examples that are like it
    notes: list[str] = []  # sections of notes that are too long for the prefix
    assumptions: list[str] = []
    doubts: list[Doubt] = []  # about the question, whatever its SQL


class Planned(_Event):
    kind: Literal["planned"] = "planned"
    candidate: int
    plan: Decomposition


class ModelRequested(_Event):
    kind: Literal["model_requested"] = "model_requested"
    model: str
    purpose: Purpose
    candidate: int
    messages: tuple[Message, ...]  # exactly as sent, after the prefix
    sampling: Sampling
    without_tools: bool = False  # the prefix's native tools were held back


class ModelReplied(_Outcome):
    kind: Literal["model_replied"] = "model_replied"
    reply: Reply
    busy: str | None = None  # what the server said in place of a reply
    retry_after: float | None = None  # seconds, if it said


class ToolRequested(_Event):
    kind: Literal["tool_requested"] = "tool_requested"
    candidate: int
    round: int
    call: ToolCall
    edited: bool = False


class ToolReturned(_Outcome):
    kind: Literal["tool_returned"] = "tool_returned"
    observation: str
    ok: bool


class CheckRequested(_Event):
    kind: Literal["check_requested"] = "check_requested"
    candidate: int
    attempt: int  # 0, then one more for each repair
    sql: str
    edited: bool = False  # written by the user


class CheckFinished(_Outcome):
    kind: Literal["check_finished"] = "check_finished"
    sql: str  # after any mends
    verdicts: list[Verdict]
    rows: RowSample | None


class VerdictGiven(_Event):
    """A verdict on something other than a query's execution: a reply, a review, a summary."""

    kind: Literal["verdict_given"] = "verdict_given"
    candidate: int
    verdict: Verdict


class ResultChosen(_Event):
    kind: Literal["result_chosen"] = "result_chosen"
    candidate: int
    sql: str
    rows: RowSample
    provisional: bool
    replaces: int | None = None  # the candidate shown before, where its rows were different
    agreement: Agreement
    groups: list[list[int]]  # candidates with the same rows, the winners first


class RunFinished(_Outcome):
    kind: Literal["run_finished"] = "run_finished"
    answer: Answer  # with at most KEPT_ROWS rows


Action = ModelRequested | ToolRequested | CheckRequested
Outcome = ModelReplied | ToolReturned | CheckFinished
Event = (
    RunStarted | Grounded | Planned | Action | Outcome | VerdictGiven | ResultChosen | RunFinished
)

EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
