"""Wait for a busy model server, and then turn to the fallback model. The trace shows both."""

from asyncio import sleep
from collections.abc import Awaitable, Callable
from typing import cast

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_result,
    stop_after_attempt,
    wait_exponential,
)

from nl2sql.agent.runtime.run import Run
from nl2sql.errors import ModelError
from nl2sql.models.chat import ChatModel, Reply
from nl2sql.trace.events import ModelReplied, ModelSwitched, WaitBegan

_LONGEST_WAIT = 120  # seconds. A server that asks for more is given up on at once.
_BACK_OFF = wait_exponential(max=30)

Send = Callable[[ChatModel], Awaitable[ModelReplied]]


class BusyRetry:
    """This calls a model again while its server is busy, and remembers any that it gave up on."""

    def __init__(self, run: Run, fallback: ChatModel | None) -> None:
        self._run = run
        self._fallback = fallback
        self._given_up: set[ChatModel] = set()

    async def reply(self, model: ChatModel, send: Send, candidate: int) -> Reply:
        """Return the reply that `send` gets from the model, or else from the fallback model."""
        fallback = self._fallback
        model = fallback if fallback and model in self._given_up else model
        replied = await self._retried(model, send, candidate)
        if not replied.busy:
            return replied.reply
        if fallback is None or model is fallback:
            wait = f" in {replied.retry_after:,.0f} s" if replied.retry_after else " later"
            other = "" if fallback else ", or set NL2SQL_FALLBACK_MODEL"
            raise ModelError(f"{replied.busy} Ask again{wait}{other}.")
        self._given_up.add(model)
        message = f"{fallback.info.name} takes over from {model.info.name}, which is busy."
        self._run.emit(ModelSwitched(candidate=candidate, message=message))
        return await self.reply(fallback, send, candidate)

    async def _retried(self, model: ChatModel, send: Send, candidate: int) -> ModelReplied:
        def announce(state: RetryCallState) -> None:
            message = f"{state.upcoming_sleep:.0f} s. {_last_reply(state).busy}"
            self._run.emit(WaitBegan(candidate=candidate, message=message))

        retrying = AsyncRetrying(
            retry=retry_if_result(lambda o: o.busy and (o.retry_after or 0) <= _LONGEST_WAIT),
            stop=stop_after_attempt(self._run.start.options.busy_retries + 1),
            wait=_wait,
            sleep=lambda seconds: sleep(0 if self._run.replay.is_active else seconds),
            before_sleep=announce,
            retry_error_callback=_last_reply,
        )
        return await retrying(send, model)


def _last_reply(state: RetryCallState) -> ModelReplied:
    assert state.outcome
    return cast(ModelReplied, state.outcome.result())


def _wait(state: RetryCallState) -> float:
    asked = _last_reply(state).retry_after
    return _BACK_OFF(state) if asked is None else asked
