"""Show the assistant's news on the screen, and put its questions to the user in dialogs."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.app import App

from nl2sql.agent.front_end import FrontEnd
from nl2sql.models.chat import ModelNotPulled, Progress
from nl2sql.sources.files.ambiguity import Ambiguity, Choice
from nl2sql.ui.dialogs.editor import ClarificationEditor
from nl2sql.ui.dialogs.menu import Menu, pick
from nl2sql.ui.messages import Notifier
from nl2sql.ui.run_tracker import RunTracker

if TYPE_CHECKING:
    from nl2sql.agent.conversation import Previous, Request
    from nl2sql.agent.runtime.run import Run


class ScreenFrontEnd(FrontEnd):
    """This is the app's front end. `on_model_replaced` hears a missing model and its stand-in."""

    waits_for_embedder = False
    downloads_embedder = True

    def __init__(
        self,
        app: App[None],
        notify: Notifier,
        runs: RunTracker,
        on_model_replaced: Callable[[str, str], None],
    ) -> None:
        self._app = app
        self._notify = notify
        self._runs = runs
        self._on_model_replaced = on_model_replaced

    def inform(self, message: str) -> None:
        self._notify.say(message)

    def warn(self, message: str) -> None:
        self._notify.say(message, "warning")

    def show_progress(self, progress: Progress) -> None:
        self._notify.progress(progress)

    def run_starting(self, run: "Run") -> None:
        self._notify.progress(None)
        self._runs.watch(run)

    def run_ended(self, run: "Run") -> None:
        self._runs.finish(run)

    async def clarify(self, previous: "Previous") -> "Request | None":
        assert previous.asked_back
        dialog = ClarificationEditor(previous.asked_back, previous.then, previous.assuming())
        if (request := await self._app.push_screen_wait(dialog)) is None:
            self._runs.drop_question_back()
        return request

    async def pick_model(self, missing: ModelNotPulled) -> str | None:
        labels = [f"Pull {missing.name} (a download)", *(f"Use {n}" for n in missing.installed)]
        picked = await pick(self._app, "Model", f"Ollama does not have {missing.name}.", labels)
        if picked is None:
            return None
        name = [missing.name, *missing.installed][picked]
        if name != missing.name:
            self._on_model_replaced(missing.name, name)
        return name

    async def confirm_cost(self, estimate: str) -> bool:
        dialog = Menu("An expensive query", estimate, ["Do not run it", "Run it"])
        try:
            return await self._app.push_screen_wait(dialog) == 1
        finally:
            dialog.dismiss()  # It is still open if its run was stopped.

    async def settle(self, ambiguity: Ambiguity) -> Choice | None:
        self._notify.progress(None)
        labels = [choice.label for choice in ambiguity.choices]
        picked = await pick(self._app, "How to read it", ambiguity.question, labels)
        return None if picked is None else ambiguity.choices[picked]
