"""Start the app with the settings, and with what it remembers from last time."""

from pathlib import Path
from typing import Any

from nl2sql.errors import Nl2sqlError
from nl2sql.settings import load_settings
from nl2sql.sources.naming import check_named
from nl2sql.trace.events import Event
from nl2sql.trace.files import started
from nl2sql.ui.app import Nl2sqlApp
from nl2sql.ui.remembered import Remembered, recall


def make_app(
    names: list[str], notes: Path | None = None, trace: list[Event] | None = None, **flags: Any
) -> Nl2sqlApp:
    remembered, problems = Remembered(), []
    folders = load_settings(**flags).folders
    try:
        remembered = recall(folders)
        if trace is None and not names:
            for name in remembered.source:
                check_named(name)
            names = remembered.source
    except Nl2sqlError as error:
        problems.append(str(error))
    if trace:
        names = started(trace).source_names
    return Nl2sqlApp(load_settings(remembered.settings, **flags), names, notes, trace, problems)
