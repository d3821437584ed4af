"""Define the events of a run, which the screen, the trace file and Langfuse all read.

An action is announced by one event and finished by the next. Every input from outside is in an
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
from nl2sql.settings import Effort, ReviewMode
from nl2sql.sources.rows.result import Kind, QueryResult
from nl2sql.sources.schema import Table
from nl2sql.trace.answer import Agreement, Answer, Clarified, Decomposition, Turn
from nl2sql.trace.purposes import Purpose

FORMAT_VERSION = 2
KEPT_ROWS = 200
EVALUATION = "evaluation-"  # starts the conversation id of an evaluation's runs
# These are the rules of verdicts on the question itself, on a query's meaning, and on a summary.
INTENT, REVIEW, SUMMARY = "intent", "review", "summary"
# This doubt about a question is too often false to be shown as one. It only steers the run.
UNKNOWN_WORDS = "unknown-words"
CHANGE = "change"  # the rule of the verdicts that say what the analysis of a change found
SAVED = "saved"  # the rule of the verdict that a question has a saved query
FLAT = "flat-view"  # the rule of verdicts on a flat query, before it is SQL on the real tables


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class RowSample(_Frozen):
    """An event keeps the first rows of a result, with the count and digest of them all."""

    columns: list[str]
    kinds: list[Kind]
    rows: list[list[Any]]
    count: int
    truncated: bool  # the result was cut at the row limit
    digest: str

    def as_result(self) -> QueryResult:
        return QueryResult(self.columns, self.kinds, self.rows, self.truncated)


class Prefix(_Frozen):
    """Every prompt to one model starts with this. It is stored once, in the run's first event."""

    model: ModelInfo
    context_tokens: int
    parts: dict[str, str]  # the system message, as instructions, tools, schema, notes
    tools: tuple[ToolSpec, ...] = ()  # those offered through the server's own tool calling
    worked: tuple[Message, ...] = ()  # examples on this source, as turns after the system message
    is_pruned: bool = False  # the schema did not fit, so each question brings its own part
    is_flat: bool = False  # it shows the flat view, in place of the real tables

    @property
    def tokens(self) -> int:
        """Return an estimate of the prefix's length in tokens."""
        texts = [*self.parts.values(), *(turn.content for turn in self.worked)]
        return sum(map(len, texts)) // CHARACTERS_PER_TOKEN

    @property
    def system(self) -> Message:
        return Message(role="system", content="\n\n".join(self.parts.values()))


class RunOptions(_Frozen):
    """These settings steer a run. They are stored with it, so that a fork goes the same way."""

    effort: Effort = Effort.BALANCED
    review: ReviewMode = ReviewMode.AUTO
    tool_rounds: int = 2
    tools_first: bool = False
    thinking: bool = True
    quick_rate: float = 20
    repairs: int = 2
    candidates: int | None = None  # a limit below the effort's own
    examples: int = 5
    grounding: bool = True
    sample_values: bool = True
    mends: bool = True
    doubts: bool = True
    summary: bool = True
    intent: bool = True
    assume: bool = False
    pipeline: bool = False
    flat_view: bool = False  # A run that was stored without this had none.
    schema_tokens: int = 3000
    busy_retries: int = 3
    seed: int | None = None


class Parent(_Frozen):
    """This is the run that a fork came from, and the event at which it left it."""

    run_id: str
    seq: int


class Thread(_Frozen):
    """This is what led up to a question in its conversation."""

    run_id: str | None = None  # the run that the question continues
    earlier: list[Turn] = []  # the answers that it may build on, oldest first
    clarified: list[Clarified] = []  # the user's answers when it was asked back
    is_follow_up: bool | None = None  # None if the question's words must decide

    def built_on(self, grounded: "Grounded | None") -> list[Turn]:
        """Return the earlier answers if the question is a follow-up, and otherwise none."""
        return self.earlier if self.is_follow_up or (grounded and grounded.follows) else []


class _Event(_Frozen):
    seq: int = 0
    at: float = 0  # seconds since the epoch
    replayed: bool = False  # copied from the parent run


class _Timed(_Event):
    seconds: float = 0  # the action's own time, without any pause before it


class Remark(_Event):
    """A remark only informs, so readers can show it by its step's title and content alone."""


class RunStarted(_Event):
    """A run began. The event holds all that is needed to read the rest without the source."""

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
    flat_prefixes: list[Prefix] = []  # for writing on the flat view
    replayed_prefixes: list[Prefix] = []  # for the calls that a fork copies from its parent
    tables: list[Table] = []

    @property
    def model_name(self) -> str | None:
        """Return the main model's name, or None if the run uses no model."""
        return self.prefixes[0].model.name if self.prefixes else None

    def prefix(self, model: str, replayed: bool = False, flat: bool = False) -> Prefix:
        """Return a model's prefix. With `replayed`, it is the one that a fork's parent used."""
        prefixes = self.replayed_prefixes if replayed else [*self.prefixes, *self.flat_prefixes]
        return {(prefix.model.name, prefix.is_flat): prefix for prefix in prefixes}[model, flat]

    def prefix_of(self, request: "ModelRequested") -> Prefix:
        """Return the prefix that was sent before the messages of this call."""
        return self.prefix(request.model, request.replayed, request.flat)


