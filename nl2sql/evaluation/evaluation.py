"""Put questions to the agent that the app uses, a database at a time, and score each answer."""

import asyncio
import hashlib
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from nl2sql.agent.assistant import Assistant
from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.efforts import run_options
from nl2sql.agent.front_end import FrontEnd
from nl2sql.agent.question import checked_question
from nl2sql.agent.runtime.run import Run
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.knowledge.notes import Notes
from nl2sql.errors import ModelError, Nl2sqlError, SourceError
from nl2sql.evaluation.questions import Question
from nl2sql.evaluation.reply_cache import ReplyCache
from nl2sql.evaluation.results import Result, cost_of
from nl2sql.evaluation.scoring import score
from nl2sql.models.provider import Models, Provider
from nl2sql.settings import Effort, Settings
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import EVALUATION, Event


class _Recorder(FrontEnd):
    """This front end asks nothing, and keeps the last run for its costs."""

    run: Run | None = None

    def run_starting(self, run: Run) -> None:
        self.run = run


@dataclass
class Evaluation:
    """An evaluation asks questions as a user would, but never lets a saved answer stand in."""

    settings: Settings
    databases: Path | None  # or else every question is about `sources`
    sources: Sequence[str] = ()
    notes: Notes = field(default_factory=Notes)
    effort: Effort = Effort.BALANCED
    today: date | None = None
    provider: Provider | None = None  # None where `recorded` stands in for the model
    recorded: Sequence[dict[str, str]] = ()
    cache: ReplyCache | None = None
    _conversation_id: str = field(default_factory=lambda: EVALUATION + uuid.uuid4().hex)
    _recorder: _Recorder = field(default_factory=_Recorder)
    _last: dict[str | int, Previous] = field(default_factory=dict)  # by conversation

    async def use_models_of(self, assistant: Assistant) -> None:
        """Have an assistant get its models ready, and use them and its effort."""
        await assistant.models.ready()
        self.provider, self.effort = assistant.models.provider, assistant.models.effort

    def setup_of(self, question: Question) -> str:
        """Return a digest of the question and of every setting that bears on its answer."""
        settings = self.settings
        models = [settings.ollama_react_model, settings.embedding_model]
        notes = [self.notes.text, *self.notes.documents]
        facts = [
            question,
            run_options(settings, self.effort),
            [self.provider.model_name, *models, *notes, self.today] if self.provider else None,
            self._recorded_for(question),
            [*self.sources, settings.history, settings.read_notes],
        ]
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    async def results(self, questions: Sequence[Question]) -> AsyncIterator[Result]:
        """Yield a result for each question, by database, so the model reads each schema once."""
        models = await self.provider.models(lambda _: None) if self.provider else None
        models = self.cache.around(models) if self.cache and models else models
        assistant = Assistant(self.settings, self._recorder, models=models)
        groups: dict[str, list[Question]] = {}
        for question in questions:
            groups.setdefault(str(question.db or "") if self.databases else "", []).append(question)
        for name, group in groups.items():
            try:
                workspace = await assistant.sources.open(self._names_of(name), self.notes)
            except SourceError as error:
                if not self.databases:
                    raise
                for question in group:
                    answer = Answer(status="failed", question=question.text, error=str(error))
                    yield self._result(question, answer, gold_error=str(error))
                continue
            for question in group:
                yield await self._evaluate(assistant, workspace, models, question)

    def _names_of(self, database: str) -> Sequence[str]:
        if not self.databases:
            return self.sources
        if not database or Path(database).name != database:
            raise SourceError("The question's `db` does not name a folder. Correct it.")
        return [str(self.databases / database / f"{database}.sqlite")]

    async def _answer(self, assistant: Assistant, asked: Question) -> Answer:
        request = self._request(asked)
        if self.provider is None:
            return await assistant.vote_on(request, self._recorded_for(asked))
        return await assistant.ask(request, self.effort, today=self.today, use_saved=False)

    async def _evaluate(
        self, assistant: Assistant, workspace: Workspace, models: Models | None, asked: Question
    ) -> Result:
        with suppress(SourceError):  # Asking meets the same fault, and fails this question alone.
            await assistant.sources.current()
        await workspace.indexed()  # An answer must not depend on how far the index has got.
        began, self._recorder.run = self._clock(), None
        try:
            answer = await self._answer(assistant, asked)
        except Nl2sqlError as error:
            answer = Answer(status="failed", question=asked.text, error=str(error))
        seconds = round(self._clock() - began, 3)
        if run := self._recorder.run:
            self.recall(asked, run.events)
        if run and isinstance(run.failure, ModelError) and await self._is_server_down():
            raise run.failure  # It is not this question that failed, and a resumed run asks again.
        events: list[Event] = run.events if run else []
        got = answer.as_result(run.kinds) if run and answer.status == "answered" else None
        golds = list(filter(None, [asked.gold_sql, *(asked.gold_alternatives or ())]))
        scored = await asyncio.to_thread(score, workspace.source, golds, got)
        model = models.main.info.name if models else None
        facts = {"seconds": seconds, "model": model, **cost_of(events), **vars(scored)}
        return self._result(asked, answer, **facts)

    def recall(self, question: Question, events: Sequence[Event]) -> None:
        """Have the next question of its conversation follow this run."""
        # A file's next line is a question, and no answer to one that was asked back.
        if question.conversation is not None and not (run := Previous.of(events)).asked_back:
            self._last[question.conversation] = run

    def _request(self, question: Question) -> Request:
        if question.conversation is not None and question.conversation in self._last:
            return self._last[question.conversation].then(question.text)
        return Request(checked_question(question.text), self._conversation_id)

    def _result(self, question: Question, answer: Answer, **facts: Any) -> Result:
        setup = self.setup_of(question)
        return Result(
            version=1, id=question.id, db=question.db, setup=setup, **vars(answer), **facts
        )

    def _recorded_for(self, question: Question) -> list[str]:
        return [queries.get(str(question.id), "") for queries in self.recorded]

    def _clock(self) -> float:
        """Return the time, with each cached reply counted for as long as it first took."""
        return time.perf_counter() + (self.cache.saved_seconds if self.cache else 0)

    async def _is_server_down(self) -> bool:
        server = self.provider.server if self.provider else None
        return server is not None and not await server.answers()
