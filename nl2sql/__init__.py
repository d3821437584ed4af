"""Ask a database plain questions with a local model, and watch it work."""

from typing import TYPE_CHECKING, Any

from nl2sql.version import __version__ as __version__

if TYPE_CHECKING:
    from nl2sql.api import (
        Answer,
        Event,
        Nl2sqlError,
        Session,
        SourceError,
        UsageError,
        connect,
    )

__all__ = [
    "Answer",
    "Event",
    "Nl2sqlError",
    "Session",
    "SourceError",
    "UsageError",
    "connect",
]


def __getattr__(name: str) -> Any:
    """Import the API on first use, since every command imports this package and must be quick."""
    if name not in __all__:
        raise AttributeError(f"module 'nl2sql' has no attribute '{name}'")
    from importlib import import_module

    return getattr(import_module("nl2sql.api"), name)