class Grounded(_Timed, Remark):
    """The question was matched to the data, and this is what the model is told beside it."""

    kind: Literal["grounded"] = "grounded"
    hints: list[str]  # stored values that the question names, each as a filter
    columns: list[str] = []  # columns that the question names
    examples: list[str] = []  # query patterns, as the model reads them
    by_meaning: bool = False  # whether embeddings chose the examples, or else words did
    ddl: str = ""  # the part of a pruned schema that the model is given
    kept: list[Kept] = []  # the tables in that part
    question: str = ""  # the wording that the model reads, if it differs from the one asked
    follows: bool = False  # the question builds on the thread's earlier answers
    terms: dict[str, str] = {}  # the meaning of each of the user's terms in the question
    periods: list[Period] = []
    saved: list[Turn] = []  # confirmed examples that are like the question
    notes: list[str] = []  # sections of notes that are too long for the prefix
    assumptions: list[str] = []
    doubts: list[Doubt] = []  # doubts about the question itself, whatever its SQL
    unknown_words: list[str] = []  # which no name, stored value or note matches
    undefined_measures: list[str] = []  # such as "revenue", where nothing says how it is computed
    proposed: dict[str, str] = {}  # the SQL that the columns suggest for a word such as "revenue"
    money_word: str = ""  # such as "earned", where no column is named for it
    today: date | None = None  # where the question may need it


class Planned(Remark):
    """The model planned a candidate before writing its SQL."""

    kind: Literal["planned"] = "planned"
    candidate: int
    plan: Decomposition


class ModelRequested(_Event):
    """A model is about to be called."""

    kind: Literal["model_requested"] = "model_requested"
    model: str
    purpose: Purpose
    candidate: int
    messages: tuple[Message, ...]  # exactly as sent, after the prefix
    sampling: Sampling
    without_tools: bool = False  # the prefix's native tools were held back
    flat: bool = False  # the messages follow the prefix of the flat view


class ModelReplied(_Timed):
    """A model replied, or its server said that it was busy."""

    kind: Literal["model_replied"] = "model_replied"
    reply: Reply
    busy: str | None = None  # what the server said in place of a reply
    retry_after: float | None = None  # the seconds that the server asked us to wait, if any


class ToolRequested(_Event):
    """A tool is about to be called."""

    kind: Literal["tool_requested"] = "tool_requested"
    candidate: int
    round: int
    call: ToolCall
    edited: bool = False
    by_check: bool = False  # a check chose the call for the model


class ToolReturned(_Timed):
    """A tool gave the observation that the model will read."""

    kind: Literal["tool_returned"] = "tool_returned"
    observation: str
    ok: bool


class ExpandRequested(_Event):
    """A query on the flat view is about to be compiled for the real tables."""

    kind: Literal["expand_requested"] = "expand_requested"
    candidate: int
    attempt: int
    sql: str
    edited: bool = False  # written by the user


class ExpandFinished(_Timed):
    """A flat query was compiled, or else `error` says why it could not be."""

    kind: Literal["expand_finished"] = "expand_finished"
    candidate: int
    sql: str | None = None
    notes: list[str] = []  # what the compiler decided
    assumptions: list[str] = []  # those of the notes that the answer states
    error: str | None = None


class CheckRequested(_Event):
    """A query is about to be checked and run."""

    kind: Literal["check_requested"] = "check_requested"
    candidate: int
    attempt: int  # 0, then one more for each repair
    sql: str
    edited: bool = False  # written by the user


class CheckFinished(_Timed):
    """A query was checked. It has rows if it ran."""

    kind: Literal["check_finished"] = "check_finished"
    sql: str  # after any mends
    verdicts: list[Verdict]
    rows: RowSample | None
    data_notes: list[str] = []
    misfit: str | None = None  # "" if it fits its question, and None if that was not checked


class VerdictGiven(_Event):
    """Something other than a query's execution was judged: a reply, a review or a summary."""

    kind: Literal["verdict_given"] = "verdict_given"
    candidate: int
    verdict: Verdict


class WaitBegan(Remark):
    """A model's server was busy, and the run waits before it asks again."""

    kind: Literal["wait_began"] = "wait_began"
    candidate: int
    message: str


class ModelSwitched(Remark):
    """A model stayed busy, and the fallback model takes over from it."""

    kind: Literal["model_switched"] = "model_switched"
    candidate: int
    message: str


class RevisionUndone(Remark):
    """A revision resolved no doubt, so the candidate goes back to its previous query."""

    kind: Literal["revision_undone"] = "revision_undone"
    candidate: int
    message: str


class ResultChosen(_Event):
    """A candidate's rows were put on show, for now or as the answer."""

    kind: Literal["result_chosen"] = "result_chosen"
    candidate: int
    sql: str
    rows: RowSample
    provisional: bool
    replaces: int | None = None  # the candidate shown before, where its rows were different
    agreement: Agreement
    groups: list[list[int]]  # candidates with the same rows, the winners first


class RunFinished(_Timed):
    """A run ended, however it went."""

    kind: Literal["run_finished"] = "run_finished"
    answer: Answer  # with at most KEPT_ROWS rows
    unfinished: Reply | None = None  # what a model had written, if the run ended in its reply


Action = ModelRequested | ToolRequested | ExpandRequested | CheckRequested
ActionFinished = ModelReplied | ToolReturned | ExpandFinished | CheckFinished
# Programs are given only these kinds; `compatibility.py` turns the others into them.
PublicEvent = (
    RunStarted
    | Grounded
    | Planned
    | ModelRequested
    | ToolRequested
    | CheckRequested
    | ModelReplied
    | ToolReturned
    | CheckFinished
    | VerdictGiven
    | ResultChosen
    | RunFinished
)
Event = PublicEvent | ExpandRequested | ExpandFinished | WaitBegan | ModelSwitched | RevisionUndone

EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
