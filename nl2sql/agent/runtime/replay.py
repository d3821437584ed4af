"""Feed a fork the steps that its parent recorded, up to the one that was edited."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from nl2sql.errors import Nl2sqlError
from nl2sql.trace.events import Action, ActionFinished, Event, Grounded


class Replay:
    """A replay hands out recorded actions in place of new ones. An empty one changes nothing."""

    def __init__(self, before: Sequence[Event] = (), edit: Action | None = None) -> None:
        """Replay the parent's events `before` the action that `edit` replaces."""
        self.groundings = deque(event for event in before if isinstance(event, Grounded))
        self._steps: deque[tuple[Action, ActionFinished | None]] = deque(
            (action, finished)
            for action, finished in pairwise(before)
            if isinstance(action, Action) and isinstance(finished, ActionFinished)
        )
        if edit is not None:
            self._steps.append((edit, None))

    @property
    def is_active(self) -> bool:
        """Return whether recorded actions, or the edited one, are still to be handed out."""
        return bool(self._steps)

    @property
    def upcoming(self) -> Action | None:
        """Return the action that will be handed out next, if one will."""
        return self._steps[0][0] if self._steps else None

    def take(self, proposed: Action) -> tuple[Action, ActionFinished | None]:
        """Return the action to announce in place of `proposed`, and its end if that is recorded."""
        if not self._steps:
            return proposed, None
        action, finished = self._steps.popleft()
        if (action.kind, action.candidate) != (proposed.kind, proposed.candidate):
            raise Nl2sqlError(
                "The recorded run took other steps than this version and these models would. "
                "Fork it from its question instead."
            )
        return action, finished
