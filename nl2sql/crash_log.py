"""Record a fault of our own in a log that is safe to send, and say so in a few words."""

import platform
import tempfile
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from nl2sql.folders import Folders, make_private
from nl2sql.version import __version__

EXIT_CODE = 70  # EX_SOFTWARE


def report_crash(error: BaseException, folders: Folders) -> str:
    """Write the log of a crash, and return the message for the user.

    The log says where in the code the fault was. It leaves out the error's own text and every
    variable, since those can hold a password, a question or a row.
    """
    said = f"It stopped on a fault of its own ({type(error).__name__}). Your data is unchanged."
    about = f"nl2sql {__version__}, Python {platform.python_version()}, {platform.platform()}"
    try:
        with tempfile.NamedTemporaryFile(
            "w",
            encoding="utf-8",
            dir=make_private(folders.data / "crashes"),
            prefix=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-",
            suffix=".log",
            delete=False,
        ) as log:
            log.write("\n".join([about, *_places(error), ""]))
    except OSError as failure:
        return f"{said} Its log cannot be written ({failure.strerror})."
    return f"{said} Please report it with {log.name}, which holds no data or secrets."


def _places(error: BaseException) -> Iterator[str]:
    """Yield the calls that led to an error, and to each error that led to that one."""
    errors = [error]
    for each in errors:  # The list grows as the causes are followed.
        yield f"\n{type(each).__module__}.{type(each).__qualname__}"
        for frame in traceback.extract_tb(each.__traceback__):
            # The folders above a package may name the user.
            file = "/".join(Path(frame.filename).parts[-2:])
            yield f"  {file}:{frame.lineno} in {frame.name}"
        causes = [each.__cause__ or each.__context__, *getattr(each, "exceptions", ())]
        errors += [cause for cause in causes if cause and cause not in errors]
