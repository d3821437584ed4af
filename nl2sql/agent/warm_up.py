"""Have the model read what it will need, while the user is still typing.

A server keeps what it last read, so the real request pays only for what is new in it.
"""

from contextlib import suppress

from nl2sql.agent.conversation import Request
from nl2sql.agent.runs import question_run
from nl2sql.agent.runtime.run import Concluded, Run
from nl2sql.agent.workspace import Workspace
from nl2sql.errors import Nl2sqlError
from nl2sql.models.chat import ChatModel, ChatRequest, OnDelta, Reply
from nl2sql.models.provider import Models
from nl2sql.settings import Effort
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import ModelRequested


async def warm_up(workspace: Workspace, models: Models, draft: Request | None = None) -> Run | None:
    """Send the model the prefix, or the whole first request for a `draft`. Nothing is stored."""
    with suppress(Nl2sqlError):  # The question itself meets the same fault, and reports it.
        cut_short = models.wrapped(
            lambda model: _FirstRequestOnly(model, only_prefix=draft is None)
        )
        run = question_run(workspace, draft or Request("?", assume=True), cut_short, Effort.FAST)
        run.path = None
        await run.execute()
        return run
    return None


def displaces(run: Run, warming: Run) -> bool:
    """Return whether a run ended on another prefix than a warm-up's. Ollama keeps only the last."""
    last, first = (
        [e.flat for e in each.events if isinstance(e, ModelRequested) and not e.replayed][-1:]
        for each in (run, warming)
    )
    return bool(last and first) and last != first


class _FirstRequestOnly:
    """This wrapper sends a run's first request for a reply of one token, and then ends the run."""

    def __init__(self, model: ChatModel, only_prefix: bool) -> None:
        self.info = model.info
        self._model = model
        self._only_prefix = only_prefix

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        *before, last = request.messages
        last = last.model_copy(update={"content": "?"}) if self._only_prefix else last
        sampling = request.sampling.model_copy(update={"max_tokens": 1})
        brief = request.model_copy(update={"messages": (*before, last), "sampling": sampling})
        with suppress(Nl2sqlError):
            await self._model.chat(brief, lambda _: None)
        raise Concluded(Answer(status="cancelled", question=""))

    async def close(self) -> None:
        """Do nothing, since the provider closes the wrapped model."""
