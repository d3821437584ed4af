"""Show a run's steps on the command line, and put the assistant's questions to the user."""

from contextlib import suppress
from functools import partial

from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.front_end import FrontEnd
from nl2sql.agent.runtime.run import Run
from nl2sql.cli.console import ProgressReport, has_terminal, read_line, say
from nl2sql.errors import UsageError
from nl2sql.models.chat import ModelNotPulled, Progress
from nl2sql.printable import one_line
from nl2sql.trace.live import Update
from nl2sql.trace.steps import duration, steps_of


class Terminal(FrontEnd):
    """This front end writes to stderr, and asks only where there is a terminal to answer on."""

    def __init__(
        self, show_steps: bool = False, may_clarify: bool = False, downloads_embedder: bool = False
    ) -> None:
        self.run: Run | None = None  # the latest
        self.may_clarify = may_clarify and has_terminal()
        self.downloads_embedder = downloads_embedder
        self._show_steps = show_steps
        self._steps_told = 0
        self._progress = ProgressReport()

    def inform(self, message: str) -> None:
        say(message)

    def warn(self, message: str) -> None:
        say(message)

    def show_progress(self, progress: Progress) -> None:
        self._progress(progress)

    def run_starting(self, run: Run) -> None:
        self.run, self._steps_told = run, 0
        if run.start.thread.clarified:
            say(f"Asking: {run.start.question}")
        if self._show_steps:
            run.subscribe(partial(self._tell_finished_steps, run))

    def _tell_finished_steps(self, run: Run, update: Update) -> None:
        if not run.events or update is not run.events[-1]:
            return
        steps = steps_of(run.events)
        for step in steps[self._steps_told : -1 if steps[-1].is_pending else None]:
            self._steps_told += 1
            line = f"{self._steps_told:3} {step.kind:6} {one_line(step.label, 58):58}"
            say(f"{line} {duration(step.seconds):>6}".rstrip())

    async def clarify(self, previous: Previous) -> Request | None:
        if not self.may_clarify:
            return None
        say(str(previous.asked_back))
        say("Type a number or your own words. Enter alone takes the likeliest.")
        while True:
            try:
                typed = read_line().strip("\x1b")
                return previous.then(typed) if typed else previous.assuming()
            except UsageError as error:
                say(str(error))

    async def pick_model(self, missing: ModelNotPulled) -> str | None:
        if not has_terminal():
            return None
        choices = dict(enumerate([missing.name, *missing.installed], 1))
        say(f"Ollama does not have {missing.name}.")
        for number, name in choices.items():
            say(f"  {number}  {'pull (download)' if number == 1 else 'use'} {name}")
        say("Type a number, or press Enter to stop:")
        with suppress(ValueError, KeyboardInterrupt):
            return choices.get(int(read_line()))
        return None
