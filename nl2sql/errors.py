"""Errors meant for the user. Each message names the cause and the next step."""


class Nl2sqlError(Exception):
    """Shown as its message alone, never as a traceback."""


class UsageError(Nl2sqlError):
    """A flag, setting or question that cannot be used."""


class SourceError(Nl2sqlError):
    """A source that cannot be opened."""


class ModelError(Nl2sqlError):
    """A model that cannot be reached, loaded or asked."""


def unusable(error: OSError) -> SourceError:
    return SourceError(
        f"{error.filename or 'A file'} cannot be used ({error.strerror or error}). "
        "Check the path, its permissions and the free space."
    )
