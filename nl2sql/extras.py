"""Check that an optional extra is installed, and tell the user how to install it if not."""

import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import requires
from importlib.util import find_spec

from nl2sql.errors import UsageError

# A database driver's modules are in its engine's record.
_MODULES = {
    "serve": ["fastapi", "fastapi_offline", "uvicorn"],
    "mcp": ["mcp"],
    "openai": ["openai"],
}


def require_extra(extra: str, what: str, modules: Sequence[str] = ()) -> None:
    """Raise an error with the command that installs `extra`, if one of its modules is missing."""
    if all(map(find_spec, modules or _MODULES[extra])):
        return
    # The packages are named, since `nl2sql[extra]` would be looked for on PyPI.
    lines = (line.partition(";") for line in requires("nl2sql") or ())
    packages = [name.strip() for name, _, marker in lines if marker.split()[-1:] == [repr(extra)]]
    installer = [sys.executable, "-m", "pip", "install"]
    if not find_spec("pip"):  # uv makes its environments without one.
        installer = ["uv", "pip", "install", "--python", sys.executable]
    command = shlex.join([*installer, *packages])
    raise UsageError(f"{what} needs the extra `{extra}`. Install it: {command}")
