"""Revise: a doubted query goes back to the model once, and is replaced if it is doubted less."""

from dataclasses import replace

from nl2sql.agent.prompts import templates
from nl2sql.agent.runtime.actions import Actions
from nl2sql.agent.runtime.state import Candidate, RunState
from nl2sql.agent.stages.look import Rewriter
from nl2sql.agent.stages.write import Method, Writer
from nl2sql.checks.doubts.data_ends import DATA_ENDS
from nl2sql.errors import ModelError
from nl2sql.trace.events import RevisionUndone


class Reviser:
    """The reviser sends doubts back to the model, and never the same doubts twice in a run."""

    def __init__(self, state: RunState, actions: Actions, writer: Writer) -> None:
        self._state = state
        self._actions = actions
        self._writer = writer
        self._sent: set[str] = set()  # the doubts sent back, which candidates often share

    async def revise(self, candidate: Candidate, method: Method) -> Candidate:
        """Return a better candidate if the model writes one, and otherwise the same one."""
        state, actions, number = self._state, self._actions, candidate.number
        doubts = [doubt.message for doubt in candidate.faults]
        if not candidate.rows or not state.options.repairs or self._sent.issuperset(doubts):
            return candidate
        if candidate.edited:
            return candidate
        if any(doubt.rule == DATA_ENDS for doubt in candidate.doubts):
            return candidate  # The query is not at fault, and other dates would be no answer.
        self._sent.update(doubts)
        problem = templates.DOUBTED.format(doubts="\n".join(doubts))
        rewriter = Rewriter(state, actions, self._writer, number, method)
        try:
            draft = await rewriter.rewrite(candidate, "revise", problem)
        except ModelError as error:
            actions.judge(number, "meaning", "skipped", "doubt", str(error))
            return candidate
        if draft.sql is None or draft.sql.split() == candidate.sql.split():
            actions.judge(number, "meaning", "skipped", "doubt", "The model wrote no other query.")
            return candidate
        revised = await actions.check(number, candidate.attempt + 1, draft.sql)
        if revised.rows and (revised.edited or len(revised.faults) < len(doubts)):
            return replace(revised, assumptions=draft.assumptions)
        message = "It did not resolve the doubt, so the query before it stands."
        actions.emit(RevisionUndone(candidate=number, message=message))
        return candidate
