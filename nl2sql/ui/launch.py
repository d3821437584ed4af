"""Start the app with the settings, and with what it remembers from last time."""

from pathlib import Path
from typing import Any

from nl2sql.errors import Nl2sqlError
from nl2sql.settings import load_settings
from nl2sql.sources.open.source_names import check_source
from nl2sql.trace.events import Event
from nl2sql.trace.files import started
from nl2sql.ui.app import Nl2sqlApp
from nl2sql.ui.remembered import Remembered, recall


def make_app(
    names: list[str], notes: Path | None = None, trace: list[Event] | None = None, **flags: Any
) -> Nl2sqlApp:
    remembered, problems = Remembered(), []
    settings = load_settings(**flags)
    try:
        remembered = recall(settings.folders)
        if trace is None and not names:
            for name in remembered.source:
                check_source(name, settings)
            names = remembered.source
    except Nl2sqlError as error:
        problems.append(str(error))
    if trace:
        names = started(trace).source_names
    return Nl2sqlApp(load_settings(remembered.settings, **flags), names, notes, trace, problems)
