"""Run the server's question file in the background, taking turns with its clients."""

import asyncio
from collections.abc import Sequence

from nl2sql.agent.assistant import Assistant
from nl2sql.errors import Nl2sqlError
from nl2sql.evaluation.evaluation import Evaluation
from nl2sql.evaluation.figures import Figures
from nl2sql.evaluation.questions import Question
from nl2sql.evaluation.results import Result
from nl2sql.server.bodies import Progress
from nl2sql.server.queue import RunQueue


class Evaluator:
    """The evaluator runs one evaluation at a time, and keeps its progress for `GET /evaluate`."""

    def __init__(
        self, assistant: Assistant, queue: RunQueue, questions: Sequence[Question]
    ) -> None:
        self.progress = Progress(total=len(questions))
        self._assistant = assistant
        self._queue = queue
        self._questions = questions
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        """Start an evaluation, unless one is running."""
        if self.progress.status != "running":
            self.progress = Progress(status="running", total=len(self._questions))
            self._task = asyncio.create_task(self._run())

    async def aclose(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        assistant, progress = self._assistant, self.progress
        done: list[Result] = []
        try:
            workspace = await assistant.sources.current()
            evaluation = Evaluation(
                assistant.settings, None, workspace.names, workspace.given_notes
            )
            await evaluation.use_models_of(assistant)
            results = evaluation.results(self._questions)
            for _ in self._questions:
                async with self._queue.turn():
                    done.append((await anext(results)).model_copy(update={"rows": []}))
                progress.done, progress.figures = len(done), Figures.of(done)
        except Nl2sqlError as error:
            progress.error = str(error)
        finally:
            progress.status = "finished" if progress.done == progress.total else "failed"
