"""Keep a model's replies, so that a prompt which was sent before costs no model time."""

import hashlib
import time
from pathlib import Path

from nl2sql.evaluation.appended import AppendedFile, Line
from nl2sql.models.chat import ChatModel, ChatRequest, OnDelta, Reply
from nl2sql.models.provider import Models


class _Kept(Line):
    key: str
    reply: Reply
    seconds: float


class ReplyCache:
    """This cache keeps replies in a file, by the model and the whole request."""

    def __init__(self, path: Path) -> None:
        self.saved_seconds = 0.0  # what the replies that it has served took when they were made
        self._file = AppendedFile(path, _Kept, "a reply cache")
        self._kept = {kept.key: kept for kept in self._file.resume()}

    def around(self, models: Models) -> Models:
        """Return the same models, answering from the cache where it has the reply."""
        return models.wrapped(lambda model: _Cached(model, self))

    async def chat(self, model: ChatModel, request: ChatRequest, on_delta: OnDelta) -> Reply:
        key = hashlib.sha256(ascii([model.info, request]).encode()).hexdigest()
        if kept := self._kept.get(key):
            self.saved_seconds += kept.seconds
            return kept.reply
        began = time.perf_counter()
        reply = await model.chat(request, on_delta)
        seconds = time.perf_counter() - began
        self._kept[key] = _Kept(version=1, key=key, reply=reply, seconds=seconds)
        self._file.append(self._kept[key])
        return reply


class _Cached:
    def __init__(self, model: ChatModel, cache: ReplyCache) -> None:
        self.info = model.info
        self._model = model
        self._cache = cache

    async def chat(self, request: ChatRequest, on_delta: OnDelta) -> Reply:
        return await self._cache.chat(self._model, request, on_delta)

    async def close(self) -> None:
        """The model's provider closes it."""
